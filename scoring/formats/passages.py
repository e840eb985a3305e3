"""The record for output that is not in one of NIST's formats: captions, JSON, tables and plain text."""

from collections.abc import Iterable
from typing import NamedTuple

from scoring.formats.ctm import Word

_PAUSE, _LONGEST = 0.5, 30.0  # seconds: a turn ends at the first, or between passages once it is as long as the second


class Passage(NamedTuple):
    """Some words of a recording, as they were written. Its times, in seconds, may be rough, or None."""

    text: str
    start: float | None = None
    end: float | None = None
    recording: str = ""  # a reader leaves this empty where the file's name stands for it
    channel: str = ""  # empty for all that the recording has
    speaker: str = ""
    line: int | None = None
    confidence: float | None = None
    words: tuple[Word, ...] = ()  # only where each word's time can be relied on


def joined(passages: Iterable[Passage], overlaps: bool = False) -> list[Passage]:
    """Passages that follow closely in one voice, as turns. With `overlaps`, so are any that share time."""
    turns: list[list[Passage]] = []
    reached = 0.0
    for passage in passages:
        start, end = passage.start or 0.0, passage.end or 0.0
        first = turns[-1][0] if turns else None
        if first and (first.recording, first.channel) == (passage.recording, passage.channel):
            goes_on = start - reached < _PAUSE and end - (first.start or 0.0) <= _LONGEST
            if (goes_on and first.speaker == passage.speaker) or (overlaps and start < reached):
                turns[-1].append(passage)
                reached = max(reached, end)
                continue
        turns.append([passage])
        reached = end
    return list(map(_as_one, turns))


def _as_one(parts: list[Passage]) -> Passage:
    return parts[0]._replace(
        text=" ".join(part.text for part in parts),
        end=max((part.end for part in parts if part.end is not None), default=None),
        words=tuple(word for part in parts for word in part.words),
    )
