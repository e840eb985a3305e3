"""Speaker changes and clusters by the Bayesian information criterion (Chen and Gopalakrishnan 1998).

Speech is modelled by one full-covariance Gaussian. Two stretches are one speaker if

    dBIC = (n ln|S| - n1 ln|S1| - n2 ln|S2|) / 2 - weight (d + d (d + 1) / 2) ln(n) / 2

is negative. A stretch is held as its moments, the (1 + d, 1 + d) sum of (1, x)(1, x)^T over its frames, which add.
"""

import numpy as np

from scoring.kernels import kernel
from segmenter.peaks import peaks
from segmenter.viterbi import best_path

# To fit these again, take the values at which `hub4 segment --turns` reports the highest purity with about the true
# number of speakers, on a development set and on `python -m benchmarks.segmenter_abutting`.
_WINDOW = 120  # frames on each side of a candidate change
_ENOUGH = 1000  # frames; dBIC grows with n, so that without a limit no two long turns would ever be one speaker
_RIDGE = 0.02  # added to each variance
_CHANGE_WEIGHT = 0.5  # of the penalty when looking for changes: low, since clustering undoes a false one
_CHANGE_COST = 80.0  # in ln likelihood, when phrases are reassigned
_REASSIGNMENTS = 2


def moments(frames: np.ndarray) -> np.ndarray:
    """The (1 + d, 1 + d) moments of (frames, d) features."""
    extended = np.column_stack([np.ones(len(frames)), frames])
    return extended.T @ extended


def _gaussians(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means (..., d) and covariances (..., d, d)."""
    averages = sums / np.maximum(sums[..., :1, :1], 1e-9)
    means = averages[..., 0, 1:]
    return means, averages[..., 1:, 1:] - means[..., None] * means[..., None, :] + _RIDGE * np.eye(means.shape[-1])


def _cost(sums: np.ndarray) -> np.ndarray:
    """The term n ln|S| / 2 of each stretch."""
    stretches = np.ascontiguousarray(sums, np.float64).reshape(-1, *sums.shape[-2:])
    return sums[..., 0, 0] * _log_determinants(stretches).reshape(sums.shape[:-2]) / 2


@kernel
def _log_determinants(sums: np.ndarray) -> np.ndarray:
    """The ln|S| of `_gaussians` for (stretches, 1 + d, 1 + d) moments, from the Cholesky factor L of S = L L^T.

    For matrices this small, LAPACK takes several times as long to be called as to work.
    """
    size, logs = sums.shape[1], np.zeros(len(sums))
    factor = np.zeros((size, size))  # row and column 0 are unused, as they hold the count and the means in `sums`
    for stretch in range(len(sums)):
        moment, share = sums[stretch], 1 / max(sums[stretch, 0, 0], 1e-9)
        for column in range(1, size):
            for row in range(column, size):
                rest = share * (moment[row, column] - share * moment[0, row] * moment[0, column])
                for earlier in range(1, column):
                    rest -= factor[row, earlier] * factor[column, earlier]
                factor[row, column] = np.sqrt(rest + _RIDGE) if row == column else rest / factor[column, column]
            logs[stretch] += 2 * np.log(factor[column, column])
    return logs


def delta_bic(first: np.ndarray, second: np.ndarray, weight: float) -> np.ndarray:
    """Of moments, broadcast over their leading axes."""
    first, second = (sums * _ENOUGH / np.maximum(sums[..., :1, :1], _ENOUGH) for sums in (first, second))
    both, d = first + second, first.shape[-1] - 1
    penalty = weight * (d + d * (d + 1) / 2) / 2 * np.log(both[..., 0, 0] + 2)
    return _cost(both) - _cost(first) - _cost(second) - penalty


def changes(phrases: np.ndarray) -> np.ndarray:
    """Which of these consecutive phrases (as moments) may start a new turn: the peaks of dBIC between two windows."""
    sums = np.concatenate([np.zeros_like(phrases[:1]), phrases.cumsum(0)])
    counts, edges = sums[:, 0, 0], np.arange(1, len(phrases))
    before = (np.searchsorted(counts, counts[edges] - _WINDOW, side="right") - 1).clip(0)
    after = np.searchsorted(counts, counts[edges] + _WINDOW).clip(max=len(phrases))
    evidence = delta_bic(sums[edges] - sums[before], sums[after] - sums[edges], _CHANGE_WEIGHT)
    return edges[peaks(evidence, distance=2, height=0)]


def cluster(turns: np.ndarray, weight: float) -> np.ndarray:
    """A cluster number for each turn (as moments): the closest two are merged until no dBIC is negative."""
    sums, owners = turns.copy(), np.arange(len(turns))
    distances = np.full((len(turns), len(turns)), np.inf)
    for turn in range(1, len(turns)):
        distances[turn, :turn] = distances[:turn, turn] = delta_bic(sums[turn], sums[:turn], weight)
    while distances.min() < 0:
        kept, merged = np.unravel_index(distances.argmin(), distances.shape)
        sums[kept] += sums[merged]
        owners[owners == merged] = kept
        distances[merged] = distances[:, merged] = np.inf
        others = np.setdiff1d(owners, kept)
        distances[kept, others] = distances[others, kept] = delta_bic(sums[kept], sums[others], weight)
    return np.unique(owners, return_inverse=True)[1]


def pooled(sums: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The moments of each cluster, in the order of their numbers."""
    return np.stack([sums[owners == owner].sum(0) for owner in np.unique(owners)])


def reassign(phrases: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The cluster of each of these consecutive phrases, by Viterbi with a cost for every change of speaker."""
    means, covariances = _gaussians(clusters)
    precisions = np.linalg.inv(covariances)
    centring = np.concatenate([-means[..., None], np.broadcast_to(np.eye(means.shape[1]), precisions.shape)], axis=2)
    forms = centring.transpose(0, 2, 1) @ precisions @ centring  # (1, x) form (1, x)^T is the Mahalanobis distance
    forms[:, 0, 0] += np.linalg.slogdet(covariances)[1]
    scores = -0.5 * phrases.reshape(len(phrases), -1) @ forms.reshape(len(forms), -1).T
    return best_path(scores, [[(state, True)] for state in range(len(forms))], np.full((len(forms),) * 2, _CHANGE_COST))


def phrase_clusters(passages: list[np.ndarray], weight: float) -> np.ndarray:
    """The cluster of each phrase, given the moments of the phrases in each passage of unbroken speech."""
    turns = np.concatenate([np.add.reduceat(passage, [0, *changes(passage)]) for passage in passages])
    clusters = pooled(turns, cluster(turns, weight))
    phrases = np.concatenate(passages)
    for _ in range(_REASSIGNMENTS):
        owners = np.unique(reassign(phrases, clusters), return_inverse=True)[1]
        owners = cluster(pooled(phrases, owners), weight)[owners]
        clusters = pooled(phrases, owners)
    return owners
