"""Noise suppression in each mel band, after power-normalised cepstra (Kim and Stern 2012).

The noise is the lower envelope of the smoothed power. What is left above it is masked after each peak, to
damp reverberation, and its share of the power is the band's gain. The seed model was trained with these constants,
so they are not ours to fit again.
"""

import numpy as np

from scoring.kernels import kernel

_MOST_GAIN = 20.0
_NEIGHBOURS = 4  # bands on each side that a gain is averaged over

# Each is the share of a running value that is kept from one frame to the next.
_POWER_MEMORY, _PEAK_MEMORY = 0.7, 0.85
_RISING_MEMORY, _FALLING_MEMORY = 0.995, 0.5  # of a lower envelope
_POWER_UPDATE = 0.3  # the share of the new frame, which is the rest
_MASKED = 0.2  # the share of the peak that stands for a signal which has fallen behind it


def remove_noise(energies: np.ndarray) -> np.ndarray:
    """(frames, bands) energies in, the same out."""
    if not len(energies):
        return energies
    bands = np.arange(energies.shape[1])
    near = abs(bands[:, None] - bands) <= _NEIGHBOURS
    return energies * (_gains(np.ascontiguousarray(energies)) @ (near / near.sum(0)).astype(np.float32))


@kernel
def _lower_envelope(envelope: float, value: float) -> float:
    """The envelope one frame on. It rises slowly toward the value, and falls quickly."""
    memory = _RISING_MEMORY if value >= envelope else _FALLING_MEMORY
    return memory * envelope + (1 - memory) * value


@kernel
def _gains(energies: np.ndarray) -> np.ndarray:
    gains = np.empty_like(energies)
    for band in range(energies.shape[1]):
        power = float(energies[0, band])
        noise = floor = power / _MOST_GAIN
        peak = 0.0
        for frame in range(len(energies)):
            power = _POWER_MEMORY * power + _POWER_UPDATE * energies[frame, band]
            noise = _lower_envelope(noise, power)
            signal = max(power - noise, 1.0)
            floor = _lower_envelope(floor, signal)
            peak *= _PEAK_MEMORY
            unmasked = signal if signal >= _PEAK_MEMORY * peak else _MASKED * peak
            peak = max(peak, signal)
            gains[frame, band] = min(max(max(unmasked, floor) / max(power, 1e-30), 1 / _MOST_GAIN), _MOST_GAIN)
    return gains
