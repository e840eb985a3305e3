"""Our signal processing beside torchaudio's, where we keep our own for its speed or for the models trained on it."""

import sys
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy import signal
from scipy.special import log_softmax
from torchaudio import functional

from recognizer.data.audio import RATE
from recognizer.data.conditions import Condition, Sources, change_speed, reverberate, simulate
from recognizer.front_end.spectra import HOP, dct_matrix, mel_filters, power_spectra
from recognizer.neural.log_mel import log_mel
from recognizer.neural.spotting import Beams, spot_words
from recognizer.neural.tokens import EMPTY, Tokens, list_words
from scoring.files import InputError

RNG = np.random.default_rng(0)
WHITE, OTHER = (0.1 * RNG.standard_normal((2, RATE))).astype(np.float32)


def test_a_room_is_a_convolution():
    response = np.r_[1, OTHER[:3000]].astype(np.float32)
    expected = functional.fftconvolve(torch.tensor(WHITE), torch.tensor(response))[:RATE].numpy()
    assert reverberate(WHITE, response) == pytest.approx(expected * WHITE.std() / expected.std(), abs=1e-4)


@pytest.mark.parametrize("ratio", [-5, 0, 20])
def test_noise_is_added_to_speech_without_pauses_as_torchaudio_adds_it(ratio):
    expected = functional.add_noise(torch.tensor(WHITE), torch.tensor(OTHER), torch.tensor(ratio)).numpy()
    assert simulate(WHITE, Condition(noise=ratio), Sources(noise=[OTHER])) == pytest.approx(expected, abs=1e-6)


def test_a_band_limit_is_the_filter_of_a_resampling():
    lower = functional.resample(torch.tensor(WHITE), 2, 1, 100, 1.0, "sinc_interp_kaiser", 8.0).numpy()
    assert simulate(WHITE, Condition(band=(0, RATE / 4)), Sources())[::2] == pytest.approx(lower, abs=1e-4)


@pytest.mark.parametrize("speed", [Fraction(37, 48), Fraction(1), Fraction(2)])
def test_torchaudio_changes_speed_as_scipy_does(speed):
    expected = signal.resample_poly(WHITE[::-1], speed.denominator, speed.numerator)
    assert change_speed(WHITE[::-1], speed) == pytest.approx(expected, abs=1e-3)


def test_a_torchaudio_that_does_not_load_is_explained(monkeypatch, tmp_path):
    (tmp_path / "torchaudio.py").write_text("raise OSError('libtorch_cuda.so: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torchaudio")
    monkeypatch.delitem(sys.modules, "torchaudio.functional")
    with pytest.raises(InputError, match=r"same index.*libtorch_cuda"):
        change_speed(WHITE, Fraction(2))


def test_power_spectra():
    emphasised = torch.nn.functional.pad(functional.preemphasis(32768 * torch.tensor(WHITE), 0.97), (0, 512))
    taper = torch.nn.functional.pad(torch.hamming_window(410, periodic=False), (0, 102))
    expected = functional.spectrogram(emphasised, 0, taper, 512, HOP, 512, 2, False, center=False).T
    whole_frames = (RATE - 410) // HOP
    ours = torch.cat(list(power_spectra([WHITE])))
    torch.testing.assert_close(ours[:whole_frames], expected[:whole_frames], rtol=1e-3, atol=1e-6 * ours.max())


def test_mel_filters_differ_only_by_their_corners_lying_on_bins():
    size = 1 << 16  # so that a bin is a quarter of a hertz
    expected = functional.melscale_fbanks(size // 2 + 1, 130, 6800, 25, RATE, "slaney", "htk")
    torch.testing.assert_close(mel_filters(25, 130, 6800, size), expected, rtol=0, atol=0.003 * expected.max())


def test_the_cosine_transform():
    torch.testing.assert_close(dct_matrix(25, 13), functional.create_dct(13, 25, "ortho"))


def test_the_neural_front_end():
    emphasised, taper = functional.preemphasis(torch.tensor(WHITE), 0.97), torch.hann_window(400, periodic=False)
    spectra = functional.spectrogram(emphasised, 0, taper, 512, HOP, 400, 2, False, pad_mode="constant").T
    filters = functional.melscale_fbanks(257, 0, RATE / 2, 80, RATE, "slaney", "slaney")
    energies = (spectra @ filters + 2**-24).log()[: RATE // HOP]
    expected = (energies - energies.mean(0)) / energies.std(0)
    torch.testing.assert_close(log_mel(WHITE, 80), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_words_are_spotted_at_the_frames_of_a_forced_alignment(seed):
    names, rng = ["<pad>", "▁a", "▁b", "c", "d"], np.random.default_rng(seed)
    words = [[rng.choice([1, 2]), *rng.permutation([3, 4])[: rng.integers(1, 3)]] for _ in range(5)]
    said = np.concatenate(words)
    frames = np.concatenate([[token] * rng.integers(1, 3) + [0] * rng.integers(3) for token in said])
    logprobs = log_softmax(8 * np.eye(5)[frames] + rng.normal(size=(len(frames), 5)), 1).astype(np.float32)
    path, scores = functional.forced_align(torch.tensor(logprobs)[None], torch.tensor(said)[None])
    spans = iter(functional.merge_tokens(path[0], scores[0]))

    tokens = Tokens.of(names, 0)
    spotted = spot_words(logprobs, tokens, list_words([], tokens), Beams(4.0, 4.0, 100))
    likely = np.flatnonzero((spotted.score > np.log(0.5)) & (spotted.spelling != EMPTY))
    for word, place in zip(words, likely, strict=True):
        first, *_, last = (next(spans) for _ in word)
        assert spotted.text(spotted.spelling[place]) == "".join(names[token] for token in word).strip("▁")
        assert spotted.first[place] == first.start
        assert last.start <= spotted.last[place] < last.end
