"""Feature-space MLLR (Gales 1998): in each stream, x' = W (1, x), for the W = (b, A) that maximises

    frames * ln |det A| - 1/2 sum_i (w_i G_i w_i^T - 2 w_i k_i),   G_i = sum_t p[t, i] e e^T,   k_i = sum_t q[t, i] e

where e = (1, x[t]), and p and q are the posterior means of 1 / variance and of mean / variance. Each row has a closed
form given the others. `prior` frames drawn from the model itself hold W near no change when data is short.
"""

import numpy as np
import torch

from recognizer.acoustics.estimation import gaussian_posteriors
from recognizer.acoustics.mixtures import Mixtures
from recognizer.adaptation.regression import extended, outer_sums, typical
from recognizer.devices import CPU
from scoring.kernels import kernel

_SWEEPS = 20


def apply(matrices: np.ndarray, features: np.ndarray) -> np.ndarray:
    """`matrices` is (streams, width, 1 + width)."""
    return np.hstack(extended(_streams(features, len(matrices))) @ matrices.swapaxes(1, 2))


def _streams(features: np.ndarray, streams: int) -> np.ndarray:
    return features.reshape(len(features), streams, features.shape[1] // streams).swapaxes(0, 1)


def estimate(
    mixtures: Mixtures,
    features: np.ndarray,
    states: np.ndarray,
    frame_weights: np.ndarray,
    prior: float,
    start: np.ndarray | None = None,
    device: torch.device = CPU,
) -> np.ndarray:
    """One EM step from the matrices `start`, or from no change."""
    streams, gaussians, width = mixtures.means.shape
    expected = np.zeros((streams, len(states), 1 + 2 * width), np.float32)  # of each frame's density coefficients
    moved = features if start is None else apply(start, features)
    for blocks in gaussian_posteriors(mixtures, moved, states, frame_weights, device):
        real = np.diff(blocks.frames.ravel(), prepend=-1) != 0  # padding repeats a frame
        values = (blocks.posteriors @ blocks.coefficients).flatten(1, 2).cpu().numpy()
        expected[:, blocks.frames.ravel()[real]] = values[:, real]
    counted = frame_weights > 0
    x, expected = extended(_streams(features[counted], streams)), expected[:, counted]

    sample, shares = typical(mixtures, np.arange(gaussians))
    means, variances = mixtures.means[:, sample], mixtures.variances[:, sample]
    vectors, pull = np.concatenate([x, extended(means)], 1), prior * shares / variances
    quadratic = outer_sums(vectors, np.concatenate([-2 * expected[..., 1 + width :], pull], 1))
    quadratic[..., range(1, 1 + width), range(1, 1 + width)] += pull.swapaxes(1, 2) @ variances
    linear = np.concatenate([expected[..., 1 : 1 + width], pull * means], 1).swapaxes(1, 2) @ vectors.astype(float)
    matrices = np.tile(np.eye(1 + width)[1:], (streams, 1, 1)) if start is None else start.astype(float)
    for stream in zip(matrices, np.linalg.inv(quadratic), linear, strict=True):
        maximise_rows(*stream, float(frame_weights.sum()) + prior, _SWEEPS)
    return matrices.astype(np.float32)


@kernel
def maximise_rows(matrix: np.ndarray, inverses: np.ndarray, linear: np.ndarray, frames: float, sweeps: int) -> None:
    """Update each row in turn, in place. `inverses[i]` is G_i's. The last square of `matrix` is A."""
    offset = matrix.shape[1] - len(matrix)
    cofactors = np.zeros(matrix.shape[1])
    for _ in range(sweeps):
        for i in range(len(matrix)):
            cofactors[offset:] = np.linalg.solve(matrix[:, offset:], np.eye(len(matrix))[i])
            along = inverses[i] @ cofactors
            a, b = cofactors @ along, linear[i] @ along
            matrix[i] = (np.sqrt(b * b + 4 * a * frames) - b) / (2 * a) * along + inverses[i] @ linear[i]
