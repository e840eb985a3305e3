import subprocess
import sys
from pathlib import Path

import pytest

import lm
from hub4.commands import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("news.txt").write_text("It rained on Monday. It rained 2 times on Friday.\nIt snowed.\n")
    Path("held.txt").write_text("It snowed on Friday. It hailed.\n")

    def run(arguments):
        with pytest.raises(SystemExit) as ending:
            main(["lm", *arguments.split()])
        return ending.value.code or capsys.readouterr().out

    return run


def test_from_raw_text_to_a_mixed_and_pruned_model(run):
    Path("days.txt").write_text("day monday friday\n")
    for step in [
        "compounds news.txt -o compounds.txt --size 1",
        "normalise news.txt -o spoken.txt.gz --compounds compounds.txt",
        "train spoken.txt.gz -o compounds.arpa",
        "train news.txt held.txt -o katz.arpa.gz --order 4 --smoothing katz --weights 1,10 --cutoffs 0,1 --memory 1G",
        "train news.txt -o classes.arpa --classes days.txt",
        "grammar word-pair news.txt -o pairs.arpa",
        "mix classes.arpa pairs.arpa --held-out held.txt -o mixed.arpa",
        "prune mixed.arpa --size 20 -o pruned.arpa",
        "convert pruned.arpa -o pruned.arpa.xz",
    ]:
        assert run(step) == ""
    assert "it_rained" in lm.load("compounds.arpa").words
    assert lm.load("katz.arpa.gz").order == 4
    assert sum(lm.load("pruned.arpa.xz").counts) == 20


def test_reports(run):
    assert "66.67%\ncommonest missing: hailed 1, snowed 1" in run(
        "vocabulary news.txt -o words.txt --size 4 --held-out held.txt"
    )
    run("grammar null words.txt -o null.arpa")
    Path("test.stm").write_text("show 1 ann 0 1 <F0> it rained\nshow 1 bob 1 2 <F1> it hailed\n")
    assert [line.split() for line in run("perplexity null.arpa test.stm").splitlines()[1:]] == [
        ["test.stm", "2", "4", "1", "25.00", "5.00"],
        ["F0", "1", "2", "0", "0.00", "5.00"],
        ["F1", "1", "2", "1", "50.00", "5.00"],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train news.txt missing.txt -o out", "missing.txt: No such file"),
        ("train news.txt -o news.txt", "one of the inputs"),
        ("convert held.txt -o held.txt", "one of the inputs"),
        ("prune held.txt --size 9 -o held.txt", "one of the inputs"),
        ("mix seed held.txt --weights 1,1 -o held.txt", "one of the inputs"),
        ("normalise news.txt --compounds held.txt -o held.txt", "one of the inputs"),
        ("train news.txt -o held.txt/out", "held.txt is a file"),
        ("train . -o out", ".: Is a directory"),
        ("vocabulary held.txt --lexicon /dev/null -o out", "no words in this list"),
        ("train news.txt -o out --weights 1,2", "one number for each text"),
        ("train news.txt -o out --weights 0", "weight must be"),
        ("train news.txt -o out --cutoffs 1-2", "takes numbers"),
        ("train news.txt -o out --memory lots", "such as 500M"),
        ("normalise news.txt -o out --fillers 50", "from 0% to 20%"),
        ("mix seed seed -o out", "either --held-out"),
        ("prune seed -o out", "either --threshold"),
        ("perplexity news.txt held.txt", "news.txt: not an ARPA model"),
    ],
)
def test_mistakes_get_one_line(arguments, message, run):
    assert message in run(arguments)
    assert not Path("out").exists()


def test_neither_torch_nor_pocketsphinx_is_imported():
    check = "import sys, hub4.commands.lm, lm; lm.seed_path(); print({'torch', 'pocketsphinx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"
