"""The diarisation error, on small timelines and beside NIST's md-eval."""

import json
import random
import re
from dataclasses import astuple

import pytest

from recipes.segment import Segmented, write_segments
from scoring.files import InputError
from scoring.formats.rttm import Span, format_rttm
from scoring.formats.uem import Region
from scoring.speakers.diarisation import Times, diarisation_error
from scoring.speakers.report import as_json, as_text
from segmenter import Segment


def spoke(name, start, end, recording="show", channel="1"):
    return Span(recording, channel, start, end - start, name)


# seconds  0    2    4    6    8    10   12
# ann      |--------------|
# bob                |--------------|
# x        |-------------------|
# y                            |---------|
REFERENCE = [spoke("ann", 0, 6), spoke("bob", 4, 10)]
HYPOTHESIS = [spoke("x", 0, 8), spoke("y", 8, 12)]


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ({}, Times(12, missed=2, confused=2)),
        ({"overlap": False}, Times(8, confused=2)),
        ({"collar": 0.5}, Times(8, missed=1, confused=1.5)),
        ({"uem": [Region("show", "1", 0, 20)]}, Times(12, missed=2, false_alarm=2, confused=2)),
    ],
)
def test_each_kind_of_error(options, times):
    result = diarisation_error(REFERENCE, HYPOTHESIS, **options)
    assert result.total == times
    assert result.matches == {"show": {"ann": "x", "bob": "y"}}


def test_the_best_match_is_not_the_greedy_one():
    reference = [spoke("ann", 0, 9), spoke("bob", 9, 13)]
    result = diarisation_error(reference, [spoke("y", 0, 4), spoke("x", 4, 13)])
    assert result.total == Times(13, confused=5)


def test_all_that_is_not_scored_as_usual_is_named():
    reference = [*REFERENCE, spoke("ann", 0, 3, "lost")]
    result = diarisation_error(reference, [*HYPOTHESIS, spoke("x", 0, 1, "extra")], uem=[Region("lost", "1", 0, 3)])
    lines = as_text(result).splitlines()
    assert lines[0].startswith("hypothesis: diarisation error rate 46.67% (errors 7.00 s of 15.00 s")
    assert [line.rpartition(" ")[2] for line in lines[1:4]] == ["lost", "extra", "show"]
    assert lines[4].startswith("2.00 s of the hypothesis")
    (system,) = json.loads(json.dumps(as_json(result)))["systems"]
    assert (system["total"]["errors"], system["by_recording"]["lost"]["rate"], system["missing"]) == (7, 1, ["lost"])


def test_a_lone_channel_may_have_any_name_and_two_are_kept_apart():
    assert diarisation_error(REFERENCE, [span._replace(channel="0") for span in REFERENCE]).total == Times(12)
    call = [spoke("ann", 0, 5, channel="A"), spoke("bob", 0, 4, channel="B")]
    result = diarisation_error(call, [spoke("x", 0, 4, channel="2")])
    assert result.by_recording == {"show channel A": Times(5, missed=5), "show channel B": Times(4)}


def test_an_stm_is_a_reference(file):
    stm = file("ref.stm", "show 1 ann 0 4 yes\nshow 1 gap 4 6\nshow 1 ad 6 12 ignore_time_segment_in_scoring\n")
    assert diarisation_error(stm, HYPOTHESIS).total == Times(4, false_alarm=2)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "options", "cause"),
    [
        ([], HYPOTHESIS, {}, "names no speakers"),
        (REFERENCE, [spoke("x", 0, 1, "show.wav")], {}, "no recording show.wav"),
        (REFERENCE, HYPOTHESIS, {"uem": [Region("other", "1", 0, 1)]}, "covers none"),
        (REFERENCE, HYPOTHESIS, {"collar": -1}, "the collar"),
    ],
)
def test_mistakes_are_named(reference, hypothesis, options, cause):
    with pytest.raises(InputError, match=cause):
        diarisation_error(reference, hypothesis, **options)


def talk(chance, recording, names):
    """Each speaker's spans over a minute. Times are to the microsecond, so no two matches are equally good."""
    for name in names:
        times = sorted(round(chance.uniform(0, 60), 6) for _ in range(2 * chance.randint(1, 6)))
        yield from (spoke(name, start, end, recording) for start, end in zip(times[::2], times[1::2], strict=True))


def annotated(chance, recording):
    """Speakers, one of whom overlaps herself, and either a span not to be scored or a cough between two words.

    Never both: where a zone that md-eval leaves out begins at the instant that another ends, it may score the second.
    """
    turns = list(talk(chance, recording, "abbcd"[: chance.randint(1, 5)]))
    yield from turns
    yield spoke("e", 60.5, 61, recording)
    if chance.random() < 0.5:
        yield spoke("", start := chance.uniform(0, 55), start + 3, recording)._replace(kind="NOSCORE")
        return
    times = sorted(chance.uniform(turns[0].start, turns[0].end) for _ in range(6))
    kinds = [("LEXEME", "lex"), ("NON-LEX", "cough"), ("LEXEME", "lex")]
    for start, end, (kind, subtype) in zip(times[::2], times[1::2], kinds, strict=True):
        yield spoke("a", start, end, recording)._replace(kind=kind, subtype=subtype, word="so")


@pytest.mark.parametrize("collar", [0, 0.25])
@pytest.mark.parametrize("overlap", [True, False])
@pytest.mark.parametrize("with_uem", [True, False])
def test_random_recordings_get_md_evals_times(nist, file, collar, overlap, with_uem):
    chance, recordings = random.Random(f"{collar}{overlap}{with_uem}"), [f"r{n}" for n in range(25)]
    said = file("ref.rttm", format_rttm(span for name in recordings for span in annotated(chance, name)))
    heard = (span for name in recordings for span in talk(chance, name, "vwxyz"[: chance.randint(0, 5)]))
    heard = file("hyp.rttm", format_rttm(heard))
    uem = file("all.uem", "".join(f"{name} 1 5 30\n{name} 1 35 70\n" for name in recordings[1:])) if with_uem else None
    flags = [*([] if overlap else ["-1"]), *(["-u", uem] if uem else [])]
    report = nist("md-eval.pl", "-c", collar, "-r", said, "-s", heard, *flags)
    titles = ("SCORED SPEAKER", "MISSED SPEAKER", "FALARM SPEAKER", "SPEAKER ERROR")
    theirs = [float(re.search(rf"{title} TIME = *([\d.]+)", report)[1]) for title in titles]
    ours = diarisation_error(said, heard, collar=collar, uem=uem, overlap=overlap).total
    assert astuple(ours) == pytest.approx(theirs, abs=0.006)


def test_our_rttm_passes_nists_validator(nist, tmp_path):
    segments = [Segment(0, 2, "music"), Segment(2, 5, "music+speech", "S1", "female"), Segment(5, 9, "speech", "S2")]
    speakers, classes = tmp_path / "speakers.rttm", tmp_path / "classes.rttm"
    write_segments(speakers, Segmented({"show": segments}), "speaker")
    write_segments(classes, Segmented({"show": segments}))
    assert speakers.read_text().startswith("SPKR-INFO show 1 <NA> <NA> <NA> adult_female S1 <NA> <NA>\n")
    assert nist("rttmValidator.pl", "-t", "-f", "-i", speakers) == ""
    assert nist("rttmValidator.pl", "-t", "-f", "-p", "-i", classes) == ""  # classes are no speakers
