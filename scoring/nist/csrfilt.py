"""Apply a GLM to the words of a whole file, and leave the rest of each line as it was written."""

import re

from scoring.files import InputError, StrPath
from scoring.formats.ctm import BEGIN, END, NEXT, Word
from scoring.formats.fields import seconds
from scoring.formats.marks import check_parentheses
from scoring.text.mapping import Mapper

_LEXEMES = {"lex", "fp", "un-lex", "for-lex", "alpha", "acronym", "interjection", "propernoun", "other"}
# What comes before the words, the words, and what comes after them.
_PARTS = {
    "txt": re.compile(r"()(.*)()"),
    "trn": re.compile(r"()(.*)(\([^(]*\))"),
    "stm": re.compile(r"((?:\S+ ){4}\S+(?: <[^>]*>)?)(.*)()"),
    "ctm": re.compile(r"((?:\S+ ){4})(\S+)(.*)"),
    "rttm": re.compile(r"((?:\S+ ){5})(\S+)( .*)"),
}


def _ctm_lines(head: str, word: str, tail: str, mapper: Mapper, path: StrPath | None, number: int) -> list[str]:
    recording, channel, start, duration = head.split()
    if word.upper() in (BEGIN, NEXT, END) or start == "*":
        return [head + word.upper()]
    extra = tail.split()
    confidence = [extra.pop()] if extra and re.fullmatch(r"[-\d.e]+", extra[-1]) else []
    times = seconds(start, "start time", path, number), seconds(duration, "duration", path, number)
    made = mapper.word(Word(recording, channel, *times, " ".join([word, *extra])))
    if len(made) == 1 and not made[0].branches and not confidence:
        return [head + made[0].text]

    def lines(words: list[Word] | tuple[Word, ...]) -> list[str]:
        return [" ".join([*w[:2], f"{w.start:.3f}", f"{w.duration:.3f}", w.text, *confidence]) for w in words]

    if not made or not made[0].branches:
        return lines(made)
    marker = f"{recording} {channel} * * "
    listed = []
    for n, branch in enumerate(made[0].branches):
        listed += [marker + (NEXT if n else BEGIN), *lines(branch)]
    return [*listed, marker + END]


def filter_text(text: str, format: str, mapper: Mapper, path: StrPath | None = None) -> str:
    """What `csrfilt.sh -i FORMAT` prints, for stm, ctm, trn, rttm or txt."""
    output = []
    for number, written in enumerate(text.split("\n"), 1):
        line = " ".join(written.lstrip("\ufeff").split())
        if line.startswith(";;"):
            output.append(written.strip("\ufeff").lstrip())
        elif format == "rttm" and line and not (line.startswith("LEXEME") and _LEXEMES & set(line.split()[6:7])):
            output.append(line)
        elif line:
            if not (parts := _PARTS[format].fullmatch(line)):
                raise InputError(f"this is not a line of {format} format", path, number)
            head, words, tail = parts.groups()
            check_parentheses(words, path, number)
            if format == "ctm":
                output += _ctm_lines(head, words, tail, mapper, path, number)
                continue
            words = mapper.text(words)
            if format == "rttm" and " " in words:
                words = "_".join(re.findall(r"[{/}@]|[^\s{/}@]+", words))
            if words or format != "rttm":
                output.append(" ".join(f"{head} {words} {tail}".split()))
    return "".join(line + "\n" for line in output)
