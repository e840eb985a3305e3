"""The texts that a model is trained or measured on: raw text, ready tokens, or the turns of an STM."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lm.ngrams import END, START, fold
from lm.streams import blocks_of_words, inner_suffix, reading
from lm.text.normalising import is_spoken, normalise
from lm.word_table import SPACE
from scoring.files import InputError, StrPath, read_stream
from scoring.formats.stm import Stm, parse_stm
from scoring.text.languages import language_code
from scoring.text.non_words import turn_text

_SEPARATORS = "".join(map(chr, range(SPACE + 1)))


@dataclass(frozen=True)
class Source:
    """A text file or an STM, plain or compressed."""

    path: StrPath
    weight: float = 1.0  # what each of its n-grams counts for in training
    as_is: bool = False  # each line is a sentence of tokens, which are only put in lower case
    language: str = "en"  # a code, for spelling out numbers

    def __post_init__(self) -> None:
        language_code(self.language)
        if not (math.isfinite(self.weight) and 1e-6 <= self.weight <= 1e6):
            raise InputError(f"a text's weight must be from 0.000001 to 1000000, not {self.weight:g}", self.path)

    @property
    def is_stm(self) -> bool:
        return inner_suffix(self.path) == ".stm"

    def read_stm(self) -> Stm:
        with reading(self.path) as stream:
            return parse_stm(read_stream(stream, self.path), self.path)

    def raw_blocks(self) -> Iterator[str]:
        if self.is_stm:
            return iter(["".join(f"{turn_text(turn)}\n" for turn in self.read_stm().turns)])
        return (block for _, block in _numbered_blocks(self.path))

    def prepare(self, text: str) -> str:
        """Some of this source's lines, as sentences of the words that a model sees."""
        if self.as_is:
            return fold(text).replace("\N{NO-BREAK SPACE}", " ")
        return text if is_spoken(text) else normalise(text, language=self.language)

    def blocks(self) -> Iterator[str]:
        """Runs of whole sentences, one a line. A source with no words is an error."""
        empty = True
        for block in map(self.prepare, self.raw_blocks()):
            empty = empty and not block.replace(START, "").replace(END, "").strip(_SEPARATORS)
            if not empty:
                yield block
        if empty:
            raise InputError("there are no words in this text", self.path)


Text = StrPath | Source
Texts = Text | Sequence[Text]


def sources_of(texts: Texts) -> list[Source]:
    """One text or several, as sources. A missing file is reported now, and not after the others were read."""
    listed = [texts] if isinstance(texts, str | os.PathLike | Source) else texts
    sources = [text if isinstance(text, Source) else Source(text) for text in listed]
    if not sources:
        raise InputError("at least one text is needed")
    for source in sources:
        Path(source.path).stat()
    return sources


def _numbered_blocks(path: StrPath) -> Iterator[tuple[int, str]]:
    with reading(path) as stream:
        yield from blocks_of_words(stream, path)


def read_word_lists(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """The number and the lower-case words of each line of a list. Lines that start with `#` or `;;` are comments."""
    for first, block in _numbered_blocks(path):
        for number, words in enumerate(map(str.split, fold(block).split("\n")), first):
            if words and not words[0].startswith(("#", ";;")):
                yield number, words
