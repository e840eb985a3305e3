"""Maximum likelihood linear regression of means and variances (Leggetter and Woodland 1995; Gales and Woodland 1996).

Each class of codebooks gets, in each stream, mean' = W (1, mean) and variance' = h variance. With e = (1, mean[g]) and
sums over the class's Gaussians g, row i of W solves G_i w_i = k_i, where

    G_i = sum_g occupancy[g] / variance[g, i] * e e^T,     k_i = sum_g first_moment[g, i] / variance[g, i] * e

and h is the mean of (x - mean')^2 / variance over the class's frames x.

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

_LEAST_OCCUPANCY = 1e-3  # frames: a Gaussian with less adds nothing to the sums, and is left out to save time
_RIDGE = 1e-5  # added to the diagonal of the prior's G, so that a class of few Gaussians still has one solution
_SCALE_LIMITS = 0.1, 10  # of h, so that odd audio such as digital silence cannot collapse or flatten the Gaussians


class Transform(NamedTuple):
    classes: np.ndarray  # (codebooks,)
    matrices: np.ndarray  # (classes, streams, width, 1 + width) float32: W
    scales: np.ndarray  # (classes, streams, width) float32: h

    def apply(self, mixtures: Mixtures) -> Mixtures:
        means, classes = np.empty_like(mixtures.means), self.classes.repeat(mixtures.sizes)
        for number, matrices in enumerate(self.matrices):
            members = classes == number
            means[:, members] = extended(mixtures.means[:, members]) @ matrices.swapaxes(1, 2)
        return replace(mixtures, means=means, variances=mixtures.variances * self.scales[classes].swapaxes(0, 1))


class _Gaussians(NamedTuple):
    """Some Gaussians of the unadapted model, with the statistics of the frames that fell to them."""

    extended_means: np.ndarray  # (streams, gaussians, 1 + width): e
    precisions: np.ndarray  # (streams, gaussians, width): 1 / variance
    occupancy: np.ndarray  # (streams, gaussians, 1) frames
    first_moments: np.ndarray  # (streams, gaussians, width)
    second_moments: np.ndarray  # (streams, gaussians, width)

    def take(self, gaussians: np.ndarray) -> _Gaussians:
        return _Gaussians(*(array[:, gaussians] for array in self))


def regression_tree(model: AcousticModel, sizes: Sequence[int]) -> list[np.ndarray]:
    """For each level, (codebooks,) classes: `size` clusters of like phones, and one for pauses and noises.

    A size as large as the phone set gives LIMSI's one matrix for each phone.
    """
    phone_of_codebook = np.zeros(len(model.mixtures.sizes), int)
    phone_of_codebook[model.mixtures.codebooks] = model.phone_of_state
    spoken = np.setdiff1d(phone_of_codebook, [model.hmms.silence, *model.noises])
    merges = linkage(_phone_centres(model.mixtures, phone_of_codebook, spoken), "ward") if len(spoken) > 1 else None
    levels = []
    for size in sorted(sizes):
        class_of_phone = np.zeros(len(model.phones), int)
        class_of_phone[spoken] = 1 + (0 if merges is None else cut_tree(merges, min(size, len(spoken))).ravel())
        levels.append(np.unique(class_of_phone[phone_of_codebook], return_inverse=True)[1])
    return levels


def _phone_centres(mixtures: Mixtures, phone_of_codebook: np.ndarray, phones: np.ndarray) -> np.ndarray:
    """(phones, streams * width): the weighted mean of each phone's means, in the model's standard deviations."""
    belongs = phone_of_codebook.repeat(mixtures.sizes) == phones[:, None]  # (phones, gaussians)
    weights = belongs * mixtures.shares[:, None]  # (streams, phones, gaussians)
    deviations = np.sqrt(mixtures.variances.mean(1, keepdims=True))
    return np.hstack(weights @ mixtures.means / weights.sum(2, keepdims=True) / deviations)


def estimate(
    mixtures: Mixtures, statistics: Statistics, tree: Sequence[np.ndarray], prior: float, variance_prior: float = np.inf
) -> Transform:
    """A transform for each leaf of `tree`. The priors are in frames, and an infinite one leaves the variances alone.

    `statistics` may have been gathered with an adapted copy of `mixtures`.
    """
    leaf_of_codebook = tree[-1]
    leaf_of_gaussian = leaf_of_codebook.repeat(mixtures.sizes)
    leaves = [np.flatnonzero(leaf_of_gaussian == leaf) for leaf in range(leaf_of_codebook.max() + 1)]
    first_codebooks = np.unique(leaf_of_codebook, return_index=True)[1]
    levels = [classes[first_codebooks] for classes in tree]  # (leaves,) classes at each level, from the root down

    gaussians = _Gaussians(extended(mixtures.means), 1 / mixtures.variances, *statistics.split_moments())
    is_observed = gaussians.occupancy[..., 0].max(0) > _LEAST_OCCUPANCY
    observed = [gaussians.take(members[is_observed[members]]) for members in leaves]
    prior_quadratic = np.stack([_one_frame_quadratic(mixtures, gaussians, members) for members in leaves])

    matrices = _mean_matrices(observed, prior_quadratic, levels, prior)
    scales = np.ones(matrices.shape[:3])
    if np.isfinite(variance_prior):
        scales = _variance_scales(observed, matrices, levels, variance_prior)
    return Transform(leaf_of_codebook, matrices.astype(np.float32), scales.astype(np.float32))


def _one_frame_quadratic(mixtures: Mixtures, gaussians: _Gaussians, members: np.ndarray) -> np.ndarray:
    """(streams, width, 1 + width, 1 + width): G for one frame that is shared among a leaf's Gaussians by weight."""
    sample, shares = typical(mixtures, members)
    return outer_sums(gaussians.extended_means[:, sample], shares * gaussians.precisions[:, sample])


def _mean_matrices(
    leaves: Sequence[_Gaussians], prior_quadratic: np.ndarray, levels: Sequence[np.ndarray], prior: float
) -> np.ndarray:
    """(leaves, streams, width, 1 + width): W. With P the prior frames' G, a row solves (G + P) w = k + P w_parent."""
    quadratic = np.stack([outer_sums(leaf.extended_means, leaf.occupancy * leaf.precisions) for leaf in leaves])  # G
    linear = np.stack([(leaf.first_moments * leaf.precisions).swapaxes(1, 2) @ leaf.extended_means for leaf in leaves])
    identity = np.eye(linear.shape[-1])
    matrices = np.broadcast_to(identity[1:], linear.shape)  # no change, which is the root's parent
    for classes in levels:
        leaves_in_class = np.bincount(classes)[classes].reshape(-1, 1, 1, 1, 1)
        pull = prior * (_class_sums(prior_quadratic, classes) / leaves_in_class + _RIDGE * identity)  # P
        right_side = _class_sums(linear, classes)[..., None] + pull @ matrices[..., None]
        matrices = np.linalg.solve(_class_sums(quadratic, classes) + pull, right_side)[..., 0]
    return matrices


def _variance_scales(
    leaves: Sequence[_Gaussians], matrices: np.ndarray, levels: Sequence[np.ndarray], prior: float
) -> np.ndarray:
    """(leaves, streams, width): h = (sum of (x - mean')^2 / variance + prior * h_parent) / (frames + prior)."""
    distances, frames = np.zeros(matrices.shape[:3]), np.zeros(matrices.shape[:3])
    for number, leaf in enumerate(leaves):
        adapted_means = leaf.extended_means @ matrices[number].swapaxes(1, 2)
        squares = leaf.second_moments - 2 * adapted_means * leaf.first_moments + leaf.occupancy * adapted_means**2
        distances[number], frames[number] = (squares * leaf.precisions).sum(1), leaf.occupancy.sum(1)
    scales = np.ones_like(distances)
    for classes in levels:
        scales = (_class_sums(distances, classes) + prior * scales) / (_class_sums(frames, classes) + prior)
    return scales.clip(*_SCALE_LIMITS)


def _class_sums(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(leaves, ...) `values`, each replaced by the sum over the leaves of its class."""
    return np.stack([values[classes == number].sum(0) for number in range(classes.max() + 1)])[classes]
