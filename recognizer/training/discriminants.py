"""LDA with MLLT: a linear projection of neighbouring frames (Haeb-Umbach and Ney 1992; Gopinath 1998; Gales 1999).

LDA keeps the directions in which the tied states differ most, against their spread within. MLLT then rotates them so
that diagonal covariances lose least: it maximises  frames * ln |det A| - 1/2 sum_s frames[s] sum_i ln (a_i S_s a_i^T).
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import torch

from recognizer.adaptation.fmllr import maximise_rows
from recognizer.training.decision_tree import sum_rows

_ROTATIONS = 15


@dataclass(frozen=True, eq=False)
class Scatter:
    """Sums over frames. They add."""

    frames: np.ndarray  # (states,)
    sums: np.ndarray  # (states, n)
    products: np.ndarray  # (n, n) over all frames, or (states, n, n)

    def __add__(self, other: Scatter) -> Scatter:
        return Scatter(self.frames + other.frames, self.sums + other.sums, self.products + other.products)


def scatter(vectors: np.ndarray, states: np.ndarray, size: int, by_state: bool) -> Scatter:
    frames, x = np.bincount(states, minlength=size), torch.from_numpy(vectors)
    parts = x[np.argsort(states, kind="stable")].split(frames.tolist()) if by_state else x.split(4096)
    products = torch.stack([part.T @ part for part in parts]).double().numpy()
    return Scatter(frames, sum_rows(vectors, states, size), products if by_state else products.sum(0))


def lda(total: Scatter, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, dimensions) weights and a bias, which give features of mean 0 and of variance 1 within a state."""
    frames = total.frames.sum()
    mean = total.sums.sum(0) / frames
    of_means = total.sums.T @ (total.sums / total.frames.clip(1)[:, None]) / frames
    within = total.products / frames - of_means
    within += 1e-4 * np.trace(within) / len(within) * np.eye(len(within))
    weights = scipy.linalg.eigh(of_means - np.outer(mean, mean), within)[1][:, ::-1][:, :dimensions]
    return weights, -mean @ weights


def mllt(by_state: Scatter) -> np.ndarray:
    """The (n, n) matrix to multiply LDA's features by, on the right."""
    size, frames = by_state.sums.shape[1], by_state.frames[:, None, None]
    centred = by_state.products - by_state.sums[:, :, None] * by_state.sums[:, None, :] / frames.clip(1)
    covariances = (centred + 10 * np.eye(size)) / (frames + 10)  # a rare state leans on LDA's unit covariance
    flat, matrix = covariances.reshape(len(covariances), -1), np.eye(size)
    for _ in range(_ROTATIONS):
        variances = flat @ (matrix[:, :, None] * matrix[:, None, :]).reshape(size, -1).T
        weighted = ((frames[:, 0] / variances).T @ flat).reshape(size, size, size)
        maximise_rows(matrix, np.linalg.inv(weighted), np.zeros((size, size)), float(frames.sum()), 5)
    return matrix.T
