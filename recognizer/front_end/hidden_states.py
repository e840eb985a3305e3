"""The tandem front end's input: a pretrained encoder's hidden states, beside the cepstra of the same time.

The encoder has a frame for every 80 ms, and a phone may last 30. So a row of input holds one encoder frame, as it is
after each of several blocks, and the eight frames of cepstra under it. A network makes their features from it.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.data.audio import RATE
from recognizer.front_end.spectra import HOP
from recognizer.neural.conformer import Conformer
from recognizer.neural.hearing import Prepared
from scoring.files import InputError

SUBFRAMES = 8  # frames of cepstra under a row
_LONGEST = 500  # rows that the encoder hears in one go: 40 s
_BATCH = 80 * RATE  # samples


class Blocks(NamedTuple):
    """Which hidden states an acoustic model was trained on."""

    numbers: tuple[int, ...]  # of the encoder's blocks, from 1
    width: int  # of a hidden state
    checksum: int  # which tells one encoder from another, at any precision

    def inputs(self, cepstra: int) -> int:
        """The length of a row."""
        return len(self.numbers) * self.width + SUBFRAMES * cepstra


def blocks_of(encoder: Conformer, numbers: Sequence[int]) -> Blocks:
    if max(numbers) > len(encoder.weights.blocks):
        raise InputError(f"the encoder has {len(encoder.weights.blocks)} blocks, so it has no block {max(numbers)}")
    gains = np.stack([block.norm.gain for block in encoder.weights.blocks], dtype=np.float32)
    return Blocks(tuple(sorted(set(numbers))), gains.shape[1], zlib.crc32(gains.data))


def input_rows(
    encoder: Conformer, blocks: Sequence[int], passages: Sequence[np.ndarray], cepstra: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield (rows, inputs) in half precision, for each passage of samples and its (frames, cepstra)."""
    windows = [_windows(samples) for samples in passages]
    encoded = _encoded(encoder, blocks, [window for passage in windows for window in passage])
    for passage, frames in zip(windows, cepstra, strict=True):
        states = np.concatenate([next(encoded) for _ in passage])
        under = frames.take(np.arange(SUBFRAMES * len(states)), axis=0, mode="clip")
        yield np.hstack([states, under.reshape(len(states), -1)], dtype=np.float16)


def restored(features: np.ndarray, passage: Prepared) -> np.ndarray:
    """Features of the prepared samples, on the passage's own clock. A cut silence repeats the frame before it."""
    return features[(np.searchsorted(passage.ticks, np.arange(len(passage.power)), "right") - 1).clip(0)]


def _windows(samples: np.ndarray) -> list[np.ndarray]:
    """Equal parts that are short enough for the encoder, cut between rows."""
    rows = -(-len(samples) // (SUBFRAMES * HOP))
    cuts = np.linspace(0, rows, 1 + -(-rows // _LONGEST)).astype(int) * SUBFRAMES * HOP
    return [samples[first:last] for first, last in pairwise(cuts)]


def _encoded(encoder: Conformer, blocks: Sequence[int], windows: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    batch: list[np.ndarray] = []
    for count, window in enumerate(windows, 1):
        batch.append(window)
        if count == len(windows) or sum(map(len, batch)) >= _BATCH:
            yield from encoder.encode(batch, layers=blocks)
            batch = []
