"""All that lies between two int8 matrix products, in one pass over each row.

A row x is held as steps q, a size and a middle: x = size q + middle. So x W = size (q W) + middle (1 W), where q W is
exact in int32. Each row is quantised alone, and therefore never depends on the others in its batch.
"""

from typing import NamedTuple

import numpy as np

from recognizer.neural.weights import EPSILON, Filter, Linear, Norm
from scoring.kernels import compiler

f32 = np.float32
kernel = compiler(fastmath=True, error_model="numpy", _nrt=False)


class Rows(NamedTuple):
    """The input of a matrix product, and its output."""

    steps: np.ndarray  # (frames, inputs) int8
    size: np.ndarray  # (frames,)
    middle: np.ndarray  # (frames,)
    sums: np.ndarray  # (frames, outputs) int32


@kernel
def _sigmoid(x: f32) -> f32:
    """Within 1e-6. The exponential is a series to the 32nd power, which vectorises as `np.exp` does not."""
    y = min(max(x, f32(-16)), f32(16)) * f32(-1 / 32)
    power = f32(1) + y * (f32(1) + y * (f32(1 / 2) + y * (f32(1 / 6) + y * (f32(1 / 24) + y * f32(1 / 120)))))
    for _ in range(5):
        power *= power
    return f32(1) / (f32(1) + power)


@kernel
def _quantise(row: np.ndarray, into: Rows, t: int) -> None:
    # Integers' extremes vectorise. Floats order as their bits do, backwards if negative.
    bits, top, bottom = row.view(np.int32), np.int32(0), np.uint32(1 << 31)
    for i in range(len(row)):
        top, bottom = max(top, bits[i]), max(bottom, np.uint32(bits[i]))
    high, low = np.int32(top).view(f32), np.uint32(bottom).view(f32)
    size, middle, steps = max((high - low) / f32(254), f32(1e-20)), (high + low) / f32(2), into.steps[t]
    middle = np.rint(middle / size) * size  # so that 0, the commonest value, is exact
    into.size[t], into.middle[t], inverse = size, middle, f32(1) / size
    for i in range(len(row)):
        steps[i] = np.int32(min(np.rint((row[i] - middle) * inverse), f32(127)))


@kernel
def _restore(rows: Rows, t: int, layer: Linear, into: np.ndarray) -> None:
    size, middle, sums = rows.size[t], rows.middle[t], rows.sums[t]
    for i in range(len(sums)):
        into[i] = f32(sums[i]) * size * layer.scale[i] + middle * layer.total[i] + layer.bias[i]


@kernel
def _normalise(row: np.ndarray, norm: Norm, into: np.ndarray) -> None:
    mean = spread = f32(0)
    for i in range(len(row)):
        mean += row[i]
    mean /= f32(len(row))
    for i in range(len(row)):
        spread += (row[i] - mean) * (row[i] - mean)
    inverse = f32(1) / np.sqrt(spread / f32(len(row)) + f32(EPSILON))
    for i in range(len(row)):
        into[i] = (row[i] - mean) * inverse * norm.gain[i] + norm.bias[i]


@kernel
def _silu(row: np.ndarray) -> None:
    for i in range(len(row)):
        row[i] *= _sigmoid(row[i])


@kernel
def quantise(frames: np.ndarray, into: Rows) -> None:
    for t in range(len(frames)):
        _quantise(frames[t], into, t)


@kernel
def normalise(frames: np.ndarray, norm: Norm, into: Rows, spare: np.ndarray) -> None:
    for t in range(len(frames)):
        _normalise(frames[t], norm, spare)
        _quantise(spare, into, t)


@kernel
def restore(rows: Rows, layer: Linear, into: np.ndarray) -> None:
    for t in range(len(into)):
        _restore(rows, t, layer, into[t])


@kernel
def activate(rows: Rows, layer: Linear, into: Rows, spare: np.ndarray) -> None:
    for t in range(len(rows.sums)):
        _restore(rows, t, layer, spare)
        _silu(spare)
        _quantise(spare, into, t)


@kernel
def add(rows: Rows, layer: Linear, frames: np.ndarray, norm: Norm | None, spare: np.ndarray) -> None:
    """Add the layer's output to the frames, and normalise them if there is a `norm`."""
    for t in range(len(frames)):
        frame = frames[t]
        _restore(rows, t, layer, spare)
        for i in range(len(frame)):
            spare[i] += frame[i]
        if norm is None:
            for i in range(len(frame)):
                frame[i] = spare[i]
        else:
            _normalise(spare, norm, frame)


@kernel
def gate(rows: Rows, layer: Linear, into: np.ndarray, spare: np.ndarray) -> None:
    """The gated linear unit: the first half of the output, times the sigmoid of the second."""
    gates = spare[into.shape[1] :]
    for t in range(len(into)):
        _restore(rows, t, layer, spare)
        row = into[t]
        for i in range(len(row)):
            row[i] = spare[i] * _sigmoid(gates[i])


@kernel
def convolve(frames: np.ndarray, bounds: np.ndarray, taps: Filter, into: Rows, spare: np.ndarray) -> None:
    """Filter each channel along each piece, `bounds[n]:bounds[n + 1]`, and activate it."""
    reach = len(taps.weight) // 2
    for piece in range(len(bounds) - 1):
        for t in range(bounds[piece], bounds[piece + 1]):
            for i in range(len(spare)):
                spare[i] = taps.bias[i]
            for near in range(max(t - reach, bounds[piece]), min(t + reach + 1, bounds[piece + 1])):
                frame, tap = frames[near], taps.weight[near - t + reach]
                for i in range(len(spare)):
                    spare[i] += frame[i] * tap[i]
            _silu(spare)
            _quantise(spare, into, t)
