"""Keep the count of samples in step with the container's timestamps.

A frame's *offset* is its timestamp less the time that the frames before it have reached. Small offsets are jitter. A
larger one counts only if the next seconds bear it out, since damage can give a packet any timestamp. Then:

    offset                   meaning                            remedy
    up to 30 minutes         a late start, or a gap             silence
    down to -0.5 s           an overlap, or a fast sound card   leave frames out
    anything else            the clock was reset                run on from where we are
"""

from collections import deque
from collections.abc import Iterable, Iterator

import av

from recognizer.data.audio.packets import Decoded
from recognizer.data.audio.report import Loss

# In seconds:
_JITTER = 0.1  # as in FFmpeg's `aresample=async=1`
_JITTER_AFTER_DAMAGE = 0.005
_LOOK_AHEAD = 2.0  # the frames of one MPEG-TS packet share a timestamp, and span under a second
_LONGEST_PRIMING = 0.3
_LONGEST_OVERLAP = 0.5
LONGEST_GAP = 1800.0  # and all the gaps together may outlast the sound by no more than this


class Clock:
    """`origin` is the timestamp of time 0, and `start` the track's first."""

    def __init__(self, origin: float, start: float) -> None:
        self._origin, self._start = origin, start
        self.now = self._silence = 0.0  # seconds so far, and how many of them are gaps
        self._wary_until = -1.0
        self.losses: list[Loss] = []
        self.resets: list[float] = []

    def place(self, frames: Iterable[Decoded]) -> Iterator[av.AudioFrame | float]:
        """Yield the frames, and between them the seconds of each silence."""
        coming, ahead = iter(frames), deque[Decoded]()
        while current := (ahead.popleft() if ahead else next(coming, None)):
            if current.lost or current.is_suspect or not self.now:
                yield from self._resume(current)
            offset = 0.0 if current.time is None else current.time - self._origin - self.now
            jitter = _JITTER_AFTER_DAMAGE if self.now < self._wary_until else _JITTER
            if not -_JITTER <= offset <= jitter:
                offsets = self._offsets(current, ahead, coming)
                offset = min(offsets, key=lambda offset: (offset < -_JITTER, abs(offset)))  # the mildest reading
                if jitter < offset <= self._longest_gap():
                    yield self._gap(offset)
                elif offset < -_JITTER and offsets[-1] >= -_LONGEST_OVERLAP:
                    self.losses.append(Loss(self.now, current.seconds))
                    continue
                elif not -_JITTER <= offset <= jitter:
                    self._origin += offset
                    self.resets.append(self.now)
            yield current.frame
            self.now += current.seconds

    def _resume(self, current: Decoded) -> Iterator[float]:
        """At the first frame and after damage: any silence that the timestamps will not tell of."""
        if not self.now and current.time is not None and not current.lost:
            if self._start - self._origin <= _JITTER and abs(current.time - self._start) <= _LONGEST_PRIMING:
                self._origin = current.time  # the decoder has dropped the encoder's delay
        elif current.time is not None:
            self._wary_until = self.now + _LOOK_AHEAD
            if current.lost:
                self.losses.append(Loss(self.now, 0.0 if self.now else current.lost))
        elif current.lost and self.now:
            yield self._gap(min(current.lost, self._longest_gap()))
        elif current.lost:
            self.losses.append(Loss(0.0, current.lost))

    def _offsets(self, current: Decoded, ahead: deque[Decoded], coming: Iterator[Decoded]) -> list[float]:
        """Those of this frame and the next seconds', which are read into `ahead`."""
        seconds = sum(later.seconds for later in ahead)
        while seconds < _LOOK_AHEAD and (later := next(coming, None)):
            ahead.append(later)
            seconds += later.seconds
        offsets, expected = [], self._origin + self.now
        for later in (current, *ahead):
            if later.time is not None:
                offsets.append(later.time - expected)
            expected += later.seconds
        return offsets

    def _longest_gap(self) -> float:
        sound = self.now - self._silence
        return min(LONGEST_GAP, LONGEST_GAP + sound - self._silence)

    def _gap(self, seconds: float) -> float:
        if self.now:  # a late start loses nothing
            self.losses.append(Loss(self.now, seconds))
        self.now += seconds
        self._silence += seconds
        return seconds
