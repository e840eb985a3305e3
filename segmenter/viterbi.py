"""Viterbi decoding of fully connected left-to-right models.

Each model is a chain of positions, and each position emits from one state. A position that does not loop lasts
exactly one step, so a chain's length is its model's minimum duration. Going from one model to another has a cost.
"""

from collections.abc import Sequence

import numpy as np

from scoring.kernels import kernel

Chain = Sequence[tuple[int, bool]]  # the state of each position, and whether the position loops


def best_path(scores: np.ndarray, chains: Sequence[Chain], costs: np.ndarray) -> np.ndarray:
    """The model at each step, given (steps, states) ln likelihoods and (from, to) costs.

    The path may start and end anywhere in a chain, as a recording may start and end anywhere in a sound.
    """
    if not len(scores):
        return np.zeros(0, np.int64)
    states, loops = map(np.array, zip(*(position for chain in chains for position in chain), strict=True))
    firsts = np.cumsum([0, *map(len, chains)])
    positions = _search(np.ascontiguousarray(scores, np.float32), states, loops, firsts, costs.astype(np.float64))
    return np.searchsorted(firsts, positions, side="right") - 1


@kernel
def _search(
    scores: np.ndarray, states: np.ndarray, loops: np.ndarray, firsts: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    came_from = np.empty((len(scores), len(states)), np.int32)
    totals = scores[0][states].astype(np.float64)
    for step in range(1, len(scores)):
        before = totals.copy()
        for model in range(len(costs)):
            for position in range(firsts[model], firsts[model + 1]):
                source, best = position - 1, before[position - 1]
                if position == firsts[model]:
                    source, best = _best_exit(before, firsts, costs[:, model])
                if loops[position] and before[position] >= best:
                    source, best = position, before[position]
                came_from[step, position] = source
                totals[position] = best + scores[step, states[position]]
    path = np.empty(len(scores), np.int64)
    path[-1] = totals.argmax()
    for step in range(len(scores) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path


@kernel
def _best_exit(totals: np.ndarray, firsts: np.ndarray, costs: np.ndarray) -> tuple[int, float]:
    source, best = 0, -np.inf
    for model in range(len(costs)):
        last = firsts[model + 1] - 1
        if totals[last] - costs[model] > best:
            source, best = last, totals[last] - costs[model]
    return source, best
