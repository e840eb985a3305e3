"""A small time-delay network, trained to tell the tied states apart, whose narrowest layer becomes the features.

It does LDA's job without being linear (Hermansky, Ellis and Sharma 2000; Grezl et al. 2007), which matters most under
music and noise. Upper layers step three frames at a time, so training computes only every third frame there
(Peddinti, Povey and Khudanpur 2015).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from recognizer.acoustics.hmms import Hmms
from recognizer.devices import fast_type
from recognizer.front_end.projection import Layer, splice
from recognizer.front_end.spectra import dct_matrix
from recognizer.training.descent import Batch, Muon
from recognizer.training.examples import CHUNK, CHUNKS, batches
from recognizer.training.labels import Turns, with_states

# To fit these again, train with `hub4 train --recipe broadcast`, and compare word error on a development set.
SHAPES = ((5, 1), (3, 1), (3, 3), (3, 3), (3, 3), (3, 6), (3, 6))  # taps and step of each hidden layer
REACH = sum(taps // 2 * step for taps, step in SHAPES)
STRIDE = 3  # frames from one output to the next, in training
BOTTLENECK = 64
_LEARNING_RATE, _DECAY = 4e-3, 0.15


class BottleneckNetwork(nn.Module, ABC):
    """Calling it gives (chunks, frames / STRIDE, BOTTLENECK) features."""

    norms: nn.ModuleList

    @abstractmethod
    def layers(self, last: Layer | None = None) -> tuple[Layer, ...]:
        """As a model's projection, with the normalisations and a `last` affine map folded in."""

    def optimisers(self, rate: float, decay: float) -> list[torch.optim.Optimizer]:
        matrices = [weights for weights in self.parameters() if weights.ndim == 2]
        return [Muon(matrices, rate, decay), adam(self.norms, rate, decay)]


class TimeDelayNetwork(BottleneckNetwork):
    """Trained on log spectra. Its `layers` take cepstra, as many as there are bands."""

    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        sizes = [bands, *[width] * len(SHAPES)]
        self.hidden = nn.ModuleList(
            nn.Linear(taps * size, width, bias=False) for (taps, _), size in zip(SHAPES, sizes, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width, momentum=0.02) for _ in SHAPES)
        self.bottleneck = nn.Linear(width, BOTTLENECK, bias=False)

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        """(chunks, frames + 2 REACH, bands) to (chunks, frames / STRIDE, BOTTLENECK), in the fast type."""
        x, stride = spectra.to(fast_type(spectra.device)), 1
        for number, ((taps, step), linear, norm) in enumerate(zip(SHAPES, self.hidden, self.norms, strict=True)):
            thin = STRIDE if number == 1 else 1
            reach = taps // 2 * step // stride
            y = mapped(splice(x, taps, step // stride)[:, ::thin], linear)
            y = norm(y.flatten(0, 1)).relu_().view(y.shape)
            x, stride = y + x[:, reach:-reach:thin] if number else y, stride * thin
        return mapped(x, self.bottleneck)

    def layers(self, last: Layer | None = None) -> tuple[Layer, ...]:
        layers = []
        for number, ((taps, step), linear, norm) in enumerate(zip(SHAPES, self.hidden, self.norms, strict=True)):
            weights, bias = folded(linear, norm)
            if not number:  # the step from cepstra to spectra
                bands = len(weights) // taps
                weights = (dct_matrix(bands, bands).T @ weights.unflatten(0, (taps, bands))).flatten(0, 1)
            layers.append(Layer(weights.half().float().numpy(), bias.numpy(), taps, step, number > 0))
        narrowing = self.bottleneck.weight.detach().cpu().T.contiguous().numpy()
        if last is None:
            return (*layers, Layer(narrowing, np.zeros(BOTTLENECK, np.float32)))
        return (*layers, Layer(narrowing @ last.weights, last.bias))


class OnSpectra(NamedTuple):
    """The design of a time-delay network, and of the examples that it is trained on."""

    bands: int
    width: int

    @property
    def batch_size(self) -> int:
        """The labelled frames of a batch."""
        return CHUNKS * CHUNK

    def network(self) -> TimeDelayNetwork:
        return TimeDelayNetwork(self.bands, self.width)

    def batches(self, shards: Iterable[Turns], hmms: Hmms, rng: np.random.Generator) -> Iterator[Batch]:
        labelled = (with_states(cepstra, alignments, hmms) for cepstra, alignments in shards)
        return batches([(cepstra.astype(np.float16), states) for cepstra, states in labelled], REACH, rng)


class Classifier(nn.Module):
    """The network under a softmax over the states. Calling it gives the cross-entropy."""

    def __init__(self, network: BottleneckNetwork, states: int) -> None:
        super().__init__()
        self.network, self.output = network, nn.Linear(BOTTLENECK, states)

    def forward(self, spectra: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        logits = mapped(self.network(spectra).flatten(0, 1), self.output)
        return nn.functional.cross_entropy(logits, states[:, ::STRIDE].flatten(), reduction="none").float().mean()

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [*self.network.optimisers(_LEARNING_RATE, _DECAY), adam(self.output, _LEARNING_RATE, _DECAY)]


def adam(module: nn.Module, rate: float, decay: float) -> torch.optim.Optimizer:
    return torch.optim.AdamW(module.parameters(), rate, (0.9, 0.98), weight_decay=decay)


def folded(linear: Any, norm: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The (inputs, outputs) weights and the bias of a linear layer and the batch normalisation after it, as one."""
    weight, gain, shift, mean, variance = (
        tensor.detach().cpu() for tensor in (linear.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var)
    )
    scale = gain / (variance + norm.eps).sqrt()
    return weight.T * scale, shift - mean * scale


def mapped(x: torch.Tensor, linear: Any) -> torch.Tensor:
    """`linear(x)`, in the precision of x."""
    return nn.functional.linear(x, *(weights.to(x.dtype) for weights in linear.parameters()))
