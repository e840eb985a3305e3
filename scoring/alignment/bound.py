"""A lower bound on what is left to pay from any cell of an alignment table, with which the aligner keeps to a band.

Each network is flattened into columns: a word goes to the column of its depth, the most words that a path can have up
to it. A column matches if any of its words does, and is free to skip if some path goes round it. Every alignment of the
networks is then an alignment of the columns that costs no more, and usually costs the same.

The columns are aligned from the end backwards, in whole numbers, one antidiagonal i + j at a time. No cell of an
antidiagonal depends on another, so the loop runs in vector registers. Only cells that cost no more than a limit are
kept, and the limit is raised until the start is reached (Ukkonen, "Algorithms for approximate string matching", 1985).
The bound for a cell is the least cost on its antidiagonal.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from scoring.alignment.nodes import Nodes

_NEVER = 1 << 30  # more than any cost
_FIRST_LIMIT = 128
_ANY_WORD = (1 << 31) - 1
# A word's signature has 2 of 31 bits, and a column's has those of all its words. Two columns match if they share two
# bits. One pair of other words in 465 does so too, which lowers the bound a little but leaves it true.
_SIGNATURES = np.array([1 << high | 1 << low for high in range(31) for low in range(high)], np.int32)


class Columns(NamedTuple):
    """A flattened network. Each array is int32, and has a spare column at the end."""

    signature: ndarray
    skip: ndarray
    miss: ndarray


def _flattened(nodes: Nodes, depth: ndarray) -> Columns:
    size = depth[-1] + 1
    signature, skip, miss = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    for column in range(size - 1):
        skip[column] = miss[column] = _NEVER
    for n in range(1, len(depth)):
        if nodes.other[n]:
            for column in range(min(depth[n - nodes.back[n]], depth[n - nodes.other[n]]), depth[n]):
                skip[column] = 0
        else:
            column = depth[n] - 1
            signature[column] |= _ANY_WORD if nodes.fragment[n] else _SIGNATURES[nodes.key[n] % len(_SIGNATURES)]
            skip[column] = min(skip[column], int(nodes.skip[n]))
            miss[column] = min(miss[column], int(nodes.miss[n]))
    return Columns(signature, skip, miss)


def _part(columns: Columns, first: int) -> Columns:
    return Columns(columns.signature[first:], columns.skip[first:], columns.miss[first:])


def _antidiagonal(costs: ndarray, after: ndarray, after_next: ndarray, ref: Columns, hyp: Columns) -> np.int32:
    """Fill `costs` and return the least. Numba would widen each sum to 64 bits, and so halve the speed."""
    least = np.int32(_NEVER)
    for k in range(len(costs)):
        shared = np.int32(ref.signature[k] & hyp.signature[k])
        miss = ref.miss[k]
        paired = np.int32(after_next[k + 1] + (np.int32(0) if np.int32(shared & (shared - 1)) else miss))
        costs[k] = cost = min(paired, min(np.int32(after[k + 1] + ref.skip[k]), np.int32(after[k] + hyp.skip[k])))
        least = min(least, cost)
    return least


def _sweep(ref: Columns, reversed_hyp: Columns, limit: int, table: ndarray, least: ndarray) -> int:
    """Fill `least` from its end for as long as some cell is within the limit; return how many entries are left.

    table: (3, rows + 3), the latest antidiagonals. Row i's cell is at i + 1, with _NEVER beside those worked out.
    """
    rows, width = len(ref.skip) - 1, len(reversed_hyp.skip) - 1
    costs, after, after_next = table[0], table[1], table[2]
    for near_the_end in range(rows, rows + 3):
        after[near_the_end] = after_next[near_the_end] = _NEVER
    after[rows + 1] = least[rows + width] = 0
    low, high = rows, rows + 1
    for diagonal in range(rows + width - 1, -1, -1):
        low, high = max(low - 1, 0, diagonal - width), min(high, diagonal + 1)
        costs[low] = costs[high + 1] = _NEVER
        said, heard = _part(ref, low), _part(reversed_hyp, width - diagonal + low)
        lowest = _antidiagonal(costs[low + 1 : high + 1], after[low + 1 :], after_next[low + 1 :], said, heard)
        least[diagonal] = min(lowest, limit + 1)
        while low < high and min(costs[low + 1], after[low + 1]) > limit:
            low += 1
        while low < high and min(costs[high], after[high]) > limit:
            high -= 1
        if min(lowest, least[diagonal + 1]) > limit:
            return diagonal + 1
        costs, after, after_next = after_next, costs, after
    return 1 if least[0] > limit else 0


def least_costs(ref: Nodes, ref_depth: ndarray, hyp: Nodes, hyp_depth: ndarray) -> ndarray:
    """No path from the cell (i, j) to the end costs less than entry `ref_depth[i] + hyp_depth[j]`."""
    said, heard = _flattened(ref, ref_depth), _flattened(hyp, hyp_depth)
    reversed_heard = Columns(heard.signature[::-1].copy(), heard.skip[::-1].copy(), heard.miss)
    least = np.empty(ref_depth[-1] + hyp_depth[-1] + 1, np.int32)
    table, limit = np.empty((3, len(said.skip) + 2), np.int32), _FIRST_LIMIT
    while True:
        left = _sweep(said, reversed_heard, limit, table, least)
        if left == 0:
            return least
        whole_by_done = len(least) / (len(least) - left)
        limit = int(limit * min(1.2 * whole_by_done, 4.0))
