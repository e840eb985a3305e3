"""What the Hub-4 formats share: going on past a fault, and NIST's treatment of overlaps and of gaps."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise

from recognizer.data.readers.annotations import Annotation, Span, excluded, joined
from scoring.files import InputError
from scoring.formats.stm import Turn

_SLIP = 0.05  # seconds of overlap that are only a transcriber's rounding
_GAP = 1.0
UNREAD = "unread"  # the tag that takes the place of a story's contents
_STORY = re.compile(r"<(story|section)\s[^\n]*?>(?=\s*\n)(.*?)(?=</\1\s*>|<\1\s)", re.IGNORECASE | re.DOTALL)
_BACKGROUND = re.compile(r"\s*<background\s[^<>]*>\s*", re.IGNORECASE)


def past_odd_stories(read: Callable[[str], Annotation], text: str, notes: list[str]) -> Annotation:
    """Read a transcript. A story with a fault in it is not scored, and is named, unless nothing else is left."""
    faults: list[InputError] = []
    while True:
        try:
            annotation = read(text)
            break
        except InputError as error:
            faults.append(error)
            if text == (text := _without_story(text, error.line or 0)):
                raise
    if faults and all(turn.ignored or not turn.text for turn in annotation.turns):
        raise faults[0]
    notes.extend(f"{fault}. That story is not scored." for fault in faults)
    return annotation


def _without_story(text: str, line: int) -> str:
    """The text with the story around a line emptied. Lines keep their numbers, and backgrounds still change."""
    for story in _STORY.finditer(text):
        first, lines = text.count("\n", 0, story.start()) + 1, story[2].split("\n")
        if first <= line < first + len(lines):
            kept = [row if _BACKGROUND.fullmatch(row) and n != line else "" for n, row in enumerate(lines, first)]
            return text[: story.start(2)] + "\n".join(kept) + f"<{UNREAD}>" + text[story.end(2) :]
    return text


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
