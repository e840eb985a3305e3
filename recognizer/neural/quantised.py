"""The same encoder with its blocks' matrix products in int8.

The frames of several pieces are stacked with no padding. Attention and the convolution keep within each piece.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import torch

from recognizer.devices import has_bfloat16, has_int8
from recognizer.neural import avx2, kernels
from recognizer.neural.conformer import Conformer, attend
from recognizer.neural.kernels import Rows
from recognizer.neural.weights import Attention, Convolution, FeedForward, Linear, Norm, Weights

_EXACT_TERMS = 1024  # so many products of two int8 numbers sum to less than 2**24, which float32 holds exactly


class QuantisedConformer(Conformer):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, torch.bfloat16 if has_bfloat16() else torch.float32)

    def _through_blocks(self, pieces: Sequence[torch.Tensor], layers: Sequence[int]) -> list[np.ndarray]:
        embedded = [frames.numpy() for frames in pieces]
        widest = max(3 * embedded[0].shape[1], len(self.weights.blocks[0].first.widen.bias))
        batch = _Batch(embedded, widest)
        by_block = zip(*(self.positions(len(frames)) for frames in embedded), strict=True)
        states = []
        for layer, (block, positions) in enumerate(zip(self.weights.blocks[: layers[-1]], by_block, strict=False), 1):
            batch.feed_forward(block.first, None)
            batch.attend(block.attention, self.tensor(block.attention.to_position), positions)
            batch.convolve(block.convolution)
            batch.feed_forward(block.second, block.norm)
            if layer in layers:
                states.append(batch.frames.copy())
        return np.split(np.hstack(states), batch.bounds[1:-1])


def for_avx2[Part](part: Part) -> Part:
    """The weights, or a part of them, with each int8 matrix packed."""
    if isinstance(part, Linear):
        return cast(Part, part._replace(weight=avx2.pack(part.weight))) if part.weight.dtype == np.int8 else part
    if isinstance(part, tuple):
        return type(part)(*map(for_avx2, part))
    return cast(Part, [*map(for_avx2, part)]) if isinstance(part, list) else part


def multiply(rows: np.ndarray, weight: np.ndarray | avx2.PackedMatrix, sums: np.ndarray) -> None:
    """Make the int32 `sums` the exact product of int8 matrices, by the best instructions that the processor has."""
    if isinstance(weight, avx2.PackedMatrix):
        avx2.multiply(rows, weight, sums)
    elif has_int8():
        torch._int_mm(torch.from_numpy(rows), torch.from_numpy(weight), out=torch.from_numpy(sums))
    else:
        _multiply_as_floats(*map(torch.from_numpy, (rows, weight, sums)))


def _multiply_as_floats(rows: torch.Tensor, weight: torch.Tensor, sums: torch.Tensor) -> None:
    sums.zero_()
    for some_rows, some_weights in zip(rows.split(_EXACT_TERMS, 1), weight.split(_EXACT_TERMS), strict=True):
        sums += (some_rows.float() @ some_weights.float()).int()


class _Batch:
    """Stacked frames, and the memory that every layer works in: fresh memory would cost as much as the kernels."""

    def __init__(self, pieces: Sequence[np.ndarray], widest: int) -> None:
        self.frames, self.bounds = np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])
        count = len(self.frames)
        self._steps, self._sums = np.empty(count * widest, np.int8), np.empty(count * widest, np.int32)
        self._size, self._middle = np.empty((2, count), np.float32)
        self._between, self._spare = np.empty_like(self.frames), np.empty(widest, np.float32)

    def feed_forward(self, layer: FeedForward, norm: Norm | None) -> None:
        wide = self._begin(layer.norm, layer.widen)
        kernels.activate(wide, layer.widen, self._rows(layer.narrow), self._spare[: len(layer.widen.bias)])
        self._finish(layer.narrow, norm)

    def attend(self, layer: Attention, to_position: torch.Tensor, positions: Sequence[torch.Tensor]) -> None:
        rows = self._begin(layer.norm, layer.project)
        for (low, high), keys in zip(pairwise(self.bounds), positions, strict=True):
            projected = np.empty((high - low, len(layer.project.bias)), np.float32)
            kernels.restore(Rows(*(part[low:high] for part in rows)), layer.project, projected)
            attended = attend(torch.from_numpy(projected).to(keys.dtype), to_position, keys)
            torch.from_numpy(self._between[low:high]).copy_(attended)
        kernels.quantise(self._between, self._rows(layer.merge))
        self._finish(layer.merge)

    def convolve(self, layer: Convolution) -> None:
        kernels.gate(self._begin(layer.norm, layer.widen), layer.widen, self._between, self._spare)
        kernels.convolve(self._between, self.bounds, layer.filter, self._rows(layer.merge), self._spare_frame)
        self._finish(layer.merge)

    def _begin(self, norm: Norm, layer: Linear) -> Rows:
        kernels.normalise(self.frames, norm, self._rows(layer), self._spare_frame)
        return self._multiply(layer)

    def _finish(self, layer: Linear, norm: Norm | None = None) -> None:
        kernels.add(self._multiply(layer), layer, self.frames, norm, self._spare_frame)

    def _multiply(self, layer: Linear) -> Rows:
        rows = self._rows(layer)
        multiply(rows.steps, layer.weight, rows.sums)
        return rows

    def _rows(self, layer: Linear) -> Rows:
        count, (inputs, outputs) = len(self.frames), layer.weight.shape
        steps, sums = self._steps[: count * inputs], self._sums[: count * outputs]
        return Rows(steps.reshape(count, inputs), self._size, self._middle, sums.reshape(count, outputs))

    @property
    def _spare_frame(self) -> np.ndarray:
        return self._spare[: self.frames.shape[1]]
