"""Tying the states of triphones with phonetic decision trees (Young, Odell and Woodland 1994).

Each state of each phone starts as one leaf. A leaf is split by a question about the phone before, the phone after, or
the position in the word, whichever most raises the likelihood under one Gaussian a leaf. The sets of phones that the
questions ask about are found by clustering, so any language's phone set will do.
"""

import heapq
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array

from recognizer.acoustics.hmms import ALONE, FIRST, INSIDE, LAST, Hmms
from recognizer.search.alignment import Alignment

_POSITION_SETS = [[INSIDE], [FIRST], [LAST], [ALONE], [FIRST, ALONE], [LAST, ALONE]]
_FEWEST_FRAMES = 60  # in a leaf


class ContextSums(NamedTuple):
    """For each state of each triphone seen."""

    keys: np.ndarray  # (seen,) flat indices into `shape`
    moments: np.ndarray  # (seen, 1 + 2 features): frames, sum of x, sum of x squared

    @staticmethod
    def shape(phones: int) -> tuple[int, ...]:
        return phones, 3, 4, phones, phones  # phone, state, position, left, right

    @classmethod
    def pooled(cls, keys: np.ndarray, moments: np.ndarray) -> ContextSums:
        distinct, which = np.unique(keys, return_inverse=True)
        return cls(distinct, sum_rows(moments, which, len(distinct)))

    def __add__(self, other: ContextSums) -> ContextSums:  # type: ignore[override]
        return self.pooled(*map(np.concatenate, zip(self, other, strict=True)))


def sum_rows(rows: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """(size, columns): the sum of the rows of each group, in float64."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (size, len(groups))) @ rows


def context_keys(alignment: Alignment, context: np.ndarray, silence: int) -> np.ndarray:
    """(frames,) keys for `ContextSums`. `context[phone]` is what a phone counts as to its neighbours."""
    positions, phones, left, right = (column[:, None] for column in alignment.contexts(silence))
    keys = np.ravel_multi_index(
        (phones, np.arange(3), positions, context[left], context[right]), ContextSums.shape(len(context))
    )
    return keys.ravel().repeat(alignment.lengths.ravel())


def monophones(phones: int, silence: int) -> Hmms:
    triphones = np.broadcast_to(np.arange(phones, dtype=np.int32)[:, None, None], (4, phones, phones, phones))
    states = np.arange(3 * phones, dtype=np.int32).reshape(phones, 3)
    return Hmms(triphones.copy(), states, np.full(3 * phones, np.log(0.7), np.float32), silence)


def tie_states(sums: ContextSums, context: np.ndarray, silence: int, most_states: int, cross_word: bool = True) -> Hmms:
    """The HMMs of every triphone, seen or not. Pauses and noises stay free of context.

    Unless `cross_word`, a phone's neighbours in other words are not asked about.
    """
    size = len(context)
    phone, state, position, left, right = np.unravel_index(sums.keys, ContextSums.shape(size))
    lefts, rights = (np.tile(context, (4, 1)) for _ in range(2))  # what each phone counts as, by word position
    if not cross_word:
        lefts[[FIRST, ALONE]] = rights[[LAST, ALONE]] = silence
    answers = np.stack([position, lefts[position, left], rights[position, right]])
    floor = 0.01 * _variances(sums.moments.sum(0))
    phone_sets = _phone_sets(sum_rows(sums.moments, 3 * phone + state, 3 * size).reshape(size, 3, -1))
    questions = [np.array([np.isin(range(4), positions) for positions in _POSITION_SETS]), phone_sets, phone_sets]
    table = np.arange(3 * size).reshape(size, 3, 1, 1, 1) + np.zeros(ContextSums.shape(size), np.int32)
    heap: list[tuple[float, int, int, np.ndarray, int, np.ndarray]] = []
    tie_breaks, roots = count(), list(range(3 * size))

    def consider(leaf: int, members: np.ndarray) -> None:
        gain, side, question = _best_question(sums.moments[members], answers[:, members], questions, floor)
        if gain > 0:
            heapq.heappush(heap, (-gain, next(tie_breaks), leaf, members, side, question))

    for leaf in range(3 * size):
        if context[leaf // 3] != silence:
            consider(leaf, np.flatnonzero(3 * phone + state == leaf))
    while heap and len(roots) < most_states:
        *_, leaf, members, side, question = heapq.heappop(heap)
        leaves = table[divmod(roots[leaf], 3)]
        asked = question[[np.arange(4)[:, None, None], lefts[:, :, None], rights[:, None, :]][side]]
        leaves[(leaves == leaf) & asked] = len(roots)
        yes = question[answers[side, members]]
        consider(len(roots), members[yes])
        consider(leaf, members[~yes])
        roots.append(roots[leaf])
    sequences = np.ravel_multi_index(tuple(table.transpose(1, 2, 0, 3, 4)), (len(roots),) * 3)
    distinct, triphones = np.unique(sequences, return_inverse=True)
    states = np.stack(np.unravel_index(distinct, (len(roots),) * 3), 1).astype(np.int32)
    return Hmms(
        triphones.reshape(sequences.shape).astype(np.int32),
        states,
        np.full(len(roots), np.log(0.7), np.float32),
        silence,
    )


def _variances(moments: np.ndarray) -> np.ndarray:
    frames, first, second = np.split(moments, [1, 1 + moments.shape[-1] // 2], axis=-1)
    return (second - first**2 / frames.clip(1)) / frames.clip(1)


def _log_likelihood(moments: np.ndarray, floor: np.ndarray) -> np.ndarray:
    return -0.5 * moments[..., 0] * np.log(np.maximum(_variances(moments), floor)).sum(-1)


def _best_question(
    moments: np.ndarray, answers: np.ndarray, questions: Sequence[np.ndarray], floor: np.ndarray
) -> tuple[float, int, np.ndarray]:
    """The gain, what is asked about (position, left or right), and which answers mean yes."""
    total = moments.sum(0)
    yes = np.vstack(
        [
            sets @ (np.equal.outer(range(sets.shape[1]), side_answers) @ moments)
            for sets, side_answers in zip(questions, answers, strict=True)
        ]
    )
    gains = _log_likelihood(yes, floor) + _log_likelihood(total - yes, floor) - _log_likelihood(total, floor)
    gains[np.minimum(yes[:, 0], total[0] - yes[:, 0]) < _FEWEST_FRAMES] = 0
    best, side = int(gains.argmax()), 0
    gain = float(gains[best])
    while best >= len(questions[side]):
        best, side = best - len(questions[side]), side + 1
    return gain, side, questions[side][best]


def _phone_sets(moments: np.ndarray) -> np.ndarray:
    """(sets, phones) masks: each phone, and each cluster of phones that begin, go on or end alike."""
    means = (
        moments[..., 1 : 1 + moments.shape[2] // 2]
        / moments[..., :1].clip(1)
        / np.sqrt(_variances(moments.sum((0, 1))))
    )
    sets = []
    for points in (*means.swapaxes(0, 1), means.reshape(len(means), -1)):
        clusters = list(np.eye(len(means), dtype=bool))
        for first, second in linkage(points, "ward")[:-1, :2].astype(int):
            clusters.append(clusters[first] | clusters[second])
        sets += clusters
    return np.unique(sets, axis=0)


def with_transitions(hmms: Hmms, alignments: Iterable[Alignment]) -> Hmms:
    """Each state's self-loop, from how long it lasts."""
    visits, frames = np.full(len(hmms.stay), 3.0), np.full(len(hmms.stay), 9.0)
    for alignment in alignments:
        states = hmms.states[hmms.triphones[alignment.contexts(hmms.silence)]].ravel()
        visits += np.bincount(states, minlength=len(visits))
        frames += np.bincount(states, alignment.lengths.ravel(), len(visits))
    return hmms._replace(stay=np.log((1 - visits / frames).clip(0.05, 0.98)).astype(np.float32))
