"""Text that can be read aloud in several ways, held in one string with the likeliest reading first.

The marks are control characters, so that no rule for braces or slashes in written text mistakes them for its own.
"""

import re
import unicodedata

from scoring.formats.marks import NULL

_OPEN, _OR, _CLOSE = "\x01", "\x02", "\x03"
_MARKS = {_OPEN: "{", _OR: "/", _CLOSE: "}"}
_INNERMOST = re.compile(f"{_OPEN}([^{_OPEN}{_OR}{_CLOSE}]*)[^{_OPEN}{_CLOSE}]*{_CLOSE}")
_EMPTY_BRANCH = re.compile(r"(?<=[{/]) +(?=[/}])")
_ELISIONS = frozenset(["'em", "'til", "'tis", "'twas", "'cause", "'bout"])
_TYPED = str.maketrans(
    {"\u2019": "'", "\u2018": "'", "\u02bc": "'", "\u00ad": "", "\u2212": "-", "\u2013": "-", "\u2011": "-"}
    | dict.fromkeys(_MARKS, " ")
)


def either(*readings: str) -> str:
    """Any one of the readings. An empty one is silence."""
    distinct = list(dict.fromkeys(readings))
    return distinct[0] if len(distinct) == 1 else f" {_OPEN} {f' {_OR} '.join(distinct)} {_CLOSE} "


def as_typed(written: str) -> str:
    """Written text with its accents composed, a typewriter's apostrophes and hyphens, and none of our marks."""
    return unicodedata.normalize("NFC", written).translate(_TYPED)


def bare_words(text: str) -> list[str]:
    """The words and the marks of readings, in lower case and without punctuation."""
    words = []
    for token in text.lower().split():
        if token.isalpha() or token in _MARKS:
            words.append(token)
        else:
            kept = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in token)
            words += filter(None, (word if word in _ELISIONS else word.strip("'") for word in kept.split()))
    return words


def likeliest(readings: str) -> str:
    """The first reading."""
    while _OPEN in readings:
        readings = _INNERMOST.sub(r"\1", readings)
    return " ".join(readings.split())


def as_alternations(readings: str) -> str:
    """Every reading, in NIST's `{ one / another / @ }`."""
    return with_nulls(" ".join(_MARKS.get(word, word) for word in readings.split())) if _OPEN in readings else readings


def with_nulls(transcript: str) -> str:
    """A transcript with `@` in each branch that has no word."""
    return _EMPTY_BRANCH.sub(f" {NULL} ", transcript)
