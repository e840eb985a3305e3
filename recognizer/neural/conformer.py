"""The FastConformer encoder (Gulati et al. 2020; Rekesh et al. 2023), in float32 or bfloat16.

Three strided convolutions take 10 ms frames to 80 ms. Each block then adds to the frames, in turn, half a feed-forward
layer, self-attention with relative positions (Dai et al. 2019), a convolution, and half a feed-forward layer.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from recognizer.neural.log_mel import log_mel
from recognizer.neural.weights import EPSILON, Block, FeedForward, Filter, Linear, Norm, Weights, as_tensor
from scoring.files import InputError

_REACH = 384  # frames: positions are projected for a multiple of this
_STRIP = 32  # frames out of the subsampling at a time, so that its wide layers stay in the processor's cache


class Conformer:
    step = 0.08  # seconds a frame

    def __init__(self, weights: Weights, dtype: torch.dtype, device: str = "cpu") -> None:
        self.weights, self.dtype, self.device = weights, dtype, device
        self.head = torch.from_numpy(weights.head.weight).to(device), torch.from_numpy(weights.head.bias).to(device)
        self._tensors: dict[tuple[int, torch.dtype], torch.Tensor] = {}
        self._positions = {_REACH: [*map(self.tensor, weights.positions)]} if weights.positions else {}

    def encode(
        self, pieces: Sequence[np.ndarray], kept: Sequence[np.ndarray] | None = None, layers: Sequence[int] = ()
    ) -> list[np.ndarray]:
        """The last hidden states, (frames, width), of each piece of samples. No piece affects another.

        With `kept`, the blocks hear only those frames of each piece. With `layers`, which count the blocks from 1, the
        states after each of those blocks stand side by side in rising order, and no later block is run.
        """
        if not all(1 <= layer <= len(self.weights.blocks) for layer in layers):
            raise InputError(f"the encoder's layers are 1 to {len(self.weights.blocks)}, not {list(layers)}")
        embedded = [frames[kept[n]] if kept else frames for n, frames in enumerate(self._embed_all(pieces))]
        return self._through_blocks(embedded, sorted(set(layers)) or [len(self.weights.blocks)])

    def _embed_all(self, pieces: Sequence[np.ndarray]) -> list[torch.Tensor]:
        return [self.embed(samples) for samples in pieces]

    def _through_blocks(self, pieces: Sequence[torch.Tensor], layers: Sequence[int]) -> list[np.ndarray]:
        """One piece at a time, since a product of floats rounds differently as its rows grow in number."""
        return [self._states(frames, layers).cpu().numpy() for frames in pieces]

    def _states(self, frames: torch.Tensor, layers: Sequence[int], padding: torch.Tensor | None = None) -> torch.Tensor:
        """`frames` is (frames, width), or (pieces, frames, width) with `padding` true past each piece's end."""
        states = []
        for layer, positions in enumerate(self.positions(frames.shape[-2])[: layers[-1]], 1):
            frames = self._block(frames, self.weights.blocks[layer - 1], positions, padding)
            if layer in layers:
                states.append(frames)
        return torch.cat(states, -1)

    def embed(self, samples: np.ndarray) -> torch.Tensor:
        """(frames, width) at 80 ms: what the first block hears."""
        features, span = log_mel(samples, self.weights.bands).to(self.device, self.dtype), 8 * _STRIP
        strips = [  # a frame sees 7 features into the strip before it
            self._subsample(features[None, max(first - 8, 0) : first + span])[0, min(first, 1) :]
            for first in range(0, len(features), span)
        ]
        return self._linear(torch.cat(strips), self.weights.embed).float()

    def _subsample(self, features: torch.Tensor, padding: torch.Tensor | None = None) -> torch.Tensor:
        """(pieces, frames, bands) to (pieces, frames / 8, bands / 8 * channels). `padding` is (pieces, frames)."""
        planes = features[..., None].permute(0, 3, 1, 2)
        for layer in self.weights.subsampling:
            weight, bias = self.tensor(layer.weight), self.tensor(layer.bias)
            strided, groups = weight.shape[2] > 1, planes.shape[1] // weight.shape[1]
            if strided and padding is not None:
                planes, padding = planes.masked_fill_(padding[:, None, :, None], 0), padding[:, ::2]
            planes = functional.conv2d(planes, weight, bias, 1 + strided, int(strided), groups=groups)
            planes = planes.contiguous(memory_format=torch.channels_last)
            planes = planes if groups > 1 else planes.relu_()
        return planes.permute(0, 2, 3, 1).flatten(2)

    def positions(self, frames: int) -> list[torch.Tensor]:
        """For each block, (heads, size, 2 frames - 1): the keys of the distances from frames - 1 down to 1 - frames."""
        reach = -(-frames // _REACH) * _REACH
        if reach not in self._positions:
            heads, _, size = self.weights.blocks[0].attention.to_position.shape
            rates = 10000.0 ** -(torch.arange(0, heads * size, 2) / (heads * size))
            angles = torch.arange(reach - 1, -reach, -1)[:, None] * rates
            waves = torch.stack([angles.sin(), angles.cos()], 2).flatten(1).to(self.device, self.dtype)
            matrices = (as_tensor(block.attention.position.weight).to(waves) for block in self.weights.blocks)
            self._positions[reach] = [(matrix.T @ waves.T).unflatten(0, (heads, size)) for matrix in matrices]
        return [keys[..., reach - frames : reach + frames - 1] for keys in self._positions[reach]]

    def tensor(self, array: np.ndarray, dtype: torch.dtype | None = None) -> torch.Tensor:
        """One of the weights, moved to the device once."""
        key = id(array), dtype or self.dtype
        if key not in self._tensors:
            self._tensors[key] = as_tensor(array).to(self.device, key[1])
        return self._tensors[key]

    def _block(
        self, frames: torch.Tensor, block: Block, positions: torch.Tensor, padding: torch.Tensor | None
    ) -> torch.Tensor:
        attention, convolution = block.attention, block.convolution
        frames = frames + self._feed_forward(frames, block.first)
        projected = self._linear(self._norm(frames, attention.norm), attention.project)
        attended = attend(projected, self.tensor(attention.to_position), positions, padding)
        frames = frames + self._linear(attended, attention.merge)
        gated = functional.glu(self._linear(self._norm(frames, convolution.norm), convolution.widen))
        filtered = self._filter(gated, convolution.filter, padding)
        frames = frames + self._linear(functional.silu(filtered), convolution.merge)
        return self._norm(frames + self._feed_forward(frames, block.second), block.norm)

    def _filter(self, frames: torch.Tensor, layer: Filter, padding: torch.Tensor | None) -> torch.Tensor:
        """Each channel through its own filter in time."""
        taps, bias = (self.tensor(part, torch.float32) for part in layer)
        padded = functional.pad(frames.float(), (0, 0, len(taps) // 2, len(taps) // 2))
        return sum((padded[n : n + len(frames)] * tap for n, tap in enumerate(taps)), bias)

    def _feed_forward(self, frames: torch.Tensor, layer: FeedForward) -> torch.Tensor:
        wide = self._linear(self._norm(frames, layer.norm), layer.widen)
        return self._linear(functional.silu(wide, inplace=True), layer.narrow)

    def _linear(self, rows: torch.Tensor, layer: Linear) -> torch.Tensor:
        product = torch.addmm(self.tensor(layer.bias), rows.to(self.dtype).flatten(0, -2), self.tensor(layer.weight))
        return product.unflatten(0, rows.shape[:-1])

    def _norm(self, frames: torch.Tensor, norm: Norm) -> torch.Tensor:
        gain, bias = (self.tensor(part, torch.float32) for part in norm)
        return functional.layer_norm(frames, gain.shape, gain, bias, EPSILON)


def with_positions(weights: Weights) -> Weights:
    """With the keys of the distances within half a minute, which take as long to make as ten seconds take to encode."""
    return weights._replace(positions=[keys.numpy() for keys in Conformer(weights, torch.float32).positions(_REACH)])


def attend(
    projected: torch.Tensor, to_position: torch.Tensor, positions: torch.Tensor, padding: torch.Tensor | None = None
) -> torch.Tensor:
    """Self-attention: (frames, 3 width) of queries, keys and values in, (frames, width) out.

    With `padding`, (pieces, frames), both have pieces as their first dimension too.
    """
    frames, heads = projected.shape[-2], len(positions)
    queries, keys, values = projected.unflatten(-1, (3, heads, -1)).movedim(-3, 0).transpose(-3, -2)
    by_distance = (queries + to_position) @ positions  # (heads, frames, 2 frames - 1)
    # Row i needs columns frames - 1 - i onward, which is the same memory read with rows one shorter.
    strides = (*by_distance.stride()[:-2], 2 * frames - 2, 1)
    by_key = by_distance.as_strided((*by_distance.shape[:-1], frames), strides, frames - 1)
    if padding is None:
        attended = (queries.contiguous() @ keys.contiguous().mT).add_(by_key).softmax(2) @ values.contiguous()
    else:
        bias = torch.where(padding[:, None, None], -torch.inf, by_key)
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)
    return attended.transpose(-3, -2).flatten(-2)
