"""Input at a limit is scored; input past one, and a slip on the command line, gets one line that names the place."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import scoring
from hub4.commands import main
from scoring import files
from scoring.diagnostics.phone_sets import read_phone_map
from scoring.files import InputError, read_text, write_text
from scoring.formats.ctm import Word
from scoring.formats.glm import parse_glm
from scoring.inputs import parse
from scoring.spoken import spoken
from scoring.text.mapping import Mapper

STM, CTM = "show 1 zoë 0 9 rain today\n", "show 1 0 1 today\nshow 1 1 1 again\n"
SGML = '<SYSTEM title="t">\n<PATH id="(u)" {}>\n{}\n</PATH>\n</SYSTEM>\n'


def nested(depth):
    return "{ a / " * depth + "b" + " }" * depth


@pytest.fixture
def refusal(tmp_path, monkeypatch, file):
    """Run a command in a folder with ref.stm and hyp.ctm, and return its message."""
    monkeypatch.chdir(tmp_path)
    file("ref.stm", STM), file("hyp.ctm", CTM)

    def run(arguments):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(SystemExit) as ending:
            main(arguments.split())
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        assert "\n" not in ending.value.code and len(ending.value.code) < 500
        return ending.value.code

    return run


PAST_A_LIMIT = {
    "x.stm:2: not UTF-8 text: it has a NUL": STM + "show 1 s 9 10 a\0\n",
    "x.stm:1: not UTF-8": STM.encode("utf-16"),
    "x.stm:2: alternations are nested past the limit of 16": f"{STM}show 1 s 9 10 {nested(17)}\n",
    "x.stm:1: this turn is past the limit of 250,000 words": "show 1 s 0 9" + " a" * 250_001,
    "x.stm:1: this turn is past the limit of 250,000": "show 1 s 0 9 {" + "a/" * 125_000 + "a}",
    "x.stm:1: this turn is past the limit of 100 labels": f"show 1 s 0 9 <{'a,' * 100}a>",
    "x.stm:1: the end time 1e308 is past the limit of 10,000,000 seconds": "show 1 s 0 1e308 a",
    "x.stm:1: the end time 'xxx": "show 1 s 0 " + "x" * 100_000,
    "x.ctm:1: the duration 1e308 is past the limit": "show 1 0 1e308 a",
    "x.uem:1: the end time 10000001 is past the limit": "show 1 0 10000001",
    "x.glm:2: this rule is past the limit of 1,000 characters": "A => B\nA => " + "/[" * 500,
    "x.glm:50001: the file is past the limit of 50,000 rules": "A => B\n" * 50_001,
    "x.glm: the rules take 'today' past the limit of 1,000 readings": "TODAY => [" + "{A / B} " * 40 + "]",
    "x.glm: the rule for 'A' makes a text grow past the limit of 100 times": "A => " + "B" * 990,
    "x.glm:1: 'a{99999999999}' is not a regular expression": ';; INPUT_DEPENDENT_APPLICATION = "a{99999999999}"',
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_past_a_limit(message, refusal, file):
    name = file(message[:5], PAST_A_LIMIT[message]).name
    arguments = {"x.stm": "x.stm hyp.ctm", "x.ctm": "ref.stm x.ctm"}.get(name, f"ref.stm hyp.ctm --{name[2:]} {name}")
    assert refusal(f"score {arguments}").startswith(f"hub4: {message}")


def test_at_the_limits(file):
    said = file("ref.stm", f"show 1 s 0 10000000 <{'a,' * 99}a> {nested(16)}")
    assert scoring.score(said, [Word("show", "1", 9_999_999, 1, "b")]).turns[0].edits == "C"
    assert len(parse("a " * 250_000 + "(u)").utterances[0].text) == 499_999
    rules = parse_glm("A => [" + "{0/1/2/3/4/5/6/7/8/9} " * 3 + "]")
    assert len(Mapper(rules).word(Word("show", "1", 0, 1, "a"))[0].branches) == 1000


def test_rules_may_share_a_beginning_of_any_length():
    rules = parse_glm("".join(f"{'A' * 990}{last} => {last}\n" for last in "BC"))
    assert Mapper(rules).text(f"{'a' * 990}c {'a' * 990}b") == "C B"


def test_endless_digits_are_read_in_one_pass():
    """Patterns that backtrack would take minutes over these."""
    assert parse(f"u1 a {'1' * 200_000}x b c").format == "kaldi"
    assert spoken("1" + ",111" * 20_000).count("one") > 59_000  # digit by digit


@pytest.mark.parametrize("block", [1, 3, 8])
def test_the_longest_line_and_the_largest_text(block, file, monkeypatch):
    for name, value in {"_BLOCK": block, "LONGEST_LINE": 8, "LARGEST_TEXT": 30}.items():
        monkeypatch.setattr(files, name, value)
    assert read_text(file("a", "12345678\r\n" * 3)) == "12345678\n" * 3
    with pytest.raises(InputError, match="a:3: this line is past the limit of 8 characters"):
        read_text(file("a", "1\n\n123456789\n"))
    with pytest.raises(InputError, match="a: past the limit of 30 bytes"):
        read_text(file("a", "\n" * 31))


@pytest.mark.parametrize(
    ("attributes", "step", "message"),
    [
        (f'word_aux="{"x," * 13}"', "", "past the limit of 12 columns"),
        ('R_T1="1"', "", "both R_T1 and R_T2"),
        ("", f'D,"{"a" * 1001}",', "expected a step"),
    ],
    ids=["columns", "times", "word"],
)
def test_sgml_that_sclite_would_not_write(attributes, step, message, refusal, file, monkeypatch):
    with file("in.sgml", SGML.format(attributes, step)).open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert message in refusal("sclite -P -o prf stdout")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score ref.stm missing.ctm", "missing.ctm: No such file"),
        ("score ref.stm hyp.ctm --uem .", ".: Is a directory"),
        ("score /dev/null hyp.ctm", "the reference is empty"),
        ("score /dev/zero hyp.ctm", "/dev/zero:1: not UTF-8 text"),
        ("score ref.stm hyp.ctm --glm ref.stm", "ref.stm:1: expected a rule"),
        ("score ref.stm hyp.ctm --json hyp.ctm", "hyp.ctm: this is one of the inputs"),
        ("score ref.stm hyp.ctm --html .", ".: this is a folder"),
        ("score ref.stm hyp.ctm --json ref.stm/out.json", "ref.stm is a file"),
        ("rover hyp.ctm hyp.ctm -o hyp.ctm", "this is one of the inputs"),
        ("rover hyp.ctm ref.stm -o out.ctm", "ref.stm:1: expected `recording"),
        ("rover hyp.ctm hyp.ctm -o out.ctm -m average -a nan", "between 0 and 1"),
        ("sclite -r ref.stm stm -h hyp.ctm ctm -o sum -O ref.stm", "ref.stm is a file"),
        ("sclite -r ref.stm stm -h hyp.ctm ctm -l wide", "whole number"),
        ("hubscr -l english -h hub4 -g english -r hyp.ctm ref.stm", "hyp.ctm:1: the end time 'today'"),
    ],
)
def test_a_slip_gets_one_line_and_changes_no_file(arguments, message, refusal):
    assert message in refusal(arguments)


def test_an_utterance_has_one_speaker(file):
    with pytest.raises(InputError, match="utt2spk:2: the utterance 'u' is given twice"):
        scoring.score({"u": "a"}, {"u": "a"}, speakers=file("utt2spk", "u ann\nu bob\n"))


@pytest.mark.parametrize("phones", ["/D", "T/", "T/D/S"])
def test_a_phone_map_gives_one_phone_or_two(phones, file):
    with pytest.raises(InputError, match=r"map:1: .* is not one of the common phones"):
        read_phone_map(file("map", f"4 {phones}\n"))


def test_a_failed_write_names_the_output_and_leaves_nothing(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(IsADirectoryError) as failure:
        write_text(tmp_path / "out", "words")
    assert Path(failure.value.filename) == tmp_path / "out"
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_names_are_printed_in_an_ascii_locale(hub4, file):
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = hub4("score", file("ref.stm", STM), file("hyp.ctm", CTM), "--by", "speaker", env=locale, encoding="utf-8")
    assert "\nzoë  " in run.stdout


def test_a_closed_pipe_costs_no_report(file):
    said, heard = file("ref.stm", STM), file("hyp.ctm", CTM)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-uc", "from hub4.commands import main; main()", "sclite", "-r", said, "stm"]
    run = subprocess.run([*command, "-h", heard, "ctm", "-o", "all"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")
    assert "1 0 1 1" in heard.with_suffix(".ctm.pra").read_text(encoding="utf-8")
