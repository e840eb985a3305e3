"""The cheapest alignment of two word networks, with sclite's costs and sclite's choice among ties.

With i' the node that i follows, the cost of reaching reference word i and hypothesis word j is

    cost[i, j] = min(cost[i', j'] + pair(i, j),  cost[i, j'] + skip(j),  cost[i', j] + skip(i))

and at a join it is the lower of its two predecessors' costs. The path is traced back from the end, and on a tie takes
the first term above and the first alternative. Sums are float32, as sclite's are: their rounding decides some ties.

A long turn is worked out only in a band: a cell is dropped if its cost and a lower bound on the rest (see bound.py)
come to more than a budget. The budget is raised until the end is reached. Every cheapest path then lies in the band, so
the alignment is the one that the whole table gives, ties included.

Only the rows that later blocks of rows need are kept, and each block is worked out again on the way back, so n by m
words take memory in proportion to m * sqrt(n) at most.

These functions are plain Python until `compiled()` is called. A small job is over sooner than Numba can start.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray
lazy from numba.extending import register_jitable

from scoring.alignment import bound
from scoring.alignment.nodes import Nodes, depths, part_of, reaches
lazy from scoring.kernels import kernel

CORRECT, SUBSTITUTED, DELETED, INSERTED = b"CSDI"
_HYPHEN = ord("-")
_BLOCK_CELLS = 1 << 20
_FEW_CELLS, _MANY_CELLS = 150_000, 10**8  # what Python does while Numba starts; half a second of machine code
_BANDED_CELLS = 150_000  # a smaller table is filled sooner than its bound is found
_FIRST_SLACK = 8  # by how much the first budget exceeds the bound
_NO_COST, _NEVER = np.float32(0), np.float32(np.inf)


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


class _Sizes(NamedTuple):
    """Numbers of cells."""

    block: int  # of a block of rows
    banded: int  # a larger table is worked out in a band


class _Band(NamedTuple):
    """What decides which cells are kept."""

    least: ndarray  # int32: the bound for each sum of two depths; empty if every cell is kept
    ref_depth: ndarray
    hyp_depth: ndarray
    reach: ndarray  # of the hypothesis's nodes


class _Table(NamedTuple):
    """Row i holds the cells from `low[i]` up to `high[i]`, and cell j is `costs[slot[i], j - first[i]]`."""

    costs: ndarray
    slot: ndarray
    first: ndarray
    low: ndarray
    high: ndarray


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


def _cost(table: _Table, i: int, j: int) -> np.float32:
    return table.costs[table.slot[i], j - table.first[i]] if table.low[i] <= j < table.high[i] else _NEVER


def _word_row(row: ndarray, above: ndarray, ref: Nodes, i: int, hyp: Nodes, spelling: Spelling) -> None:
    """`row`, `above` and `hyp` begin at the same node, and what lies before it is out of the band."""
    row[0] = above[0] + ref.skip[i]
    for j in range(1, len(row)):
        left, other = j - hyp.back[j], j - hyp.other[j]
        if other < j:
            row[j] = min(row[left] if left >= 0 else _NEVER, row[other] if other >= 0 else _NEVER)
        elif left < 0:
            row[j] = above[j] + ref.skip[i]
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


def _join_row(table: _Table, i: int, up: int, other: int, width: int) -> None:
    first = table.first[i] = table.low[i] = min(table.low[up], table.low[other])
    table.high[i] = min(max(table.high[up], table.high[other]), width)
    for j in range(first, table.high[i]):
        table.costs[table.slot[i], j - first] = min(_cost(table, up, j), _cost(table, other, j))


def _row_below(table: _Table, i: int, stop: int, ref: Nodes, hyp: Nodes, spelling: Spelling, plain: bool) -> None:
    """Work out a word's row, from the first cell that its predecessor's row has kept up to `stop`."""
    up = i - ref.back[i]
    first = table.first[i] = table.low[i] = table.low[up]
    table.high[i] = stop
    row = table.costs[table.slot[i], : stop - first]
    above = table.costs[table.slot[up], first - table.first[up] : stop - table.first[up]]
    for dropped in range(table.high[up] - first, len(above)):
        above[dropped] = _NEVER
    if plain and not ref.fragment[i]:
        _plain_row(row, above, ref, i, part_of(hyp, first, stop))
    else:
        _word_row(row, above, ref, i, part_of(hyp, first, stop), spelling)


def _affordable(table: _Table, i: int, j: int, band: _Band, budget: int) -> bool:
    """Only the whole part of a cost counts, since float32 sums may round the rest away."""
    if not len(band.least):
        return True
    return _cost(table, i, j) < budget + 1 - band.least[band.ref_depth[i] + band.hyp_depth[j]]


def _fit_to_band(table: _Table, i: int, width: int, hyp: Nodes, band: _Band, budget: int) -> None:
    """Go on along row i by insertions while the budget allows, and drop what it does not allow at either end."""
    last = table.high[i] - 1
    while last >= table.low[i] and not _affordable(table, i, last, band, budget):
        last -= 1
    if last < table.low[i]:
        table.low[i], table.high[i] = width, 0
        return
    for j in range(table.high[i], width):
        if j > band.reach[last]:
            break
        cost = _cost(table, i, j - hyp.back[j])
        cost = min(cost, _cost(table, i, j - hyp.other[j])) if hyp.other[j] else cost + hyp.skip[j]
        table.costs[table.slot[i], j - table.first[i]], table.high[i] = cost, j + 1
        if _affordable(table, i, j, band, budget):
            last = j
    table.high[i] = last + 1
    while not _affordable(table, i, table.low[i], band, budget):
        table.low[i] += 1


def _fill(
    table: _Table, rows: range, width: int, ref: Nodes, hyp: Nodes, spelling: Spelling, band: _Band, budget: int
) -> int:
    """Work out these rows as far as `width`, and return how many cells are kept."""
    kept, plain = 0, len(ref.times) == 0
    for j in range(width):
        plain = plain and not hyp.other[j] and not hyp.fragment[j]
    for i in rows:
        up = i - ref.back[i]
        if i == 0:
            table.costs[table.slot[0], 0], table.first[0], table.low[0], table.high[0] = 0, 0, 0, 1
        elif ref.other[i]:
            _join_row(table, i, up, i - ref.other[i], width)
        elif table.low[up] < min(table.high[up], width):
            _row_below(table, i, min(band.reach[table.high[up] - 1] + 1, width), ref, hyp, spelling, plain)
        else:
            table.low[i], table.high[i] = width, 0
        _fit_to_band(table, i, width, hyp, band, budget)
        kept += max(table.high[i] - table.low[i], 0)
    return kept


def _step_back(table: _Table, ref: Nodes, i: int, hyp: Nodes, j: int, spelling: Spelling) -> tuple[int, int, int]:
    """The cell that the best path reached (i, j) from, and the edit that it made; no edit, 0, at a join."""
    up, left = i - ref.back[i], j - hyp.back[j]
    cost = _cost(table, i, j)
    if ref.other[i]:
        return up if _cost(table, up, j) == cost else i - ref.other[i], j, 0
    if hyp.other[j]:
        return i, left if _cost(table, i, left) == cost else j - hyp.other[j], 0
    if i and j:
        same = _same(ref, i, hyp, j, spelling)
        if _cost(table, up, left) + _pair_cost(ref, i, hyp, j, same) == cost:
            return up, left, CORRECT if same else SUBSTITUTED
    if i == 0 or (j and _cost(table, i, left) + hyp.skip[j] == cost):
        return i, left, INSERTED
    return up, j, DELETED


def _band(ref: Nodes, hyp: Nodes, banded_cells: int) -> _Band:
    reach = reaches(hyp)
    if len(ref.key) * len(hyp.key) <= banded_cells or len(ref.times):
        return _Band(reach[:0], reach[:0], reach[:0], reach)
    ref_depth, hyp_depth = depths(ref), depths(hyp)
    return _Band(bound.least_costs(ref, ref_depth, hyp, hyp_depth), ref_depth, hyp_depth, reach)


def _align(ref: Nodes, hyp: Nodes, spelling: Spelling, sizes: _Sizes, steps: Steps, end: int) -> int:
    """Write one turn's steps so that they stop at `end`, and return where they begin."""
    rows, width = len(ref.key), len(hyp.key)
    height = min(rows, max(sizes.block // width, int((2 * rows) ** 0.5)))
    places = np.empty((4, rows), np.int64)
    costs = np.empty((_assign_slots(ref, height, places[0]), width), np.float32)
    table, band = _Table(costs, places[0], places[1], places[2], places[3]), _band(ref, hyp, sizes.banded)
    i, j = rows - 1, width - 1
    least, slack = band.least[0] if len(band.least) else 0, _FIRST_SLACK
    while True:
        kept = _fill(table, range(rows), width, ref, hyp, spelling, band, least + slack)
        if table.high[i] == width:
            break
        slack += max(slack, kept // rows)  # a band that is wide already should not be filled many times over
    budget, block = int(_cost(table, i, j)), i - i % height
    while i or j:
        if i < block:
            block = i - i % height
            _fill(table, range(block, i + 1), j + 1, ref, hyp, spelling, band, budget)
        up, left, edit = _step_back(table, ref, i, hyp, j, spelling)
        if edit:
            end -= 1
            steps.edit[end] = edit
            steps.reference[end] = 0 if edit == INSERTED else i
            steps.hypothesis[end] = 0 if edit == DELETED else j
        i, j = up, left
    return end


def align_all(ref: Nodes, hyp: Nodes, bounds: ndarray, spelling: Spelling, sizes: _Sizes, steps: Steps) -> None:
    """Align every turn, the last first. `bounds`: (turns + 1, 2), the first node of each turn on each side."""
    for turn in range(len(bounds) - 2, -1, -1):
        reference = part_of(ref, bounds[turn, 0], bounds[turn + 1, 0])
        hypothesis = part_of(hyp, bounds[turn, 1], bounds[turn + 1, 1])
        steps.bounds[turn] = _align(reference, hypothesis, spelling, sizes, steps, steps.bounds[turn + 1])


@cache
def compiled() -> Callable[..., None]:
    """`align_all` as machine code."""
    function: Callable[..., object]
    # These allocate nothing, and counting references to their arrays would cost more than their work.
    cells = (_fragment_fits, _same, _pair_cost, _cost, _affordable, _step_back, bound._part)
    rows = (_row_below, _join_row, _word_row, _plain_row, _fit_to_band, bound._antidiagonal)
    for function in (*cells, *rows):
        register_jitable(_nrt=False, forceinline=True)(function)
    for function in (_fill, _assign_slots, bound._sweep):
        register_jitable(_nrt=False)(function)
    for function in (depths, reaches, part_of, bound._flattened, bound.least_costs, _band, _align):
        register_jitable(function)
    return kernel(align_all)


def best_steps(ref: Nodes, hyp: Nodes, bounds: ndarray, spelling: Spelling) -> Steps:
    """The alignment of each turn."""
    lengths, room = np.diff(bounds, axis=0), int(bounds[-1].sum())
    edit, nodes = np.empty(room, np.uint8), np.empty((2, room), np.int32)
    steps = Steps(edit, nodes[0], nodes[1], np.full(len(bounds), room))
    job, cells = (
        (ref, hyp, bounds, spelling, _Sizes(_BLOCK_CELLS, _BANDED_CELLS), steps),
        (lengths + 8).prod(axis=1).sum(),
    )
    if cells < _FEW_CELLS and not compiled.cache_info().currsize:
        align_all(*job)
    elif cells < _MANY_CELLS:
        compiled()(*job)
    else:  # machine code does not hear Ctrl-C, but a thread that waits for it does
        ThreadPoolExecutor(1).submit(compiled(), *job).result()
    first = steps.bounds[0]
    return Steps(steps.edit[first:], steps.reference[first:], steps.hypothesis[first:], steps.bounds - first)
