"""How well an alignment fits its sound, from the rank of each frame's state among all of the model's states.

    fit = 1 - ln(rank) / ln(states)

It is 1 where no state is likelier, and near 0 for a state taken at random. A rank, unlike a likelihood, has the same
scale under any model. Compare the goodness of pronunciation of Witt and Young (2000).
"""

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d

from recognizer.acoustics.mixtures import Scorer

_STEP, _BATCH = 6, 2000  # frames from one that is judged to the next; those judged at a time
_SECOND = 100  # frames


def frame_fits(scorer: Scorer, features: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(frames,) from 0 to 1, for (frames, features) and the (frames,) states that they were aligned with."""
    judged, ranks = np.arange(0, len(states), _STEP), []
    for frames in np.split(judged, range(_BATCH, len(judged), _BATCH)):
        scores = scorer(features[frames])
        aligned = scores.gather(1, torch.as_tensor(states[frames, None], dtype=torch.int64, device=scores.device))
        ranks.append((scores >= aligned).sum(1).cpu().numpy())
    return np.interp(np.arange(len(states)), judged, 1 - np.log(np.concatenate(ranks)) / np.log(scorer.states))


def worst_second(fits: np.ndarray) -> float:
    """The mean fit of the second that fits least."""
    return float(uniform_filter1d(fits, _SECOND).min())
