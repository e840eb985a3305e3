"""The shipped models on the demo show, which they were not trained on, and on real speech where there is some."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import recipes
from recipes.segment import read_classes, read_speakers, segment_files
from recognizer.data.audio import RATE, read_audio
from recognizer.data.conditions import active_power, band_limit, scaled
from scoring.files import InputError
from segmenter import Settings, segment, stream
from segmenter.evaluation import confusion, speaker_scores
from tests.hard_speech import STUDIO_TURNS, crowd, cut, hiss, in_a_crowd, turned_down

DEMO = Path(recipes.__file__).parent / "demo"
CLASSES, SPEAKERS = read_classes(DEMO / "classes.rttm"), read_speakers(DEMO / "reference.stm")
FIRST_RELEASE = Path(__file__).parents[1] / "recipes/frozen/segmenter-model"
FIRST_LABELS = [
    (0.0, "music", None, None),
    (6.0, "music+speech", "S1", "female"),
    (18.8, "speech", "S2", "female"),
    (55.5, "telephone", "S3", "male"),
    (71.6, "music", None, None),
    (76.4, "speech", "S4", "male"),
    (99.0, "speech", "S2", "female"),
    (107.1, "music+speech", "S1", "female"),
    (113.2, "music", None, None),
]


@pytest.fixture(scope="module")
def show():
    return read_audio(DEMO / "demo.opus")


def segments_of(samples, **settings):
    return segment(lambda: [samples], Settings(**settings))


def turn(show, number):
    span = CLASSES["demo"][number]
    return show[round(span.start * RATE) : round(span.end * RATE)]


def test_the_demo_show_is_labelled_from_end_to_end(show):
    found = segments_of(show)
    assert (found[0].start, found[-1].end) == (0, pytest.approx(len(show) / RATE, abs=0.01))
    assert all(a.start < a.end == b.start for a, b in pairwise(found))
    assert all((s.speaker is not None) == (s.sex is not None) == s.is_speech for s in found)
    table, voices = confusion(CLASSES, {"demo": found}), speaker_scores(SPEAKERS, {"demo": found})
    assert table.frame_error < 0.01
    assert table.speech_lost == 0
    assert voices.purity > 0.99
    assert voices.sex_right > 0.98
    assert voices.clusters <= 3  # two voices, one of them also on the telephone


def test_no_bic_cluster_mixes_bandwidths_however_readily_clusters_merge(show):
    segments = segments_of(show, model=FIRST_RELEASE, bic_weight=100)
    assert {(s.speaker, s.kind == "telephone") for s in segments if s.is_speech} == {("S1", False), ("S2", True)}


def test_a_model_from_the_first_release_gives_that_releases_labels(show):
    labels = [(s.start, s.kind, s.speaker, s.sex) for s in segments_of(show, model=FIRST_RELEASE)]
    assert labels == FIRST_LABELS
    assert Settings(model=FIRST_RELEASE, margin=0.3).margin == 0.3


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_number_of_speakers_can_be_given(show, count):
    assert len({s.speaker for s in segments_of(show, speaker_count=count) if s.is_speech}) == count


def test_a_model_without_speaker_vectors_refuses_a_number_of_speakers():
    with pytest.raises(InputError, match="limsi-1996 has none"):
        segment_files(DEMO / "demo.opus", Settings(model="limsi-1996", speaker_count=2))


def test_a_voice_stays_one_speaker_when_music_comes_in_under_it(show):
    samples = turn(show, 2).copy()
    samples[15 * RATE :] += 0.3 * np.resize(turn(show, 0)[RATE : 5 * RATE], len(samples) - 15 * RATE)
    assert {(s.kind, s.speaker) for s in segments_of(samples)} == {("speech", "S1"), ("music+speech", "S1")}


def test_the_papers_model_tells_the_telephone_from_the_studio(show):
    table = confusion(CLASSES, {"demo": segments_of(show, model="limsi-1996", speakers=False)})
    assert table.share(["telephone"], ["telephone"]) > 0.95
    assert table.share(["speech"], ["telephone"]) == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.round(x * 32768 / 31.6).astype(np.float32) / 32768,  # 30 dB quieter, in 16 bits
        lambda x: band_limit(x, 0, 5000),
        lambda x: x + 0.1,
    ],
)
def test_level_offset_and_a_cut_at_5_khz_change_no_class(show, change):
    assert confusion(CLASSES, {"demo": segments_of(change(show), speakers=False)}).frame_error < 0.01


def test_speech_at_8_khz_is_telephone(show):
    narrow = signal.resample_poly(signal.resample_poly(turn(show, 2), 1, 2), 2, 1)
    assert [s.kind for s in segments_of(narrow, speakers=False)] == ["telephone"]


@pytest.mark.parametrize("seconds", [0, 0.001, 0.02, 0.5, 3])
@pytest.mark.parametrize("level", [0, 1e-4, 0.1])
@pytest.mark.filterwarnings("error")
def test_silence_and_hiss_of_any_length_are_noise(seconds, level):
    samples = np.random.default_rng(0).normal(0, level, round(seconds * RATE))
    assert [(s.end, s.kind) for s in segments_of(samples)] == ([(seconds, "noise")] if seconds >= 0.01 else [])


def test_music_alone_is_music(show):
    assert [s.kind for s in segments_of(np.tile(turn(show, 0)[RATE : 5 * RATE], 8))] == ["music"]


@pytest.mark.parametrize("bed", [0, 0.25])
def test_a_few_words_between_two_minutes_of_music_are_found_whole(show, bed):
    music, words = np.tile(turn(show, 0)[RATE : 5 * RATE], 15), turn(show, 5)[: RATE * 3 // 2]
    found = segments_of(np.concatenate([music, words + bed * music[: len(words)], music]))
    (speech,) = [s for s in found if s.is_speech]
    assert 59 < speech.start <= 60.2
    assert 61.4 <= speech.end < 62.5


def test_a_clip_of_speech_over_music_nearly_as_loud_is_speech():
    words, music = cut(77, 81), cut(1, 5)
    clip = words + turned_down(scaled(music, active_power(words)), 2)
    assert [s.kind for s in segments_of(clip)] == ["music+speech"]


def test_a_long_silence_divides_speech_and_a_short_one_does_not(show):
    first, second = np.split(turn(show, 2), 2)
    for seconds, kinds in [(1.2, ["speech"]), (10, ["speech", "noise", "speech"])]:
        assert [s.kind for s in segments_of(np.r_[first, np.zeros(round(seconds * RATE)), second])] == kinds


@pytest.mark.parametrize("turn_number", range(len(STUDIO_TURNS)))
def test_speech_in_a_crowd_is_speech(turn_number):
    samples = in_a_crowd(cut(*STUDIO_TURNS[turn_number]), 2)
    assert (
        sum(s.end - s.start for s in segments_of(samples, speakers=False) if s.is_speech) > 0.95 * len(samples) / RATE
    )


def test_a_crowd_alone_is_noise():
    assert [s.kind for s in segments_of(crowd(30 * RATE), speakers=False)] == ["noise"]


def test_a_voice_30_db_below_another_is_speech():
    samples = np.r_[cut(18.8, 24.5), turned_down(cut(78.6, 82.9), 30), cut(99.1, 107.2)]
    assert all(s.is_speech for s in segments_of(samples))


@pytest.mark.parametrize("span", [(76.7, 77.07), (77.75, 78.25), (84.1, 84.48), (99.57, 100.0)])
@pytest.mark.parametrize("room", [np.inf, 35], ids=["digital silence", "room noise"])
def test_one_syllable_between_silences_is_speech(span, room):
    samples = np.pad(word := cut(*span), 3 * RATE)
    (speech,) = [s for s in segments_of(samples + hiss(len(samples) / RATE, word, room)) if s.is_speech]
    assert 2.3 <= speech.start <= 3 and 3 + len(word) / RATE <= speech.end < 4.2


def test_a_change_of_class_inside_speech_falls_in_a_pause(show):
    samples = turn(show, 2).copy()
    samples[: 15 * RATE] += 0.3 * np.resize(turn(show, 0)[RATE : 5 * RATE], 15 * RATE)
    first, *_, last = segments_of(samples, speakers=False)
    assert (first.kind, last.kind) == ("music+speech", "speech")
    around = turn(show, 2)[round((first.end - 0.05) * RATE) :][: RATE // 10]
    assert around.std() < turn(show, 2).std() / 5


def test_stretches_and_blocks_leave_no_trace(show, monkeypatch):
    monkeypatch.setattr(stream, "STRETCH", 700)
    twice = np.tile(show, 2)
    found = segments_of(twice)
    assert segment(lambda: np.array_split(twice, 97)) == found
    assert all(a.end == b.start and (a.kind, a.speaker) != (b.kind, b.speaker) for a, b in pairwise(found))
    assert confusion(CLASSES, {"demo": found}).frame_error < 0.01
    halves = [{s.speaker for s in found if (s.start > len(show) / RATE) == late} for late in (False, True)]
    assert halves[0] == halves[1]  # the same speakers come back


def test_a_model_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match="default, limsi-1996 or a folder"):
        segments_of(np.zeros(RATE), model=tmp_path)


def test_the_development_shows_meet_the_targets(shared):
    dev = shared / "corpus/dev"
    found = segment_files(sorted(dev.glob("*.opus"))).segments
    table = confusion(read_classes(dev / "classes.rttm"), found)
    assert table.frame_error <= 0.03
    assert table.share(["music+speech"], ["music+speech"]) >= 0.9
    assert table.share(["telephone"], ["telephone"]) >= 0.99
    assert table.speech_lost <= 0.003
    assert table.music_as_speech <= 0.03
    voices = speaker_scores(read_speakers(dev / "reference.stm"), found)
    assert voices.purity >= 0.9
    assert voices.clusters <= 2 * voices.speakers
    assert voices.sex_right >= 0.97
