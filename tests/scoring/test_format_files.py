"""Every format is read back as it was written, and whatever else is in a file is an InputError."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scoring
from scoring.files import InputError
from scoring.formats import ctm, glm, kaldi, pem, rttm, sgml, stm, trn, uem
from scoring.inputs import parse
from scoring.text.mapping import Mapper

SAMPLES = {
    "ctm": "f 1 1.00 0.25 it 0.90\nf 1 * * <ALT_BEGIN>\nf 1 1.25 0.125 is\nf 1 * * <ALT>\nf 1 * * <ALT_END>\n",
    "stm": ';; CATEGORY "1" "Focus" ""\n;; LABEL "F0" "Read//speech" ""\nf A s 0.00 1.50 <F0,x> a { b / @ }\n'
    "f A s 2.00 3.00\nf A s 3.00 4.00 <> <unk> b\n",
    "pem": "f 1 s 0.00 1.50 F0\nf 1 s 2.00 3.00\n",
    "uem": "f 1 0.00 60.00\n",
    "rttm": "SPEAKER f 1 0.00 1.50 <NA> <NA> music+speech <NA> <NA>\n",
    "trn": "a (b) { c / d } (u-1)\n(007)\n",
    "kaldi": "u-1 a b\n007\n",
    "glm": ";; Global mapping rules\n* format = 'NIST1'\n* max_nrules = '3'\n* copy_no_hit = 'T'\n"
    "* case_sensitive = 'F'\n[A] => [] / [ ] __ [ ]\n"
    ';; INPUT_DEPENDENT_APPLICATION = "hyp"\n[B] => [{B / C D}] / [] __ []\n',
    "sgml": '<SYSTEM title="t" ref_fname="r" hyp_fname="h" creation_date="" format="2.4" frag_corr="TRUE" '
    'opt_del="FALSE" weight_ali="FALSE" weight_filename="">\n<SPEAKER id="s">\n'
    '<PATH id="(s-000)" word_cnt="3" file="f" channel="1" sequence="0" word_aux="h_t1+t2,h_conf">\n'
    'C,"3:30","3:30",1.000+1.250,0.900000:D,"a,b",,,:I,,""hi"",2.000+2.500,0.100000\n</PATH>\n</SPEAKER>\n</SYSTEM>\n',
}
MODULES = {module.__name__.rpartition(".")[2]: module for module in (ctm, glm, kaldi, pem, rttm, sgml, stm, trn, uem)}
SCRAPS = [*' \t\n(){}/@<>,;:"[]*-_\\+.é', "nan", "-1", "1e999", "7", "=>", "<ALT>", "<ALT_BEGIN>", "<NA>", ""]
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def call(verb, name, *arguments):
    return getattr(MODULES[name], f"{verb}_{name}")(*arguments)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(SCRAPS) | st.text(max_size=2)) + text[at + draw(st.integers(0, 5)) :]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_saved_on_windows_is_written_back_clean(file, name):
    path = file("sample", "\ufeff" + SAMPLES[name].replace("\n", "\r\n"))
    call("write", name, path, call("read", name, path))
    assert path.read_bytes().decode() == SAMPLES[name]


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"sgml"}))
def test_tabs_and_blank_lines_change_nothing(file, name):
    text = "\n" + re.sub(r'("[^"]*")| ', lambda match: match[1] or "\t", SAMPLES[name]).replace("\n", "\n \n")
    assert call("format", name, call("read", name, file("sample", text))) == SAMPLES[name]


UTTERANCES = [trn.Utterance("show.am", "école (uh) { a / @ }", 1), trn.Utterance("007", "", 2)]
RULES = (glm.Rule("A B", "{A / B}", " ", " "), glm.Rule(" UH", "", scope="hyp|ctm"), glm.Rule("É", "E", "T"))
SCORED = scoring.score([stm.Turn("f", "1", "s", 0, 9, ("F0",), "a b")], [ctm.Word("f", "1", 1, 0.5, "b", 0.25)])


@pytest.mark.parametrize(
    ("write", "read", "records"),
    [
        (trn.write_trn, trn.read_trn, UTTERANCES),
        (kaldi.write_kaldi, kaldi.read_kaldi, UTTERANCES),
        (glm.write_glm, glm.read_glm, glm.Glm(RULES, case_sensitive=False, copy_no_hit=False)),
        (
            pem.write_pem,
            pem.read_pem,
            [pem.Partition("f", "A", "s", 0.125, 2, "F3"), pem.Partition("f", "B", "s", 2, 2)],
        ),
        (uem.write_uem, uem.read_uem, [uem.Region("007", "1", 0.000125, 36000)]),
        (sgml.write_sgml, sgml.read_sgml, [sgml.Run(SCORED, "ref.stm", "hyp.ctm", fragments=True)]),
    ],
)
def test_records_are_read_back_as_they_were_written(write, read, records, tmp_path):
    write(tmp_path / "file", records)
    assert read(tmp_path / "file") == records


@pytest.mark.parametrize("name", SAMPLES)
@seeded
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_with_its_line(name, data):
    try:
        records = call("parse", name, data.draw(damaged(SAMPLES[name])), "sample")
    except InputError as error:
        assert str(error).split(":")[1].isdigit()
    else:
        if name == "glm":
            Mapper(records, ["hyp"]).text("a b c")
        elif name != "sgml":
            with contextlib.suppress(InputError):
                written = call("format", name, records)
                assert call("format", name, call("parse", name, written)) == written


@pytest.mark.parametrize("names", [("stm", "ctm"), ("ctm", "ctm"), ("trn", "kaldi")])
@seeded
@given(data=st.data(), options=st.sampled_from([{}, {"glm": "english"}, {"normalise": True}, {"characters": "all"}]))
def test_damaged_files_are_scored_or_refused(names, data, options):
    with contextlib.suppress(InputError):
        sides = [parse(data.draw(damaged(SAMPLES[name]) | st.just(SAMPLES[name])), format=name) for name in names]
        result = scoring.score(*(side.stm.turns or side.words or side.utterances for side in sides), **options)
        assert all(len(turn.edits) == len(turn.reference) == len(turn.hypothesis) for turn in result.turns)
        scoring.as_text(result, confusions=3, alignments=True)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("ctm", "f 1 0.5 word", "found 4 fields"),
        ("ctm", "f 1 0,5 1 word", "decimal point, not a comma"),
        ("ctm", "f 1 nan 1 word", "not a number"),
        ("ctm", "f 1 1 -1e9 word", "negative"),
        ("ctm", "f 1 0 1 new york", "confidence 'york'"),
        ("ctm", "f 1 * * <ALT_BEGIN>", "has no <ALT_END>"),
        ("ctm", "f 1 * * <ALT>", "has no <ALT_BEGIN>"),
        ("stm", "f 1 s 2 1 word", "before the start"),
        ("stm", "f 1 0 1 word", "end time 'word'"),
        ("stm", "f 1 s 0 1 <O,F0 word", "closing `>`"),
        ("pem", "f 1 s 0 1 F0 some words", "found 8 fields"),
        ("uem", "f 1 0", "found 3 fields"),
        ("rttm", "SPEAKER f 1 <NA> 1 <NA> <NA> s <NA>", "start time"),
        ("rttm", "SPEEKER f 1 0 1 <NA> <NA> s <NA>", "not an RTTM type"),
        ("trn", "some words", "does not end with an id"),
        ("glm", "A -> B", "expected a rule"),
        ("glm", "A => B / C", "context"),
    ],
)
def test_a_malformed_line_is_named(name, line, cause):
    with pytest.raises(InputError, match=f"^sample:3: .*{cause}"):
        call("parse", name, f";; comment\n\n{line}\n", "sample")


def test_a_name_with_a_blank_is_never_written(tmp_path):
    with pytest.raises(InputError, match="cannot write 'my show'"):
        ctm.write_ctm(tmp_path / "out.ctm", [ctm.Word("my show", "1", 0, 1, "word")])
    assert not list(tmp_path.iterdir())
