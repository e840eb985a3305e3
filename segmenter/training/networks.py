"""The time-delay networks of the segmenter, as they are trained. `recognizer.front_end.projection` runs them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from recognizer.devices import CPU
from recognizer.front_end.projection import Layer, splice
from recognizer.training.bottleneck import adam, folded
from recognizer.training.descent import Batch, Muon, descend


class Shape(NamedTuple):
    width: int
    taps: int = 1  # a layer with more than one adds its input to its output
    step: int = 1


class TimeDelay(nn.Module):
    """Rectified layers, the first of which sees a single frame."""

    def __init__(self, inputs: int, shapes: Sequence[Shape], dropout: float = 0.0) -> None:
        super().__init__()
        self.shapes, self.dropout = shapes, dropout
        self.reach = sum(shape.taps // 2 * shape.step for shape in shapes)
        sizes = [inputs, *(shape.width for shape in shapes[:-1])]
        self.maps = nn.ModuleList(
            nn.Linear(shape.taps * size, shape.width, bias=False) for shape, size in zip(shapes, sizes, strict=True)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(shape.width, momentum=0.05) for shape in shapes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(chunks, frames + 2 reach, inputs) to (chunks, frames, width)."""
        for (_, taps, step), linear, norm in zip(self.shapes, self.maps, self.norms, strict=True):
            y = linear(splice(x, taps, step))
            y = norm(y.flatten(0, 1)).relu_().view(y.shape)
            if self.dropout:  # of a unit throughout a chunk, or its neighbours in time would stand in for it
                y = y * nn.functional.dropout(torch.ones_like(y[:, :1]), self.dropout, self.training)
            reach = taps // 2 * step
            x = y + x[:, reach:-reach] if reach else y
        return x

    def layers(self, centre: torch.Tensor, scaling: torch.Tensor) -> list[Layer]:
        """For inputs x, of which the network was trained on (x - centre) @ scaling."""
        layers: list[Layer] = []
        for (_, taps, step), linear, norm in zip(self.shapes, self.maps, self.norms, strict=True):
            weights, bias = folded(linear, norm)
            weights = (weights if layers else scaling @ weights).half().float()  # as the model's file will hold them
            bias = bias if layers else bias - centre @ weights
            layers.append(Layer(np.ascontiguousarray(weights.numpy()), bias.numpy(), taps, step, taps > 1))
        return layers


def learn(learner: nn.Module, batches: Iterator[Batch], updates: int, rate: float, decay: float) -> None:
    """Muon trains the matrices of `learner.network`, and AdamW all else."""
    network = learner.get_submodule("network")
    matrices = list(network.get_submodule("maps").parameters())
    heads = nn.ModuleList(part for part in learner.children() if part is not network)
    rest = nn.ModuleList([network.get_submodule("norms"), heads])
    descend(learner, [Muon(matrices, rate, decay), adam(rest, rate, decay)], batches, range(updates), updates, CPU)
