"""NeMo's front end, which Parakeet was trained on: log mel energies, each band standardised over the piece."""

from functools import cache

import numpy as np
import torch

from recognizer.data.audio import RATE
from recognizer.front_end.spectra import HOP

_SIZE, _WINDOW, _PRE_EMPHASIS, _FLOOR = 512, 400, 0.97, 2.0**-24


def log_mel(samples: np.ndarray, bands: int, device: str = "cpu") -> torch.Tensor:
    """(samples // 160, bands). Frame t is centred on sample 160 t."""
    sound = torch.tensor(samples, device=device)
    signal = torch.cat([sound[:1], sound[1:] - _PRE_EMPHASIS * sound[:-1]])
    taper = torch.hann_window(_WINDOW, periodic=False, device=device)
    spectra = torch.stft(signal, _SIZE, HOP, _WINDOW, taper, pad_mode="constant", return_complex=True).T
    power = spectra.real.square() + spectra.imag.square()
    energies = (power @ slaney_filters(bands).to(device) + _FLOOR).log()[: len(samples) // HOP]
    return (energies - energies.mean(0)) / (energies.std(0) + 1e-5)


@cache
def slaney_filters(bands: int, size: int = _SIZE) -> torch.Tensor:
    """(bins, bands) triangles of unit area on Slaney's scale, linear to 1 kHz (15 mels) and then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    triangles = [np.interp(hertz, edges[b : b + 3], [0, 2 / (edges[b + 2] - edges[b]), 0]) for b in range(bands)]
    return torch.from_numpy(np.stack(triangles, 1)).float()
