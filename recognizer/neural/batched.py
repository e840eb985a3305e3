"""The same encoder on a GPU, which would otherwise wait for each small operation to be launched.

Pieces of like length are padded into one batch. The padding is hidden from attention and zeroed before each
convolution, so a piece gets the states that it would get alone, but for rounding.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from recognizer.neural.conformer import Conformer
from recognizer.neural.log_mel import log_mel
from recognizer.neural.weights import Filter

_SUBSAMPLING = 8
_ROUND = 16  # frames: lengths are padded to a multiple of this, which suits fused attention
_MOST_FRAMES = 12_000  # in a batch, with its padding: 16 minutes, which take about 3 GB beside the weights
_LEAST_SHARE = 0.6  # of the longest piece in its batch


class BatchedConformer(Conformer):
    def _embed_all(self, pieces: Sequence[np.ndarray]) -> list[torch.Tensor]:
        features = [log_mel(samples, self.weights.bands, self.device).to(self.dtype) for samples in pieces]
        lengths, embedded = [-(-len(piece) // _SUBSAMPLING) for piece in features], {}
        for batch in _batches(lengths):
            planes = self._subsample(*_padded([features[n] for n in batch], _SUBSAMPLING * _ROUND))
            for number, frames in zip(batch, self._linear(planes, self.weights.embed).float(), strict=True):
                embedded[number] = frames[: lengths[number]]
        return [embedded[number] for number in range(len(pieces))]

    def _through_blocks(self, pieces: Sequence[torch.Tensor], layers: Sequence[int]) -> list[np.ndarray]:
        lengths, states = [len(frames) for frames in pieces], {}
        for batch in _batches(lengths):
            frames, padding = _padded([pieces[n] for n in batch], _ROUND)
            for number, piece in zip(batch, self._states(frames, layers, padding), strict=True):
                states[number] = piece[: lengths[number]]
        joined = torch.cat([states[number] for number in range(len(pieces))]).cpu().numpy()
        return np.split(joined, np.cumsum(lengths)[:-1])

    def _filter(self, frames: torch.Tensor, layer: Filter, padding: torch.Tensor | None) -> torch.Tensor:
        taps, bias = self.tensor(layer.weight), self.tensor(layer.bias)
        channels = (frames if padding is None else frames.masked_fill(padding[..., None], 0)).mT
        return functional.conv1d(channels, taps.T[:, None], bias, padding=len(taps) // 2, groups=len(bias)).mT


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The numbers of the pieces in each batch, the longest first. They depend on nothing but the lengths."""
    batch: list[int] = []
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        longest = lengths[batch[0]] if batch else 0
        if batch and (longest * (len(batch) + 1) > _MOST_FRAMES or lengths[number] < _LEAST_SHARE * longest):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def _padded(pieces: Sequence[torch.Tensor], multiple: int) -> tuple[torch.Tensor, torch.Tensor]:
    """(pieces, frames, width), and (pieces, frames) that is true past each piece's end."""
    frames = -(-max(map(len, pieces)) // multiple) * multiple
    batch = torch.stack([functional.pad(piece, (0, 0, 0, frames - len(piece))) for piece in pieces])
    padding = np.arange(frames) >= np.array([[len(piece)] for piece in pieces])
    return batch, torch.from_numpy(padding).to(batch.device)
