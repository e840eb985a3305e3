"""What the pipeline asks of a recogniser. All that comes before and after it is shared."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from recipes.components import Component
from recipes.engine.workers import Workers
from recipes.recordings.turns import Recording, Turn
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.words.forms import Form


class Recognised(NamedTuple):
    turns: list[list[Hypotheses]]  # the pieces of each turn
    duration: float  # of the recording, in seconds


class RecognisedTurn(NamedTuple):
    recording: str
    channel: str
    turn: Turn
    pieces: list[Hypotheses]  # with times from the start of the recording


class Recogniser(Component, ABC):
    """Its fields are its own settings."""

    defaults: ClassVar[Mapping[str, Any]] = {}  # for the shared settings, such as {"search.beam": 7.0}
    # Which of `models`, `search`, `adaptation` and `rescoring` it reads: whole sections, or keys such as "search.beam".
    # A change to any other is refused.
    reads: ClassVar[Sequence[str]] = ()
    doubtful_below: ClassVar[float] = 0.0  # a mean confidence: it gets less for a language that it does not know

    @property
    def hears_whole_recordings(self) -> bool:
        """Whether it does without the segmenter."""
        return False

    @abstractmethod
    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterable[Recognised | Exception]:
        """One result for each recording, in order: an error if its audio cannot be read."""

    def form(self) -> Form:
        """How it writes. Captions, text and JSON keep written words as they are, and a CTM has them as spoken."""
        return Form()

    def idle_settings(self, system: SharedSettings) -> Mapping[str, Sequence[str]]:
        """The keys that it reads, but that the system's other settings switch off, under each cause."""
        return {}


class Place(NamedTuple):
    """Where a piece belongs."""

    recording: int
    turn: int


def by_turn(
    recordings: Sequence[Recording],
    durations: Iterable[float | Exception],
    pieces: Iterable[tuple[Place, Hypotheses]],
) -> Iterator[Recognised | Exception]:
    """The results of `Recogniser.recognise`, from the hypotheses for all the recordings' pieces."""
    turns: list[list[list[Hypotheses]]] = [[[] for _ in recording.turns] for recording in recordings]
    for place, hypotheses in pieces:
        turns[place.recording][place.turn].append(hypotheses)
    for heard, duration in zip(turns, durations, strict=True):
        yield duration if isinstance(duration, Exception) else Recognised(heard, duration)
