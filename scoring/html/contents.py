"""What a report can show beside the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from numpy import ndarray

from scoring.alignment.pairing import Channel
from scoring.formats.rttm import Span
from scoring.results import Alignment, Result

PLAYABLE = (".aac", ".flac", ".m4a", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".wav", ".webm")  # by browsers


@dataclass(frozen=True)
class Material:
    """What is known of a test set's recordings. Channels are named as the reference names them."""

    audio: Mapping[Channel, Path] = field(default_factory=dict)  # files that a browser can play
    levels: Mapping[Channel, ndarray] = field(default_factory=dict)  # dB of full scale, 100 frames a second
    strips: Mapping[str, Sequence[Span]] = field(default_factory=dict)  # titled rows under each timeline


class Table(NamedTuple):
    """Cells of plain text. The first row is the heading, and the first cell of a row is its name."""

    title: str
    rows: Sequence[Sequence[str]]
    note: str = ""


class Scored(NamedTuple):
    """One result of a report, with its place among the others."""

    number: int
    result: Result
    material: Material


def span_of(turn: Alignment) -> tuple[float, float] | None:
    """A turn's start and end, from its words if the reference is a CTM. None if nothing has a time."""
    if turn.start is not None and turn.end is not None:
        return turn.start, turn.end
    words = [word for side in (turn.reference_words, turn.hypothesis_words) for word in side or () if word]
    return (min(word.start for word in words), max(word.end for word in words)) if words else None
