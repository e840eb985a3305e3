"""Score only the regions of a UEM."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

from scoring.alignment.pairing import Channel, by_channel, channel_finder, midpoint
from scoring.formats.ctm import Word
from scoring.formats.stm import IGNORE, Turn
from scoring.formats.uem import Region

_SLACK = 0.2  # seconds that a turn may reach past a region: less than a word, and more than rounding


class Regions:
    def __init__(self, regions: Iterable[Region]) -> None:
        self._spans: dict[Channel, list[tuple[float, float]]] = {}
        for channel, listed in by_channel(regions).items():
            spans = self._spans[channel] = []
            for region in listed:
                if spans and region.start <= spans[-1][1]:
                    spans[-1] = spans[-1][0], max(spans[-1][1], region.end)
                else:
                    spans.append((region.start, region.end))
        self._find = channel_finder(self._spans)
        self._first_channels = dict(reversed(self._spans.keys()))

    def _of(self, recording: str, channel: str) -> list[tuple[float, float]]:
        key = self._find((recording, channel or self._first_channels.get(recording, "1")))
        return self._spans[key] if key else []

    def _latest(self, record: Turn | Word, time: float) -> tuple[float, float]:
        """The last region that begins by a time; an empty one if there is none."""
        spans = self._of(record.recording, record.channel)
        place = bisect_right(spans, (time, float("inf")))
        return spans[place - 1] if place else (0.0, -1.0)

    def covers(self, record: Turn | Word) -> bool:
        """Whether its channel has any region."""
        return bool(self._of(record.recording, record.channel))

    def holds(self, word: Word) -> bool:
        return midpoint(word) < self._latest(word, midpoint(word))[1]

    def restrict(self, turns: Iterable[Turn]) -> tuple[list[Turn], int]:
        """The turns of channels that have regions, those outside them marked as ignored; and how many an edge cuts.

        Nothing says which words of a turn lie on each side of an edge, so a turn that one cuts is ignored too.
        """
        kept, cut = [], 0
        for turn in filter(self.covers, turns):
            slack = min(_SLACK, (turn.end - turn.start) / 2)
            start, end = turn.start + slack, turn.end - slack
            is_whole, is_touched = end <= self._latest(turn, start)[1], start < self._latest(turn, end)[1]
            is_scored = is_whole or (is_touched and not turn.text.strip())
            cut += is_touched and not is_scored and not turn.ignored
            kept.append(turn if is_scored else replace(turn, text=IGNORE))
        return kept, cut
