"""Random chunks of training speech for the network, each distorted so that it never comes twice."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from recognizer.front_end.spectra import dct_matrix

# To fit the warps and masks again, train with `hub4 train --recipe broadcast`, and compare word error on new speakers.
CHUNKS, CHUNK = 48, 162  # in a batch; labelled frames in a chunk
_BENDS, _BEND = 4, 0.9  # half waves in a random warp of the frequency axis; bands that the first moves
_TIME_MASKS, _LONGEST_MASK = 2, 12  # frames


def batches(
    recordings: Sequence[tuple[np.ndarray, np.ndarray]], reach: int, rng: np.random.Generator
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Endless (CHUNKS, CHUNK + 2 reach, bands) log spectra and (CHUNKS, CHUNK) states, from cepstra and their states.

    Each chunk is sped up or slowed down, has its spectrum tilted and warped, and some bands and frames masked
    (Park et al. 2019).
    """
    sizes = np.array([len(states) for _, states in recordings])
    bands, span = recordings[0][0].shape[1], CHUNK + 2 * reach
    to_spectra = dct_matrix(bands, bands).T
    while True:
        cepstra, targets = np.empty((CHUNKS, span, bands), np.float32), np.empty((CHUNKS, CHUNK), np.int64)
        for row, recording in enumerate(rng.choice(len(sizes), CHUNKS, p=sizes / sizes.sum())):
            features, states = recordings[recording]
            tempo = math.exp(rng.uniform(-0.15, 0.35))
            frames = (rng.integers(sizes[recording]) + tempo * np.arange(span)).astype(int) % sizes[recording]
            cepstra[row], targets[row] = features[frames], states[frames[reach : span - reach]]
        tilt = np.geomspace(2.5, 0.5, 10)[:bands]
        cepstra[..., : len(tilt)] += rng.normal(0, tilt, (CHUNKS, 1, len(tilt)))
        cepstra *= rng.uniform(0.85, 1.15, (CHUNKS, 1, 1)) * _unmasked(span, _TIME_MASKS, _LONGEST_MASK, rng)[..., None]
        distortion = _warps(bands, rng) * _unmasked(bands, 2, bands // 6, rng)[:, None]
        yield torch.from_numpy(cepstra) @ (to_spectra @ torch.from_numpy(distortion).float()), torch.from_numpy(targets)


def _unmasked(length: int, masks: int, longest: int, rng: np.random.Generator) -> np.ndarray:
    """(CHUNKS, length): false inside a few random runs."""
    low = rng.integers(-(longest // 2), length, (masks, CHUNKS, 1))
    high = low + rng.integers(0, longest + 1, low.shape)
    return np.logical_and.reduce((np.arange(length) < low) | (np.arange(length) >= high))


def _warps(bands: int, rng: np.random.Generator) -> np.ndarray:
    """(CHUNKS, bands, bands) matrices that move formants smoothly, each its own way, as speakers do."""
    axis, waves = np.arange(bands), np.arange(1, _BENDS + 1)[:, None]
    moves = rng.normal(0, _BEND, (CHUNKS, 1, _BENDS)) @ (np.sin(np.pi * waves * axis / (bands - 1)) / waves)
    return (1 - abs(axis[:, None] - (axis + moves).clip(0, bands - 1))).clip(0)
