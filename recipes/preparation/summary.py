"""What a prepared corpus holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scoring.formats.stm import Turn
from scoring.labels import condition_of, sex_of
from scoring.report import aligned_table
from scoring.text.conventions import NOISE

_FASTEST = 700 / 60  # words a second, beyond which NIST took a turn's times to be wrong


@dataclass(frozen=True)
class Summary:
    folder: Path
    turns: list[Turn] = field(repr=False)
    seconds: dict[str, float] = field(repr=False)  # of each recording that has audio
    notes: list[str]  # what was assumed or left out

    def __str__(self) -> str:
        spoken = [(turn, _count(turn)) for turn in self.turns if turn.text and not turn.ignored]
        groups = {"All": spoken}
        for key in (condition_of, sex_of):
            for name in sorted(filter(None, {key(turn) for turn, _ in spoken})):
                groups[name] = [(turn, words) for turn, words in spoken if key(turn) == name]
        rows = [
            ["", "Turns", "Speakers", "Words", "Minutes"],
            *([name, *_cells(group)] for name, group in groups.items()),
        ]
        recordings = len({turn.recording for turn in self.turns})
        unscored = _minutes([turn for turn in self.turns if turn.ignored])
        head = f"{self.folder}: {recordings} recording{'s' * (recordings != 1)}"
        head += f", {sum(self.seconds.values()) / 60:.1f} minutes of audio, {unscored} minutes not scored"
        notes = list(self.notes)
        if hurried := [turn for turn, words in spoken if words > 2 + _FASTEST * (turn.end - turn.start)]:
            place = f"{hurried[0].recording} at {hurried[0].start:g} s"
            notes.append(f"{len(hurried)} turns, such as {place}, have over 700 words a minute; check their times.")
        return "\n\n".join(filter(None, [head, aligned_table(rows), "\n".join(notes)]))


def _count(turn: Turn) -> int:
    return len(NOISE.sub("", turn.text).split())


def _minutes(turns: Sequence[Turn]) -> str:
    return f"{sum(turn.end - turn.start for turn in turns) / 60:.1f}"


def _cells(counted: Sequence[tuple[Turn, int]]) -> list[str]:
    turns = [turn for turn, _ in counted]
    numbers = len(turns), len({turn.speaker for turn in turns}), sum(words for _, words in counted)
    return [*map(str, numbers), _minutes(turns)]
