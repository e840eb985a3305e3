"""A small time-delay network, trained to tell the tied states apart, whose narrowest layer becomes the features.

It does LDA's job without being linear (Hermansky, Ellis and Sharma 2000; Grezl et al. 2007), which matters most under
music and noise. Upper layers step three frames at a time, so training computes only every third frame there
(Peddinti, Povey and Khudanpur 2015).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from recognizer.front_end.projection import Layer, splice
from recognizer.front_end.spectra import dct_matrix

SHAPES = ((5, 1), (3, 1), (3, 3), (3, 3), (3, 3), (3, 6))  # taps and step of each hidden layer
REACH = sum(taps // 2 * step for taps, step in SHAPES)
_STRIDE, _CHUNK, _BATCH = 3, 60, 24  # frames between targets, targets in a chunk, chunks in a step
_SPAN = (_CHUNK - 1) * _STRIDE + 1 + 2 * REACH
FRAMES_A_STEP = _STRIDE * _CHUNK * _BATCH
_LEARNING_RATE, _WARM_UP = 3e-3, 0.03


class Network(nn.Module):
    """Takes cepstra, as many as there are bands, and works on the log spectrum that they stand for."""

    def __init__(self, bands: int, width: int, bottleneck: int, states: int) -> None:
        super().__init__()
        sizes = [bands, *[width] * len(SHAPES)]
        self.hidden = nn.ModuleList(
            nn.Linear(taps * size, width, bias=False) for (taps, _), size in zip(SHAPES, sizes, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width, momentum=0.02) for _ in SHAPES)
        self.bottleneck, self.output = nn.Linear(width, bottleneck, bias=False), nn.Linear(bottleneck, states)

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        """(chunks, frames, bands) to (chunks * targets, states) logits, at every third frame."""
        x, stride = spectra, 1
        for number, ((taps, step), linear, norm) in enumerate(zip(SHAPES, self.hidden, self.norms, strict=True)):
            thin = _STRIDE if number == 1 else 1
            reach = taps // 2 * step // stride
            y = linear(splice(x, taps, step // stride)[:, ::thin])
            y = norm(y.flatten(0, 1)).relu_().view(y.shape)
            x, stride = y + x[:, reach:-reach:thin] if number else y, stride * thin
        return self.output(self.bottleneck(x.flatten(0, 1)))

    def layers(self) -> tuple[Layer, ...]:
        """Up to the bottleneck, with the normalisations and the step from cepstra to spectra folded in."""
        layers = []
        linear: Any
        norm: Any
        for number, ((taps, step), linear, norm) in enumerate(zip(SHAPES, self.hidden, self.norms, strict=True)):
            weight, gain, shift, mean, variance = (
                tensor.detach().cpu()
                for tensor in (linear.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var)
            )
            scale = gain / (variance + norm.eps).sqrt()
            weights = weight.T * scale
            if not number:
                bands = len(weights) // taps
                weights = (dct_matrix(bands, bands).T @ weights.unflatten(0, (taps, bands))).flatten(0, 1)
            layers.append(Layer(weights.half().float().numpy(), (shift - mean * scale).numpy(), taps, step, number > 0))
        last = self.bottleneck.weight.detach().cpu().T.contiguous().numpy()
        return (*layers, Layer(last, np.zeros(last.shape[1], np.float32)))


def batches(
    recordings: Sequence[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Endless (chunks, frames, bands) spectra and their targets, from pairs of cepstra and states, -1 being no state.

    Each chunk is sped up or slowed down, and has its spectrum tilted and a few of its bands masked.
    """
    sizes = np.array([len(states) for _, states in recordings])
    bands = recordings[0][0].shape[1]
    to_spectra = dct_matrix(bands, bands).T
    while True:
        cepstra, targets = np.empty((_BATCH, _SPAN, bands), np.float32), np.empty((_BATCH, _CHUNK), np.int64)
        for row, chosen in enumerate(rng.choice(len(sizes), _BATCH, p=sizes / sizes.sum())):
            features, states = recordings[chosen]
            tempo = math.exp(rng.uniform(-0.15, 0.35))
            frames = (rng.integers(sizes[chosen]) + tempo * np.arange(_SPAN)).astype(int) % sizes[chosen]
            cepstra[row], targets[row] = features[frames], states[frames[REACH:-REACH:_STRIDE]]
        cepstra[..., :10] += rng.normal(0, 1, (_BATCH, 1, 10)) * np.geomspace(2.5, 0.5, 10)
        cepstra *= rng.uniform(0.85, 1.15, (_BATCH, 1, 1))
        low = rng.integers(-4, bands, (2, _BATCH, 1, 1))
        kept = ((np.arange(bands) < low) | (np.arange(bands) >= low + rng.integers(0, 1 + bands // 6, low.shape))).all(
            0
        )
        yield torch.from_numpy(cepstra) @ to_spectra * torch.from_numpy(kept), torch.from_numpy(targets).flatten()


def learning_rate(step: int, steps: int) -> float:
    """Up quickly, then down in a straight line."""
    done = (step + 1) / steps
    return _LEARNING_RATE * min(done / _WARM_UP, (1.01 - done) / (1 - _WARM_UP))


def train_steps(
    network: Network,
    optimiser: torch.optim.Optimizer,
    data: Iterator[tuple[torch.Tensor, torch.Tensor]],
    steps: range,
    total: int,
    device: torch.device,
) -> float:
    """Returns the mean cross-entropy. Products are in bfloat16 where the hardware has it."""
    halved = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.ops.mkldnn._is_mkldnn_bf16_supported()
    losses = []
    for step, (spectra, targets) in zip(steps, data, strict=False):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(step, total)
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            logits = network(spectra.to(device))
        loss = nn.functional.cross_entropy(logits, targets.to(device), ignore_index=-1, reduction="sum") / len(targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach().float())
    return float(torch.stack(losses).mean())
