"""The sums that MLLR and fMLLR both solve their rows from."""

import numpy as np
import torch

from recognizer.acoustics.mixtures import Mixtures

_SAMPLE = 1000  # Gaussians that stand for a model in a prior
_BATCH = 1024


def extended(vectors: np.ndarray) -> np.ndarray:
    """With a 1 in front of each, for the offset."""
    return np.concatenate([np.ones_like(vectors[..., :1]), vectors], -1)


def outer_sums(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(streams, i, n, n): the sum over t of weights[stream, t, i] times vectors[stream, t]'s product with itself."""
    streams, _, size = vectors.shape
    rows, columns = np.triu_indices(size)
    upper = np.zeros((streams, len(rows), weights.shape[2]))
    for first in range(0, vectors.shape[1], _BATCH):
        v, w = (torch.tensor(array[:, first : first + _BATCH], dtype=torch.float64) for array in (vectors, weights))
        v = v.transpose(1, 2).contiguous()
        upper += (torch.cat([v[:, row : row + 1] * v[:, row:] for row in range(size)], 1) @ w).numpy()
    sums = np.empty((streams, weights.shape[2], size, size))
    sums[..., rows, columns] = sums[..., columns, rows] = upper.swapaxes(1, 2)
    return sums


def typical(mixtures: Mixtures, gaussians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An even sample of these Gaussians, and (streams, sample, 1): the share of one frame that each would take."""
    sample = gaussians[np.unique(np.linspace(0, len(gaussians) - 1, _SAMPLE).astype(int))]
    shares = mixtures.shares[:, sample, None]
    return sample, shares / shares.sum(1, keepdims=True)
