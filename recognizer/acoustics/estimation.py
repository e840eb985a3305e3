"""Statistics of a mixture model, and its re-estimation by EM or MAP (Gauvain and Lee 1994).

With g(t) a Gaussian's posterior at frame t, the statistics are the sums of g(t), g(t) x and g(t) x^2.
MAP adds to them `prior` frames drawn from the model itself; with no prior it is the EM step.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.mixtures import Mixtures, density_coefficients, powers, ranges
from recognizer.devices import CPU, batch_size
from scoring.kernels import kernel

_WEIGHT_FLOOR = 1e-7
_BATCH = 1_000_000  # numbers in memory at a time


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums over frames in float64. They add."""

    moments: np.ndarray  # (streams, gaussians, 1 + 2 width): occupancy, sum of x, sum of x squared
    counts: np.ndarray  # (streams, entries), like the model's weights
    log_likelihood: float

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(
            self.moments + other.moments, self.counts + other.counts, self.log_likelihood + other.log_likelihood
        )

    def split_moments(self) -> list[np.ndarray]:
        """Occupancy (streams, gaussians, 1), then the sums of x and of x squared (streams, gaussians, width)."""
        return np.split(self.moments, [1, 1 + self.moments.shape[2] // 2], axis=2)

    @property
    def frames(self) -> float:
        return float(self.moments[0, :, 0].sum())


class Blocks(NamedTuple):
    """Frames in blocks of equal length, each block within one codebook. Padding has no posterior."""

    frames: np.ndarray  # (blocks, length) in the order of their codebooks and states
    gaussians: np.ndarray  # (blocks, size)
    powers: torch.Tensor  # (streams, blocks, length, 1 + 2 width)
    coefficients: torch.Tensor  # (streams, blocks, size, 1 + 2 width)
    posteriors: torch.Tensor  # (streams, blocks, length, size), times each frame's weight
    log_likelihood: float


def gaussian_posteriors(
    mixtures: Mixtures,
    features: torch.Tensor | np.ndarray,
    states: np.ndarray,
    frame_weights: np.ndarray | None = None,
    device: torch.device = CPU,
) -> Iterator[Blocks]:
    """The E step. Frame t of (frames, features) belongs to `states[t]` and counts `frame_weights[t]` times."""
    features = torch.as_tensor(features, dtype=torch.float32, device=device)
    weights = np.ones(len(states), np.float32) if frame_weights is None else frame_weights.astype(np.float32)
    coefficients = density_coefficients(mixtures, device)
    log_weights = torch.tensor(mixtures.weights, device=device).log()
    for frames, real, codebooks in _blocks(mixtures, states, np.flatnonzero(weights), batch_size(device, _BATCH, 32)):
        size = int(mixtures.sizes[codebooks[0]])
        gaussians = mixtures.first_gaussian[codebooks, None] + np.arange(size)
        rows, columns, entries, share = (
            torch.tensor(array, device=device)
            for array in (
                frames.ravel(),
                gaussians.ravel(),
                mixtures.first_weight[states[frames]],
                weights[frames] * real,
            )
        )
        x = powers(features.index_select(0, rows), len(coefficients)).unflatten(1, frames.shape)
        block_coefficients = coefficients.index_select(1, columns).unflatten(1, gaussians.shape)
        joint = (x @ block_coefficients.transpose(2, 3)).add_(log_weights.unfold(1, size, 1)[:, entries])
        best = joint.amax(3, keepdim=True)
        total = joint.sub_(best).clamp_(min=-50).exp_().sum(3, keepdim=True)
        log_likelihood = float(((total.log() + best) * share[..., None]).sum(dtype=torch.float64))
        yield Blocks(frames, gaussians, x, block_coefficients, joint.mul_(share[..., None] / total), log_likelihood)


def _blocks(mixtures: Mixtures, states: np.ndarray, frames: np.ndarray, room: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Batches of blocks whose codebooks have one size: their frames, which of those are real, and their codebooks."""
    rank = np.argsort(np.argsort(mixtures.codebooks, kind="stable")).astype(np.min_scalar_type(mixtures.states))
    frames = frames[np.argsort(rank[states[frames]], kind="stable")]
    counts = np.bincount(mixtures.codebooks[states[frames]], minlength=len(mixtures.sizes))
    ends = np.cumsum(counts)
    for size in np.unique(mixtures.sizes[counts > 0]):
        codebooks = np.flatnonzero((mixtures.sizes == size) & (counts > 0))
        length = int(np.clip(counts[codebooks].mean() // 2, 2, 512))
        blocks = -(-counts[codebooks] // length)
        owners = codebooks.repeat(blocks)
        starts = (ends - counts)[owners] + length * ranges(np.zeros_like(blocks), blocks)
        batch = max(room // (length * size + 100 * (length + size)), 1)
        for first in range(0, len(owners), batch):
            batch_owners = owners[first : first + batch]
            places = starts[first : first + batch, None] + np.arange(length)
            stops = ends[batch_owners, None]
            yield frames[np.minimum(places, stops - 1)], places < stops, batch_owners


def accumulate(
    mixtures: Mixtures,
    features: torch.Tensor | np.ndarray,
    states: np.ndarray,
    frame_weights: np.ndarray | None = None,
    device: torch.device = CPU,
) -> Statistics:
    """The sums over `gaussian_posteriors`."""
    streams, gaussians, width = mixtures.means.shape
    moments, counts, log_likelihood = (
        np.zeros((streams, gaussians, 1 + 2 * width)),
        np.zeros(mixtures.weights.shape),
        0.0,
    )
    for blocks in gaussian_posteriors(mixtures, features, states, frame_weights, device):
        _add_at(moments, blocks.gaussians[:, 0], blocks.posteriors.transpose(2, 3) @ blocks.powers)
        _add_at(counts, mixtures.first_weight[states[blocks.frames.ravel()]], blocks.posteriors.flatten(1, 2))
        log_likelihood += blocks.log_likelihood
    return Statistics(moments, counts, log_likelihood)


def _add_at(totals: np.ndarray, starts: np.ndarray, values: torch.Tensor) -> None:
    """Add each values[:, i] to `totals` from starts[i] on. This is done on the CPU, so the order is fixed."""
    rows = values.cpu().numpy()
    for stream, stream_rows in zip(totals, rows, strict=True):
        flat_rows = np.ascontiguousarray(stream_rows).reshape(len(stream_rows), -1)
        _add_rows(stream.reshape(-1), starts * stream[0].size, flat_rows)


@kernel
def _add_rows(totals: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        place = totals[starts[i] :]
        for j in range(rows.shape[1]):
            place[j] += rows[i, j]


def reestimate(
    mixtures: Mixtures,
    statistics: Statistics,
    prior: float = 0.0,
    weight_prior: float = 0.0,
    variance_floor: float | np.ndarray = 1e-4,
) -> Mixtures:
    """The new model. `prior` is frames for each Gaussian and `weight_prior` for each state; inf holds them fixed.

    `variance_floor` is a number or (streams, 1, width). What saw no data stays as it was.
    """
    occupancy, first, second = statistics.split_moments()
    seen = occupancy + 1e-30
    trust = occupancy / (occupancy + max(prior, 1e-6))
    means = trust * first / seen + (1 - trust) * mixtures.means
    squares = trust * second / seen + (1 - trust) * (mixtures.variances + np.square(mixtures.means, dtype=np.float64))
    variances = np.maximum(squares - means**2, variance_floor)

    visits = _state_sums(mixtures, statistics.counts)
    trust = visits / (visits + max(weight_prior, 1e-6))
    weights = np.maximum(trust * statistics.counts / (visits + 1e-30) + (1 - trust) * mixtures.weights, _WEIGHT_FLOOR)
    weights /= _state_sums(mixtures, weights)
    return replace(
        mixtures,
        means=means.astype(np.float32),
        variances=variances.astype(np.float32),
        weights=weights.astype(np.float32),
    )


def _state_sums(mixtures: Mixtures, entries: np.ndarray) -> np.ndarray:
    """Each entry replaced by the sum over its state."""
    return np.add.reduceat(entries, mixtures.first_weight[:-1], axis=1).repeat(np.diff(mixtures.first_weight), axis=1)


def flat_start(features: np.ndarray, codebooks: np.ndarray, streams: int = 1) -> Mixtures:
    """One Gaussian in each codebook, with the mean and variance of all the features. `codebooks` is (states,)."""
    count = int(codebooks.max()) + 1
    means, variances = (
        np.tile(moment.reshape(streams, 1, -1), (1, count, 1)).astype(np.float32)
        for moment in (features.mean(0, dtype=np.float64), features.var(0, dtype=np.float64) + 1e-6)
    )
    return Mixtures(
        means, variances, np.ones((streams, len(codebooks)), np.float32), np.ones(count, np.int64), codebooks
    )


def split(mixtures: Mixtures, seed: int = 0, mask: np.ndarray | None = None) -> Mixtures:
    """Double each codebook, or those in `mask`: a Gaussian becomes two, 0.2 deviations off at random."""
    copies = np.where(np.ones(len(mixtures.sizes), bool) if mask is None else mask, 2, 1)
    of_gaussians, of_weights = (
        copies.repeat(mixtures.sizes),
        copies[mixtures.codebooks].repeat(np.diff(mixtures.first_weight)),
    )
    step = np.random.default_rng(seed).choice([-0.2, 0.2], mixtures.means.shape) * np.sqrt(mixtures.variances)
    sides = (of_gaussians - 1).repeat(of_gaussians) - 2 * ranges(np.zeros_like(of_gaussians), of_gaussians)
    means = mixtures.means.repeat(of_gaussians, axis=1) + sides[:, None] * step.repeat(of_gaussians, axis=1)
    weights = (mixtures.weights / of_weights).repeat(of_weights, axis=1).astype(np.float32)
    variances = mixtures.variances.repeat(of_gaussians, axis=1)
    return Mixtures(means.astype(np.float32), variances, weights, copies * mixtures.sizes, mixtures.codebooks)
