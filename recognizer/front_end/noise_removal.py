"""Noise suppression in each mel band, after power-normalised cepstra (Kim and Stern 2012).

The noise is the lower envelope of the smoothed power. What is left above it is masked after each peak, to
damp reverberation, and its share of the power is the band's gain. The seed model was trained with these constants.
"""

import numpy as np

from scoring.kernels import kernel

_MOST_GAIN = 20.0
_NEIGHBOURS = 4  # bands on each side that a gain is averaged over


def remove_noise(energies: np.ndarray) -> np.ndarray:
    """(frames, bands) energies in, the same out."""
    if not len(energies):
        return energies
    bands = np.arange(energies.shape[1])
    near = abs(bands[:, None] - bands) <= _NEIGHBOURS
    return energies * (_gains(np.ascontiguousarray(energies)) @ (near / near.sum(0)).astype(np.float32))


@kernel
def _lower_envelope(envelope: float, value: float) -> float:
    """Rises slowly and falls quickly."""
    memory = 0.995 if value >= envelope else 0.5
    return memory * envelope + (1 - memory) * value


@kernel
def _gains(energies: np.ndarray) -> np.ndarray:
    gains = np.empty_like(energies)
    for band in range(energies.shape[1]):
        power = float(energies[0, band])
        noise = floor = power / _MOST_GAIN
        peak = 0.0
        for frame in range(len(energies)):
            power = 0.7 * power + 0.3 * energies[frame, band]
            noise = _lower_envelope(noise, power)
            signal = max(power - noise, 1.0)
            floor = _lower_envelope(floor, signal)
            peak *= 0.85
            unmasked = signal if signal >= 0.85 * peak else 0.2 * peak
            peak = max(peak, signal)
            gains[frame, band] = min(max(max(unmasked, floor) / max(power, 1e-30), 1 / _MOST_GAIN), _MOST_GAIN)
    return gains
