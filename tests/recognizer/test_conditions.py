import numpy as np
import pytest
import soundfile
from pydantic import ValidationError
from scipy import signal

from recognizer.data.audio import RATE
from recognizer.data.conditions import Condition, Sources, active_power, simulate
from scoring.files import InputError

RNG = np.random.default_rng(0)
TIME = np.arange(3 * RATE) / RATE
WHITE = (0.05 * RNG.standard_normal(len(TIME))).astype(np.float32)
VOICE = (0.1 * signal.sawtooth(2 * np.pi * (110 * TIME + 15 * TIME**2)) + WHITE / 10).astype(np.float32)
ECHO = np.zeros(2000, np.float32)
ECHO[[300, 1100]] = 1, 0.5
SOURCES = Sources(
    music=[RNG.standard_normal(n).astype(np.float32) for n in (RATE, 10 * RATE)],
    noise=[RNG.standard_normal(5 * RATE).astype(np.float32)],
    rooms=[ECHO],
    speech=[VOICE[::-1], np.tile(VOICE, 2)],
)
CODECS = ["mulaw", "alaw", "gsm", "mp3", "opus"]
EVERYTHING = {"room": True, "music": 10, "noise": 15, "babble": 20, "compression": 3, "gain": -6}


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)))


def band_level(samples, low, high):
    hertz, density = signal.welch(samples, RATE, nperseg=1024)
    return 10 * np.log10(density[(hertz >= low) & (hertz <= high)].mean())


def test_the_default_condition_changes_nothing():
    assert np.array_equal(simulate(VOICE, Condition(), Sources()), VOICE)


@pytest.mark.parametrize("kind", ["music", "noise", "babble"])
@pytest.mark.parametrize("ratio", [-5, 0, 17])
def test_a_background_lies_at_the_stated_ratio_however_long_the_pauses(kind, ratio):
    paused = np.pad(VOICE, (0, 4 * RATE))
    added = simulate(paused, Condition(**{kind: ratio}), SOURCES) - paused
    assert decibels(VOICE) - decibels(added) == pytest.approx(ratio, abs=0.05)


def test_one_seed_gives_the_same_music_at_every_ratio_and_beside_other_effects():
    def added(seed, **condition):
        return simulate(VOICE, Condition(**condition), SOURCES, seed) - VOICE

    assert np.allclose(added("a", music=0), 10 * added("a", music=20), atol=1e-5)
    assert np.allclose(added("a", music=0) + added("a", noise=5), added("a", music=0, noise=5), atol=1e-5)
    assert not np.allclose(added("a", music=0), added("b", music=0), atol=1e-2)


def test_a_room_adds_its_echo_and_no_delay():
    wet = simulate(WHITE, Condition(room=True), SOURCES)
    expected = WHITE + 0.5 * np.pad(WHITE, (800, 0))[: len(WHITE)]
    assert np.corrcoef(wet, expected)[0, 1] > 0.9999
    assert decibels(wet) == pytest.approx(decibels(WHITE), abs=0.01)


@pytest.mark.parametrize("codec", CODECS)
def test_a_codec_distorts_without_delay(codec):
    coded = simulate(VOICE, Condition(codec=codec), Sources())
    plain = simulate(VOICE, Condition(band=(300, 3400) if Condition(codec=codec).telephone else None), Sources())
    assert abs(signal.correlate(coded, plain).argmax() - (len(plain) - 1)) <= 1
    ratio = decibels(plain) - decibels(coded - plain)
    assert 30 < ratio < 40 if codec.endswith("law") else 3 < ratio < 30  # G.711 gives about 38 dB at best


@pytest.mark.parametrize("condition", [Condition(codec="gsm"), Condition(band=(300, 3400))])
def test_a_telephone_leaves_nothing_above_its_band(condition):
    narrow = simulate(WHITE, condition, Sources())
    assert condition.telephone
    assert band_level(narrow, 500, 3000) == pytest.approx(band_level(WHITE, 500, 3000), abs=2)
    assert band_level(narrow, 4600, 8000) < band_level(WHITE, 4600, 8000) - 50


def test_compression_divides_level_differences_by_its_ratio():
    squeezed = simulate(np.concatenate([VOICE, VOICE / 4]), Condition(compression=3), Sources())
    assert decibels(squeezed[RATE : 2 * RATE]) - decibels(squeezed[4 * RATE : 5 * RATE]) == pytest.approx(4, abs=0.2)


def test_gain_scales_and_clips():
    assert active_power(simulate(VOICE, Condition(gain=-30), Sources())) == pytest.approx(active_power(VOICE) / 1000)
    assert np.abs(simulate(VOICE, Condition(gain=40), Sources())).max() == 1


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("samples", [VOICE[:0], VOICE[:1], VOICE[:321], np.zeros(RATE), VOICE[: RATE + 1]])
def test_any_input_keeps_its_length_and_repeats_exactly(codec, samples):
    first, second = (simulate(samples, Condition(codec=codec, **EVERYTHING), SOURCES, 3) for _ in range(2))
    assert (first.shape, first.dtype) == (samples.shape, np.float32)
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)


def test_conditions_have_short_names():
    assert str(Condition()) == "clean"
    assert str(Condition(room=True, music=0, band=(0, 6000), codec="mp3")) == "room music=0 band=0-6000 codec=mp3"


@pytest.mark.parametrize("wrong", [{"musik": 3}, {"band": (3400, 300)}, {"codec": "g729"}, {"noise": float("nan")}])
def test_a_wrong_condition_is_refused(wrong):
    with pytest.raises(ValidationError):
        Condition(**wrong)


def test_sources_come_from_folders_and_a_missing_one_is_named(tmp_path):
    soundfile.write(tmp_path / "hum.wav", np.sin(2 * np.pi * 1000 * np.arange(44100) / 44100) / 2, 44100)
    (tmp_path / "CREDITS.md").write_text("not audio")
    sources = Sources.from_folders(noise=tmp_path, music=None)
    added = simulate(VOICE, Condition(noise=0), sources) - VOICE
    assert band_level(added, 980, 1020) > band_level(added, 2000, 8000) + 40
    with pytest.raises(InputError, match="folder of music"):
        simulate(VOICE, Condition(music=0), sources)
    with pytest.raises(InputError, match="no such folder"):
        Sources.from_folders(music=tmp_path / "absent")
