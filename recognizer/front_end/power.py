"""The power of each frame of a signal, and the quietest moment at which to cut it."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter1d

from recognizer.front_end.spectra import HOP

QUIET_SPAN = 20  # frames: longer than the closure of a stop, and shorter than most pauses
_BATCH = 3000  # frames at a time, so that no copy of a long signal is made


def frames_of(samples: np.ndarray, size: int = HOP) -> np.ndarray:
    """A (frames, size) view of the samples, without those that do not fill a frame."""
    return samples[: len(samples) // size * size].reshape(-1, size)


def frame_power(samples: np.ndarray, size: int = HOP, centred: bool = False) -> np.ndarray:
    """The mean square of each `size` samples. If `centred`, it is taken about their mean, so an offset is no sound."""
    frames = frames_of(samples, size)
    batches = np.split(frames, range(_BATCH, len(frames), _BATCH))
    return np.concatenate([batch.var(1) if centred else np.square(batch).mean(1) for batch in batches])


def streamed_power(blocks: Iterable[np.ndarray], size: int) -> np.ndarray:
    """The centred power of each frame of a signal that comes in blocks of any length."""
    powers, rest = [np.zeros(0)], np.zeros(0)
    for block in blocks:
        samples = np.concatenate([rest, block])
        powers.append(frame_power(samples, size, centred=True))
        rest = samples[len(powers[-1]) * size :]
    return np.concatenate(powers)


def quietest(
    loudness: np.ndarray, allowed: np.ndarray | None = None, handicap: np.ndarray | float = 1.0, span: int = QUIET_SPAN
) -> int:
    """Of the `allowed` frames, the middle of the `span` frames whose mean loudness, times its `handicap`, is least."""
    means = uniform_filter1d(loudness.astype(float), span) * handicap
    return int(means.argmin() if allowed is None else allowed[means[allowed].argmin()])
