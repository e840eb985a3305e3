"""From clusters that BIC found to a recording's speakers, by their vectors (Barras, Zhu, Meignier and Gauvain 2006).

BIC hears the channel and the background as well as the voice, so its clusters are pure, but one speaker may have
several. Speaker vectors were trained to hear past those. They join such clusters, and then resegment the phrases.

A stretch of speech is held as the sum of its vectors and its length, which both add. A short stretch's direction is
noisy, and that lowers its cosine with any other. So two stretches of a and b seconds are compared by

    likeness = cosine * sqrt((1 + NOISE / a) (1 + NOISE / b)),

which estimates the cosine that they would have if both were long (Spearman's correction for attenuation). For
resegmentation each speaker is a von Mises-Fisher distribution, whose ln likelihood is a dot product, and a state of a
fully connected HMM.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from segmenter.viterbi import best_path

# To fit these again, take the values at which `hub4 segment --speakers` has the least diarisation error.
_NOISE = 3.0  # seconds of speech whose vector is half noise
_CHANGE_COST = 2.5  # in ln likelihood, of which a second of speech gives about 3 more to its speaker than to another
_ROUNDS = 2


class Stretches(NamedTuple):
    vectors: np.ndarray  # (stretches, width): the mean vector of each, times its seconds
    seconds: np.ndarray  # (stretches,)

    def part(self, which: slice) -> Self:
        return type(self)(self.vectors[which], self.seconds[which])

    def pooled(self, owners: np.ndarray) -> Self:
        """The stretches of each owner together, given their numbers from 0."""
        vectors = np.zeros((owners.max() + 1, self.vectors.shape[1]))
        np.add.at(vectors, owners, self.vectors)
        return type(self)(vectors, np.bincount(owners, self.seconds))


def diarise(
    phrases: Stretches, after_gap: np.ndarray, clusters: Sequence[np.ndarray], threshold: float, count: int | None
) -> np.ndarray:
    """A speaker number for each of a recording's phrases. `after_gap` marks those that follow music or noise.

    `clusters` has an array for each part of the recording in turn: its phrases' clusters, numbered from 0. They merge
    while their likeness passes `threshold` or, if it is given, until there are `count`.
    """
    ends = np.cumsum([len(part) for part in clusters])
    parts = [slice(end - len(part), end) for part, end in zip(clusters, ends, strict=True)]
    owners = _renumbered(np.concatenate([part.start + first for part, first in zip(parts, clusters, strict=True)]))
    for _ in range(_ROUNDS):
        owners = cluster(phrases.pooled(owners), -np.inf if count else threshold, count or 1)[owners]
        speakers = _directions(phrases.pooled(owners).vectors)
        moved = np.concatenate(
            [_resegmented(phrases.part(part), after_gap[part], speakers, owners[part]) for part in parts]
        )
        if not count or len(set(moved)) == len(speakers):
            owners = _renumbered(moved)
    return owners


def cluster(stretches: Stretches, threshold: float, fewest: int = 1) -> np.ndarray:
    """A cluster number for each stretch: the two most alike are merged, down to `threshold` or to `fewest` clusters."""
    vectors, seconds = (array.astype(np.float64) for array in stretches)
    owners, corrected = np.arange(len(seconds)), _corrected(vectors, seconds)
    likeness = corrected @ corrected.T
    np.fill_diagonal(likeness, -np.inf)
    for _ in range(len(seconds) - fewest):
        kept, merged = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[kept, merged] <= threshold:
            break
        vectors[kept] += vectors[merged]
        seconds[kept] += seconds[merged]
        owners[owners == merged] = kept
        corrected[kept] = _corrected(vectors[kept], seconds[kept])
        likeness[merged] = likeness[:, merged] = -np.inf
        likeness[kept] = likeness[:, kept] = np.where(np.isfinite(likeness[kept]), corrected @ corrected[kept], -np.inf)
    return _renumbered(owners)


def _resegmented(phrases: Stretches, after_gap: np.ndarray, speakers: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The speaker of each phrase by Viterbi, out of those who are among its `owners`. A change in a gap is free."""
    present = np.unique(owners)
    scores = phrases.vectors @ speakers[present].T
    chains = [[(state, True)] for state in range(len(present))]
    costs = np.full((len(present),) * 2, _CHANGE_COST)
    paths = [best_path(passage, chains, costs) for passage in np.split(scores, np.flatnonzero(after_gap))]
    return present[np.concatenate(paths)]


def _corrected(vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Vectors whose dot products are likenesses."""
    return _directions(vectors) * np.sqrt(1 + _NOISE / seconds)[..., None]


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _renumbered(owners: np.ndarray) -> np.ndarray:
    return np.unique(owners, return_inverse=True)[1]
