"""Harmonic persistence, from 100 ms windows every 50 ms.

A note holds its spectral peaks for tenths of a second and comes back at the same pitch. A speaking voice does
neither, and noise has no peaks. Under speech, the notes are still there in the floor of the spectrum.
"""

from functools import reduce

import torch
from torch.nn.functional import pad

from segmenter.features.windows import band_sums, centred_spectra, excerpt, ripple_of, steps_at_a_time
from segmenter.segments import STEP

# A model is trained on what the numbers in this module give. `cues.py` says how to fit them again.
WINDOW = 1600  # samples, so bins are 10 Hz apart
_BINS = 368
_ENVELOPE_CEPSTRA = 48
_BAND_EDGES = (40, 280, 760, 1720, 3640)  # Hz
_RECURRENCE_BINS = ((4, 40), (40, 140), (140, 364))
_CONTEXT = 8  # frames
_RECALL = 30  # steps, either way, within which a note is looked for again
_MOST_COMPARED = 2000  # steps, each with each


def tone_cues(samples: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
    """(cues, steps). `levels` is (steps,): the power of the loudest sound near each step."""
    levels = pad(levels[None], (_CONTEXT // 2, _CONTEXT // 2), "replicate")[0].repeat_interleave(2)
    cues, ripples = [], []
    for batch, power in enumerate(centred_spectra(samples, WINDOW, STEP // 2, _BINS, _CONTEXT)):
        relative = power.div_(levels[2 * steps_at_a_time(samples.device) * batch :][: len(power), None]).add_(2e-8)
        ripple = ripple_of(relative.log(), _ENVELOPE_CEPSTRA).clamp_(min=-1.5)
        ripple = (ripple[:-1] + ripple[1:]).mul_(0.5).sub_(0.1)  # near 0 in noise
        cues.append(_persistence(relative[:-1] + relative[1:], ripple))
        ripples.append(_at(ripple, 0))
    return torch.cat([torch.cat(cues), _recurrence(torch.cat(ripples))], 1).T


def _at(frames: torch.Tensor, offset: int) -> torch.Tensor:
    """For each step of a batch, the frame that lies `offset` frames after it."""
    return frames[_CONTEXT + offset : len(frames) + 1 - _CONTEXT + offset : 2]


def _persistence(power: torch.Tensor, ripple: torch.Tensor) -> torch.Tensor:
    """(steps, cues) in four bands: the ripple's likeness across 0 to 0.6 s, and the peaks that last 0.3 and 0.7 s."""
    sums = band_sums(_BAND_EDGES, WINDOW, _BINS, power.device)
    means = sums / sums.sum(0)
    alike = [(_at(ripple, -back) * _at(ripple, on)) @ means for back, on in [(0, 0), (1, 2), (3, 3), (6, 6)]]
    lasting = reduce(torch.minimum, (_at(ripple, offset) for offset in (-2, 0, 2))).clamp_(min=0).square_()
    floor = reduce(torch.minimum, (_at(power, offset) for offset in range(-6, 7, 2)))
    floor_peaks = ripple_of(floor.log(), _ENVELOPE_CEPSTRA).clamp_(min=0).square_()
    heights = [3 * (peaks @ means).sqrt() for peaks in (lasting, floor_peaks)]
    powers = [(x @ sums + 1e-6).log() / 4 for x in (lasting * _at(power, 0), floor_peaks * floor, floor)]
    return torch.cat([*((4 * x).asinh() for x in alike), *heights, *powers], 1)


def _recurrence(ripple: torch.Tensor) -> torch.Tensor:
    """(steps, cues) in three bands: each step's best and mean likeness to those 0.6 to 3 s away.

    The mean beyond 2 s tells a hum, which never stops, from a note.
    """
    lags = torch.arange(-_RECALL, _RECALL + 1, device=ripple.device).abs()
    far, farthest = (lags >= 6).float(), (lags >= 20).float()
    batches, steps = [], min(steps_at_a_time(ripple.device), _MOST_COMPARED)
    for start in range(0, len(ripple), steps):
        near = excerpt(ripple, start - _RECALL, min(start + steps, len(ripple)) + _RECALL)
        cues = []
        for low, high in _RECURRENCE_BINS:
            band = near[:, low:high]
            band = band / (band.square().sum(1, keepdim=True) + 0.05 * (high - low)).sqrt()
            products = band[_RECALL:-_RECALL] @ band.T
            by_lag = products.as_strided((len(products), len(lags)), (len(band) + 1, 1))  # the diagonals, as columns
            cues += [(by_lag * far).amax(1), by_lag @ far / far.sum(), by_lag @ farthest / farthest.sum()]
        batches.append(4 * torch.stack(cues, 1))
    return torch.cat(batches)
