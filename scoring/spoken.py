"""Written text to spoken form: lower case, no punctuation, and numbers and abbreviations in words.

    >>> spoken("Dr. Lee paid $3.50 on May 2, 1996.")
    'doctor lee paid three dollars and fifty cents on may second nineteen ninety six'
    >>> spoken_by_word(["It", "cost", "$5", "million", "-"])
    [['it'], ['cost'], ['five'], ['million', 'dollars'], []]

Where a form has several readings, these give the likeliest. Scoring accepts any: see `scoring.text.normalise`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress, count, pairwise

from scoring.text.languages import Language, language_of
from scoring.text.readings import likeliest

_REMEMBERED = 1 << 17  # distinct words and phrases
_LONGEST_PHRASE = 12  # words


class Reader:
    """Reads words in phrases, and works out each distinct phrase once. `say` gives the text for a phrase."""

    def __init__(self, language: Language, say: Callable[[str], str]) -> None:
        remember = lru_cache(_REMEMBERED)
        self.say = remember(say)
        self._is_dependent = remember(lambda word: bool(language.dependent.search(word)))
        self._together = remember(lambda first, second: bool(language.together.search(f"{first} {second}")))

    def phrases(self, words: Sequence[str]) -> Iterator[slice]:
        """The runs of two or more words that must be read together, such as `May 2` and `$5 million`."""
        stop = 0
        for number in compress(count(), map(self._is_dependent, words)):
            if number < stop:
                continue
            first = number - 1 if number > stop and self._together(words[number - 1], words[number]) else number
            end, limit = number + 1, min(len(words), first + _LONGEST_PHRASE)
            while end < limit and self._together(words[end - 1], words[end]):
                end += 1
            if end - first > 1:
                yield slice(first, end)
                stop = end

    def read(self, words: Sequence[str]) -> list[str | None]:
        """What each word becomes. All of a phrase stands at its first word, and its other words have None."""
        said: list[str | None] = list(map(self.say, words))
        for phrase in self.phrases(words):
            said[phrase] = [self.say(" ".join(words[phrase])), *[None] * (phrase.stop - phrase.start - 1)]
        return said


@cache
def _reader(language: str) -> Reader:
    rules = language_of(language)
    return Reader(rules, lambda phrase: likeliest(rules.readings(phrase)))


def spoken(text: str, language: str = "en") -> str:
    """The words of each line of `text`, with one space between them. No rule reaches across a line break."""
    read = _reader(language).read
    return "\n".join(" ".join(filter(None, read(line.split()))) for line in text.split("\n"))


def spoken_by_word(words: Sequence[str], language: str = "en") -> list[list[str]]:
    """The words of `spoken`, in a list for each written word, so that they can share its time."""
    reader = _reader(language)
    said = [reader.say(word).split() for word in words]
    for phrase in reader.phrases(words):
        said[phrase] = _shared_out(reader.say(" ".join(words[phrase])).split(), said[phrase])
    return said


def _shared_out(together: list[str], alone: list[list[str]]) -> list[list[str]]:
    """Cut a phrase's reading where each word's reading alone begins, or else after as many words as that has."""
    shares, start = [], 0
    for current, following in pairwise(alone):
        later = together[start + 1 :]
        stop = start + (1 + later.index(following[0]) if following and following[0] in later else len(current))
        shares.append(together[start:stop])
        start = stop
    return [*shares, together[start:]]
