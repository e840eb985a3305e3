"""Maximum likelihood linear regression of means and variances (Leggetter and Woodland 1995; Gales and Woodland 1996).

Each class of codebooks gets, in each stream, mean' = W (1, mean) and variance' = h variance. Row i of W solves

    sum_g occupancy[g] / variance[g, i] * e e^T w = sum_g first_moment[g, i] / variance[g, i] * e,   e = (1, mean[g])

The classes form a tree. Each also sees `prior` frames drawn from its parent's solution, so it backs off smoothly to the
parent as its data runs short, and the root to no change (Siohan, Myrvoll and Lee 2002).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from recognizer.acoustics.estimation import Statistics
from recognizer.acoustics.hmms import AcousticModel
from recognizer.acoustics.mixtures import Mixtures
from recognizer.adaptation.regression import extended, outer_sums, typical


class Transform(NamedTuple):
    classes: np.ndarray  # (codebooks,)
    matrices: np.ndarray  # (classes, streams, width, 1 + width) float32
    scales: np.ndarray  # (classes, streams, width) float32, for the variances

    def apply(self, mixtures: Mixtures) -> Mixtures:
        means, classes = np.empty_like(mixtures.means), self.classes.repeat(mixtures.sizes)
        for number, matrices in enumerate(self.matrices):
            own = classes == number
            means[:, own] = extended(mixtures.means[:, own]) @ matrices.swapaxes(1, 2)
        return replace(mixtures, means=means, variances=mixtures.variances * self.scales[classes].swapaxes(0, 1))


def regression_tree(model: AcousticModel, sizes: Sequence[int]) -> list[np.ndarray]:
    """For each level, (codebooks,) classes: `size` clusters of like phones, and one for pauses and noises.

    A size as large as the phone set gives LIMSI's one matrix for each phone.
    """
    mixtures = model.mixtures
    phones = np.zeros(len(mixtures.sizes), int)
    phones[mixtures.codebooks] = model.phone_of_state
    spoken = np.setdiff1d(phones, [model.hmms.silence, *model.noises])
    members = (phones.repeat(mixtures.sizes) == spoken[:, None]) * mixtures.shares[
        :, None
    ]  # (streams, phones, gaussians)
    centres = (
        members @ mixtures.means / members.sum(2, keepdims=True) / np.sqrt(mixtures.variances.mean(1, keepdims=True))
    )
    merges = linkage(np.hstack(centres), "ward") if len(spoken) > 1 else None
    levels = []
    for size in sorted(sizes):
        classes = np.zeros(len(model.phones), int)
        classes[spoken] = 1 + (0 if merges is None else cut_tree(merges, min(size, len(spoken))).ravel())
        levels.append(np.unique(classes[phones], return_inverse=True)[1])
    return levels


def estimate(
    mixtures: Mixtures, statistics: Statistics, tree: Sequence[np.ndarray], prior: float, variance_prior: float = np.inf
) -> Transform:
    """`statistics` may have been gathered with an adapted copy of `mixtures`. The priors are in frames."""
    leaves = tree[-1]
    members = [np.flatnonzero(leaves.repeat(mixtures.sizes) == leaf) for leaf in range(leaves.max() + 1)]
    levels = [classes[np.unique(leaves, return_index=True)[1]] for classes in tree]  # each leaf's class
    occupancy, first, second = statistics.split_moments()
    precision, means = 1 / mixtures.variances, extended(mixtures.means)
    heard = [own[occupancy[:, own, 0].max(0) > 1e-3] for own in members]
    seen = np.stack([outer_sums(means[:, own], occupancy[:, own] * precision[:, own]) for own in heard])
    target = np.stack([(first[:, own] * precision[:, own]).swapaxes(1, 2) @ means[:, own] for own in heard])
    samples = [typical(mixtures, own) for own in members]
    usual = np.stack([outer_sums(means[:, own], shares * precision[:, own]) for own, shares in samples])
    identity = np.eye(means.shape[2])
    matrices = np.broadcast_to(identity[1:], target.shape)
    for classes in levels:
        pull = prior * (_pool(usual, classes) / np.bincount(classes)[classes, None, None, None, None] + 1e-5 * identity)
        wanted = _pool(target, classes)[..., None] + pull @ matrices[..., None]
        matrices = np.linalg.solve(_pool(seen, classes) + pull, wanted)[..., 0]

    scales = np.ones(matrices.shape[:3])
    if np.isfinite(variance_prior):
        spread, frames = np.zeros_like(scales), np.zeros_like(scales)
        for leaf, own in enumerate(heard):
            moved = means[:, own] @ matrices[leaf].swapaxes(1, 2)
            squares = second[:, own] - 2 * moved * first[:, own] + occupancy[:, own] * moved**2
            spread[leaf], frames[leaf] = (squares * precision[:, own]).sum(1), occupancy[:, own].sum(1)
        for classes in levels:
            scales = (_pool(spread, classes) + variance_prior * scales) / (_pool(frames, classes) + variance_prior)
    return Transform(leaves, matrices.astype(np.float32), scales.clip(0.1, 10).astype(np.float32))


def _pool(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each leaf's values replaced by the sum over its class."""
    return np.stack([values[classes == number].sum(0) for number in range(classes.max() + 1)])[classes]
