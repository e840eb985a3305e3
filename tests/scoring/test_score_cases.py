"""Small inputs with known right answers."""

import doctest
import json
import random
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

import scoring
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.formats.uem import Region
from scoring.html.tables import by_condition
from scoring.nist.tables import summary
from scoring.rover import _pieces

STM = """\
;; LABEL "F0" "Baseline" ""
;; LABEL "F2" "Telephone" ""
show 1 anchor 0.00 2.00 <F0> good evening (uh) all
show 1 caller 3.00 5.00 <F2> { i'm / i am } here
show 1 nobody 5.00 7.00 <F0> IGNORE_TIME_SEGMENT_IN_SCORING
late 1 anchor 0.00 2.00 <F0> good night
"""
CTM = """\
show 1 0.10 0.40 good 0.9
show 1 0.60 0.40 morning 0.2
show 1 1.20 0.40 all 0.8
show 1 2.20 0.40 i 0.7
show 1 3.20 0.40 am 0.9
show 1 5.50 0.40 music 0.5
late 1 0.10 0.40 good 0.9
late 1 0.60 0.40 night 0.9
"""


def edits(said, heard, **options):
    return scoring.score({"u": said}, {"u": heard}, **options).turns[0].edits


def timed(text, channel="1"):
    return [Word("show", channel, n, 0.5, word) for n, word in enumerate(text.split())]


@pytest.mark.parametrize(
    ("said", "heard", "expected"),
    [
        ("m^{me} curie spoke", "madame curie spoke", "SCC"),
        ("a b c x y", "x y d e f", "DDDCCIII"),
        ("rain today", "today again", "DCI"),
        ("rain", "sun shine", "IS"),
        ("", "thank you", "II"),
        ("École", "école", "C"),
        ("ŁÓDŹ straße", unicodedata.normalize("NFD", "łódź STRASSE"), "CC"),
        ("École", unicodedata.normalize("NFD", "école"), "C"),
        ("it\u2019s", "it's", "C"),
        ("stop;go", "stop;wait", "S"),
        ("the (uh) vote", "the vote", "CCC"),
        ("the (uh) vote", "the a vote", "CSC"),
        ("(you know) yes", "yes", "CCC"),
        ("the { uh / @ } vote", "the a vote", "CIC"),
        ("pre- -ing", "press going", "CC"),
        ("the pre-", "the", "CD"),
        ("he is", "{ he's / he is }", "CC"),
        ("the press", "the (uh) pre-", "CIS"),
        ("and/or 401(k) well-known", "and/or 401(k) well-known", "CCC"),
    ],
)
def test_edits(said, heard, expected):
    assert edits(said, heard, normalise=False) == expected


@pytest.mark.parametrize(
    ("said", "heard", "options", "expected"),
    [
        ("uh the um (er) (i uh mean) vote", "the ah vote", {"glm": "english"}, "CCCCCCCC"),
        ("the vote", "the um vote", {"glm": "english"}, "CIC"),
        ("he has a well-known colour", "he's a well known color", {"glm": "english"}, "CCCCCC"),
        ("我们 用 python 写", "我们用 java 写", {"characters": "non-ascii"}, "CCCSC"),
        ("he has", "he\u2019s", {"glm": "english"}, "CC"),
        ("cat", "cut", {"characters": "all"}, "CSC"),
        ("Rome", "rome", {"case_sensitive": True}, "S"),
        ("stop;verb", "stop;noun", {"tags": True}, "C"),
        ("(uh) mister { li / lee } pai- paid five dollars", "Mr. Lee paid, paid $5.", {"normalise": True}, "CCCCCCC"),
        ("It's 5% (I think).", "it's five percent", {"normalise": True, "glm": "none"}, "CCCCC"),
        ("a hundred and five [noise] men", "[Music] 105 men", {"normalise": True}, "CCCCC"),
        ("(205) men", "two hundred and five men", {"normalise": True}, "CCCCC"),
    ],
)
def test_options(said, heard, options, expected):
    assert edits(said, heard, **options) == expected


def test_timed_words_are_normalised_with_their_neighbours():
    turn = Turn("show", "1", "s", 0, 9, (), "on may second five million dollars went to saint louis")
    result = scoring.score([turn], timed("On May 2, $5 million went to St. Louis."), normalise=True)
    assert result.turns[0].edits == "C" * 10
    starts = [word.start for word in result.turns[0].hypothesis_words]
    assert starts == sorted(starts)


def test_counts_by_label_speaker_and_recording(file):
    result = scoring.score(file("ref.stm", STM), file("hyp.ctm", CTM))
    assert result.total == scoring.Counts(7, 1, 1, 0, turns=3, wrong_turns=2)
    assert {name: (c.errors, c.words) for name, c in result.by_label.items()} == {"F0": (1, 6), "F2": (1, 3)}
    for table in (result.by_label, result.by_speaker, result.by_recording):
        assert sum(table.values(), scoring.Counts()) == result.total
    assert result.over_speakers == pytest.approx((1 / 4, (1 / 72) ** 0.5, 1 / 4))
    assert result.confusions == {("evening", "morning"): 1, ("here", ""): 1}
    with pytest.raises(InputError, match="no label 'F9'; it has F0, F2"):
        result.only("F9")


def shuffled(text):
    lines = text.splitlines(keepends=True)
    return "".join(random.Random(3).sample(lines, len(lines)))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: "\n" + text.replace("\n", " \n\n  "),
        lambda text: text.rstrip(),
        str.upper,
        str.lower,
        shuffled,
    ],
)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("names", [("r.stm", "h.ctm"), ("r.txt", "h.txt")])
def test_files_as_people_save_them(file, save, side, names):
    texts = [STM, CTM]
    texts[side] = save(texts[side])
    result = scoring.score(*map(file, names, texts, strict=True))
    assert result.total == scoring.Counts(7, 1, 1, 0, turns=3, wrong_turns=2)
    assert result.only("F2").total.words == 3


@pytest.mark.parametrize(("ctm", "names", "deleted"), [(CTM.split("late")[0], "late", 3), ("", "late, show", 7)])
def test_a_missing_recording_is_deleted_and_named(file, ctm, names, deleted):
    result = scoring.score(file("ref.stm", STM), file("hyp", ctm))
    assert result.total.deleted == deleted
    assert f"counted as deleted: {names}\n" in scoring.as_text(result)


def test_ids_are_opaque_and_a_missing_utterance_is_deleted(file):
    said = file("ref", "a b (clip7)\nc (show.am)\nd e f (007)\ng (7)\n")
    result = scoring.score(said, file("text", "CLIP7 a b\nshow.am c\n7 g\n"))
    assert (result.total.correct, result.total.deleted, result.missing) == (4, 3, ["007"])


def test_the_command_names_an_utterance_that_the_hypothesis_lacks(hub4, file):
    run = hub4("score", file("ref.trn", "a b (clip7)\nd e f (007)\n"), file("hyp.trn", "a b (clip7)\n"))
    assert "(errors 3, words 5)\nNot in the hypothesis, so counted as deleted: 007\n" in run.stdout


def test_ids_match_however_their_accents_are_stored():
    composed, decomposed = "café", unicodedata.normalize("NFD", "café")
    assert scoring.score({composed: "a"}, {decomposed: "a"}).total.correct == 1
    assert (
        scoring.score([Turn(composed, "1", "s", 0, 9, (), "a")], [Word(decomposed, "1", 0, 1, "a")]).total.correct == 1
    )


def test_every_report_gives_the_same_counts():
    result = scoring.score({"u": "rain today"}, {"u": "today again"})
    total = scoring.as_json(result)["systems"][0]["total"]
    assert [total[name] for name in ("correct", "substituted", "deleted", "inserted")] == [1, 0, 1, 1]
    assert "All 1 2 1 0 1 1 2 100.0" in " ".join(scoring.as_text(result).split())
    assert "| Sum | 1 2 | 1 0 1 1 2 1 |" in " ".join(summary(result, raw=True).split())
    table = by_condition(result)
    row = dict(zip(table.head, table.foot[0], strict=True))
    assert [row[column].text for column in ("Corr", "Sub", "Del", "Ins")] == ["1", "0", "1", "1"]


def test_an_empty_reference_turn_has_no_rate():
    result = scoring.score({"u": ""}, {"u": "thank you"})
    assert (result.total.inserted, result.total.rate) == (2, None)
    assert "error rate undefined" in scoring.as_text(
        result, result, by=["speaker-label"], confusions=1, alignments=True
    )
    json.dumps(scoring.as_json(result, result), allow_nan=False)


def test_nce():
    def nce(text, *confidences):
        words = [word._replace(confidence=p) for word, p in zip(timed(text), confidences, strict=True)]
        return scoring.score([Turn("show", "1", "s", 0, 9, (), "a b")], words)

    assert nce("a x", 0.5, 0.5).nce == pytest.approx(0)
    assert nce("a x", 2**-0.5, 1 - 2**-0.5).nce == pytest.approx(0.5)
    assert nce("a x", 0.5, None).nce is nce("a x", -1, -1).nce is None
    assert "NCE undefined" in scoring.as_text(nce("a b", 0.9, 0.8))


def test_channels_a_and_b_are_1_and_2():
    turns = [Turn("show", "A", "caller", 0, 9, (), "hello"), Turn("show", "B", "agent", 0, 9, (), "good day")]
    assert scoring.score(turns, timed("hello", "1") + timed("good day", "2")).total.errors == 0
    assert scoring.score(turns, timed("hello", "a")).missing == ["show channel B"]
    with pytest.raises(InputError, match="no channel '0' for 'show', only 'A' and 'B'"):
        scoring.score(turns, timed("hello", "0"))
    with pytest.raises(InputError, match="no channel '1'"):
        scoring.score(turns, timed("hello", "1") + timed("hello", "A"))


def test_a_uem_leaves_out_turns_and_words(file):
    result = scoring.score(file("ref.stm", STM), file("hyp.ctm", CTM), uem=[Region("show", "1", 3, 10)])
    assert [turn.edits for turn in result.turns] == ["DCD"]
    assert result.missing == []


def test_alignment_by_time_pairs_words_that_overlap():
    assert scoring.score(timed("a b"), timed("b c")).turns[0].edits == "DCI"
    assert scoring.score(timed("a b"), timed("b c"), by_time=True).turns[0].edits == "SS"


def test_speakers_come_from_ids_or_a_table():
    texts = {"ann-1": "a", "ann-2": "a", "bob_1": "a"}
    assert list(scoring.score(texts, texts).by_speaker) == ["ann", "bob"]
    assert list(scoring.score(texts, texts, speakers=dict.fromkeys(texts, "cy")).by_speaker) == ["cy"]


@pytest.mark.parametrize(
    ("said", "heard", "message"),
    [
        (STM, CTM + "other 1 0 1 word\n", "hyp:9: the reference has no recording 'other'"),
        (STM, CTM + "show 1 7.0 word\n", "hyp:9: expected"),
        (STM + "show 1 s 8 9 a { b / c\n", CTM, "ref:7: an alternation is opened"),
        (STM + "show 1 s 8 9 a (b c\n", CTM, "ref:7: parentheses"),
        (CTM, STM, "put the reference first"),
        ("a (u1)\nb (u2)\nc\n", "a (u1)\n", "ref:3: expected `words .id.`"),
        ("a (u1)\nb (u1)\n", "a (u1)\n", "ref:2: the utterance 'u1' is given twice, first on line 1"),
        ("a (u1)\n", "a (u1)\nb (u2)\n", "hyp:2: the reference has no utterance 'u2'"),
        ("", "a (u1)\n", "ref: the reference is empty"),
    ],
)
def test_mistakes_are_named(file, said, heard, message):
    with pytest.raises(InputError, match=message):
        scoring.score(file("ref", said), file("hyp", heard))


def test_the_score_command(hub4, file, tmp_path):
    paths = file("ref.stm", STM), file("one.ctm", CTM), file("two.ctm", CTM.replace("morning", "evening"))
    run = hub4("score", *paths, "--by", "speaker-label", "--alignments", "--json", tmp_path / "out.json")
    assert run.stdout.startswith("one.ctm: word error rate 22.2% (errors 2, words 9)")
    assert "REF  good  evening  (uh)  all\nHYP  good  morning  *     all\n           S\n" in run.stdout
    assert "Matched pairs" in run.stdout
    saved = json.loads((tmp_path / "out.json").read_text())
    assert [system["by_label"]["F0"]["errors"] for system in saved["systems"]] == [1, 0]
    assert saved["systems"][0]["turns"][0]["hypothesis_times"] == [[0.1, 0.5], [0.6, 1.0]]
    assert saved["comparisons"][0]["mapsswe"]["samples"] == 2
    assert hub4("score", *paths, "--json", paths[1]).returncode and paths[1].read_text() == CTM


def test_recipes_greps_keep_working(hub4, file):
    said, heard = file("ref.trn", "rain today (a-1)\n"), file("hyp.trn", "today again (a-1)\n")
    out = hub4("sclite", "-r", said, "-h", heard, "-i", "rm", "-o", "all", "stdout").stdout
    average = next(line for line in out.splitlines() if "Avg" in line)
    assert average.replace("|", " ").split() == ["Sum/Avg", "1", "2", "50.0", "0.0", "50.0", "50.0", "100.0", "100.0"]
    assert "Scores: (#C #S #D #I) 1 0 1 1" in out
    assert "-C (confidence plots) is not supported" in hub4("sclite", "-r", said, "-h", heard, "-C", "det").stderr
    said, heard = file("ref.stm", STM), file("hyp.ctm", CTM)
    flags = ["-p", ".", "-V", "-l", "english", "-h", "hub4", "-g", "english"]
    assert not hub4("hubscr", *flags, "-r", said.name, heard.name, cwd=heard.parent).stderr  # a long title widens it
    assert "| Sum/Avg|    3      9 | 77.8" in heard.with_suffix(".ctm.filt.sys").read_text()


def test_the_rover_command(hub4, file, tmp_path):
    votes = [("a", 0.2), ("a", 0.2), ("b", 0.9)]
    paths = [file(f"{n}.ctm", f"show 1 1.00 0.50 {word} {p}\n") for n, (word, p) in enumerate(votes)]
    for method, line in (("frequency", "a 0.200000"), ("average", "b 0.900000"), ("maximum", "b 0.900000")):
        hub4("rover", *paths, "-m", method, "-o", tmp_path / "out.ctm")
        assert (tmp_path / "out.ctm").read_text() == f"show 1 1.000 0.500 {line}\n"


def test_rover_lets_a_system_lack_a_recording_but_not_a_needed_confidence():
    assert [word.text for word in scoring.combine([[], timed("a b"), timed("a c b")])] == ["a", "b"]
    with pytest.raises(InputError, match="has no confidence"):
        scoring.combine([timed("a"), timed("b")], "average")


def test_rover_cuts_where_all_are_silent_however_long_one_system_goes_on():
    sparse = [Word("show", "1", 3 * n, 0.5, "a") for n in range(6)]
    steady = [Word("show", "1", n, 0.5 if n == 9 else 1, "a") for n in range(18)]
    assert [list(map(len, piece)) for piece in _pieces([sparse, steady])] == [[4, 10], [2, 8], [0, 0]]


def test_a_small_job_imports_nothing_heavy():
    code = "import sys, scoring.formats.ctm; assert 'numpy' not in sys.modules; import hub4.commands.score;"
    code += "scoring.as_text(scoring.score({'u': 'a'}, {'u': 'b'})); assert not {'numba', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manuals_examples_run():
    outcome = doctest.testfile(str(Path(__file__).parents[2] / "docs/scoring.md"), module_relative=False)
    assert outcome.attempted > 5 and not outcome.failed
