"""STM: one reference turn a line, after optional declarations of labels and of the categories that group them.

;; CATEGORY "1" "Focus condition" ""
;; LABEL "F0" "Baseline" "Prepared wideband speech"
show1 1 anchor 14.08 17.84 <O,F0,female> good evening (uh) { i'm / i am } here
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.fields import decimal, interval, line_of, rows, wrong_layout
from scoring.formats.spreadsheets import unquoted

IGNORE = "IGNORE_TIME_SEGMENT_IN_SCORING"
MOST_LABELS = 100  # of one turn
_DECLARATION = re.compile(r'^[^\S\n]*;;[^\S\n]*(LABEL|CATEGORY)[^\S\n]+(".*)$', re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Turn:
    """What one speaker said between two times, in seconds. `text` may hold NIST's marks."""

    recording: str
    channel: str
    speaker: str
    start: float
    end: float
    labels: tuple[str, ...] = ()
    text: str = ""
    line: int | None = field(default=None, compare=False, repr=False)

    @property
    def ignored(self) -> bool:
        """Whether this marks a region that is not scored."""
        text = self.text.upper()
        return IGNORE in text or IGNORE.replace("_", "") in text


@dataclass(frozen=True, slots=True)
class Label:
    """A label's declaration. `//` in a heading breaks the line. `category` is the id of the category above it."""

    id: str
    heading: str = ""
    description: str = ""
    category: str | None = None


@dataclass(frozen=True, slots=True)
class Category:
    id: str
    title: str = ""
    description: str = ""


@dataclass(frozen=True)
class Stm:
    turns: list[Turn]
    labels: list[Label] = field(default_factory=list)
    categories: list[Category] = field(default_factory=list)


def _turn(fields: list[str], path: StrPath | None, line: int) -> Turn:
    if len(fields) < 5:
        raise wrong_layout("recording channel speaker start end [<labels>] words", fields, path, line)
    start, end = interval(fields[3], fields[4], path, line)
    text = " ".join(fields[5:])
    labels: tuple[str, ...] = ()
    if text.startswith("<"):
        listed, closed, text = text[1:].partition(">")
        labels = tuple(label.strip() for label in listed.split(",")) if listed.strip() else ()
        if not closed or any(" " in label for label in labels):
            raise InputError("labels are written `<one,two>`: a comma or the closing `>` is missing", path, line)
        if len(labels) > MOST_LABELS:
            raise InputError(f"this turn is past the limit of {MOST_LABELS} labels", path, line)
    return Turn(fields[0], fields[1], fields[2], start, end, labels, text.lstrip(), line)


def parse_stm(text: str, path: StrPath | None = None) -> Stm:
    stm = Stm([_turn(fields, path, line) for line, fields in rows(text)])
    for match in _DECLARATION.finditer(text):
        name, heading, description = [*re.findall(r'"([^"]*)"', match[2]), "", "", ""][:3]
        if not name:
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f'expected `;; {match[1]} "id" "heading" "description"`', path, line)
        if match[1].upper() == "CATEGORY":
            stm.categories.append(Category(name, heading, description))
        else:
            stm.labels.append(Label(name, heading, description, stm.categories[-1].id if stm.categories else None))
    return Stm(stm.turns, list(dict.fromkeys(stm.labels)), list(dict.fromkeys(stm.categories)))  # `cat` repeats them


def read_stm(path: StrPath) -> Stm:
    """The turns in the file's order, and the declarations."""
    return parse_stm(unquoted(read_text(path)), path)


def _declarations(stm: Stm) -> Iterable[str]:
    def labels(group: Iterable[Label]) -> list[str]:
        return [f';; LABEL "{label.id}" "{label.heading}" "{label.description}"\n' for label in group]

    declared = {category.id for category in stm.categories}
    yield from labels(label for label in stm.labels if label.category not in declared)
    for category in stm.categories:
        yield f';; CATEGORY "{category.id}" "{category.title}" "{category.description}"\n'
        yield from labels(label for label in stm.labels if label.category == category.id)


def _format(turn: Turn) -> str:
    # Without `<>` in front, a first word such as `<unk>` would be read back as a label.
    labels = [f"<{','.join(turn.labels)}>"] if turn.labels or turn.text.lstrip().startswith("<") else []
    times = decimal(turn.start), decimal(turn.end)
    return line_of(turn.recording, turn.channel, turn.speaker, *times, *labels, *turn.text.split())


def format_stm(stm: Stm | Iterable[Turn]) -> str:
    if isinstance(stm, Stm):
        return "".join(_declarations(stm)) + format_stm(stm.turns)
    return "".join(map(_format, stm))


def write_stm(path: StrPath, stm: Stm | Iterable[Turn]) -> None:
    write_text(path, format_stm(stm))
