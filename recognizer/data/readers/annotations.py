"""What a reader is asked for, and what it finds."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from recognizer.confinement import file_in
from recognizer.data.corpus import visible_files
from scoring.files import InputError, read_text
from scoring.formats.stm import IGNORE, Stm, Turn, parse_stm
from scoring.labels import FOCUS_CONDITIONS, SEX_LABELS

END = math.inf  # as a turn's end: that of its recording
Span = tuple[float, float]  # seconds
_FOCUS_LABELS = "\n".join(f';; LABEL "{name}" "{c.heading}" "{c.description}"' for name, c in FOCUS_CONDITIONS.items())
DECLARATIONS = parse_stm(f"""
;; CATEGORY "0" "" ""
;; LABEL "O" "Overall" ""
;; CATEGORY "1" "Focus condition" ""
{_FOCUS_LABELS}
;; LABEL "GAP" "No//speech" "Music or noise alone"
;; CATEGORY "2" "Sex" ""
;; LABEL "female" "Female" ""
;; LABEL "male" "Male" ""
;; LABEL "child" "Child" ""
;; LABEL "unknown" "Unknown" ""
""")


@dataclass(frozen=True)
class Request:
    source: Path  # a file or a folder
    folder: Path  # the corpus being built, where a kind that makes audio puts it
    speakers: Path | None = None
    encoding: str | None = None
    settings: Mapping[str, Any] | Iterable[str] = ()  # for the kinds that make audio
    language: str = "en"  # in which the numbers of written text are spelt out
    notes: list[str] = field(default_factory=list)  # for the user: what a reader had to assume or leave out
    texts: set[Path] = field(default_factory=set)  # the files that were read, and so are no recordings

    @property
    def home(self) -> Path:
        """The source's folder."""
        return self.source if self.source.is_dir() else self.source.parent

    def claim(self, path: Path) -> Path:
        """A file that is about to be read as text. Unless the user named it, it may not be a link out of the folder."""
        if path not in (self.source, self.speakers):
            file_in(self.home, path.relative_to(self.home))
        self.texts.add(path)
        return path

    def text(self, path: Path) -> str:
        try:
            return read_text(self.claim(path), self.encoding or "utf-8").removeprefix("\ufeff")
        except LookupError, UnicodeError:
            raise InputError(f"cannot be read as {self.encoding}", path) from None

    def files(self, *suffixes: str) -> list[Path]:
        """The source if it is a file, or else the files in and under it whose names end so, in either case."""
        if self.source.is_file():
            return [self.source]
        return [path for path in visible_files(self.source) if path.name.lower().endswith(suffixes)]

    def files_that_start(self, pattern: str) -> list[Path]:
        """LDC's transcripts have no one suffix, and lie among manuals that quote their tags."""

        def head(path: Path) -> str:
            with path.open("rb") as file:
                return file.read(2048).replace(b"\0", b"").decode("ascii", "ignore")

        start = re.compile(rf"\s*(<[!?][^<>]*>\s*)*(?:{pattern})", re.IGNORECASE)
        return [path for path in self.files("") if path == self.source or start.match(head(path))]


class Sentence(NamedTuple):
    """A sentence or a caption, in spoken form, of a text that is still to be timed."""

    text: str
    speaker: str  # empty if the text names none
    opens_paragraph: bool  # or follows a blank screen, or another speaker
    shown: Span | None = None


@dataclass(frozen=True)
class Annotation:
    """The turns of one recording. In their text, `[name]` is a noise."""

    file: Path  # where their lines are
    turns: list[Turn]
    audio: Path | None = None  # None leaves it to be found by the recording's id, or else by an alias
    aliases: tuple[str, ...] = ()
    covered: list[Span] | None = None  # what was transcribed, if not all; the rest is not scored
    declared: Stm | None = None  # the labels of turns that come from an STM file, whose words are then left alone
    sentences: Sequence[Sentence] = ()  # the same words, where the turns' times are rough or unknown


def excluded(recording: str, channel: str, start: float, end: float) -> Turn:
    """A region that is not scored, as NIST writes one."""
    return Turn(recording, channel, "excluded_region", start, end, ("o", "", "unknown"), IGNORE)


def labels(condition: str = "", sex: str | None = None) -> tuple[str, ...]:
    known = SEX_LABELS | {"child": "child"}
    return "o", *([condition.lower()] if condition else []), known.get((sex or "").strip().lower(), "unknown")


def by_recording(turns: Iterable[Turn]) -> list[list[Turn]]:
    groups: dict[str, list[Turn]] = {}
    for turn in turns:
        groups.setdefault(turn.recording, []).append(turn)
    return list(groups.values())


def spans_of(turns: Iterable[Turn]) -> list[Span]:
    return [(turn.start, turn.end) for turn in turns]


def joined(spans: Iterable[Span], within: float = 0.0) -> list[Span]:
    """In order, with those that overlap, or are no more than `within` seconds apart, made one."""
    kept: list[Span] = []
    for start, end in sorted(spans):
        if kept and start <= kept[-1][1] + within:
            kept[-1] = kept[-1][0], max(kept[-1][1], end)
        else:
            kept.append((start, end))
    return kept
