"""Fit the Gaussians to a speaker without a transcript: choose a model set, then adapt it to a first pass's words."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.estimation import accumulate
from recognizer.acoustics.hmms import AcousticModel
from recognizer.acoustics.mixtures import Mixtures, Scorer
from recognizer.adaptation import fmllr, mllr

_LEAST_STEP = 4  # between the frames on which model sets are compared; nearer ones are much alike


class Transforms(NamedTuple):
    """What moves a model set toward one speaker."""

    features: np.ndarray | None = None  # fMLLR's matrices
    gaussians: mllr.Transform | None = None


class Method(NamedTuple):
    fmllr: bool
    classes: tuple[int, ...]  # of phones, at each level of MLLR's tree; none for no MLLR
    prior: float  # frames' worth of trust in the means as they were
    variance_prior: float


def likeliest(features: Sequence[np.ndarray], scorers: Iterable[Scorer], most_frames: int) -> int:
    """Which scorer best explains a sample of the frames, whatever their states."""
    frames = np.concatenate(features)
    sample = frames[:: max(-(-len(frames) // most_frames), _LEAST_STEP)]
    return int(np.argmax([float(scorer(sample).logsumexp(1).sum()) for scorer in scorers]))


def estimate_transforms(
    model: AcousticModel,
    mixtures: Mixtures,
    frames: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
    method: Method,
    device: torch.device,
) -> Transforms:
    """`frames` is (frames, features), and each has a state and a weight. Each transform takes two steps of EM."""
    matrices = None
    if method.fmllr:
        spoken = weights * model.spoken[states]
        step = partial(fmllr.estimate, mixtures, frames, states, spoken, method.prior, device=device)
        matrices = step(start=step())
        frames = fmllr.apply(matrices, frames)
    if not method.classes:
        return Transforms(matrices)
    tree = mllr.regression_tree(model, method.classes)
    statistics = accumulate(mixtures, frames, states, weights, device)
    transform = mllr.estimate(mixtures, statistics, tree, method.prior, method.variance_prior)
    statistics = accumulate(transform.apply(mixtures), frames, states, weights, device)  # shared out as adapted
    return Transforms(matrices, mllr.estimate(mixtures, statistics, tree, method.prior, method.variance_prior))
