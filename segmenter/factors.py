"""What a turn sounds like, in the terms that LDC's annotators used for the focus conditions.

Telephone, music and sex are the segmenter's. Noise and reverberation both fill the pauses, so they show as a small
range from the loud frames down to the quiet ones. That needs no words: a ratio from aligned pauses is some 30 dB too
low wherever a transcript leaves out a hesitation.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from scoring.calibration.snr import FRAME_RATE
from segmenter.segments import Segment

_WINDOW = 8.0  # seconds, which nearly always hold a pause
_EDGE = 0.3  # seconds at each end, which may belong to a neighbour
_QUIET, _LOUD = 2, 95  # percentiles
_CLEAN_RANGE = 38.0  # dB. To fit it again, take the value at which most of a labelled corpus's time is right


class Sound(NamedTuple):
    is_telephone: bool
    background: tuple[str, ...]  # music or other, if there is one
    sex: str | None


def sound_between(start: float, end: float, segments: Sequence[Segment], powers: np.ndarray) -> Sound:
    """`segments` cover the recording in order, and `powers` is (frames,) at `FRAME_RATE`."""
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
    is_degraded = (
        level_range(powers[round((start + _EDGE) * FRAME_RATE) : round(max(end - _EDGE, 0) * FRAME_RATE)])
        < _CLEAN_RANGE
    )
    return Sound(kind == "telephone", ("other",) if is_degraded else (), sex)


def level_range(powers: np.ndarray) -> float:
    """In dB, the median over windows. Infinite for under a second, in which nothing can be told."""
    if len(powers) < FRAME_RATE:
        return np.inf
    windows = np.array_split(10 * np.log10(powers + 1e-12), max(round(len(powers) / FRAME_RATE / _WINDOW), 1))
    return float(np.median([np.ptp(np.percentile(levels, [_QUIET, _LOUD])) for levels in windows]))
