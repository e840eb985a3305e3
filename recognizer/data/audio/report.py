"""What reading a recording met, and the lines that tell the user."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scoring.files import InputError, StrPath

_SAME_PLACE = 1.0  # seconds between losses that are told as one
_MOST_PLACES = 5


class Loss(NamedTuple):
    start: float  # seconds
    seconds: float


@dataclass(frozen=True)
class Report:
    """It names no file, so that it can be cached by the file's content."""

    seconds: float
    is_silent: bool  # every sample is zero
    losses: tuple[Loss, ...]
    resets: tuple[float, ...]  # the times at which the container's clock jumped, and was not followed
    unread: float  # the share of the file that comes after the end of the track, if it is large
    tracks: str  # which was heard, if there was a choice
    truncation: str  # what shows that the file ends early
    has_hole: bool = False  # what it lacks may be missing from its middle, with no timestamps to keep the place

    @property
    def reach(self) -> float:
        """The time up to which a transcript may have turns. If the file ends early, no turn is at fault."""
        return math.inf if self.truncation else self.seconds

    def error(self, path: StrPath) -> InputError | None:
        """The error, if the file ends early."""
        if self.has_hole:
            cause = f"it lasts only {self.seconds:.1f} s, and bytes seem to be missing in the middle"
            return InputError(f"incomplete: {cause}, which makes later times early", path)
        return InputError(f"truncated: {self.truncation}", path) if self.truncation else None

    def log(self, path: StrPath) -> None:
        """Log a warning on the tracks, one on damage, and an error if the file ends early, to the logger `hub4`."""
        logger = logging.getLogger("hub4")
        for line in filter(None, (self.tracks, self._damage())):
            logger.warning("%s: %s", path, line)
        if error := self.error(path):
            logger.error("%s", error)

    def _damage(self) -> str:
        clauses = []
        if places := _merged(self.losses):
            worst = sorted(sorted(places, key=lambda place: -place.seconds)[:_MOST_PLACES])
            where = [f"{place.when()} ({_amount(place.seconds)})" if places[1:] else place.when() for place in worst]
            total = sum(place.seconds for place in places)
            clauses.append(f"damaged: {_amount(total)} of audio lost, at {_listed(where, len(places))}")
        if self.resets:
            where = [_clock(time) for time in self.resets[:_MOST_PLACES]]
            clauses.append(f"its clock jumps at {_listed(where, len(self.resets))}, and times run on without the jump")
        if self.unread:
            clauses.append(
                f"its sound stops at {_clock(self.seconds)}, with {self.unread:.0%} of the file still to come"
            )
        return "; ".join(clauses)


class _Place(NamedTuple):
    """Losses that follow one another closely."""

    start: float
    end: float
    seconds: float  # that are lost between them

    def when(self) -> str:
        is_scattered = self.end - self.start > self.seconds + _SAME_PLACE
        return f"{_clock(self.start)} to {_clock(self.end)}" if is_scattered else _clock(self.start)


def _merged(losses: Sequence[Loss]) -> list[_Place]:
    places: list[_Place] = []
    for start, seconds in sorted(losses):
        if places and start - places[-1].end < _SAME_PLACE:
            places[-1] = _Place(places[-1].start, start + seconds, places[-1].seconds + seconds)
        else:
            places.append(_Place(start, start + seconds, seconds))
    return places


def _amount(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.01 else "under 0.01 s"


def _clock(seconds: float) -> str:
    """As a player shows it: `0:11.4` or `1:02:03.0`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def _listed(shown: Sequence[str], count: int) -> str:
    return ", ".join(shown) + (f" and {count - len(shown)} more" if count > len(shown) else "")
