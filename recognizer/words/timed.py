"""A word as any recogniser may give it."""

from typing import NamedTuple


class TimedWord(NamedTuple):
    text: str
    start: float  # seconds
    end: float
    confidence: float | None = None
