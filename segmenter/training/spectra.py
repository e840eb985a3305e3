"""Excerpts of mel spectra, for the networks that hear them to train on.

Music, noise, rooms and channels are put on each excerpt's spectrum as it is drawn, which costs far less than on its
samples. A voice's pitch and effort can be changed apart from its vocal tract.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import torch
from torch.nn.functional import interpolate, normalize

from recognizer.data.audio import RATE
from recognizer.data.conditions import change_speed
from recognizer.training.descent import Batch
from segmenter.features.frames import FINE_MELS, PER_STEP, WINDOW, fine_filters
from segmenter.features.windows import TINY
from segmenter.segments import SEXES, STEP
from segmenter.training.sounds import Random

HOP = STEP // PER_STEP
EXCERPT = 80  # frames
TOO_SHORT = (EXCERPT + 2) * HOP  # samples, up to which a voice gives no excerpt
WRONG_SEX = 0.02  # the share of labels that are taken to be wrong
_HERTZ = torch.arange(WINDOW // 2 + 1) * RATE / WINDOW  # of each bin
_ENVELOPE_HERTZ = 130  # the deviation of the Gaussian that smooths harmonics away
_REPITCHED_BELOW = 4000  # Hz
_FIRST_FORMANT_RISE, _FIRST_FORMANT_BELOW = 0.22, 1300  # in a shout: a share of its frequency, and Hz
_SHOUT_TILT, _TILT_HERTZ = 1.2, (200, 1200)  # the bels that a shout gains between these frequencies


def power_of(samples: np.ndarray, hop: int = HOP) -> torch.Tensor:
    waveform = torch.from_numpy(samples).float()
    spectra = torch.stft(waveform, WINDOW, hop, window=torch.hann_window(WINDOW), return_complex=True).T
    return spectra.real.square() + spectra.imag.square()


def stored(power: torch.Tensor) -> np.ndarray:
    """(frames, FINE_MELS) ln power, in half precision."""
    return (power @ fine_filters() + TINY).log().half().numpy()


def repitched(samples: np.ndarray, ratio: Fraction) -> torch.Tensor:
    """(frames, bins) power spectra, with the pitch `ratio` times as high, and the same formants and timing.

    Playing faster raises the pitch and the formants alike. So its harmonics are given the original's envelope.
    That is smoothed over the harmonics, so a trace of a narrow formant moves with the pitch.
    """
    original, faster = power_of(samples), power_of(change_speed(samples, ratio), int(HOP / ratio))
    frames, bins = min(len(original), len(faster)), _REPITCHED_BELOW * WINDOW // RATE
    low, harmonics = original[:frames, :bins], faster[:frames, :bins]
    smoothing = _smoothing(_HERTZ[:bins])
    return torch.cat([harmonics * (low @ smoothing) / (harmonics @ smoothing + TINY), original[:frames, bins:]], 1)


def with_effort(power: torch.Tensor, effort: float) -> torch.Tensor:
    """(frames, bins) spectra as if the voice were raised, by an `effort` from 0 to 1.

    The jaw opens, which raises the first formant but not the upper ones, and the spectrum falls less steeply.
    """
    bins = _REPITCHED_BELOW * WINDOW // RATE
    low, hertz = power[:, :bins], _HERTZ[:bins]
    rise = 1 + effort * _FIRST_FORMANT_RISE * torch.exp(-(hertz / _FIRST_FORMANT_BELOW).square())
    low = low * (low @ _smoothing(hertz / rise)) / (low @ _smoothing(hertz) + TINY)
    bels = np.interp(_HERTZ, _TILT_HERTZ, (0, effort * _SHOUT_TILT))
    return torch.cat([low, power[:, bins:]], 1) * torch.from_numpy(10**bels).float()


def _smoothing(centres: torch.Tensor) -> torch.Tensor:
    """(bins, bins): gives a spectrum's envelope at these frequencies."""
    return torch.exp(-0.5 * ((_HERTZ[: len(centres), None] - centres) / _ENVELOPE_HERTZ).square().clamp(max=40))


def balanced(chances: np.ndarray, sexes: np.ndarray) -> np.ndarray:
    """Probabilities in proportion to `chances`, but for each of `SEXES` being as likely as the other."""
    chances = chances.copy()
    shares = [chances[sexes == sex].sum() for sex in range(len(SEXES))]
    for sex, share in enumerate(shares):
        chances[sexes == sex] *= np.mean(shares) / share
    return chances / chances.sum()


def excerpts(recordings: Sequence[np.ndarray], rng: Random) -> torch.Tensor:
    """(recordings, EXCERPT, FINE_MELS) power, from a random place in each of what `stored` gave."""
    starts = rng.integers([len(mels) - EXCERPT + 1 for mels in recordings])
    cut = np.stack([mels[start : start + EXCERPT] for mels, start in zip(recordings, starts, strict=True)])
    return torch.from_numpy(cut).float().exp()


def whitening(batches: Iterator[Batch]) -> tuple[torch.Tensor, torch.Tensor]:
    """A centre and a matrix that whiten the inputs, but for their smallest differences. It uses up a few batches."""
    sample = torch.cat([next(batches)[0].flatten(0, 1) for _ in range(5)])
    variances, axes = torch.linalg.eigh(sample.T.cov())
    return sample.mean(0), axes / (variances + 1) ** 0.5


def degraded(speech: torch.Tensor, sounds: torch.Tensor, least_bels: float) -> torch.Tensor:
    """Each of (excerpts, frames, FINE_MELS) power spectra may get a room, its sound behind it, and a channel.

    The sound lies from `least_bels` to 2.8 bels below the speech.
    """

    def between(low: float, high: float) -> torch.Tensor:
        return low + (high - low) * torch.rand(len(speech), 1, 1)

    def sometimes(chance: float) -> torch.Tensor:
        return between(0, 1) < chance

    def level(power: torch.Tensor) -> torch.Tensor:
        return power.mean((1, 2), keepdim=True) + TINY

    lags = torch.arange(EXCERPT)[:, None] - torch.arange(EXCERPT)
    tails = torch.exp(-(lags / between(1, 4)).clamp(0, 30)) * (lags > 0)  # reverberation times of 0.3 to 1.1 s
    speech = speech + sometimes(0.2) * between(0.02, 0.4) * (tails @ speech)
    speech = speech + sometimes(0.5) * 10 ** -between(least_bels, 2.8) * level(speech) / level(sounds) * sounds
    speech = speech / level(speech)
    equaliser = interpolate(torch.randn(len(speech), 1, 7), FINE_MELS, mode="linear", align_corners=True)
    hertz = _HERTZ @ normalize(fine_filters(), p=1, dim=0)  # of each filter
    is_telephone = sometimes(0.15)
    lowest = torch.where(is_telephone, between(100, 350), sometimes(0.2) * between(50, 200))
    highest = torch.where(is_telephone, between(3300, 3900), torch.where(sometimes(0.25), between(4500, 7500), RATE))
    band = 1 / (1 + (lowest / hertz) ** 10) * torch.sigmoid(((highest - hertz) / 40).clamp(min=-30))
    return speech * band * 10 ** (sometimes(0.6) * 0.35 * equaliser)
