"""A turn is a stretch of one speaker's speech, given in a file or found by the segmenter."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from recipes.recordings.sources import Source
from scoring.labels import described
from segmenter import Segment


class Turn(NamedTuple):
    segment: Segment
    condition: str = ""  # the focus condition, where it is given

    @property
    def cluster(self) -> tuple[str, str]:
        """One voice in one setting."""
        return self.segment.speaker or "", self.condition or self.segment.kind

    @property
    def is_spontaneous(self) -> bool:
        return described(self.condition).is_spontaneous if self.condition else self.segment.kind == "telephone"

    def pool(self, by: str, number: int) -> Hashable:
        """What the turns that share an adaptation have in common. `number` is this turn's place in its recording."""
        return {"speaker": self.cluster, "segment": number, "condition": self.cluster[1]}[by]

    def within(self, low: float, high: float) -> Turn | None:
        """The part of it between these times, if there is one."""
        start, end = max(low, self.segment.start), min(high, self.segment.end)
        return self._replace(segment=replace(self.segment, start=start, end=end)) if start < end else None

    def shifted(self, seconds: float) -> Turn:
        segment = self.segment
        return self._replace(segment=replace(segment, start=segment.start + seconds, end=segment.end + seconds))


class Recording(NamedTuple):
    """What a recogniser is given: about twenty minutes of audio at the most, and the turns in it."""

    name: str
    source: Source
    turns: list[Turn]  # in order; the last may end after the audio does
    turns_are_given: bool  # by the user; otherwise they are the segmenter's guess, and may meet inside a word
    channel: str = "1"
    origin: float = 0.0  # seconds of a long recording that come before this part
