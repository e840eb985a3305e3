"""What a turn sounds like, in the terms that LDC's annotators used for the focus conditions.

Telephone, music and sex are the segmenter's. Noise fills the pauses, so it shows as a small range from the loud frames
down to the quiet ones: in the signal for a rumble, and in its first difference for a hiss. In a reverberant room no
sound can stop at once, so the level never falls steeply. Neither needs words, unlike a ratio from aligned pauses, which
is some 30 dB too low wherever a transcript leaves out a hesitation.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from recognizer.data.audio import RATE
from recognizer.front_end.power import streamed_power
from scoring.calibration.snr import FRAME_RATE
from segmenter.segments import Segment

_WINDOW = 8.0  # seconds, which nearly always hold a pause
_EDGE = 0.3  # seconds at each end, which may belong to a neighbour
_QUIET, _LOUD = 2, 95  # percentiles
_FALL, _STEEPEST = 2, 98  # the frames over which a fall is measured, and the percentile that counts
# In dB. To fit them again, take those that best part clean speakers from the same ones in simulated noise and rooms.
_CLEAN_RANGE, _CLEAN_TELEPHONE_RANGE, _DRY_FALL = 31.0, 38.0, 10.0


class Sound(NamedTuple):
    is_telephone: bool
    background: tuple[str, ...]  # music or other, if there is one
    sex: str | None


def sound_between(start: float, end: float, segments: Sequence[Segment], levels: np.ndarray) -> Sound:
    """`segments` cover the recording in order, and `levels` are its `frame_levels`."""
    first = max(bisect(segments, start, key=lambda segment: segment.start) - 1, 0)
    shares = {
        segment: min(segment.end, end) - max(segment.start, start)
        for segment in takewhile(lambda segment: segment.start <= end, islice(segments, first, None))
    }
    kinds, sexes = Counter[str](), Counter[str]()
    for segment, seconds in shares.items():
        kinds["music+speech" if segment.kind == "music" else segment.kind] += round(100 * seconds)
        if segment.sex:
            sexes[segment.sex] += round(100 * seconds)
    del kinds["noise"]  # as silence is called too
    kind, sex = (max(counts, key=counts.__getitem__, default=None) for counts in (kinds, sexes))
    if kind == "music+speech":
        return Sound(False, ("music",), sex)
    if shares and end - start < _WINDOW:  # a short turn is heard with the rest of its segment
        longest, more = max(shares, key=shares.__getitem__), _WINDOW - (end - start)
        start, end = min(start, max(longest.start, start - more)), max(end, min(longest.end, end + more))
    heard = levels[round((start + _EDGE) * FRAME_RATE) : round(max(end - _EDGE, 0) * FRAME_RATE)]
    return Sound(kind == "telephone", ("other",) if is_degraded(heard, kind == "telephone") else (), sex)


def frame_levels(blocks: Callable[[], Iterable[np.ndarray]]) -> np.ndarray:
    """(frames, 2) in dB, at `FRAME_RATE`: of the signal, and of its first difference."""
    differences = (np.diff(block, prepend=block[:1]) for block in blocks())
    powers = [streamed_power(signal, RATE // FRAME_RATE) for signal in (blocks(), differences)]
    return 10 * np.log10(np.column_stack(powers) + 1e-12)


def is_degraded(levels: np.ndarray, is_telephone: bool) -> bool:
    """Whether these frames have noise or reverberation. Under a second of them tells nothing."""
    if len(levels) < FRAME_RATE:
        return False
    windows = np.array_split(levels, max(round(len(levels) / FRAME_RATE / _WINDOW), 1))
    ranges = np.median([np.ptp(np.percentile(window, [_QUIET, _LOUD], axis=0), axis=0) for window in windows], axis=0)
    fall = np.percentile(levels[:-_FALL, 0] - levels[_FALL:, 0], _STEEPEST)
    return bool(
        ranges.min() < _CLEAN_RANGE or fall < _DRY_FALL or (is_telephone and ranges[0] < _CLEAN_TELEPHONE_RANGE)
    )
