"""LDC's SGML as a flat run of tags and text. End tags are optional and values often unquoted, so it is no XML."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scoring.files import InputError
from scoring.formats.fields import interval, seconds

# Atomic, or a tag that is never closed would be tried with every reading of every value.
_VALUE = r"""(?>"[^"\n]*"|'[^'\n]*'(?=[\s>/,])|[^\s<>"]+?(?=,?\s|/?>))"""
_ATTRIBUTE = rf"([\w.-]+)\s*=\s*({_VALUE})"
_PIECE = re.compile(
    rf"<!--.*?-->|<[!?][^<>]*>|<comment>[^<]*</comment>|<language\s[^<>=]*>"
    rf"|<(?P<name>/?[a-z][\w.-]*)(?P<rest>(?:[\s,]+{_ATTRIBUTE})*)\s*/?>"
    r"|(?P<text>[^<]+)|(?P<stray><[^\n]{0,60})",
    re.IGNORECASE | re.DOTALL,
)


class Tag(NamedTuple):
    name: str  # in lower case, as the attributes' are; an end tag's starts with `/`, and text has none
    attributes: dict[str, str]
    text: str
    file: Path
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.file, self.line)

    def get(self, *names: str) -> str:
        return next((self.attributes[name] for name in names if name in self.attributes), "")

    def need(self, *names: str) -> str:
        if not (value := self.get(*names)):
            raise self.error(f"<{self.name}> needs {' or '.join(names)}")
        return value

    def choice(self, name: str, *allowed: str) -> str:
        """In lower case, or nothing if it is not given."""
        if (value := self.get(name).lower()) and value not in allowed:
            raise self.error(f"{name} is one of {', '.join(allowed)}, not {value!r}")
        return value

    def time(self, *names: str) -> float:
        return seconds(self.need(*names), "time", self.file, self.line)

    def span(self) -> tuple[float, float]:
        start, end = self.need("starttime", "s_time", "bt"), self.need("endtime", "e_time", "et")
        return interval(start, end, self.file, self.line)


def _unquoted(value: str) -> str:
    """Some times have a quotation mark on one side only."""
    return value[1:-1] if value[0] == value[-1] and value[0] in "\"'" else value.strip("'")


def tags(text: str, file: Path) -> Iterator[Tag]:
    line = 1
    for piece in _PIECE.finditer(text):
        if piece["stray"]:
            raise InputError(f"this tag is not `<name key=value ...>`: {piece['stray']}", file, line)
        if piece["name"]:
            pairs = re.findall(_ATTRIBUTE, piece["rest"] + ">")
            attributes = {key.lower(): _unquoted(value) for key, value in pairs}
            yield Tag(piece["name"].lower(), attributes, "", file, line)
        elif piece["text"]:
            yield Tag("", {}, html.unescape(piece["text"]), file, line)
        line += piece[0].count("\n")
