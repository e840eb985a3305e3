"""Speaker vectors: a small time-delay network hears the spectrum, and its outputs are summed over a stretch of speech.

The direction of that sum tells one voice from another, as a d-vector's does (Variani et al. 2014). Since nothing
follows the sum, any stretch's vector is the sum of its steps' vectors, and the network runs once however the stretches
are drawn.

A second, smaller network of the same kind is the detector. Its outputs are the odds of a man, of music and of noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from recognizer.front_end.projection import Layer, padded, project
from segmenter.features.frames import FINE_MELS, PER_STEP
from segmenter.features.windows import TINY, moving_max

_JOINED = 2  # frames side by side in one input, so that the network runs 25 times a second
INPUTS = _JOINED * FINE_MELS
_LEVEL_SPAN = 101  # frames
_FLOOR = 1e-6  # of the loudest frame nearby


class Odds(NamedTuple):
    """The detector's ln odds, each (steps,). They were trained to be right when averaged over a second or more."""

    male: np.ndarray  # against female
    music: np.ndarray  # against speech, with or without music
    noise: np.ndarray  # against speech


def network_inputs(mels: torch.Tensor) -> torch.Tensor:
    """(..., frames / 2, INPUTS) from (..., frames, FINE_MELS) power: ln power, relative to the loudest frame near."""
    totals = mels.sum(-1)
    levels = moving_max(totals.view(-1, totals.shape[-1]), _LEVEL_SPAN).view(*totals.shape, 1)
    return (mels / (levels + TINY) + _FLOOR).log().view(*mels.shape[:-2], -1, INPUTS)


def step_odds(mels: torch.Tensor, detector: Sequence[Layer]) -> Odds:
    return Odds(*step_vectors(mels, detector).T)


def step_vectors(mels: torch.Tensor, layers: Sequence[Layer]) -> np.ndarray:
    """(steps, outputs) of either network, for (frames, FINE_MELS) power."""
    whole = padded(mels, 1)[1 : 1 + len(mels) + len(mels) % _JOINED]
    outputs = project(network_inputs(whole), layers).repeat_interleave(_JOINED, 0)[: len(mels)]
    return outputs.unflatten(0, (-1, PER_STEP)).mean(1).cpu().numpy()
