"""An exact product of int8 matrices on an x86 processor without VNNI, faster than the libraries' inexact ones.

AVX2 multiplies 32 unsigned bytes by signed ones in one instruction, and adds each two neighbours into 16 bits.

- That sum can saturate, but not if the two weights sum to 128 at the most, as all but a few in a thousand do. So the
  weights are cut down to that, and the product with the little that was cut off is added afterwards.
- Widening each such sum to 32 bits would take as long again. So a span of them is first added up in 16 bits (compare
  Khudia et al. 2021), with the row's mean taken out to keep the total small. A few outputs in a hundred still overflow
  in some row. Freivalds's (1977) check finds them: if Y = X W, then r Y = (r X) W for a random r. They are done again.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from recognizer.neural.vectors import (
    LANES,
    SQUARE,
    add16,
    add32,
    broadcast,
    load,
    multiply16,
    multiply32,
    multiply_byte_pairs,
    multiply_halves,
    store,
    transpose_square,
)
from scoring.kernels import compiler

_TILE = 6  # outputs at a time: their sums, with the operands of one step, fill the processor's registers
_GROUP = 8 * _TILE  # outputs whose weights stay in its cache while the rows go by
_PANELS = 15  # of 16 rows, at a time. With more, more outputs overflow in one row; with fewer, the checks cost more
_ROWS = _PANELS * LANES
_STEPS = 8  # in a span. A step takes four inputs, two for each half of a lane
_LARGEST_PAIR = 128  # 255 times this fits in 16 bits
_ZERO = 128  # as an unsigned byte
_IN_BOTH_HALVES, _IN_ALL_BYTES = 0x00010001, 0x01010101  # times a number, puts it there in a lane
_PROBE = np.random.default_rng(0).uniform(1, 2, _ROWS)  # r
_ROUNDING = 0.01  # of the check, at the most. An overflow is 65,536, so two hide each other once in millions of times
kernel = compiler(fastmath=True, error_model="numpy", _nrt=False)


class PackedMatrix(NamedTuple):
    """An int32 of weights holds the four bytes of a step."""

    cut: np.ndarray  # (outputs, steps) int32, with outputs of zeros that fill the last tile
    span_totals: np.ndarray  # (outputs, spans) int32: the 16-bit sums of the weights in each half of a lane
    totals: np.ndarray  # (outputs,) int32
    bounds: np.ndarray  # (outputs + 1,) where each output's part of the next two lies
    steps: np.ndarray  # at which a weight was cut
    excess: np.ndarray  # int32: what was cut off there
    excess_totals: np.ndarray  # (outputs,) int32, with none that fill a tile

    @property
    def shape(self) -> tuple[int, int]:
        return 4 * self.cut.shape[1], len(self.excess_totals)


class _Block(NamedTuple):
    """Rows, as they are multiplied: a lane holds the four inputs of one row's step, as unsigned bytes."""

    panels: np.ndarray  # (panels, steps, 16) int32
    means: np.ndarray  # (rows,) int32
    lowered: np.ndarray  # (rows,) int32: minus the mean of the unsigned bytes, in both halves
    probed: np.ndarray  # (inputs,) r X


def pack(weight: np.ndarray) -> PackedMatrix | np.ndarray:
    """`weight` is (inputs, outputs) int8. If its inputs are not a whole number of spans, it is left as it is."""
    inputs, outputs = weight.shape
    if inputs % (4 * _STEPS):
        return weight
    cut = np.pad(np.ascontiguousarray(weight.T), ((0, -outputs % _TILE), (0, 0)))
    pairs = np.add(cut[:, ::2], cut[:, 1::2], dtype=np.int16)
    allowed = pairs.clip(-_LARGEST_PAIR, _LARGEST_PAIR)
    excess = np.zeros_like(cut)
    excess[:, ::2] = pairs - allowed
    cut -= excess
    # A layer that narrows follows an activation. Most of its inputs are then near their mean, so a span can be longer.
    span = 2 * _STEPS if inputs > outputs and inputs % (8 * _STEPS) == 0 else _STEPS
    span_totals = np.einsum("nsth->nsh", allowed.reshape(len(cut), -1, span, 2), order="C").view(np.int32)[..., 0]
    owners, steps = np.nonzero(excess.view(np.int32))
    bounds = np.searchsorted(owners, np.arange(len(cut) + 1))
    totals, excess_totals = (part.sum(1, dtype=np.int32) for part in (allowed, excess[:outputs]))
    excesses = excess.view(np.int32)[owners, steps]
    return PackedMatrix(
        cut.view(np.int32), span_totals, totals, bounds, steps.astype(np.int32), excesses, excess_totals
    )


def multiply(rows: np.ndarray, matrix: PackedMatrix, sums: np.ndarray) -> None:
    """Make the int32 `sums` the product with (frames, inputs) int8 `rows`. Both are contiguous."""
    panels, lines = _aligned(_PANELS, matrix.cut.shape[1], LANES), _aligned(_GROUP, _ROWS)
    for first in range(0, len(rows), _ROWS):
        block = _Block(panels, _aligned(_ROWS), _aligned(_ROWS), np.zeros(rows.shape[1]))
        _lay_out(rows[first : first + _ROWS], block)
        _multiply_block(block, matrix, lines, sums[first : first + _ROWS])


def _aligned(*shape: int) -> np.ndarray:
    """Zeros in int32, of which no vector straddles two lines of the processor's cache."""
    memory = np.zeros((size := math.prod(shape)) + LANES, np.int32)
    return memory[-memory.ctypes.data // 4 % LANES :][:size].reshape(shape)


@kernel
def _lay_out(rows: np.ndarray, block: _Block) -> None:
    for t in range(len(rows)):
        row, total = rows[t], np.int32(0)
        for i in range(len(row)):
            total = np.int32(total + row[i])
            block.probed[i] += _PROBE[t] * row[i]
        block.means[t] = np.rint(total / len(row))
        block.lowered[t] = np.uint16(-_ZERO - block.means[t]) * _IN_BOTH_HALVES
        panel, steps = block.panels[t // LANES], row.view(np.int32)
        for step in range(len(steps)):
            panel[step, t % LANES] = steps[step] ^ (_ZERO * _IN_ALL_BYTES)


@kernel
def _multiply_block(block: _Block, matrix: PackedMatrix, lines: np.ndarray, sums: np.ndarray) -> None:
    """`lines` is room for the sums of a group, with a line for each output."""
    count, outputs = sums.shape
    for first in range(0, outputs, _GROUP):
        size = min(_GROUP, outputs - first)
        for t in range(0, count, LANES):
            for n in range(0, size, _TILE):
                _multiply_tile(block, t, matrix, first + n, lines[n:])
        for n in range(size):
            line = lines[n, :count]
            if _has_overflowed(block, matrix.cut[first + n].view(np.int8), line):
                _multiply_in_32_bits(block, matrix, first + n, line)
            _add_excess(block, matrix, first + n, line)
        _transpose(lines[:size, :count], sums[:, first : first + size])


@kernel
def _multiply_tile(block: _Block, t: int, matrix: PackedMatrix, n: int, lines: np.ndarray) -> None:
    """For 16 rows from `t` and 6 outputs from `n`: (row - mean) W, span by span, plus mean * totals.

    A span's sums may wrap round on the way. They are right if their final values fit in 16 bits.
    """
    panel, lowered, means = block.panels[t // LANES], load(block.lowered, t), load(block.means, t)
    cut, totals, length = matrix.cut[n:], matrix.span_totals[n:], len(panel) // matrix.span_totals.shape[1]
    for k in range(_TILE):
        store(lines[k], t, multiply32(means, broadcast(matrix.totals[n + k])))
    for span in range(totals.shape[1]):
        a, b = multiply16(lowered, broadcast(totals[0, span])), multiply16(lowered, broadcast(totals[1, span]))
        c, d = multiply16(lowered, broadcast(totals[2, span])), multiply16(lowered, broadcast(totals[3, span]))
        e, f = multiply16(lowered, broadcast(totals[4, span])), multiply16(lowered, broadcast(totals[5, span]))
        for first in range(span * length, (span + 1) * length, _STEPS):
            for later in range(_STEPS):  # a fixed number of turns compiles far better
                step = np.uint64(first + later)
                inputs = load(panel, step * LANES)
                a = add16(a, multiply_byte_pairs(inputs, broadcast(cut[0, step])))
                b = add16(b, multiply_byte_pairs(inputs, broadcast(cut[1, step])))
                c = add16(c, multiply_byte_pairs(inputs, broadcast(cut[2, step])))
                d = add16(d, multiply_byte_pairs(inputs, broadcast(cut[3, step])))
                e = add16(e, multiply_byte_pairs(inputs, broadcast(cut[4, step])))
                f = add16(f, multiply_byte_pairs(inputs, broadcast(cut[5, step])))
        for k, halves in enumerate((a, b, c, d, e, f)):
            store(lines, k * _ROWS + t, add32(load(lines, k * _ROWS + t), _widened(halves)))


@kernel
def _widened(halves: Any) -> Any:
    return multiply_halves(halves, broadcast(_IN_BOTH_HALVES))


@kernel
def _has_overflowed(block: _Block, weights: np.ndarray, line: np.ndarray) -> bool:
    difference = 0.0
    for t in range(len(line)):
        difference += _PROBE[t] * line[t]
    for i in range(len(weights)):
        difference -= block.probed[i] * weights[i]
    return abs(difference) > _ROUNDING


@kernel
def _multiply_in_32_bits(block: _Block, matrix: PackedMatrix, n: int, line: np.ndarray) -> None:
    weights = matrix.cut[n]
    for t in range(0, len(line), LANES):
        panel, total = block.panels[t // LANES], broadcast(-_ZERO * matrix.totals[n])
        for step in range(len(weights)):
            total = add32(total, _widened(multiply_byte_pairs(load(panel, step * LANES), broadcast(weights[step]))))
        store(line, t, total)


@kernel
def _add_excess(block: _Block, matrix: PackedMatrix, n: int, line: np.ndarray) -> None:
    entries = slice(matrix.bounds[n], matrix.bounds[n + 1])
    steps, excess = matrix.steps[entries], matrix.excess[entries]
    for t in range(0, len(line), LANES):
        panel, total = block.panels[t // LANES], add32(load(line, t), broadcast(-_ZERO * matrix.excess_totals[n]))
        for k in range(len(steps)):
            total = add32(total, _widened(multiply_byte_pairs(load(panel, steps[k] * LANES), broadcast(excess[k]))))
        store(line, t, total)


@kernel
def _transpose(source: np.ndarray, target: np.ndarray) -> None:
    height, width = target.shape
    for top in range(0, height, SQUARE):
        for left in range(0, width, SQUARE):
            if top + SQUARE <= height and left + SQUARE <= width:
                transpose_square(source[left:, top:], target[top:, left:])
                continue
            for row in range(top, min(top + SQUARE, height)):
                for column in range(left, min(left + SQUARE, width)):
                    target[row, column] = source[column, row]
