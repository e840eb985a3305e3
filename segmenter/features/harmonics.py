"""Pitch as the comb of harmonics that best fits a spectrum's ripple."""

from functools import cache

import numpy as np
import torch
from torch.nn.functional import normalize

from recognizer.data.audio import RATE
from segmenter.features.windows import TINY, ripple_of

# A model is trained on what the numbers in this module give. `cues.py` says how to fit them again.
_PITCHES = np.geomspace(65, 420, 80)  # Hz
HIGHEST = 3200  # Hz
_ENVELOPE_CEPSTRA = 24  # finer features of the spectrum are harmonics, not formants


def harmonic_ripple(power: torch.Tensor, window: int) -> torch.Tensor:
    """(frames, bins up to 3,200 Hz): the log spectrum less its envelope."""
    low = power[:, : HIGHEST * window // RATE]
    floored = low + (1e-4 * low.mean(1, keepdim=True) + TINY)
    return ripple_of(floored.log_(), _ENVELOPE_CEPSTRA).clamp_(-2.5, 2.5)


def best_comb(ripple: torch.Tensor, fade: float) -> tuple[torch.Tensor, torch.Tensor]:
    """(frames,) how well the best comb fits, and its pitch in ln Hz. Combs fall to 1/e at `fade` Hz."""
    combs, log_pitches = _combs(ripple.shape[1], fade, ripple.device)
    fits, best = (ripple @ combs).max(1)
    return fits, log_pitches[best]


@cache
def _combs(bins: int, fade: float, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """(bins, pitches) cosines with their crests on the harmonics, and (pitches,) ln Hz."""
    hertz = np.arange(bins)[:, None] * HIGHEST / bins
    combs = np.cos(2 * np.pi * hertz / _PITCHES) * (hertz > 0.6 * _PITCHES) * np.exp(-hertz / fade)
    combs, log_pitches = (torch.tensor(a, dtype=torch.float32, device=device) for a in (combs, np.log(_PITCHES)))
    return normalize(combs, dim=0), log_pitches
