"""A pronunciation for every word: from the lexicon, from its parts, or from its spelling."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lm.ngrams import NgramModel
from recognizer.words import letter_to_sound
from recognizer.words.lexicon import Lexicon, read_lexicon
from recognizer.words.marks import mark_phone
from recognizer.words.reductions import compound_variants
from scoring.files import InputError


def read_dictionary(path: Path, phones: Sequence[str], weights: Path | None, additions: Path | None) -> Lexicon:
    """A lexicon, with `weights` for its pronunciations, and the user's `additions` beside its own."""
    lexicon = read_lexicon(path, phones)
    for word, weighted in read_lexicon(weights, phones).items() if weights else ():
        variants = lexicon.get(word) or weighted
        lexicon[word] = {sounds: weighted.get(sounds, weight) for sounds, weight in variants.items()}
    for word, variants in read_lexicon(additions, phones).items() if additions else ():
        lexicon[word] = lexicon.get(word, {}) | variants
    lexicon = {word: variants for word, variants in lexicon.items() if variants}
    if not lexicon:
        raise InputError("there is no word with a pronunciation", path)
    return lexicon


class FlatLexicon(NamedTuple):
    """A lexicon as columns, with a row for each pronunciation. So stored, it is read far faster than from its text."""

    words: list[str]
    phones: list[str]  # the number of each phone as a character
    logprobs: np.ndarray

    @classmethod
    def of(cls, lexicon: Lexicon) -> FlatLexicon:
        return cls(
            [word for word, variants in lexicon.items() for _ in variants],
            ["".join(map(chr, phones)) for variants in lexicon.values() for phones in variants],
            np.array([logprob for variants in lexicon.values() for logprob in variants.values()]),
        )

    def entries_for(self, words: Collection[str]) -> Lexicon:
        """As much of the lexicon as `pronounce` needs for these words."""
        wanted, lexicon = {*words, *(part for word in words for part in _parts(word))}, Lexicon()
        for row, word in enumerate(self.words):
            if word in wanted:
                lexicon.setdefault(word, {})[tuple(map(ord, self.phones[row]))] = float(self.logprobs[row])
        return lexicon


def _parts(word: str) -> list[str]:
    return word.replace("-", " ").replace("_", " ").split()


def pronounce(
    words: Collection[str], lexicon: Lexicon, phones: Sequence[str], graphones: Callable[[], NgramModel]
) -> tuple[Lexicon, Lexicon]:
    """The pronunciations of these words, and those among them that come from letter-to-sound.

    A mark such as `{breath}` is its noise. A compound or hyphenated word is its parts. A word with no letter is left
    out. `graphones` gives the letter-to-sound model, and is called only if that is needed.
    """
    unlisted = [word for word in words if word not in lexicon]
    marks = {word: phone for word in unlisted if (phone := mark_phone(word, phones)) is not None}
    parts = {word: _parts(word) for word in unlisted if word not in marks}
    unknown = sorted({part for compound in parts.values() for part in compound if part not in lexicon})
    readings = letter_to_sound.pronounce(graphones(), unknown) if unknown else ()
    guessed = {word: {sounds: 0.0} for word, sounds in zip(unknown, readings, strict=True) if sounds}
    lexicon, pronounced = lexicon | guessed, Lexicon()
    for word in words:
        if word in marks:
            pronounced[word] = {(marks[word],): 0.0}
        elif word in lexicon:
            pronounced[word] = lexicon[word]
        elif parts[word] and all(part in lexicon for part in parts[word]):
            pronounced[word] = compound_variants(parts[word], lexicon, phones)
    return pronounced, guessed


def describe_guesses(guessed: Lexicon, phones: Sequence[str]) -> list[str]:
    """A line of a lexicon for each word."""
    return [" ".join([word, *(phones[p] for p in next(iter(variants)))]) for word, variants in guessed.items()]
