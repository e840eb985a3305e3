"""Spelt letters. NIST's references give each a full stop, as in `F. B. I.` and `U. S.'S`; most others give none.

>>> with_stops("a u s court told the f b i".split())
['a', 'u.', 's.', 'court', 'told', 'the', 'f.', 'b.', 'i.']
"""

import re
from collections.abc import Sequence
from itertools import groupby

_LETTER = re.compile(r"[a-z](?:'s)?")
_ALSO_WORDS = ("a", "i", "o")
_CLOCK = ("am", "pm")
# Those that the news often has. In lower case, nothing else tells them from words.
_KNOWN = (
    "abc aclu afl bbc cbs cd cdc ceo cia cnn dc dna dvd epa eu faa fbi fcc fda gdp gop hiv ibm imf irs mtv naacp nba "
    "nbc ncaa nfl npr nra pbs pc plo tv uk un usa usda ussr"
)
_INITIALISMS = frozenset(_KNOWN.split())
_CAPITALS = re.compile(r"(?<![^\W\d_])(?<!')(?![IVX]+\b|OK\b)([A-Z]{2,6})('?s)?(?![^\W\d_]|')")
_SYLLABLES = re.compile(
    r"(?:[BCFGPS]L|[BCDFGPT]R|[CSTW]H|S[CKMNPTW]|[^AEIOU])?(?:[AEIOUY]{1,2}[^AEIOUY]{1,2})+[AEIOUY]?S?"
)
_LONGEST_UNSAID = 3  # so few capitals are seldom said as a word, even if they could be
_STOP = re.compile(r"(?<=(?<![^\s({/])[A-Za-z])\.(?=(?:'[sS])?(?![^\s)}/]))")
_WITH_STOP = re.compile(r"(?<![^\s(])[b-hj-np-zB-HJ-NP-Z]\.(?![^\s)'])")
_WITHOUT_STOP = re.compile(r"(?<![^\s(])[b-hj-np-zB-HJ-NP-Z](?![^\s)])")


def capitals_as_letters(written: str) -> str:
    """`FBI's` as `f b i's`. What can be said as a word, such as `NATO`, stays."""

    def spelt(match: re.Match[str]) -> str:
        capitals = match[1]
        if len(capitals) > _LONGEST_UNSAID and _SYLLABLES.fullmatch(capitals) and capitals.lower() not in _INITIALISMS:
            return match[0]
        return " " + " ".join(capitals.lower()) + ("'s" if match[2] else "")

    return _CAPITALS.sub(spelt, written)


def as_letters(word: str) -> list[str]:
    """`fbi's` as `f`, `b` and `i's`. Any other word stays whole."""
    stem, apostrophe, ending = word.partition("'")
    return [*stem[:-1], stem[-1] + apostrophe + ending] if stem in _INITIALISMS and ending in ("", "s") else [word]


def with_stops(words: Sequence[str], clock: bool = True) -> list[str]:
    """Lower-case words, with a stop after each spelt letter. Without `clock`, `a m` and `p m` get none."""
    stopped = []
    for are_letters, group in groupby(words, lambda word: bool(_LETTER.fullmatch(word))):
        run = list(group)
        spelt = _spelt_part("".join(word[0] for word in run), clock) if are_letters else range(0)
        stopped += [f"{word[0]}.{word[1:]}" if number in spelt else word for number, word in enumerate(run)]
    return stopped


def _spelt_part(letters: str, clock: bool) -> range:
    """Which of a run of one-letter words are spelt. At either end, `a` or `i` may be a word, as in `a u s court`."""
    first, stop = int(letters[0] in "ai"), len(letters) - int(letters[-1] in "ai")
    for low, high in ((0, len(letters)), (0, stop), (first, len(letters)), (first, stop)):
        if letters[low:high] in _CLOCK:
            return range(low, high) if clock else range(0)
        if letters[low:high] in _INITIALISMS or letters[low:high] == "us":
            return range(low, high)
    are_words = len(set(letters)) == 1 and letters[0] in _ALSO_WORDS  # `i i think`
    return range(0 if are_words else len(letters))


def without_stops(text: str) -> str:
    """`U. S.'S` as `U S'S`."""
    return _STOP.sub("", text) if "." in text else text


def stops_differ(first: str, second: str) -> bool:
    """Whether one transcript has letters with stops, and the other has letters without."""
    pairs = ((first, second), (second, first))
    return any("." in text and _WITH_STOP.search(text) and _WITHOUT_STOP.search(other) for text, other in pairs)
