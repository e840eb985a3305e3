import numpy as np
import pytest

from recognizer.data.audio import RATE
from recognizer.data.conditions import active_power
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.levels import levelled
from recognizer.front_end.power import frame_power, quietest
from recognizer.front_end.stretches import band_energies, levelled_energies
from recognizer.neural.hearing import prepare
from recognizer.neural.missed import missed_frames
from tests.hard_speech import cut, hiss, turned_down


def decibels_between(first, second):
    return 10 * np.log10(active_power(first) / active_power(second))


@pytest.mark.parametrize("seed", range(5))
def test_frame_power_and_the_quietest_span_are_those_of_plain_loops(seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(0.5, 1, 3100 * 7 + 3) * rng.random(3101).repeat(7)[: 3100 * 7 + 3]
    frames = [samples[7 * n : 7 * n + 7] for n in range(3100)]
    np.testing.assert_allclose(frame_power(samples, 7, centred=True), [frame.var() for frame in frames])
    np.testing.assert_allclose(power := frame_power(samples, 7), [frame @ frame / 7 for frame in frames])
    allowed, handicap = np.arange(10, 3000, 3), 1 + rng.random(3100)
    assert quietest(power, allowed, handicap) == min(allowed, key=lambda n: power[n - 10 : n + 10].sum() * handicap[n])


@pytest.mark.parametrize("decibels", [20, 25, 30])
@pytest.mark.parametrize("span", [(78.6, 80.15), (88.5, 94.5)], ids=["a phrase", "a sentence"])
def test_a_quiet_turn_is_raised_to_its_neighbours_which_stay_as_they_are(decibels, span):
    before, guest, after = cut(18.8, 24.4), turned_down(cut(*span), decibels), cut(99.1, 107.2)
    parts = np.split(levelled(np.r_[before, guest, after]), np.cumsum([len(before), len(guest)]))
    assert abs(decibels_between(parts[1], before)) < 5
    np.testing.assert_array_equal(parts[0][: -RATE // 2], before[: -RATE // 2])
    np.testing.assert_array_equal(parts[2][RATE // 2 :], after[RATE // 2 :])
    assert np.abs(np.concatenate(parts)).max() < 2 * np.abs(before).max()


def test_neither_speech_at_one_level_nor_the_noise_in_its_pauses_is_changed():
    speech = np.r_[cut(18.8, 24.4), np.zeros(3 * RATE, np.float32), cut(99.1, 107.2)]
    speech += hiss(len(speech) / RATE, speech, 25)
    np.testing.assert_array_equal(levelled(speech), speech)


def test_a_recording_that_is_quiet_throughout_is_raised_whole():
    speech = cut(99.1, 107.2)
    faint, fainter = (levelled(turned_down(speech, decibels)) for decibels in (30, 50))
    np.testing.assert_allclose(faint, fainter, atol=1e-5)
    assert abs(decibels_between(faint, speech)) < 12


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(1600, 0.1), np.r_[np.zeros(RATE), 1.0, np.zeros(159)]])
def test_silence_an_offset_and_a_click_are_prepared_without_a_warning(samples):
    prepared = prepare(samples.astype(np.float32), 8, levelling=True)
    assert len(prepared.kept) and np.abs(prepared.samples).max() <= 20


def test_band_energies_are_levelled_within_a_cluster_and_not_between_two():
    front_end = FrontEnd()
    loud, quiet = (band_energies([part], front_end, "cpu") for part in (cut(18.8, 24.4), cut(99.1, 107.2)))
    together = levelled_energies([loud, quiet / 1000], ["a", "a"], front_end)
    assert 0.3 < together[1].mean() / quiet.mean() < 3
    np.testing.assert_array_equal(levelled_energies([loud, quiet / 1000], ["a", "b"], front_end)[1], quiet / 1000)


@pytest.mark.parametrize("room", [np.inf, 35], ids=["digital silence", "room noise"])
def test_a_long_silence_is_shortened_and_the_words_keep_their_times(room):
    word = cut(102.7, 103.2)
    samples = np.r_[word, np.zeros(10 * RATE, np.float32), word]
    prepared = prepare(samples + hiss(11, word, room), 8, levelling=True)
    assert {*range(50), *range(1050, 1100)} <= set(prepared.ticks) and len(prepared.ticks) < 150
    assert len(prepared.samples) == 160 * len(prepared.ticks) and frame_power(prepared.samples).min() > 1e-9


def test_no_syllable_is_skipped_as_a_pause_even_if_it_is_too_short_to_be_raised():
    before, aside = cut(18.8, 24.4), turned_down(cut(76.7, 77.07), 30)
    samples = np.r_[before, np.pad(aside, RATE // 2), cut(99.1, 107.2)]
    samples += hiss(len(samples) / RATE, before, 45)
    vowel = len(before) // 160 + 50 + frame_power(aside).argmax()
    for levelling in (True, False):
        prepared = prepare(samples, 8, levelling)
        assert (np.abs(prepared.ticks[8 * prepared.kept] + 4 - vowel).min() <= 4) == levelling


@pytest.mark.parametrize(
    ("without_tokens", "missed"),
    [([], []), ([4], []), ([3, 4, 5], [3, 4, 5]), ([9], [9]), (range(10), [])],
    ids=["none", "a syllable", "a phrase", "the last word", "all"],
)
def test_syllables_without_tokens_are_missed_speech(without_tokens, missed):
    level = np.tile(np.r_[np.full(20, -20.0), np.full(20, -60.0)], 10)  # ten syllables, 0.4 s apart
    ticks = np.arange(0, 400, 8)
    has_token = (ticks % 40 == 8) & ~np.isin(ticks // 40, without_tokens)
    assert np.flatnonzero(missed_frames(ticks, has_token, level)[ticks % 40 == 8]).tolist() == missed
