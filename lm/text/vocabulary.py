"""Choosing a vocabulary as LIMSI did: every word of the transcripts, then the commonest words of the other texts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lm.ngrams import END, START, UNKNOWN
from lm.text.sources import Texts, read_word_lists, sources_of
from lm.word_table import WordCounter
from scoring.files import InputError, StrPath

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")


@dataclass(frozen=True)
class Coverage:
    """How much of a text a vocabulary holds."""

    words: float  # running words
    missing: dict[str, float]  # those outside the vocabulary, the commonest first

    @property
    def rate(self) -> float:
        return 1 - sum(self.missing.values()) / self.words if self.words else 1


def count_words(texts: Texts) -> dict[str, float]:
    """How often each word occurs, an occurrence counting for its source's weight."""
    counter = WordCounter()
    for source in sources_of(texts):
        for block in source.blocks():
            counter.add(block, source.weight)
    return {word: count for word, count in counter.weighted().items() if word not in (START, END)}


def select_vocabulary(
    counts: Mapping[str, float],
    size: int = 65000,
    *,
    required: Iterable[str] = (),
    lexicon: Iterable[str] | None = None,
) -> list[str]:
    """At most `size` words, the commonest first: the required ones, and others from the lexicon, if any."""

    def ranked(words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: (-counts.get(word, 0), word))

    kept = set(required) - {UNKNOWN}
    if size < max(len(kept), 1):
        raise InputError(f"a vocabulary of {size} words is too small: it needs at least {max(len(kept), 1)}")
    others = set(counts if lexicon is None else counts.keys() & lexicon) - kept - {UNKNOWN}
    if not kept and not others:
        raise InputError(
            "no word can be chosen: the texts have none" + ("" if lexicon is None else " of the lexicon's")
        )
    return ranked([*kept, *ranked(others)[: size - len(kept)]])


def coverage(vocabulary: Iterable[str], counts: Mapping[str, float]) -> Coverage:
    """How many of the running words in `counts`, from `count_words`, are in the vocabulary."""
    missing = sorted(counts.keys() - set(vocabulary), key=lambda word: (-counts[word], word))
    return Coverage(sum(counts.values()), {word: counts[word] for word in missing})


def read_vocabulary(path: StrPath) -> list[str]:
    """The first word of each line, so that a pronouncing dictionary serves too; `read(2)` is `read`."""
    words = dict.fromkeys(_VARIANT.sub("", words[0]) for _, words in read_word_lists(path))
    if not words:
        raise InputError("there are no words in this list", path)
    return list(words)
