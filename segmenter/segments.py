"""What the segmenter finds, and the grid of time that it works on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

import numpy as np

from recognizer.data.audio import RATE

SPEECH_KINDS = ("speech", "telephone", "music+speech")
KINDS = (*SPEECH_KINDS, "music", "noise")
SEXES = ("female", "male")
STEP_RATE = 10  # decisions a second
STEP = RATE // STEP_RATE  # samples
Label = Literal["kind", "speaker"]  # the field of a segment that RTTM's name and Audacity's label hold


@dataclass(frozen=True)
class Segment:
    """A span of one class, in seconds. Silence is `noise`. Only speech has a speaker and a sex."""

    start: float
    end: float
    kind: str
    speaker: str | None = None
    sex: str | None = None

    @property
    def is_speech(self) -> bool:
        return self.kind in SPEECH_KINDS

    @property
    def steps(self) -> slice:
        return slice(round(self.start * STEP_RATE), round(self.end * STEP_RATE))


class Show(NamedTuple):
    """16 kHz samples and their true segments."""

    samples: np.ndarray
    segments: list[Segment]


def spans(segments: Iterable[Segment], label: Label) -> Iterator[tuple[float, float, str]]:
    """The start, end and name of each run of neighbours with one class, or with one speaker."""
    for name, group in groupby(segments, lambda segment: getattr(segment, label)):
        if name is not None:
            run = list(group)
            yield run[0].start, run[-1].end, name


def runs(labels: np.ndarray) -> list[tuple[int, int]]:
    """The start and the stop of each run of equal labels."""
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return list(pairwise([0, *changes.tolist(), len(labels)])) if len(labels) else []
