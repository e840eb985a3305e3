"""From cepstra to the features that the Gaussians see: differences, or a learnt projection of neighbouring frames.

A projection of one layer is linear, as LDA+MLLT is. Several layers are a time-delay network (Waibel et al. 1989)
that ends at its bottleneck (Grezl et al. 2007).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from recognizer.devices import batch_size
from recognizer.front_end.spectra import difference

_BATCH = 2000  # frames


class Layer(NamedTuple):
    """An affine map of `taps` frames, `step` apart. Between layers there is a rectifier."""

    weights: np.ndarray  # (taps * inputs, outputs) float32
    bias: np.ndarray  # (outputs,)
    taps: int = 1  # odd
    step: int = 1
    residual: bool = False  # add the middle frame to the rectified output
    frames: int = 1  # that the outputs are cut into, in the last layer

    @property
    def reach(self) -> int:
        return self.taps // 2 * self.step


def splice(frames: torch.Tensor, taps: int, step: int = 1) -> torch.Tensor:
    """(..., frames, n) to (..., fewer frames, taps * n): each frame that has all its neighbours, beside them."""
    count = frames.shape[-2] - (taps - 1) * step
    return (
        torch.cat([frames[..., tap * step : tap * step + count, :] for tap in range(taps)], -1) if taps > 1 else frames
    )


def padded(frames: torch.Tensor, reach: int) -> torch.Tensor:
    """With the first and last frames repeated outward."""
    return torch.cat([frames[:1].expand(reach, -1), frames, frames[-1:].expand(reach, -1)])


def stride_of(layers: Sequence[Layer]) -> int:
    """The step between the frames that a network's upper layers look at; 1 for any other projection."""
    return math.gcd(*(layer.step for layer in layers if layer.step > 1)) or 1


def project(cepstra: torch.Tensor, layers: Sequence[Layer], is_coarse: bool = False) -> torch.Tensor:
    """(frames, features). With no layers: c[t], d[t] = c[t + 2] - c[t - 2], and d[t + 1] - d[t - 1].

    is_coarse: compute only every `stride_of(layers)`th frame, which is that much less work, and interpolate.
    """
    if not layers:
        delta = difference(padded(cepstra, 1), 2)
        return torch.cat([cepstra, delta[1:-1], delta[2:] - delta[:-2]], 1)
    reach = sum(layer.reach for layer in layers)
    maps = [
        [torch.as_tensor(array, device=cepstra.device) for array in (layer.bias, layer.weights)] for layer in layers
    ]
    frames, batches = padded(cepstra, reach), []
    batch = batch_size(cepstra.device, _BATCH, 8 * max(len(layer.weights) for layer in layers))
    stride = stride_of(layers) if is_coarse else 1
    last_dense = max(n for n, layer in enumerate(layers) if n == 0 or (layer.taps > 1 and layer.step % stride))
    batch += -batch % stride
    for first in range(0, len(cepstra), batch):
        x = frames[first : first + batch + 2 * reach]
        for number, (layer, (bias, weights)) in enumerate(zip(layers, maps, strict=True)):
            step = layer.step // stride if number > last_dense else layer.step
            edge, kept = layer.taps // 2 * step, slice(None, None, stride if number == last_dense else 1)
            y = torch.addmm(bias, splice(x, layer.taps, step)[kept], weights)
            y = y if layer is layers[-1] else y.relu_()
            x = y.add_(x[edge : len(x) - edge][kept]) if layer.residual else y
        batches.append(x)
    features = interpolated(torch.cat(batches), stride)[: len(cepstra)]
    return features.view(len(cepstra) * layers[-1].frames, -1)


def interpolated(frames: torch.Tensor, stride: int) -> torch.Tensor:
    """`stride` times as many frames, on straight lines between these."""
    if stride == 1:
        return frames
    shares = torch.arange(stride, device=frames.device)[:, None] / stride
    return torch.lerp(frames[:, None], padded(frames, 1)[2:, None], shares).flatten(0, 1)
