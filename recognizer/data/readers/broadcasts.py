"""What the Hub-4 formats share: NIST's treatment of overlaps and of the gaps between turns."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from recognizer.data.readers.annotations import Span, excluded, joined
from scoring.formats.stm import Turn

_SLIP = 0.05  # seconds of overlap that are only a transcriber's rounding
_GAP = 1.0


def without_overlaps(turns: Iterable[Turn]) -> list[Turn]:
    """Turns that overlap on one channel become one region that is not scored, as their words have no one order."""
    kept: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.channel, turn.start, turn.end)):
        if kept and kept[-1].channel == turn.channel and turn.start < kept[-1].end - _SLIP:
            kept[-1] = excluded(turn.recording, turn.channel, kept[-1].start, max(kept[-1].end, turn.end))
        else:
            kept.append(turn)
    return kept


def gaps(turns: Iterable[Turn], covered: Iterable[Span], condition: str) -> Iterator[Turn]:
    """Empty turns for the transcribed time between sorted turns, so that words heard there count against no speaker."""
    spans = joined(covered)
    for channel, channel_turns in groupby(turns, lambda turn: turn.channel):
        for before, after in pairwise(channel_turns):
            for low, high in spans:
                if (end := min(high, after.start)) - (start := max(low, before.end)) > _GAP:
                    yield Turn(before.recording, channel, "inter_segment_gap", start, end, ("o", condition, ""))
