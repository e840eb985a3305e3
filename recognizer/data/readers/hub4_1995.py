r"""LDC's 1995 Marketplace transcripts, and the descriptions of their speakers.

<broadcast id="show.950801" rev="951116">
[music/] [time=0.90]
A(bt=5.26 et=7.97): From the U\. N\. , [inhaling] ((good)) eve(ning)- [/music] [time=6.90] good evening.
<story id=1 topic="Rain" bt=8.00 et=20.00>
B: A turn in the training data may have no times.
</story>

{{speaker info for show.950801 rev="951116"}}
speaker_a_name: Ann Lee
speaker_a_sex: female
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from recognizer.data.readers.annotations import END, Annotation, Request, excluded, labels
from recognizer.data.readers.broadcasts import UNREAD, gaps, past_odd_stories, without_overlaps
from recognizer.data.readers.sgml import Tag, tags
from scoring.files import InputError
from scoring.formats.fields import interval, seconds
from scoring.formats.stm import Turn
from scoring.labels import condition_of_factors
from scoring.text.conventions import from_ldc

Speakers = dict[str, dict[str, str]]  # attributes, by letter
_INFO = re.compile(r"\{\{speaker info for\s+([^\s}]+)", re.IGNORECASE)
_SPEAKER = re.compile(r"\s*([A-Z]{1,2}\d*)\s*(?:\(bt=(\S+)\s+et=([^\s)]+)\s*\))?\s*:")
_EVENT = re.compile(r"\[(/[^\s\[\]/]+|[^\s\[\]/]+/)\](?:\s*\[time=([^\]]*)\])?")
_PHONE = re.compile("phone|fidelity")


def read(request: Request) -> Iterator[Annotation]:
    shows: dict[str, Speakers] = {}
    for file in [*request.files_that_start(r"<broadcast|\{\{speaker info"), *filter(None, [request.speakers])]:
        _, *parts = _INFO.split(request.text(file).lower())
        for show, text in zip(parts[::2], parts[1::2], strict=True):
            for letter, key, value in re.findall(r"^\s*speaker_([a-z\d]+)_(\w+):(.*)", text, re.MULTILINE):
                shows.setdefault(show, {}).setdefault(letter, {})[key] = value.strip()
    for file in request.files_that_start("<broadcast"):
        text = re.sub(r"\{\{[^{}]*\}\}", _blanked, _INFO.split(request.text(file))[0])
        yield past_odd_stories(partial(_read_broadcast, file, shows, request.notes), text, request.notes)
    request.notes.append("The 1995 format marks no speaking mode, so F0 holds spontaneous speech too.")


def _read_broadcast(file: Path, shows: dict[str, Speakers], notes: list[str], text: str) -> Annotation:
    broadcast = _Broadcast(file.stem, shows)
    for tag in tags(text, file):
        broadcast.take(tag)
    annotation = broadcast.transcript(file)
    notes.extend(broadcast.notes)
    return annotation


def _blanked(comment: re.Match[str]) -> str:
    return " " + "\n" * comment[0].count("\n")


@dataclass
class _Broadcast:
    """The state of reading one file, a line at a time."""

    recording: str
    shows: dict[str, Speakers]
    notes: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    turn: Turn | None = None  # being read; its end is END if it has no times
    now: float = 0.0  # the latest time that is known
    story_end: float = END
    sounding: set[str] = field(default_factory=set)  # the events that are going on
    heard: set[str] = field(default_factory=set)  # those under the words of the turn so far
    begun: bool = False

    def take(self, tag: Tag) -> None:
        if tag.name == "broadcast":
            if self.begun:
                raise tag.error("a second <broadcast> starts here; keep each in a file of its own")
            self.recording, self.begun = tag.get("id") or self.recording, True
        elif tag.name in ("story", "/story"):
            time, self.story_end = tag.span() if tag.name == "story" else (self.story_end, END)
            if self.turn and (self.turn.end == END or self.turn.end <= time):
                self._close(time)
            self.now = max(self.now, time) if time < END else self.now
        elif tag.name == UNREAD and self.now < self.story_end < END:
            self.turns.append(excluded(self.recording, "1", self.now, self.story_end))
        elif self.begun:
            for number, line in enumerate(tag.text.split("\n"), tag.line):
                self._take_line(line, tag.file, number)

    def transcript(self, file: Path) -> Annotation:
        if not self.begun:
            raise InputError("a 1995 transcript starts with <broadcast id=...>", file, 1)
        self._close(self.story_end)
        turns = without_overlaps(self.turns)
        covered = [(0.0, max((turn.end for turn in turns), default=0.0))]
        return Annotation(file, [*turns, *gaps(turns, covered, "fx")], covered=covered)

    def _take_line(self, line: str, file: Path, number: int) -> None:
        if (head := _SPEAKER.match(line)) and head[2]:
            start, end = interval(head[2], head[3], file, number)
            self._close(start)
            self.turn = Turn(self.recording, "1", head[1].lower(), start, end, line=number)
        elif head and self.turn and self.turn.end == END:  # nothing says where one voice ends and the next begins
            self.turn = self.turn if self.turn.speaker == head[1].lower() else replace(self.turn, speaker="several")
        elif head:
            self._close(self.now)
            self.turn = Turn(self.recording, "1", head[1].lower(), self.now, END, line=number)
        elif re.search(r"\b[be]t\s*=", line):
            raise InputError("a turn starts like `A(bt=5.26 et=7.97):`", file, number)
        first, *events = _EVENT.split(line[head.end() if head else 0 :])
        self._add_words(first, number)
        for mark, time, text in zip(events[::3], events[1::3], events[2::3], strict=True):
            self._take_event(mark.lower(), None if time is None else seconds(time, "time", file, number), file, number)
            self._add_words(text, number)

    def _take_event(self, mark: str, time: float | None, file: Path, number: int) -> None:
        name = mark.strip("/")
        if time is not None and self.turn and self.turn.start < time < self.turn.end:
            whole, self.turn = self.turn, replace(self.turn, end=time)
            self._close(time)
            self.turn = replace(whole, start=time, text="")
        if mark.endswith("/") and name in self.sounding and time is not None:
            self.notes.append(f"{file}:{number}: [{mark}] comes while it is going on, and is taken as its end.")
            mark = f"/{name}"
        self.sounding = self.sounding | {name} if mark.endswith("/") else self.sounding - {name}

    def _add_words(self, text: str, number: int) -> None:
        text = re.sub(r"\[(time=[^\]]*|audio_change|pause)\]|\\\d", "", text)
        text = re.sub(r"(?<=\w)\(\w+\)-", "-", re.sub(r"-\(\w+\)(?=\w)", "-", text))  # `hist(ory)-` was cut short
        text = re.sub(r"\{([^{}/]+)/[^{}]*\}", r"\1", text)
        has_words = bool(re.search(r"\w", re.sub(r"\[[^\]]*\]", "", text)))
        if has_words and not self.turn:  # nobody is named
            self.turn = Turn(self.recording, "1", "unknown", self.now, END, line=number)
        if self.turn:
            self.turn = replace(self.turn, text=f"{self.turn.text} {text}")
            self.heard |= self.sounding if has_words else set()

    def _close(self, time: float) -> None:
        """`time` is the end of a turn that has none."""
        turn, events, self.turn, self.heard = self.turn, self.heard, None, set()
        if turn is None:
            return
        self.now = max(time, turn.start) if turn.end == END else turn.end
        speaker = self.shows.get(self.recording.lower(), {}).get(turn.speaker, {})
        name = re.sub(r"\W+", "_", speaker.get("name", "unknown")).strip("_")
        is_native = bool(re.search(r"^(native|.*american|$)", speaker.get("dialect", "")))
        background = {"music" if "music" in event else "other" for event in events if not _PHONE.search(event)}
        condition = condition_of_factors(
            is_native, "low" if any(map(_PHONE.search, events)) else "high", "planned", background
        )
        name = f"{self.recording}_{turn.speaker}" if name in ("", "unknown") else name
        if words := from_ldc(turn.text):
            described = labels(condition, speaker.get("sex"))
            self.turns.append(replace(turn, speaker=name, end=self.now, labels=described, text=words))
