"""The short-time analysis: band powers, pitch and the motion of the harmonics, from 40 ms windows every 20 ms."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from recognizer.front_end.spectra import mel_filters
from segmenter.features.harmonics import best_comb, harmonic_ripple
from segmenter.features.windows import TINY, band_sums, centred_spectra
from segmenter.segments import STEP

# A model is trained on what the numbers in this module give. `cues.py` says how to fit them again.
WINDOW = 640  # samples
PER_STEP = 5  # frames
MELS, FINE_MELS = 32, 64
_BAND_EDGES = (75, 300, 700, 1500, 3000, 4200, 5500, 7600)  # Hz


class Frames(NamedTuple):
    bands: torch.Tensor  # (frames, 7) power
    mels: torch.Tensor  # (frames, 32) power
    voicing: torch.Tensor  # (frames,) how well the best comb of harmonics fits: about 4 in noise, 8 in a vowel
    pitch: torch.Tensor  # (frames,) ln Hz of that comb
    motion: torch.Tensor  # (frames, 11) see `_motion`
    fine_mels: torch.Tensor  # (frames, 64) power, in which the lower harmonics stand apart

    def step_levels(self) -> np.ndarray:
        """(steps,) dB."""
        return (10 * (self.bands.reshape(-1, PER_STEP * self.bands.shape[1]).sum(1) + TINY).log10()).cpu().numpy()


def analyse(samples: torch.Tensor) -> Frames:
    """`samples` are a whole number of steps."""
    device = samples.device
    bands = band_sums(_BAND_EDGES, WINDOW, WINDOW // 2 + 1, device)
    filters = torch.cat([bands, mel_filters(MELS, _BAND_EDGES[0], _BAND_EDGES[-1], WINDOW).to(device)], 1)
    fine, batches = fine_filters().to(device), []
    for power in centred_spectra(samples, WINDOW, STEP // PER_STEP, len(filters), context=2):
        ripple, inner = harmonic_ripple(power, WINDOW), power[2:-2]
        batches.append((inner @ filters, *best_comb(ripple[2:-2], fade=1200), _motion(ripple), inner @ fine))
    powers, voicing, pitch, motion, fine_mels = map(torch.cat, zip(*batches, strict=True))
    return Frames(powers[:, :-MELS], powers[:, -MELS:], voicing, pitch, motion, fine_mels)


@cache
def fine_filters() -> torch.Tensor:
    """(bins, FINE_MELS)."""
    return mel_filters(FINE_MELS, _BAND_EDGES[0], _BAND_EDGES[-1], WINDOW)


def _motion(ripple: torch.Tensor) -> torch.Tensor:
    """Below and above 1 kHz: whether the harmonics glide, and how alike they are 0, 20, 40 and 80 ms apart.

    A glide stretches the spectrum, so the ripple's change in time follows its slope times the frequency.
    """
    halves = band_sums((75, 1000, 3200), WINDOW, ripple.shape[1], ripple.device)
    before, now, after = ripple[1:-3], ripple[2:-2], ripple[3:-1]
    change = after - before
    stretch = (now.roll(-1, 1) - now.roll(1, 1)) * torch.arange(ripple.shape[1], device=ripple.device)
    glide = (change * stretch) @ halves / ((change.square() @ halves + 1) * (stretch.square() @ halves + 1)).sqrt()
    pairs = [(now, now), (now, after), (before, after), (ripple[:-4], ripple[4:])]
    alike = [(first * second) @ halves / halves.sum(0) for first, second in pairs]
    return torch.cat([glide.abs(), 3 * glide.prod(1, keepdim=True), *alike], 1)
