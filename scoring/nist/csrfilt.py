"""Apply a GLM to the words of a whole file, and leave the rest of each line as it was written."""

import logging
import re

from scoring.files import InputError, StrPath
from scoring.formats.ctm import BEGIN, END, NEXT
from scoring.formats.fields import number
from scoring.formats.marks import NULL, check_parentheses
from scoring.text.mapping import Mapper

_LEXEMES = {"lex", "fp", "un-lex", "for-lex", "alpha", "acronym", "interjection", "propernoun", "other"}
# What comes before the words, the words, and what comes after them.
_PARTS = {
    "txt": re.compile(r"()(.*)()"),
    "trn": re.compile(r"()(.*)(\([^(]*\))"),
    "stm": re.compile(r"((?:\S+ ){4}\S+(?: <[^>]*>)?)(.*)()"),
    "rttm": re.compile(r"((?:\S+ ){5})(\S+)( .*)"),
}


class _CtmFilter:
    """csrfilt's way with a CTM, which loses track of its fields once the rules have run.

    A number at the end of a line is the confidence, and every `/` parts alternatives whatever the braces say: so
    `four {zero / oh}` becomes `four zero` or `oh`. `misread` lists the words that this changes.
    """

    def __init__(self, mapper: Mapper, path: StrPath | None) -> None:
        self._mapper, self._path = mapper, path
        self._mapped: dict[str, list[str]] = {}
        self.misread: list[str] = []

    def _branches(self, word: str, fields: list[str]) -> list[list[str]]:
        if len(fields) == 1 and fields == self._mapped[word] and "/" not in fields[0]:
            return [fields]
        branches = [branch.replace("{", "").replace("}", "").split() for branch in " ".join(fields).split("/")]
        if [[part for part in branch if part != NULL] for branch in branches] != self._mapper.readings(word):
            self.misread.append(f"{word!r} becomes {' or '.join(repr(' '.join(branch)) for branch in branches)}")
        return branches

    def lines(self, fields: list[str], line_number: int) -> list[str]:
        recording, channel, start, duration, word, *extra = fields
        if start == "*" or (word[0] == "<" and word.upper() in (BEGIN, NEXT, END)):
            return [" ".join([*fields[:4], word.upper()])]
        if word not in self._mapped:
            check_parentheses(word, self._path, line_number)
            self._mapped[word] = self._mapper.text(word).replace("{", " { ").replace("}", " } ").split()
        rest = self._mapped[word] + extra
        if len(rest) == 1:
            if extra:
                self.misread.append(f"{word!r} becomes {rest[0]!r}")
            return [" ".join(fields[:4] + rest)]
        confidence = f" {rest.pop()}" if rest and not rest[-1].strip("-.0123456789") else ""
        first = number(start, "start time", self._path, line_number)
        length = number(duration, "duration", self._path, line_number)
        branches = self._branches(word, rest)
        lines: list[str] = []
        for branch in branches:
            if len(branches) > 1:
                lines.append(f"{recording} {channel} * * {NEXT if lines else BEGIN}")
            for n, part in enumerate(branch):
                each = length / len(branch)
                lines.append(f"{recording} {channel} {first + each * n:.3f} {each:.3f} {part}{confidence}")
        return lines if len(branches) == 1 else [*lines, f"{recording} {channel} * * {END}"]


def _filter_line(line: str, format: str, mapper: Mapper, path: StrPath | None, line_number: int) -> list[str]:
    if format == "rttm" and not (line.startswith("LEXEME") and _LEXEMES & set(line.split()[6:7])):
        return [line]
    if not (parts := _PARTS[format].fullmatch(line)):
        raise InputError(f"this is not a line of {format} format", path, line_number)
    head, words, tail = parts.groups()
    check_parentheses(words, path, line_number)
    words = mapper.text(words)
    if format == "rttm" and " " in words:
        words = "_".join(re.findall(r"[{/}@]|[^\s{/}@]+", words))
    return [" ".join(f"{head} {words} {tail}".split())] if words or format != "rttm" else []


def _filter_ctm(text: str, mapper: Mapper, path: StrPath | None) -> list[str]:
    ctm, output = _CtmFilter(mapper, path), []
    for line_number, written in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        fields = written.split()
        if fields and fields[0].startswith(";;"):
            output.append(written.lstrip())
        elif len(fields) > 4:
            output += ctm.lines(fields, line_number)
        elif 0 < len(fields) < 4:  # with four it has no word, and is dropped
            raise InputError("this is not a line of ctm format", path, line_number)
    if ctm.misread:
        first, *others = ctm.misread
        count = f" (and {len(others):,} more like it)" if others else ""
        cause = "%s: as in NIST's csrfilt, %s%s; `hub4 score` reads such words as they were meant"
        logging.getLogger("hub4").warning(cause, path or "input", first, count)
    return output


def filter_text(text: str, format: str, mapper: Mapper, path: StrPath | None = None) -> str:
    """What `csrfilt.sh -i FORMAT` prints, for stm, ctm, trn, rttm or txt."""
    if format == "ctm":
        return "".join(line + "\n" for line in _filter_ctm(text, mapper, path))
    output = []
    for line_number, written in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        line = " ".join(written.split())
        if line.startswith(";;"):
            output.append(written.lstrip())
        elif line:
            output += _filter_line(line, format, mapper, path, line_number)
    return "".join(line + "\n" for line in output)
