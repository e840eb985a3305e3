"""Make written text fair to score: every reading of it is right, as an alternation.

    >>> Normaliser("hyp").text("(Music) The FBI's 2nd neighbour.")
    "the { fbi's / f b i's / f b is / f b i s } second neighbor"

A hypothesis also loses a reference's privileges: it may not call its own words optional or fragments.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from scoring.formats.ctm import Word, alternatives, share_time
from scoring.formats.glm import Glm
from scoring.formats.marks import CLOSE, NULL, OPEN, OR, first_branches, tokens
from scoring.spoken import Reader, spoken_by_word
from scoring.text.languages import language_code, language_of
from scoring.text.mapping import Mapper, load_glm
from scoring.text.readings import as_alternations, with_nulls
from scoring.text.timed import as_timed_words

Role = Literal["ref", "hyp"]

_WRITTEN_SHARE = 1 / 200  # of the words. Prose has a fifth; a lexicon's `corp.` or a stray digit is rarer than this.
_WRITTEN_WORD = re.compile(r"""^\W{0,3}\d|[,?!:…\u201d"。、\uff0c\uff1f]$|[^\W\d_]{4}\.$|[。、\uff0c]""")
_ACRONYM = re.compile(r"[A-Z][A-Z.]+")
_SOUNDS = (
    r"music|laugh\w*|applau\w+|chuckl\w+|cough\w*|sigh\w*|cheer\w*|clap\w*|gasp\w*|groan\w*|scream\w*|sob(?:s|bing)"
    r"|inaudible|indistinct\w*|unintelligible|indiscernible|crosstalk|silence|noise|static|beep\w*|throat"
    r"|foreign language|phonetic|sic"
)
_UNSAID = re.compile(
    rf"\[[^][{{}}]{{0,200}}\]|<[^\s<>{{}}()]*>|\((?:\w+ ){{0,3}}(?i:{_SOUNDS})(?: \w+){{0,3}}[.!]?\)|\*(?i:{_SOUNDS})\*"
)
_BRACKETED = re.compile(r"\((?<!\w\()(?!\d{3}\) ?\d{3}[-.])[^()]*\)")  # but not 401(k), nor (555) 123-4567
_LONGEST_ASIDE = 6  # words in round brackets that a hypothesis may have meant as a sound
_SILENT, _ASIDE = "\x0e", "\x0f"  # stand for what was not said, and after a word in round brackets
_REFERENCE_MARK = re.compile(r"%[^\W\d_]+|[^\W\d_]+-|-[^\W\d_]+")  # `%hesitation` and fragments
_SPELT_WITH_HYPHEN = re.compile(
    r"\W*((?:uh|mm|um|huh)-(?:huh|hmm?|hum|uh|mm)|to-(?:day|morrow|night))\W*", re.IGNORECASE
)
_ONSET = "[BCFGKPS]L|[BCDFGPTW]R|[CGPSTW]H|S[CKMNPQTW]|[DT]W|KN|M[CRS]"  # two consonants that can begin a word
_UNPRONOUNCEABLE = re.compile(rf"\W*(?:(?!{_ONSET})[^\WAEIOUY\d]{{2}}|U[SKN]\b|[IVX]{{2,}}\b)")
_MARKS = frozenset([OPEN, OR, CLOSE])
_PHRASE_GAP = 1.0  # seconds of silence that no phrase reaches across


def is_written(texts: Iterable[str]) -> bool:
    """Whether a transcript has digits, punctuation or capitals among small letters, as no spoken form has."""
    text = " ".join(texts)
    if not text.encode().translate(None, b"abcdefghijklmnopqrstuvwxyz' "):
        return False
    if text.count(", ") > _WRITTEN_SHARE * (text.count(" ") + 1):  # the commas alone show it
        return True
    counts = Counter(text.split())
    mostly_small = 2 * sum(n for word, n in counts.items() if word.islower()) >= counts.total()

    def shows_it(word: str) -> bool:
        capitalised = word != word.upper() and word != word.lower() and word.isascii()
        return bool(capitalised or _WRITTEN_WORD.search(word) or (mostly_small and _ACRONYM.fullmatch(word)))

    return sum(n for word, n in counts.items() if shows_it(word)) > _WRITTEN_SHARE * counts.total()


@cache
def _american_spellings() -> dict[str, str]:
    """The list of Whisper's normaliser. To import its package would take longer than most scoring does."""
    package = find_spec("whisper_normalizer")
    assert package and package.origin
    pairs = json.loads(Path(package.origin).with_name("normalizers").joinpath("english.json").read_bytes())
    return {british: american.removesuffix("</span>") for british, american in pairs.items() if british != "mhm"}


def _american(word: str) -> str:
    if not word.isascii():  # English is careless of accents
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))
    stem, apostrophe, ending = word.partition("'")
    return _american_spellings().get(stem, stem) + apostrophe + ending


@lru_cache(maxsize=1 << 16)
def _calmed(word: str) -> str:
    """A word of text that is all in capitals, as it would be in a heading: only what cannot be a word stays so."""
    return word if _UNPRONOUNCEABLE.match(word) else word.capitalize()


class Normaliser:
    """Puts one side of a comparison into spoken form. Its alternations, and a reference's other marks, stay.

    word_rules: a GLM whose every rule is for one whole word, and so can be applied once to each distinct phrase.
    """

    def __init__(self, role: Role, language: str = "en", word_rules: Glm | None = None) -> None:
        self._role, self._language = role, language_code(language)
        self._mapper = Mapper(word_rules, (role,))
        self._mapped_words = {rule.source.lower() for rule in word_rules.rules} if word_rules else set()
        self._reader = Reader(language_of(language), self._say)

    def text(self, text: str) -> str:
        said = " ".join(filter(None, self._read(tokens(text))))
        return with_nulls(said) if "{" in text else said

    def words(self, words: Iterable[Word]) -> Iterator[Word]:
        """Timed words, in order. What a phrase becomes shares that phrase's time."""
        for run in _runs(words):
            if run[0].branches:
                yield from _inside_alternatives(run[0], self.words)
                continue
            said = [*self._read([word.text for word in run]), ""]
            for number, (word, text) in enumerate(zip(run, said, strict=False)):
                last = number
                while said[last + 1] is None:
                    last += 1
                if text and last > number:
                    word = word._replace(duration=max(run[last].end - word.start, 0))
                if text:
                    yield from as_timed_words(word, text)

    def _read(self, words: list[str]) -> list[str | None]:
        text = " ".join(words)
        if len(words) > 3 and text.isupper():
            words = list(map(_calmed, words))
        if any(bracket in text for bracket in "[<(*"):
            marked = _BRACKETED.sub(self._aside, _UNSAID.sub(_silenced, " ".join(words))).split()
            if len(marked) == len(words):  # unless a timed word holds a blank
                words = [old if old in _MARKS else new for old, new in zip(words, marked, strict=True)]
        return self._reader.read(words)

    def _aside(self, match: re.Match[str]) -> str:
        words = match[0].split(" ")
        if self._role == "hyp" and len(words) > _LONGEST_ASIDE:
            return match[0]
        return " ".join(word + _ASIDE if word not in ("", "{", "/", "}") else word for word in words)

    def _say(self, phrase: str) -> str:
        if phrase in _MARKS:
            return phrase.strip()
        if _ASIDE in phrase:
            said = self._say(re.sub(f"[(){_ASIDE}]", "", phrase))
            if self._role == "hyp":  # said, or else a sound
                return said and f"{{ {said} / {NULL} }}"
            return re.sub(r"\(?([^\s{/}@()]+)\)?", r"(\1)", said)
        is_mark = self._role == "ref" and _REFERENCE_MARK.fullmatch(phrase)
        said = phrase.lower() if is_mark else _every_reading(phrase, self._language)
        return said if self._mapped_words.isdisjoint(said.split()) else self._mapper.text(said).lower()


@cache
def english_normaliser(role: Role) -> Normaliser:
    """With the built-in rules for contractions, compounds and hesitations."""
    return Normaliser(role, "en", load_glm("english"))


@lru_cache(maxsize=1 << 17)  # the two sides have most words in common
def _every_reading(phrase: str, language: str) -> str:
    said = language_of(language).readings(phrase)
    if language != "en":
        return as_alternations(said)
    if "-" in phrase and (hyphenated := _SPELT_WITH_HYPHEN.fullmatch(phrase)):
        return hyphenated[1].lower()
    return _american(said) if said.isalpha() else as_alternations(" ".join(map(_american, said.split())))


def _silenced(match: re.Match[str]) -> str:
    """As many words as before, so that each keeps its time."""
    return re.sub(r"\S+", _SILENT, match[0])


def _runs(words: Iterable[Word]) -> Iterator[list[Word]]:
    """Words of one channel with no long silence between them. A set of alternatives stands alone."""
    run: list[Word] = []
    for word in words:
        if run:
            last = run[-1]
            if word.branches or last.branches or word[:2] != last[:2] or word.start - last.end >= _PHRASE_GAP:
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def spoken_text(text: str, language: str = "en") -> str:
    """A reference's likeliest reading, with its optional words and fragments still marked."""
    return first_branches(Normaliser("ref", language).text(text))


def spoken_words(words: Iterable[Word], language: str = "en") -> Iterator[Word]:
    """The likeliest reading of timed words, in order. What a word becomes shares that word's time."""
    for run in _runs(words):
        if run[0].branches:
            yield from _inside_alternatives(run[0], lambda branch: spoken_words(branch, language))
            continue
        for word, said in zip(run, spoken_timed(run, language), strict=True):
            yield from share_time(word, said)


def spoken_timed(words: Iterable[Word], language: str) -> Iterator[list[str]]:
    """The likeliest reading of each timed word. No phrase reaches across a long silence."""
    for run in _runs(words):
        yield from spoken_by_word([_UNSAID.sub(" ", word.text) for word in run], language)


@lru_cache(maxsize=1 << 16)
def _unmarked_word(word: str) -> str:
    if word.startswith("(") or word.count("(") != word.count(")") or word.count("(") > 1 or ")" in word.split("(")[0]:
        word = re.sub("[()]", "", word)
    return word.strip("{/}").strip("-")


def unmarked(text: str) -> str:
    """A hypothesis's text with `(uh)` as `uh` and `pre-` as `pre`."""
    if "(" not in text and ")" not in text and "-" not in text:
        return text
    listed = tokens(text)
    blank = NULL if OPEN in listed else ""
    return " ".join(token if token in _MARKS else _unmarked_word(token) or blank for token in listed)


def _inside_alternatives(word: Word, change: Callable[[Sequence[Word]], Iterator[Word]]) -> list[Word]:
    branches = [list(change(branch)) for branch in word.branches]
    return [alternatives(branches)] if any(branches) else []


def unmarked_words(words: Iterable[Word]) -> Iterator[Word]:
    """`unmarked`, for timed words."""
    for word in words:
        if word.branches:
            yield from _inside_alternatives(word, unmarked_words)
        elif text := _unmarked_word(word.text):
            yield word if text == word.text else word._replace(text=text)
