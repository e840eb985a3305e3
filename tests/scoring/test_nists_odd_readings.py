"""Files that are not quite right, as real evaluations have them: NIST's counts, and a warning."""

import contextlib
import csv
import io
import re
import shutil

import pytest

import scoring
from scoring.files import InputError
from scoring.formats.ctm import parse_ctm
from scoring.formats.glm import read_glm
from scoring.nist.hubscr import hubscr
from scoring.nist.sclite import sclite

HEAD = b";; rules\n* case_sensitive = 'F'\n"
WHOLE = b" / [ ] __ [ ]\n"


def ctm(words, tail=b""):
    return b"".join(b"f A %d 0.5 %s %s\n" % (n, word, tail) for n, word in enumerate(words.split()))


def counts(result):
    return [result.total.correct, result.total.substituted, result.total.deleted, result.total.inserted]


ODD = {  # the rules, the reference's words, the CTM, and what the warning says
    "scope in lower case": (
        b';; input_dependent_application = "ctm"\n[4] => four' + WHOLE,
        b"4 on",
        ctm(b"four on"),
        "only a comment",
    ),
    "words before alternatives": (b"[40] => four {zero / oh}" + WHOLE, b"four oh", ctm(b"40"), "'four zero' or 'oh'"),
    "unmatched brace": (b"[it's] => [{it is / {it has / it's}]" + WHOLE, b"it has", ctm(b"it's"), "braces"),
    "no context": (b"[ok] => [{fine / all right}]\n", b"fine", ctm(b"ok"), "this rule writes '\\[{fine'"),
    "rule in Latin-1": (b"schr\xf6der => schroeder\n", b"schroeder", ctm(b"schr\xc3\xb6der"), "another encoding"),
    "all in Latin-1": (b"caf\xe9 => cafe\n", b"cafe \xe9t\xe9 \xe0", ctm(b"caf\xe9 \xe9t\xe9 \xe8"), "encoding"),
    "number after a hyphen": (b"x => x\n", b"covid 19", ctm(b"covid-19"), "becomes 'COVID'"),
    "slash with a confidence": (b"x => x\n", b"or", ctm(b"and/or", b"0.5"), "'AND' or 'OR'"),
    "deleted word with a confidence": (b"[uh] => []" + WHOLE, b"so", ctm(b"so uh", b"0.5"), "becomes '0.5'"),
    "deleted alternative": (b"[uh] => []" + WHOLE, b"so { uh / a } it", ctm(b"so it"), "empty alternative"),
    "no word": (b"x => x\n", b"a b", b"f A 1 1 a\nf A 2 1 \nf A 3 1 b\n", ":2: this line has no word"),
    "negative times": (b"x => x\n", b"a b c", b"f A -0.1 1 a\nf A 6 -3.7 c\nf A 3 1 b\n", ":1: .*negative.*1 more"),
    "typography": (b"x => x\n", "École it\u2019s".encode(), ctm("école it's".encode()), "an error \\(2 in all"),
}


@pytest.mark.parametrize("case", ODD)
def test_hubscr_gives_nists_counts_and_warns(nist, file, tmp_path, monkeypatch, caplog, case):
    rules, said, heard, warning = ODD[case]
    monkeypatch.chdir(tmp_path)
    file("g.glm", HEAD + rules), file("r.stm", b"f A s 0 9 " + said + b"\n"), file("h.ctm", heard)
    arguments = ["-V", "-l", "english", "-h", "hub4", "-g", "g.glm", "-r", "r.stm", "h.ctm"]
    nist("hubscr.pl", *arguments)
    theirs = re.findall(r"\d+", re.search(r"Sum .*", (tmp_path / "h.ctm.filt.raw").read_text())[0])[2:6]
    filtered = (tmp_path / "r.stm.filt").read_bytes()
    assert counts(*hubscr(arguments)) == list(map(int, theirs))
    assert (tmp_path / "r.stm.filt").read_bytes() == filtered
    assert re.search(warning, caplog.text)


@pytest.mark.parametrize("case", ["words before alternatives", "unmatched brace", "no context"])
def test_score_reads_such_rules_as_they_were_meant(file, case):
    rules, said, heard, _ = ODD[case]
    paths = file("r.stm", b"f A s 0 9 " + said), file("h.ctm", heard), file("g.glm", HEAD + rules)
    assert scoring.score(*paths).total.errors == 0


def test_a_file_with_no_word_on_any_line_is_no_ctm():
    with pytest.raises(InputError, match=r"all\.uem:1: .*found 4 fields"):
        parse_ctm("f 1 0 60\ng 1 0 30\n", "all.uem")


def test_nists_commands_print_to_a_stream_that_takes_only_text(file):
    arguments = ["-r", str(file("ref", "école ouverte (a-1)\n")), "-h", str(file("hyp", "école (a-1)\n"))]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        sclite([*arguments, "-o", "pra", "stdout"])
    assert "REF:  école OUVERTE" in printed.getvalue()
    stm, ctm = file("ref.stm", "a 1 s 0 2 école ouverte\n"), file("hyp.ctm", "a 1 0 1 école\n")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        (result,) = hubscr(["-l", "english", "-h", "hub4", "-g", "english", "-r", str(stm), str(ctm)])
    assert result.total.deleted == 1 and "hyp.ctm.filt.sys" in printed.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_all_of_nists_rules_are_read(sctk, encoding):
    assert len(read_glm(sctk / "glm/ma970904.glm", encoding, literal=True).rules) == 6
    for name in ("ar20040907", "en20030506", "en20090415"):
        assert len(read_glm(sctk / f"glm/{name}.glm", literal=True).rules) > 100


@pytest.mark.parametrize("recording", ["andrews", "duncan1", "kyger"])
def test_ldcs_table_for_pennsound(shared, tmp_path, recording):
    folder = shared / "formats/pennsound"
    with (folder / "published.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["recording"] == recording]
    shutil.copytree(folder / recording, tmp_path / "copy", copy_function=shutil.copyfile)
    (tmp_path / "copy").chmod(0o700)
    files = [tmp_path / "copy" / name for name in ("ref.stm", *(row["system"] + ".ctm" for row in rows))]
    flags = ["-V", "-l", "english", "-h", "hub4", "-n", tmp_path / "all", "-g", folder / "english.glm", "-r"]
    published = [[int(row[name]) for name in ("correct", "substituted", "deleted", "inserted")] for row in rows]
    assert list(map(counts, hubscr(list(map(str, flags + files))))) == published
    assert len(published) == 8
