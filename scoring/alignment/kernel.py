"""The cheapest alignment of two word networks, with sclite's costs and sclite's choice among ties.

A network is a list of nodes. Node 0 is the start, a word follows one earlier node, and a join, where alternatives
meet, follows two. With i' the node that i follows, the cost of reaching reference word i and hypothesis word j is

    cost[i, j] = min(cost[i', j'] + pair(i, j),  cost[i, j'] + skip(j),  cost[i', j] + skip(i))

and at a join it is the lower of its two predecessors' costs. The path is traced back from the end, and on a tie takes
the first term above and the first alternative. Sums are float32, as sclite's are: their rounding decides some ties.

A long turn keeps only the rows that later blocks of rows need, and works each block out again on the way back, so n by
m words take memory in proportion to m * sqrt(n).

These functions are plain Python until `compiled()` is called. A small job is over sooner than Numba can start.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

CORRECT, SUBSTITUTED, DELETED, INSERTED = b"CSDI"
_HYPHEN = ord("-")
_BLOCK_CELLS = 1 << 20
_FEW_CELLS, _MANY_CELLS = 150_000, 10**8  # what Python does while Numba starts; half a second of machine code
_NO_COST = np.float32(0)


class Nodes(NamedTuple):
    """Networks laid end to end. Every array has one entry for each node."""

    key: ndarray  # int32: equal for equal words
    back: ndarray  # int32: how many nodes back the predecessor is
    other: ndarray  # int32: how many nodes back a join's second predecessor is; 0 for a word
    skip: ndarray  # float32: the cost of deleting or inserting the word
    miss: ndarray  # float32: the cost of pairing a reference word with another word
    fragment: ndarray  # bool
    times: ndarray  # float64 (nodes, 2): start and end in seconds; no rows unless the alignment is time-mediated


class Spelling(NamedTuple):
    """Key k is spelled `letters[bounds[k]:bounds[k + 1]]`."""

    letters: ndarray
    bounds: ndarray


class Steps(NamedTuple):
    """Alignments laid end to end. Nodes are numbered within their turn, and 0 is no word."""

    edit: ndarray  # uint8: C, S, D or I
    reference: ndarray  # int32
    hypothesis: ndarray  # int32
    bounds: ndarray  # int64 (turns + 1): where each turn's steps begin


def _fragment_fits(spelling: Spelling, first: int, second: int) -> bool:
    """Whether `pre-` begins, or `-ing` ends, the other word. If both are fragments, the first decides."""
    letters, bounds = spelling
    for part, whole in ((first, second), (second, first)):
        length = bounds[part + 1] - bounds[part] - 1
        if length < 1:
            continue
        if letters[bounds[part]] == _HYPHEN:
            in_part, in_whole = bounds[part] + 1, bounds[whole + 1] - length
        elif letters[bounds[part] + length] == _HYPHEN:
            in_part, in_whole = bounds[part], bounds[whole]
        else:
            continue
        matched = 0
        if length <= bounds[whole + 1] - bounds[whole]:
            while matched < length and letters[in_part + matched] == letters[in_whole + matched]:
                matched += 1
        return matched == length
    return False


def _same(ref: Nodes, i: int, hyp: Nodes, j: int, spelling: Spelling) -> bool:
    if ref.fragment[i] or hyp.fragment[j]:
        return ref.key[i] == hyp.key[j] or _fragment_fits(spelling, ref.key[i], hyp.key[j])
    return ref.key[i] == hyp.key[j]


def _pair_cost(ref: Nodes, i: int, hyp: Nodes, j: int, same: bool) -> np.float32:
    if len(ref.times):
        apart = abs(ref.times[i, 0] - hyp.times[j, 0]) + abs(ref.times[i, 1] - hyp.times[j, 1])
        return np.float32(apart + (0.0 if same else 0.001))
    return _NO_COST if same else ref.miss[i]


def _start_row(row: ndarray, hyp: Nodes) -> None:
    row[0] = 0
    for j in range(1, len(row)):
        cost = row[j - hyp.back[j]]
        row[j] = min(cost, row[j - hyp.other[j]]) if hyp.other[j] else cost + hyp.skip[j]


def _join_row(row: ndarray, first: ndarray, second: ndarray) -> None:
    for j in range(len(row)):
        row[j] = min(first[j], second[j])


def _word_row(row: ndarray, above: ndarray, ref: Nodes, i: int, hyp: Nodes, spelling: Spelling) -> None:
    row[0] = above[0] + ref.skip[i]
    for j in range(1, len(row)):
        left = j - hyp.back[j]
        if hyp.other[j]:
            row[j] = min(row[left], row[j - hyp.other[j]])
        else:
            paired = above[left] + _pair_cost(ref, i, hyp, j, _same(ref, i, hyp, j, spelling))
            row[j] = min(min(paired, above[j] + ref.skip[i]), row[left] + hyp.skip[j])


def _plain_row(row: ndarray, above: ndarray, ref: Nodes, i: int, hyp: Nodes) -> None:
    """`_word_row` without fragments, times or joins in the hypothesis. The first loop runs in vector registers."""
    key, miss, skip = ref.key[i], ref.miss[i], ref.skip[i]
    cost = row[0] = above[0] + skip
    for j in range(len(row) - 1):
        row[j + 1] = min(above[j] + (_NO_COST if hyp.key[j + 1] == key else miss), above[j + 1] + skip)
    for j in range(len(row) - 1):
        inserted = cost + hyp.skip[j + 1]
        cost = row[j + 1] = inserted if inserted < row[j + 1] else row[j + 1]


def _assign_slots(ref: Nodes, height: int, slots: ndarray) -> int:
    """Give each row a place in the table. Blocks share the first `height`; rows that outlive theirs get their own."""
    used = height
    for i in range(len(ref.key)):
        slots[i] = i % height
        for earlier in (i - ref.back[i], i - ref.other[i]):
            if earlier < i - slots[i] and slots[earlier] < height:
                slots[earlier] = used
                used += 1
    return used


def _fill(table: ndarray, slots: ndarray, rows: range, width: int, ref: Nodes, hyp: Nodes, spelling: Spelling) -> None:
    plain = len(ref.times) == 0
    for j in range(width):
        plain = plain and not hyp.other[j] and not hyp.fragment[j]
    for i in rows:
        row, above = table[slots[i], :width], table[slots[i - ref.back[i]]]
        if i == 0:
            _start_row(row, hyp)
        elif ref.other[i]:
            _join_row(row, above, table[slots[i - ref.other[i]]])
        elif plain and not ref.fragment[i]:
            _plain_row(row, above, ref, i, hyp)
        else:
            _word_row(row, above, ref, i, hyp, spelling)


def _step_back(
    table: ndarray, slots: ndarray, ref: Nodes, i: int, hyp: Nodes, j: int, spelling: Spelling
) -> tuple[int, int, int]:
    """The cell that the best path reached (i, j) from, and the edit that it made; no edit, 0, at a join."""
    up, left = i - ref.back[i], j - hyp.back[j]
    cost = table[slots[i], j]
    if ref.other[i]:
        return up if table[slots[up], j] == cost else i - ref.other[i], j, 0
    if hyp.other[j]:
        return i, left if table[slots[i], left] == cost else j - hyp.other[j], 0
    if i and j:
        same = _same(ref, i, hyp, j, spelling)
        if table[slots[up], left] + _pair_cost(ref, i, hyp, j, same) == cost:
            return up, left, CORRECT if same else SUBSTITUTED
    if i == 0 or (j and table[slots[i], left] + hyp.skip[j] == cost):
        return i, left, INSERTED
    return up, j, DELETED


def _align(ref: Nodes, hyp: Nodes, spelling: Spelling, block_cells: int, steps: Steps, end: int) -> int:
    """Write one turn's steps so that they stop at `end`, and return where they begin."""
    rows, width = len(ref.key), len(hyp.key)
    height = min(rows, max(block_cells // width, int((2 * rows) ** 0.5)))
    slots = np.empty(rows, np.int64)
    table = np.empty((_assign_slots(ref, height, slots), width), np.float32)
    _fill(table, slots, range(rows), width, ref, hyp, spelling)
    i, j = rows - 1, width - 1
    block = i - i % height
    while i or j:
        if i < block:
            block = i - i % height
            _fill(table, slots, range(block, i + 1), j + 1, ref, hyp, spelling)
        up, left, edit = _step_back(table, slots, ref, i, hyp, j, spelling)
        if edit:
            end -= 1
            steps.edit[end] = edit
            steps.reference[end] = 0 if edit == INSERTED else i
            steps.hypothesis[end] = 0 if edit == DELETED else j
        i, j = up, left
    return end


def _network(nodes: Nodes, first: int, stop: int) -> Nodes:
    key, back, other, skip, miss, fragment, times = nodes
    span = slice(first, stop)
    return Nodes(key[span], back[span], other[span], skip[span], miss[span], fragment[span], times[span])


def align_all(ref: Nodes, hyp: Nodes, bounds: ndarray, spelling: Spelling, block_cells: int, steps: Steps) -> None:
    """Align every turn, the last first. `bounds`: (turns + 1, 2), the first node of each turn on each side."""
    for turn in range(len(bounds) - 2, -1, -1):
        reference = _network(ref, bounds[turn, 0], bounds[turn + 1, 0])
        hypothesis = _network(hyp, bounds[turn, 1], bounds[turn + 1, 1])
        steps.bounds[turn] = _align(reference, hypothesis, spelling, block_cells, steps, steps.bounds[turn + 1])


@cache
def compiled() -> Callable[..., None]:
    """`align_all` as machine code."""
    from numba.extending import register_jitable

    from scoring.kernels import kernel

    rows = (_start_row, _join_row, _word_row, _plain_row, _fill)
    for function in (_fragment_fits, _same, _pair_cost, *rows, _assign_slots, _step_back):
        # These allocate nothing, and counting references to their arrays would cost more than their work.
        register_jitable(_nrt=False, forceinline=True)(function)
    register_jitable(_align)
    register_jitable(_network)
    return kernel(align_all)


def best_steps(ref: Nodes, hyp: Nodes, bounds: ndarray, spelling: Spelling) -> Steps:
    """The alignment of each turn."""
    sizes, room = np.diff(bounds, axis=0), int(bounds[-1].sum())
    edit, nodes = np.empty(room, np.uint8), np.empty((2, room), np.int32)
    steps = Steps(edit, nodes[0], nodes[1], np.full(len(bounds), room))
    job, cells = (ref, hyp, bounds, spelling, _BLOCK_CELLS, steps), (sizes + 8).prod(axis=1).sum()
    if cells < _FEW_CELLS and not compiled.cache_info().currsize:
        align_all(*job)
    elif cells < _MANY_CELLS:
        compiled()(*job)
    else:  # machine code does not hear Ctrl-C, but a thread that waits for it does
        ThreadPoolExecutor(1).submit(compiled(), *job).result()
    first = steps.bounds[0]
    return Steps(steps.edit[first:], steps.reference[first:], steps.hypothesis[first:], steps.bounds - first)
