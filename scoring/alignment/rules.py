"""What counts as a word, and when two words are the same."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scoring.formats.marks import is_optional, retag, untag
from scoring.spelling import caseless, plain

Characters = Literal["all", "non-ascii"]


def ascii_lower(text: str) -> str:
    """Only A to Z change, as in NIST's tools."""
    return text.encode("utf-8", "surrogatepass").lower().decode("utf-8", "surrogatepass")


def ascii_upper(text: str) -> str:
    return text.encode("utf-8", "surrogatepass").upper().decode("utf-8", "surrogatepass")


class Entry(NamedTuple):
    shown: str  # as reports print it
    key: str  # as it is compared
    optional: bool
    fragment: bool


@dataclass(frozen=True)
class Rules:
    """How to read words. sclite's flag for each is in brackets."""

    optional: bool = True  # [-D] leaving out `(word)` is correct
    fragments: bool = True  # [-F] `pre-` matches `press`
    tags: bool = False  # `word;tag` is `word`, and so is `word*`
    case_sensitive: bool = False  # [-s]
    characters: Characters | None = None  # [-c, -c NOASCII] align characters; "non-ascii" keeps English words whole
    drop_hyphens: bool = False  # [-c DH]
    by_time: bool = False  # [-T] costs come from the words' times
    unit_costs: bool = False  # every error costs 1, as in Levenshtein's distance, in place of NIST's 4, 3 and 3
    language: str | None = ""  # [-e] None: only a to z have another case
    literal: bool = False  # as in sclite, a curly apostrophe or a decomposed accent makes another word

    def lower(self, text: str) -> str:
        if self.case_sensitive:
            return text
        if self.language is None:
            return ascii_lower(text)
        return (text.replace("I", "\u0131").replace("İ", "i") if "turkish" in self.language else text).lower()

    def upper(self, text: str) -> str:
        if self.case_sensitive:
            return text
        if self.language is None:
            return ascii_upper(text)
        return (text.replace("i", "İ") if "turkish" in self.language else text).upper()

    def entry(self, token: str) -> Entry:
        shown = self.lower(token)
        if self.tags and (";" in shown or "\\" in shown):
            shown = untag(shown)
        if self.tags and len(shown) > 1:
            shown = shown[:-1] if shown.endswith("*") else shown
        optional = self.optional and is_optional(shown)
        key = shown[1:-1] if optional else shown
        fragment = self.fragments and (shown.startswith("-") or key.endswith("-"))  # to sclite, `(-ing)` is none
        if not key.isascii() and not self.literal:
            key = plain(key) if self.case_sensitive else caseless(key)
        return Entry(shown, key, optional, fragment)

    def split(self, token: str) -> list[str]:
        """A word's characters, each optional if the word is."""
        shown, _, optional, _ = self.entry(token)
        word = unicodedata.normalize("NFC", shown[1:-1] if optional else shown)
        if len(word) <= 1:
            return [token]
        word = word.replace("-", "") if self.drop_hyphens else word
        parts = re.findall(r"[\0-\x7f]+|." if self.characters == "non-ascii" else ".", word) or ["-"]
        if parts == [shown]:
            return [token]
        parts = [retag(part) if self.tags else part for part in parts]
        return [f"({part})" for part in parts] if optional else parts
