"""A knowledge source made of another recogniser's words (as in the driven decoding of Lecouteux et al. 2007).

Each word of a hypothesis scores 1 if the other recogniser says it at that time, and -1 if it does not. Up to a
constant, that is minus the insertions and deletions that part the two.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np

from lm.ngrams import END
from recognizer.rescoring.lists import NBest, Token
from scoring.formats.ctm import Word

_SLACK = 0.15  # seconds by which two recognisers' times may differ


class Agreement:
    def __init__(self, words: Iterable[Word]) -> None:
        self._spans: dict[str, list[tuple[float, float]]] = {}  # of each word's occurrences: the end, and the start
        for word in sorted(words, key=lambda word: word.end):
            self._spans.setdefault(word.text, []).append((word.end + _SLACK, word.start - _SLACK))

    def scores(self, listed: NBest, as_spoken: Callable[[str], list[str]]) -> np.ndarray:
        """(hypotheses,) An occurrence counts once in each, so nothing is gained by saying a word twice.

        `as_spoken` gives the words that a token stands for, in the other recogniser's form.
        """
        matches = [
            [self._occurrences(word, token) for word in ([] if token.text == END else as_spoken(token.text))]
            for token in listed.tokens
        ]
        scores = []
        for tokens in listed.hypotheses:
            words, used = [word for token in tokens for word in matches[token]], set[tuple[str, int]]()
            for occurrences in words:
                used.update([occurrence for occurrence in occurrences if occurrence not in used][:1])
            scores.append(2 * len(used) - len(words))
        return np.array(scores, float)

    def _occurrences(self, word: str, token: Token) -> list[tuple[str, int]]:
        spans = self._spans.get(word, [])
        last = first = bisect_left(spans, (token.start,))
        while last < len(spans) and spans[last][1] < token.end:
            last += 1
        return [(word, number) for number in range(first, last)]
