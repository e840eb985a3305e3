"""Energy envelopes, and the speaking rate that can be read from them without a transcript.

mrate (after Morgan and Fosler-Lussier, ICASSP 1998) is the mean of three estimates of syllables a second: the centre
of gravity of the envelope's spectrum from 1 to 16 Hz; the rate of the envelope's peaks; and the rate of the peaks of
the mean product of each pair of four compressed band envelopes, which rise together at a vowel.
"""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from numpy import ndarray
lazy from scipy.ndimage import gaussian_filter1d
lazy from scipy.signal import find_peaks

FRAME_RATE = 100
FLOOR = -100.0  # dB; digital silence counts as this
_HOP, _WINDOW = 160, 320  # samples at 16 kHz
_BAND_EDGES = np.array([300, 800, 1500, 2500, 4000])  # Hz
_SHORTEST = 50  # frames for a rate
_SMOOTHING = 2.5  # frames: the deviation of the Gaussian that leaves one peak for a syllable
_PROMINENCE = 0.1  # of a peak that counts, as a share of the loud frames' height


def envelopes(blocks: Iterable[ndarray]) -> ndarray:
    """(frames, 5) float32 from 16 kHz samples: the power of the whole signal, then of each band. Full scale is 1."""
    taper = np.hanning(_WINDOW).astype(np.float32)
    hertz = np.fft.rfftfreq(_WINDOW, 1 / (_HOP * FRAME_RATE))[:, None]
    bands = np.hstack([hertz > 50, (hertz >= _BAND_EDGES[:-1]) & (hertz < _BAND_EDGES[1:])])  # without hum or offset
    weights = (bands * 2 / (_WINDOW * np.square(taper).sum())).astype(np.float32)
    pending, parts = np.zeros((_WINDOW - _HOP) // 2, np.float32), [np.zeros((0, bands.shape[1]), np.float32)]
    for block in blocks:
        pending = np.concatenate([pending, block], dtype=np.float32)
        if len(pending) >= _WINDOW:
            spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(pending, _WINDOW)[::_HOP] * taper)
            parts.append(np.einsum("fb,bk->fk", np.square(np.abs(spectra)), np.asfortranarray(weights)))
            pending = pending[len(spectra) * _HOP :]
    return np.concatenate(parts)


def decibels(power: ndarray | float) -> ndarray:
    return 10 * np.log10(np.maximum(power, 10 ** (FLOOR / 10)))


def frames_of(start: float, end: float) -> slice:
    """The frames between two times in seconds, of which there is always at least one."""
    first = round(start * FRAME_RATE)
    return slice(first, max(round(end * FRAME_RATE), first + 1))


def energy(envelope: ndarray | None, start: float, end: float) -> float | None:
    """The mean power between two times, in dB of full scale."""
    if envelope is None or not len(frames := envelope[frames_of(start, end), 0]):
        return None
    return float(decibels(frames.sum(dtype=np.float64) / len(frames)))


def mrate(envelope: ndarray | None, start: float, end: float) -> float | None:
    """None for silence, or for less than half a second."""
    if envelope is None or len(frames := envelope[frames_of(start, end)]) < _SHORTEST or not np.ptp(frames[:, 0]):
        return None
    amplitudes = np.sqrt(frames, dtype=np.float64)
    spectrum = np.square(np.abs(np.fft.rfft(amplitudes[:, 0] - amplitudes[:, 0].mean())))
    hertz = np.fft.rfftfreq(len(frames), 1 / FRAME_RATE)
    syllabic = (hertz >= 1) & (hertz <= 16)
    enrate = np.average(hertz[syllabic], weights=spectrum[syllabic] + 1e-30)

    smooth = gaussian_filter1d(amplitudes, _SMOOTHING, axis=0)
    together = np.mean([lower * upper for lower, upper in combinations(np.sqrt(smooth[:, 1:].T), 2)], axis=0)
    peaks = [
        len(find_peaks(curve, prominence=_PROMINENCE * np.quantile(curve, 0.9), wlen=FRAME_RATE)[0])
        for curve in (smooth[:, 0], together)
    ]
    return float(enrate + sum(peaks) * FRAME_RATE / len(frames)) / 3
