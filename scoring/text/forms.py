"""The form in which one side's words are compared: as they are, normalised our way, or normalised Whisper's way."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Protocol

lazy from whisper_normalizer.basic import BasicTextNormalizer
lazy from whisper_normalizer.english import EnglishTextNormalizer

from scoring.formats.ctm import Word
from scoring.formats.marks import first_branches
from scoring.text.languages import language_code
from scoring.text.letters import without_stops
from scoring.text.mapping import Mapper
from scoring.text.normalise import Normaliser, Role, unmarked, unmarked_words

_BRACES = re.compile(r"(?<!\S)(\{(?:\s*[^\s{}/][^{}/]*/)+\s*[^\s{}/][^{}/]*\})|\{[^{}]{0,40}\}|[{}]")
_PARENTHESES = re.compile(r"\(+([^()]*)\)+|[()]")
_SOUND = re.compile(r"\[[^][]{0,200}\]")


class Form(Protocol):
    keeps_times: bool

    def marked(self, prose: str) -> str:
        """Text from a format that is not NIST's, where a bracket need be no mark, with only marks that are sound."""

    def text(self, text: str) -> str: ...

    def words(self, words: Sequence[Word]) -> list[Word]: ...


class Mapped:
    """A side in spoken form if there is a normaliser, and then as csrfilt leaves it if there is a mapper."""

    keeps_times = True

    def __init__(self, role: Role, mapper: Mapper | None, normaliser: Normaliser | None) -> None:
        self._mapper, self._normaliser = mapper, normaliser
        self._unmarks = role == "hyp"

    def marked(self, prose: str) -> str:
        if "[" in prose:
            prose = _SOUND.sub(" ", prose)
        if "{" in prose or "}" in prose:  # `{cough}` is a sound
            prose = _BRACES.sub(lambda match: f" {match[1] or ''} ", prose)
        if "(" in prose or ")" in prose:
            prose = _PARENTHESES.sub(lambda match: f"({match[1]})" if match[1] else " ", prose)
        return prose

    def text(self, text: str) -> str:
        if self._normaliser:
            text = self._normaliser.text(text)
        elif self._unmarks:
            text = unmarked(text)
        return self._mapper.text(text) if self._mapper else text

    def words(self, words: Sequence[Word]) -> list[Word]:
        if self._normaliser:
            words = list(self._normaliser.words(words))
        elif self._unmarks:
            words = list(unmarked_words(words))
        return [new for word in words for new in self._mapper.word(word)] if self._mapper else list(words)


class WithoutStops:
    """Another form, in which `F.` is then `F`. The GLM comes first, since NIST's rules read and write the stops."""

    keeps_times = True

    def __init__(self, form: Form) -> None:
        self._form = form

    def marked(self, prose: str) -> str:
        return self._form.marked(prose)

    def text(self, text: str) -> str:
        return without_stops(self._form.text(text))

    def words(self, words: Sequence[Word]) -> list[Word]:
        return list(map(self._word, self._form.words(words)))

    def _word(self, word: Word) -> Word:
        if "." not in word.text:
            return word
        branches = tuple(tuple(map(self._word, branch)) for branch in word.branches)
        return word._replace(text=without_stops(word.text), branches=branches)


@cache
def _whispers_normaliser(english: bool, original: bool) -> Callable[[str], str]:
    if not english:
        return BasicTextNormalizer()
    return EnglishTextNormalizer(compat="whisper" if original else None)


class Whisper:
    """A side as the `whisper-normalizer` package leaves it: normalised a recording at a time, and without its times.

    original: leave out the rules that the package has added to OpenAI's.
    """

    keeps_times = False

    def __init__(self, language: str, original: bool) -> None:
        self._normalise = _whispers_normaliser(language_code(language) == "en", original)

    def marked(self, prose: str) -> str:
        return re.sub("[{}@]", " ", prose)

    def text(self, text: str) -> str:
        return self._normalise(first_branches(text))

    def words(self, words: Sequence[Word]) -> list[Word]:
        return [
            Word(*channel, 0.0, 0.0, text)
            for channel, run in groupby(words, attrgetter("recording", "channel"))
            for text in self.text(" ".join(word.text for word in run)).split()
        ]
