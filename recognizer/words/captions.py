"""Captions as broadcasters make them: at most two short lines, broken where the sense breaks, and shown long enough.

A speaker's words are broken into captions as a paragraph is into lines (Knuth and Plass 1981). Each possible caption
has a cost, for where it ends, where its lines part, and how hard it is to read; dynamic programming finds the cheapest
sequence. Punctuation guides it where there is any, and pauses and a few common words otherwise.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from recognizer.words.forms import ends_sentence
from scoring.formats.ctm import Word

LINE = 42  # characters
LEAST_SECONDS, MOST_SECONDS = 1.0, 7.0
READING_SPEED = 17.0  # characters a second
_LINGER = 0.3  # seconds that a caption stays after its last word
_LEEWAY = 0.5  # seconds by which it may come before its first word or, to make room for the one before, after it
_LONGEST_PAUSE = 3.0  # seconds inside a caption or a paragraph
_PARAGRAPH = 80  # words, after which one ends with its sentence

# The costs of a break: after a clause, before a word that opens a phrase, elsewhere, and after a word that leans on the
# next. One after a sentence is free.
_CLAUSE, _PHRASE, _ELSEWHERE, _LEANING = 1.0, 4.0, 6.0, 10.0
_FULL_PAUSE = 0.6  # seconds that make a break as good as one after a clause
_LINE_BREAK = 0.4  # the share of a break's cost when it only parts two lines
# The costs of a caption:
_CAPTION, _ONE_WORD, _TWO_WORDS = 1.0, 20.0, 1.0  # of any, and of one with so few words
_BURIED_END, _BURIED_CLAUSE = 5.0, 1.5  # of each sentence, and each clause, that ends inside a line
_TWO_SENTENCES = 3.0  # of a sentence that ends with the upper line
_PAUSE, _HURRY = 6.0, 3.0  # of each second of a pause past `_FULL_PAUSE`, and each that the reader lacks
_UNEVEN = 2.0  # of lines that differ by a whole line's length

_JOINING = "and but or because that which who when where while if as than since to of in on at for with from by into"
_DETERMINING = "a an the my your his its our their i mister mr. mrs. ms. dr. very"
_OTHER_ARTICLES = "el la los las un una le les une des du de del der das dem ein eine il gli uma os het een"
_OPEN_PHRASES = frozenset(_JOINING.split())
_LEAN_ON_NEXT = frozenset(f"{_DETERMINING} {_OTHER_ARTICLES}".split()) | _OPEN_PHRASES


class Speech(NamedTuple):
    """What one speaker says before another does."""

    speaker: str
    words: list[Word]


class Caption(NamedTuple):
    start: float  # seconds
    end: float
    speaker: str
    lines: list[str]


def captions_of(speeches: Sequence[Speech], named: bool) -> list[Caption]:
    """In order. If they are `named`, each speech begins with `SPEAKER:`, which takes room in its line."""
    captions = []
    for speaker, words in speeches:
        if named and speaker:
            words = [words[0]._replace(text=f"{speaker}: {words[0].text}"), *words[1:]]
        captions += _Breaker(words).captions(speaker)
    return _timed(sorted(captions))


def _break_cost(word: Word, following: Word) -> float:
    if ends_sentence(word.text, following.text):
        return 0.0
    if word.text.endswith((",", ";", ":", "—")):
        return _CLAUSE
    is_name = word.text.istitle() and following.text.istitle()
    if is_name or word.text.lower() in _LEAN_ON_NEXT or word.text[-1].isdigit():
        cost = _LEANING
    else:
        cost = _PHRASE if following.text.lower() in _OPEN_PHRASES else _ELSEWHERE
    return cost - (_ELSEWHERE - _CLAUSE) * min(max(following.start - word.end, 0) / _FULL_PAUSE, 1) * cost / _ELSEWHERE


class _Breaker:
    """Place n is before word n."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.letters = [0, *accumulate(len(word.text) + 1 for word in words)]  # before each place, with the blanks
        self.breaks = [0.0, *(_break_cost(*pair) for pair in pairwise(words)), 0.0]
        self.burials = [{0: _BURIED_END, _CLAUSE: _BURIED_CLAUSE}.get(cost, 0) for cost in self.breaks]
        self.pauses = [0.0, *(following.start - word.end for word, following in pairwise(words)), _LEEWAY]

    def captions(self, speaker: str) -> list[Caption]:
        """Each from the start of its first word to the end of its last."""
        costs, choices = (
            [0.0],
            [(0, 0)],
        )  # for each place: of the best way to it, whose last caption starts and parts so
        for stop in range(1, len(self.words) + 1):
            cost, first, middle = min(
                (costs[first] + cost, first, middle) for cost, first, middle in self._ending(stop)
            )
            costs.append(cost)
            choices.append((first, middle))
        captions, stop = [], len(self.words)
        while stop:
            first, middle = choices[stop]
            lines = [
                " ".join(word.text for word in line) for line in (self.words[first:middle], self.words[middle:stop])
            ]
            start, end = self.words[first].start, self.words[stop - 1].end
            captions.append(Caption(start, end, speaker, [line for line in lines if line]))
            stop = first
        return captions[::-1]

    def _width(self, first: int, stop: int) -> int:
        return self.letters[stop] - self.letters[first] - 1

    def _ending(self, stop: int) -> list[tuple[float, int, int]]:
        """The cost, the first place and the line break of each caption that may end here. One word always may."""
        options, inside = [], 0.0
        for first in range(stop - 1, -1, -1):
            seconds, width = self.words[stop - 1].end - self.words[first].start, self._width(first, stop)
            if first < stop - 1:
                if self.pauses[first + 1] > _LONGEST_PAUSE or seconds > MOST_SECONDS or width > 2 * LINE + 1:
                    break
                inside += _PAUSE * max(self.pauses[first + 1] - _FULL_PAUSE, 0)
                inside += self.burials[first + 1]
            if layouts := self._layouts(first, stop):
                layout, middle = min(layouts)
                lacking = max(LEAST_SECONDS, width / READING_SPEED) - seconds - self.pauses[stop]
                fewness = {1: _ONE_WORD, 2: _TWO_WORDS}.get(stop - first, 0)
                cost = _CAPTION + fewness + self.breaks[stop] + inside + layout + _HURRY * max(lacking, 0)
                options.append((cost, first, middle))
        return options

    def _layouts(self, first: int, stop: int) -> list[tuple[float, int]]:
        """The cost and the place of each possible line break. A caption that fits one line has its break at its end."""
        if self._width(first, stop) <= LINE or stop - first == 1:
            return [(0.0, stop)]
        layouts = []
        for middle in range(first + 1, stop):
            upper, lower = self._width(first, middle), self._width(middle, stop)
            if upper > LINE:
                break
            if lower <= LINE:
                parting = _LINE_BREAK * self.breaks[middle] if self.breaks[middle] else _TWO_SENTENCES
                parting -= self.burials[middle]
                layouts.append((parting + _UNEVEN * abs(upper - lower) / LINE, middle))
        return layouts


def _timed(captions: Sequence[Caption]) -> list[Caption]:
    """Each shown for as long as it takes to read, if there is room. They overlap only where speech does."""
    timed, free = [], 0.0
    for number, caption in enumerate(captions):
        following = captions[number + 1].start if number + 1 < len(captions) else float("inf")
        needed = max(LEAST_SECONDS, sum(map(len, caption.lines)) / READING_SPEED)
        start = max(min(caption.start, following - needed), caption.start - _LEEWAY, 0)
        if free <= caption.start + _LEEWAY:
            start = max(start, free)
        wanted = min(max(caption.end + _LINGER, start + needed), start + MOST_SECONDS)
        end = max(min(wanted, following), min(start + LEAST_SECONDS, following + _LEEWAY), caption.end)
        timed.append(caption._replace(start=start, end=end))
        free = end
    return timed


def paragraphs_of(speech: Speech) -> list[Speech]:
    """A long speech is parted at a long pause, or else at a good break once the paragraph is long."""
    paragraphs = [Speech(speech.speaker, speech.words[:1])]
    for word, following in pairwise(speech.words):
        length, cost = len(paragraphs[-1].words), _break_cost(word, following)
        is_long = length >= _PARAGRAPH if cost == 0 else length >= 2 * _PARAGRAPH and cost <= _CLAUSE
        if is_long or following.start - word.end > _LONGEST_PAUSE:
            paragraphs.append(Speech(speech.speaker, []))
        paragraphs[-1].words.append(following)
    return paragraphs
