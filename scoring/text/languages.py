"""How each language is read aloud. English has rules of its own; the others have their numbers from Unicode's CLDR."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

lazy from unicode_rbnf import FormatPurpose, RbnfEngine
lazy from unicode_rbnf.engine import RbnfError

from scoring.files import InputError
from scoring.text.readings import as_typed, bare_words, either
lazy from scoring.text import english

_CODE = re.compile(r"([a-z]{2,3})(?:[-_]\w+)*")
# Either mark may group thousands, and either may be the decimal mark: 1.500 is whole, and 1.5 is not.
_NUMBER = re.compile(r"([1-9]\d{0,2}(?:[.,]\d{3}){1,4}(?!\d)|\d{1,15})(?:[.,](\d{1,15}))?")
_PERCENT = {"de": "prozent", "es": "por ciento", "fr": "pour cent", "it": "per cento", "nl": "procent"}
_PERCENT |= {"pt": "por cento"}
_LAST_LATIN = "\u024f"
_NEVER = re.compile("(?!)")


class Language(NamedTuple):
    readings: Callable[[str], str]  # every reading of a phrase; see readings.py
    dependent: re.Pattern[str] = _NEVER  # finds a word whose reading may depend on its neighbours
    together: re.Pattern[str] = _NEVER  # finds two neighbours, with a blank between them, that are read as one phrase


def language_code(name: str) -> str:
    """`es` for `es`, `ES` or `es-MX`."""
    if not (match := _CODE.fullmatch(name.lower())):
        raise InputError(f"the language {name!r} is not a code such as en, es or zh")
    return "en" if match[1] == "eng" else match[1]


def guess_language(texts: Sequence[str]) -> str:
    """English, unless most letters are of another script; then `und`, for undetermined."""
    letters = [letter for letter in " ".join(texts[:1000])[:10_000] if letter.isalpha()]
    return "und" if 2 * sum(letter > _LAST_LATIN for letter in letters) > len(letters) else "en"


@cache
def language_of(name: str) -> Language:
    """The rules for a language code. Where CLDR has none, digits stay as they are."""
    if (code := language_code(name)) == "en":
        return Language(english.readings, english.DEPENDENT, english.TOGETHER)
    engine = RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None
    return Language(partial(_readings, engine, _PERCENT.get(code, "")))


def _readings(engine: RbnfEngine | None, percent: str, phrase: str) -> str:
    text = as_typed(phrase).replace("%", f" {percent} ")
    return " ".join(bare_words(_NUMBER.sub(partial(_number, engine), text) if engine else text))


def _number(engine: RbnfEngine, match: re.Match[str]) -> str:
    """Every gender and case of a number, and its reading as a year."""
    whole = re.sub("[.,]", "", match[1])
    number, readings = f"{whole}.{match[2]}" if match[2] else whole, []
    for purpose in [FormatPurpose.CARDINAL, *([FormatPurpose.YEAR] if len(match[0]) == 4 else [])]:
        with suppress(RbnfError, ValueError):  # not every language has a rule for every kind of number
            spelt = engine.format_number(number, purpose)
            readings += [spelt.text, *sorted(spelt.text_by_ruleset.values())]
    return f" {either(*readings)} " if readings else match[0]
