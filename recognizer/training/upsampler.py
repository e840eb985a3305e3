"""A small network that turns a pretrained encoder's 80 ms frames into bottleneck features for every 10 ms.

This is a tandem front end (Hermansky, Ellis and Sharma 2000) with the hard part learnt elsewhere. The hidden layers run
at the encoder's rate, and the last has a separate map for each of the eight frames under a row, so it can place a
phone's boundary inside one.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg
import torch
from torch import nn

from recognizer.acoustics.hmms import Hmms
from recognizer.devices import fast_type
from recognizer.front_end.hidden_states import SUBFRAMES
from recognizer.front_end.projection import Layer, splice
from recognizer.training.bottleneck import BOTTLENECK, STRIDE, BottleneckNetwork, folded, mapped
from recognizer.training.descent import Batch
from recognizer.training.labels import Turns

# To fit these again, train with `hub4 train --recipe tandem`, and compare word error on a development set.
_TAPS = (1, 3, 3)  # rows that each hidden layer sees
_REACH = sum(taps // 2 for taps in _TAPS)
_CHUNKS, _ROWS = 24, 30  # in a batch; labelled rows in a chunk, a multiple of STRIDE
_DROPOUT = 0.3  # of the inputs
_MASKED = 0.03  # of the rows
_SPREAD = 1e-2  # the least deviation of an input, as a share of the median one


class Upsampler(BottleneckNetwork):
    """Trained on standardised rows. Its `layers` take them as they come."""

    def __init__(self, design: OnEncoder) -> None:
        super().__init__()
        self.design, sizes = design, [len(design.mean), *[design.width] * len(_TAPS)]
        self.hidden = nn.ModuleList(
            nn.Linear(taps * size, design.width, bias=False) for taps, size in zip(_TAPS, sizes, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(design.width, momentum=0.02) for _ in _TAPS)
        self.bottleneck = nn.Linear(design.width, SUBFRAMES * BOTTLENECK, bias=False)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """(chunks, rows + 2 reach, inputs) to (chunks, frames / STRIDE, BOTTLENECK), in the fast type."""
        x = rows.to(fast_type(rows.device))
        for number, (taps, linear, norm) in enumerate(zip(_TAPS, self.hidden, self.norms, strict=True)):
            y = mapped(splice(x, taps), linear)
            y = norm(y.flatten(0, 1)).relu_().view(y.shape)
            x = y + x[:, taps // 2 : x.shape[1] - taps // 2] if number else y
        return mapped(x, self.bottleneck).view(len(x), -1, BOTTLENECK)[:, ::STRIDE]

    def layers(self, last: Layer | None = None) -> tuple[Layer, ...]:
        layers = []
        for number, (taps, linear, norm) in enumerate(zip(_TAPS, self.hidden, self.norms, strict=True)):
            weights, bias = folded(linear, norm)
            if not number:
                weights = (weights / torch.from_numpy(self.design.deviation)[:, None]).half().float()
                bias = bias - torch.from_numpy(self.design.mean) @ weights
            layers.append(Layer(weights.half().float().numpy(), bias.numpy(), taps, 1, number > 0))
        last = last or Layer(np.eye(BOTTLENECK, dtype=np.float32), np.zeros(BOTTLENECK, np.float32))
        narrowing = self.bottleneck.weight.detach().cpu().T.numpy()
        for_each_frame = scipy.linalg.block_diag(*[last.weights] * SUBFRAMES)
        return (*layers, Layer(narrowing @ for_each_frame, np.tile(last.bias, SUBFRAMES), frames=SUBFRAMES))


class OnEncoder(NamedTuple):
    """The design of an upsampler, and of the examples that it is trained on."""

    mean: np.ndarray  # (inputs,) float32
    deviation: np.ndarray
    width: int

    @classmethod
    def fitted(cls, sample: np.ndarray, width: int) -> OnEncoder:
        """For inputs like this (rows, inputs) sample."""
        deviation = sample.std(0)
        return cls(sample.mean(0), deviation.clip(_SPREAD * np.median(deviation) + 1e-6), width)

    @property
    def batch_size(self) -> int:
        """The labelled rows of a batch."""
        return _CHUNKS * _ROWS

    def network(self) -> Upsampler:
        return Upsampler(self)

    def batches(self, shards: Iterable[Turns], hmms: Hmms, rng: np.random.Generator) -> Iterator[Batch]:
        """Endless (chunks, rows + 2 reach, inputs) and (chunks, frames) states, with inputs and whole rows dropped."""
        turns = [
            (rows, alignment.states(hmms).take(np.arange(SUBFRAMES * len(rows)), mode="clip").reshape(-1, SUBFRAMES))
            for shard in shards
            for rows, alignment in zip(*shard, strict=True)
        ]
        sizes, span = np.array([len(rows) for rows, _ in turns]), _ROWS + 2 * _REACH
        inputs, mean = np.empty((_CHUNKS, span, len(self.mean)), np.float16), torch.from_numpy(self.mean)
        # Drawing a mask would cost more than the step, so each is a window on one long draw.
        kept = torch.from_numpy(rng.random(2 * inputs.size, np.float32) >= _DROPOUT) / (1 - _DROPOUT)
        scale = torch.from_numpy(1 / self.deviation)
        while True:
            targets = np.empty((_CHUNKS, _ROWS, SUBFRAMES), np.int64)
            for chunk, turn in enumerate(rng.choice(len(sizes), _CHUNKS, p=sizes / sizes.sum())):
                rows, states = turns[turn]
                places = (rng.integers(len(rows)) + np.arange(span)) % len(rows)
                inputs[chunk], targets[chunk] = rows[places], states[places[_REACH : span - _REACH]]
            mask = kept[rng.integers(inputs.size) :][: inputs.size].view(inputs.shape)
            batch = torch.from_numpy(inputs).float().sub_(mean).mul_(scale).mul_(mask)
            batch[torch.from_numpy(rng.random((_CHUNKS, span)) < _MASKED)] = 0
            yield batch, torch.from_numpy(targets).flatten(1)
