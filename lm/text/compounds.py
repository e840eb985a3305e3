"""Compound words: frequent sequences such as `let me` as one word, `let_me`, that can have its own pronunciations."""

from collections.abc import Iterable

from lm.text.sources import read_word_lists
from scoring.files import InputError, StrPath

JOINER = "_"
LONGEST_COMPOUND = 20  # words


class Compounds:
    """Joins the words of the given compounds, from left to right and the longest first. Other words are ignored."""

    def __init__(self, compounds: Iterable[str]) -> None:
        self._starting: dict[str, list[list[str]]] = {}
        split = (compound.split(JOINER) for compound in compounds if JOINER in compound)
        for parts in sorted(split, key=len, reverse=True):
            self._starting.setdefault(parts[0], []).append(parts)

    def __bool__(self) -> bool:
        return bool(self._starting)

    def join(self, sentence: Iterable[str]) -> list[str]:
        words, joined, position = list(sentence), [], 0
        while position < len(words):
            word, length = words[position], 1
            for parts in self._starting.get(word, ()):
                if words[position : position + len(parts)] == parts:
                    word, length = JOINER.join(parts), len(parts)
                    break
            joined.append(word)
            position += length
        return joined

    def join_lines(self, text: str) -> str:
        return "\n".join(" ".join(self.join(line.split())) for line in text.split("\n")) if self else text


def read_compounds(path: StrPath) -> list[str]:
    """One a line, as `let me` or `let_me`."""
    compounds = []
    for line, words in read_word_lists(path):
        compounds.append(JOINER.join(words))
        if JOINER not in compounds[-1].strip(JOINER):
            raise InputError(f"a compound needs two words or more, not just {words[0]!r}", path, line)
        if compounds[-1].count(JOINER) >= LONGEST_COMPOUND:
            raise InputError(f"this compound is past the limit of {LONGEST_COMPOUND} words", path, line)
    if not compounds:
        raise InputError("there are no compounds in this list", path)
    return compounds
