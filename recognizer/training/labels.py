"""The frames that are trained on, each with its label."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from recognizer.acoustics.hmms import Hmms
from recognizer.search.alignment import Alignment

_LONGEST_PAUSE = 100  # frames; the middle of a longer one is not trained on
Turns = tuple[Sequence[np.ndarray], Sequence[Alignment]]  # the features of some, and their alignments


def trained_frames(alignment: Alignment, silence: int) -> np.ndarray:
    """(frames,) true but in the middle of long pauses."""
    lengths = alignment.lengths.sum(1)
    into = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)
    inside = np.minimum(into, lengths.repeat(lengths) - 1 - into) >= _LONGEST_PAUSE // 2
    return ~(inside & (alignment.phones == silence).repeat(lengths))


def labelled(
    features: Sequence[np.ndarray],
    alignments: Sequence[Alignment],
    silence: int,
    label: Callable[[Alignment], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The frames to train on, in float32, and the label of each."""
    frames, labels = [], []
    for turn, alignment in zip(features, alignments, strict=True):
        kept = np.flatnonzero(trained_frames(alignment, silence)[: len(turn)])
        frames.append(turn[kept])
        labels.append(label(alignment)[kept])
    return torch.from_numpy(np.concatenate(frames)).float().numpy(), np.concatenate(labels)


def with_states(
    features: Sequence[np.ndarray], alignments: Sequence[Alignment], hmms: Hmms
) -> tuple[np.ndarray, np.ndarray]:
    """The frames to train on, and the tied state of each."""
    return labelled(features, alignments, hmms.silence, lambda alignment: alignment.states(hmms))
