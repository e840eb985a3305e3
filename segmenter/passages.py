"""Cut a recording into the passages that a CTC model hears in one go.

The segmenter's turns may be short, and may meet inside a word, which the model would then hear twice or not at all. So
turns that meet are heard together, and cut only at pauses. Each turn gets its own words back after the encoder.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.data.audio import RATE
from recognizer.front_end.power import frames_of, quietest
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.timing import loudness
from segmenter.pieces import FEWEST_FRAMES, Chopping
from segmenter.segments import Segment

NOBODY = -1  # the turn of what is heard only as context
_BATCH = 80 * RATE  # samples: enough rows that packing a matrix for its product costs little
# In hundredths of a second:
_LONG = 800  # turns this long on both sides of a change are heard apart, each with its own normalisation
_SHIFT = 50  # how far that cut may move to find a pause, which must then be e times as quiet
_SHORT, _CONTEXT = 500, 200  # a short stretch is heard with its surroundings, without which music sounds like `yeah`


class Span(NamedTuple):
    turn: int
    first: int  # hundredths of a second
    last: int


class Passage(NamedTuple):
    start: int  # hundredths of a second into the recording
    samples: np.ndarray
    spans: list[Span]  # which tile it, counted from its start


class Chopped(NamedTuple):
    passages: list[Passage]
    duration: float  # of the recording, in seconds


def chop_turns(blocks: Iterable[np.ndarray], turns: Sequence[Segment], given: bool, chopping: Chopping) -> Chopped:
    """Turns that were `given` are heard one by one, exactly."""
    buffer = bytearray()  # which grows in place
    for block in blocks:
        buffer += block.astype(np.float32, copy=False).tobytes()
    frames = frames_of(np.frombuffer(buffer, np.float32))
    spans = [
        Span(number, *(round(min(time * FRAME_RATE, len(frames))) for time in (turn.start, turn.end)))
        for number, turn in enumerate(turns)
    ]
    runs: list[list[Span]] = []
    for span in spans:
        if given or not runs or runs[-1][-1].last != span.first:
            runs.append([])
        runs[-1].append(span)
    passages = [
        passage
        for run in runs
        if frames[run[0].first : run[-1].last].any()
        for passage in _passages(frames, run if given else _with_context(run, len(frames)), chopping)
    ]
    return Chopped(passages, len(frames) / FRAME_RATE)


def _with_context(run: list[Span], length: int) -> list[Span]:
    first, last = run[0].first, run[-1].last
    if last - first >= _SHORT:
        return run
    return [Span(NOBODY, max(first - _CONTEXT, 0), first), *run, Span(NOBODY, last, min(last + _CONTEXT, length))]


def _passages(frames: np.ndarray, run: list[Span], chopping: Chopping) -> Iterator[Passage]:
    origin, end = run[0].first, run[-1].last
    power, changes = loudness(frames[origin:end].ravel()), [0]
    for span in run[1:]:
        if min(span.first - origin - changes[-1], span.last - span.first) >= _LONG:
            changes.append(_nearest_pause(power, span.first - origin))
    edges = [
        origin + low + cut
        for low, high in pairwise([*changes, len(power)])
        for cut in (0, *chopping.cuts(power[low:high]))
    ]
    for low, high in pairwise([*edges, end]):
        if high - low >= FEWEST_FRAMES and frames[low:high].any():
            inside = (Span(turn, max(first, low) - low, min(last, high) - low) for turn, first, last in run)
            yield Passage(low, frames[low:high].ravel(), [span for span in inside if span.first < span.last])


def _nearest_pause(power: np.ndarray, change: int) -> int:
    shifts = np.arange(-_SHIFT, _SHIFT + 1)
    return change - _SHIFT + quietest(power[change + shifts], handicap=np.exp(abs(shifts) / _SHIFT))


def batches(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Runs of about equal length, fixed by the recording alone."""
    ends = np.cumsum([len(passage.samples) for passage in passages])
    count = -(-int(ends[-1]) // _BATCH) if passages else 0
    bounds = [0, *(int(np.searchsorted(ends, ends[-1] * n / count, "right")) for n in range(1, count + 1))]
    return (list(passages[low:high]) for low, high in pairwise(bounds) if low < high)
