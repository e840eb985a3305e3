"""Short-time spectra at 100 frames a second, and the linear maps that turn them into cepstra."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from recognizer.data.audio import BLOCK, RATE
from recognizer.devices import CPU, batch_size

FRAME_RATE = 100
HOP = RATE // FRAME_RATE
_BATCH = 500  # frames at a time: few enough to stay in the processor's cache


def power_spectra(
    blocks: Iterable[np.ndarray],
    device: torch.device = CPU,
    window: int = 410,
    size: int = 512,
    pre_emphasis: float = 0.97,
) -> Iterator[torch.Tensor]:
    """Yield (frames, size // 2 + 1) Hamming-windowed power spectra, with samples on the 16-bit scale.

    Frame t starts at sample 160 t, and n samples give n // 160 frames however they are split into blocks.
    """
    taper = 32768 * torch.hamming_window(window, periodic=False, device=device)

    def transform(samples: np.ndarray) -> torch.Tensor:
        signal = torch.from_numpy(samples).to(device)
        frames = (signal[1:] - pre_emphasis * signal[:-1]).unfold(0, window, HOP)
        spectrum = torch.fft.rfft(frames * taper, size)
        return spectrum.real.square() + spectrum.imag.square()

    batch = min(batch_size(device, _BATCH, 32 * size), BLOCK // HOP)
    span = 1 + (batch - 1) * HOP + window
    pending = np.zeros(1, np.float32)  # pre-emphasis needs the sample before a frame
    for block in blocks:
        pending = np.concatenate([pending, block], dtype=np.float32)
        while len(pending) >= span:
            yield transform(pending[:span])
            pending = pending[batch * HOP :]
    if frames := (len(pending) - 1) // HOP:
        yield transform(np.pad(pending, (0, window))[: 1 + (frames - 1) * HOP + window])


def mel_edges(count: int, low: float, high: float) -> np.ndarray:
    """The count + 2 corners, in Hz, of triangular filters evenly spaced on the mel scale."""
    return np.geomspace(700 + low, 700 + high, count + 2) - 700


def mel_filters(count: int, low: float, high: float, size: int = 512) -> torch.Tensor:
    """(size // 2 + 1, count) triangles of unit area between `low` and `high` Hz, their corners on FFT bins."""
    step = RATE / size
    edges = np.floor(mel_edges(count, low, high) / step + 0.5) * step
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.arange(size // 2 + 1)[:, None] * step
    height = np.minimum((hertz - left) / (centre - left), (right - hertz) / (right - centre)).clip(0)
    return torch.from_numpy(height * 2 / (right - left)).float()


def dct_matrix(bands: int, cepstra: int) -> torch.Tensor:
    """(bands, cepstra): the orthonormal DCT-II, from log band energies to cepstra."""
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(cepstra)))
    return torch.from_numpy(basis / np.linalg.norm(basis, axis=0)).float()


def difference(features: torch.Tensor, reach: int) -> torch.Tensor:
    """x[t + reach] - x[t - reach] along the first axis, the end frames repeated outward."""
    frames = torch.arange(len(features), device=features.device)
    return features[(frames + reach).clamp(max=len(features) - 1)] - features[(frames - reach).clamp(min=0)]
