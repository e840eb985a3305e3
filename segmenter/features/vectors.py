"""Speaker vectors: a small time-delay network hears the spectrum, and its outputs are summed over a stretch of speech.

The direction of that sum tells one voice from another, as a d-vector's does (Variani et al. 2014). One more output
adds up to the evidence that the voice is a man's. Since nothing follows the sum, any stretch's vector is the sum of its
steps' vectors, and the network runs once however the stretches are drawn.
"""

from collections.abc import Sequence

import numpy as np
import torch

from recognizer.front_end.projection import Layer, padded, project
from segmenter.features.frames import FINE_MELS, PER_STEP
from segmenter.features.windows import TINY, moving_max

_JOINED = 2  # frames side by side in one input, so that the network runs 25 times a second
INPUTS = _JOINED * FINE_MELS
_LEVEL_SPAN = 101  # frames
_FLOOR = 1e-6  # of the loudest frame nearby


def network_inputs(mels: torch.Tensor) -> torch.Tensor:
    """(..., frames / 2, INPUTS) from (..., frames, FINE_MELS) power: ln power, relative to the loudest frame near."""
    totals = mels.sum(-1)
    levels = moving_max(totals.view(-1, totals.shape[-1]), _LEVEL_SPAN).view(*totals.shape, 1)
    return (mels / (levels + TINY) + _FLOOR).log().view(*mels.shape[:-2], -1, INPUTS)


def step_vectors(mels: torch.Tensor, layers: Sequence[Layer]) -> np.ndarray:
    """(steps, width + 1): each step's speaker vector, and last its ln odds of a man against a woman."""
    whole = padded(mels, 1)[1 : 1 + len(mels) + len(mels) % _JOINED]
    outputs = project(network_inputs(whole), layers).repeat_interleave(_JOINED, 0)[: len(mels)]
    return outputs.unflatten(0, (-1, PER_STEP)).mean(1).cpu().numpy()
