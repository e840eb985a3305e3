"""CTM: one time-marked word a line.

show1 1 12.40 0.31 today 0.97           recording channel start duration word [confidence [type [speaker]]]
show1 1 * * <ALT_BEGIN>                 alternatives, of which the best-fitting one is scored
show1 1 12.71 0.20 it's
show1 1 * * <ALT>
show1 1 12.71 0.20 its
show1 1 * * <ALT_END>
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from sys import intern
from typing import NamedTuple

from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.fields import LATEST_TIME, decimal, line_of, number, rows, seconds, warn, wrong_layout

BEGIN, NEXT, END = "<ALT_BEGIN>", "<ALT>", "<ALT_END>"
_LAYOUT = "recording channel start duration word [confidence]"
_TIMES = re.compile(r"[\d.]+ -?[\d.]+")
_ROUNDING = -0.025  # seconds; NIST's own references have durations of -0.01 and -0.02
_TYPES = frozenset(["lex", "frag", "fp", "un-lex", "for-lex", "non-lex", "misc", "noscore"])


class Word(NamedTuple):
    """A word and its time in seconds. A set of alternatives is one Word with `branches`: see `alternatives`."""

    recording: str
    channel: str
    start: float
    duration: float
    text: str
    confidence: float | None = None
    branches: tuple[tuple[Word, ...], ...] = ()

    @property
    def end(self) -> float:
        return self.start + self.duration


def alternatives(branches: Sequence[Sequence[Word]]) -> Word:
    """One Word that spans the given branches. A branch may be empty, but not all of them."""
    words = [word for branch in branches for word in branch]
    start = min(word.start for word in words)
    duration = max(word.end for word in words) - start
    text = " / ".join(" ".join(word.text for word in branch) or "@" for branch in branches)
    return Word(*words[0][:2], start, duration, f"{{ {text} }}", None, tuple(map(tuple, branches)))


def share_time(word: Word, texts: Sequence[str]) -> list[Word]:
    """Words that take the place of `word`, each with an equal share of its time."""
    each = word.duration / max(len(texts), 1)
    return [Word(*word[:2], word.start + each * n, each, text, word.confidence) for n, text in enumerate(texts)]


def _word(fields: list[str], path: StrPath | None, line: int) -> Word:
    if not 5 <= len(fields) <= 8 or (len(fields) > 6 and fields[6].lower() not in _TYPES):
        raise wrong_layout(_LAYOUT, fields, path, line)
    confidence = None
    if len(fields) > 5 and fields[5].upper() not in ("NA", "<NA>"):
        confidence = number(fields[5], "confidence", path, line)
    start, duration = number(fields[2], "start time", path, line), number(fields[3], "duration", path, line)
    if abs(start) > LATEST_TIME or abs(duration) > LATEST_TIME:  # one of these says what is wrong
        seconds(fields[2], "start time", path, line)
        seconds(fields[3], "duration", path, line)
    return Word(intern(fields[0]), fields[1], start, duration, intern(fields[4]), confidence)


def _ordinary_word(fields: list[str]) -> Word | None:
    """`_word` in a third of the time, for a line with nothing odd about it."""
    if not 5 <= len(fields) <= 6 or fields[4][0] == "<":
        return None
    try:
        start, duration, confidence = float(fields[2]), float(fields[3]), float(fields[5]) if fields[5:] else None
    except ValueError:
        return None
    in_range = 0 <= start <= LATEST_TIME and 0 <= duration <= LATEST_TIME and 0 <= (confidence or 0) <= 1
    if not in_range or "_" in fields[2] or "_" in fields[3] or "_" in fields[-1]:  # float() reads 1_0 as 10
        return None
    return tuple.__new__(Word, (intern(fields[0]), fields[1], start, duration, intern(fields[4]), confidence, ()))


def _marker(fields: list[str]) -> str | None:
    if len(fields) > 4 and fields[4][0] == "<" and fields[4].upper() in (BEGIN, NEXT, END):
        return fields[4].upper()
    return None


def _branches(lines: Iterator[tuple[int, list[str]]], path: StrPath | None, opened: int) -> list[list[Word]]:
    """Read on from an <ALT_BEGIN> to its <ALT_END>."""
    branches: list[list[Word]] = [[]]
    for line, fields in lines:
        marker = _marker(fields)
        if marker == END:
            if len({word[:2] for branch in branches for word in branch}) > 1:
                raise InputError("these alternatives belong to more than one recording or channel", path, opened)
            return branches
        if marker == BEGIN:
            raise InputError(f"alternatives cannot nest, and those of line {opened} are still open", path, line)
        if marker == NEXT:
            branches.append([])
        elif fields[2:5] != ["*", "*", "@"]:
            branches[-1].append(_word(fields, path, line))
    raise InputError(f"{BEGIN} has no {END}", path, opened)


def numbered_words(text: str, path: StrPath | None = None) -> Iterator[tuple[int, Word]]:
    """Each word with the number of its line. Recognisers write lines with no word, which are left out."""
    lines = rows(text)
    wordless, negative, any_word = [], [], False
    for line, fields in lines:
        if word := _ordinary_word(fields):
            any_word = True
            yield line, word
        elif len(fields) == 4 and _TIMES.fullmatch(" ".join(fields[2:])):
            wordless.append(line)
        elif (marker := _marker(fields)) is None:
            word, any_word = _word(fields, path, line), True
            if word.duration < _ROUNDING or word.start < 0:
                negative.append(line)
            yield line, word
        elif marker != BEGIN:
            raise InputError(f"{marker} has no {BEGIN} before it", path, line)
        elif any(branches := _branches(lines, path, line)):
            any_word = True
            yield line, alternatives(branches)
    if wordless and not any_word:
        raise InputError(f"expected `{_LAYOUT}`, found 4 fields", path, wordless[0])
    if path is not None:  # text with no path is our own, read a second time
        warn("this line has no word, and is left out", path, wordless)
        warn("this word has a negative time or duration; it is placed by its middle, as any other", path, negative)


def parse_ctm(text: str, path: StrPath | None = None) -> list[Word]:
    return [word for _, word in numbered_words(text, path)]


def read_ctm(path: StrPath) -> list[Word]:
    """The words in the file's order."""
    return parse_ctm(read_text(path), path)


def _format(word: Word) -> str:
    if word.branches:
        begin, between, end = (line_of(word.recording, word.channel, "*", "*", mark) for mark in (BEGIN, NEXT, END))
        return begin + between.join(map(format_ctm, word.branches)) + end
    confidence = () if word.confidence is None else (decimal(word.confidence),)
    return line_of(word.recording, word.channel, decimal(word.start), decimal(word.duration), word.text, *confidence)


def format_ctm(words: Iterable[Word]) -> str:
    return "".join(map(_format, words))


def write_ctm(path: StrPath, words: Iterable[Word]) -> None:
    write_text(path, format_ctm(words))
