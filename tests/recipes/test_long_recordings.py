"""Recordings that are longer than a part, with parts cut down to seconds."""

from itertools import pairwise

import numpy as np
import pytest
import soundfile

import scoring
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.pipeline import transcribe
from recipes.recordings import parts
from recipes.recordings.jobs import Job
from recipes.recordings.sources import Source
from recipes.recordings.turns import Turn
from recognizer.data.audio import RATE, read_audio
from segmenter import Segment


@pytest.fixture
def short_parts(monkeypatch):
    monkeypatch.setattr(parts, "LONGEST", 25.0)
    monkeypatch.setattr(parts, "_SEAM_CHOICE", 0.4)


@pytest.mark.usefixtures("short_parts")
@pytest.mark.parametrize("seed", range(4))
def test_parts_hold_every_sample_and_every_turn_once(tmp_path, seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.1, rng.integers(60 * RATE, 130 * RATE)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    times = np.sort(rng.uniform(0, 60, (5, 2)).round(2))  # they overlap
    turns = [Turn(Segment(*span, "speech", str(n))) for n, span in enumerate(times.tolist())]
    found = list(parts.parts_of(parts.Part(Job("a", "1", Source(tmp_path / "a.wav")), turns, len(samples) / RATE)))
    assert np.array_equal(np.concatenate([block for part in found for block in part.job.source.blocks()]), samples)
    assert max(part.seconds for part in found) <= 25
    assert all(one.origin + one.seconds == pytest.approx(other.origin) for one, other in pairwise(found))
    heard = np.zeros(len(turns))
    for segment in (turn.segment for part in found for turn in part.turns):
        heard[int(segment.speaker)] += segment.end - segment.start
    assert heard == pytest.approx(times[:, 1] - times[:, 0])


@pytest.mark.usefixtures("short_parts")
def test_a_part_ends_between_turns_or_else_in_a_pause(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 30 * RATE)
    samples[18 * RATE : round(18.3 * RATE)] *= 0.01
    soundfile.write(tmp_path / "a.wav", samples, RATE)

    def seam(*edges):
        turns = [Turn(Segment(*span, "speech")) for span in pairwise(edges)]
        return next(parts.parts_of(parts.Part(Job("a", "1", Source(tmp_path / "a.wav")), turns, 30))).seconds

    assert seam(0, 22.5, 30) == 22.5
    assert seam(0, 30) == pytest.approx(18.15, abs=0.06)


@pytest.mark.parametrize("options", [{}, {"pem": DEMO / "partitions.pem"}])
def test_parts_give_the_words_and_times_of_the_whole(request, small_system, options):
    def heard():
        return transcribe(DEMO / "demo.opus", small_system, ["adaptation.mllr=false"], **options, workers=Workers(2))

    whole = heard()
    request.getfixturevalue("short_parts")
    cut = heard()
    assert cut.utterances != whole.utterances
    assert (cut.recordings, cut.seconds) == (whole.recordings, pytest.approx(whole.seconds))
    assert scoring.score({"show": whole.text}, {"show": cut.text}).total.rate < 0.04
    assert (
        np.mean([any(w.text == o.text and abs(w.start - o.start) < 0.05 for o in whole.words) for w in cut.words]) > 0.9
    )


@pytest.mark.usefixtures("short_parts")
def test_a_long_recording_whose_disk_fails_gives_no_words_and_spoils_no_other(
    small_corpus, small_system, tmp_path, monkeypatch
):
    def failing(source, blocks=Source.blocks):
        yield from blocks(source)
        if source.path.stem == "broken" and source.samples is None:
            raise OSError("input/output error")

    monkeypatch.setattr(Source, "blocks", failing)
    soundfile.write(tmp_path / "broken.wav", read_audio(DEMO / "demo.opus")[: 40 * RATE], RATE)
    files = [tmp_path / "broken.wav", small_corpus / "call.wav"]
    transcript = transcribe(files, small_system, ["segment=false", "adaptation.mllr=false"], keep_going=True)
    assert list(transcript.failures) == ["broken"]
    assert {word.recording for word in transcript.words} == {"call"}
    assert transcript.seconds == pytest.approx(soundfile.info(files[1]).duration, abs=0.02)
