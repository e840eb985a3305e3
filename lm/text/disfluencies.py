"""Putting fillers and breaths into written text, after Gauvain et al., "Transcribing Broadcast News" (1997).

LIMSI found 0.25% fillers in prepared speech and 3% in spontaneous, and recognised best with 0.5% in the text.
They added 4% breaths, mostly at punctuation, with a least and a greatest distance between two.
Rates here are for each word of the text.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np

from lm.ngrams import START
from lm.text.normalising import BREATH, PAUSE
from scoring.files import InputError
from scoring.text.non_words import FILLED_PAUSES

FILLER = "uh"  # all fillers become this one, which pronouncing dictionaries have
HIGHEST_RATE = 0.2

# How much likelier a filler is after these than elsewhere, where no transcript says.
_USUAL_CONTEXTS = dict.fromkeys([START, PAUSE, "and", "but", "so", "that", "well", "because"], 5.0)
_PRIOR_FILLERS = 2  # a word's own rate is trusted once about this many fillers are expected after it
_PUNCTUATION_REACH = 0.4  # a breath moves this part of the mean distance to fall on punctuation


def filler_contexts(transcript: Iterable[str]) -> dict[str, float]:
    """From blocks of transcribed sentences: how much likelier than on average a filler is after each word."""
    seen, filled = Counter[str](), Counter[str]()
    for words in (line.split() for block in transcript for line in block.split("\n")):
        seen.update([START, *words] if words else [])
        filled.update(before for before, word in pairwise([START, *words]) if word in FILLED_PAUSES)
    if not filled:
        raise InputError(f"the transcript to learn from has no fillers ({', '.join(sorted(FILLED_PAUSES))})")
    rate = filled.total() / seen.total()
    return {word: (filled[word] + _PRIOR_FILLERS) / (rate * count + _PRIOR_FILLERS) for word, count in seen.items()}


class Disfluencies:
    """Adds to one block of sentences after another. Fillers and breaths already there count towards the rates."""

    def __init__(
        self, fillers: float, breaths: float, contexts: Mapping[str, float] | None = None, seed: int = 0
    ) -> None:
        if not (0 <= fillers <= HIGHEST_RATE and 0 <= breaths <= HIGHEST_RATE):
            raise InputError(f"fillers and breaths can each be from 0% to {HIGHEST_RATE:.0%} of the words")
        self._fillers, self._breaths, self._contexts = fillers, breaths, contexts or _USUAL_CONTEXTS
        self._random = np.random.default_rng(abs(seed))

    def add(self, text: str) -> str:
        """`text` is from `normalise` with its pauses, which are taken out."""
        tokens = [token for line in text.split("\n") if line for token in (START, *line.split())]
        if self._fillers:
            tokens = [FILLER if token in FILLED_PAUSES else token for token in tokens]
        is_word = np.array([token not in (START, PAUSE, BREATH, FILLER) for token in tokens], bool)
        fillers = self._place_fillers(tokens, int(is_word.sum())) if self._fillers else []
        breaths = self._place_breaths(tokens, is_word) if self._breaths else []
        for positions, sound in ((breaths, BREATH), (fillers, FILLER)):
            for position in positions:
                tokens[position] += f" {sound}"
        return " ".join([*tokens, START]).replace(f" {PAUSE}", "").replace(f" {START}", "\n").replace("\n ", "\n")[4:]

    def _place_fillers(self, tokens: list[str], words: int) -> list[int]:
        """The tokens after which a filler comes."""
        odds = np.array([self._contexts.get(token, 1.0) for token in tokens])
        wanted = self._fillers * words - tokens.count(FILLER)
        return np.flatnonzero(self._random.random(len(tokens)) * odds.sum() < odds * wanted).tolist()

    def _place_breaths(self, tokens: list[str], is_word: np.ndarray) -> list[int]:
        """The tokens after which a breath comes: evenly spaced, then moved to the nearest punctuation in reach."""
        words_so_far, spacing = np.cumsum(is_word), 1 / self._breaths
        breaks = np.flatnonzero([token in (START, PAUSE) for token in tokens])
        due = np.arange(self._random.random() * spacing, is_word.sum(), spacing)
        if BREATH in tokens:
            due = self._random.permutation(due)[tokens.count(BREATH) :]
        if not len(due):
            return []
        halfway = (words_so_far[breaks[1:]] + words_so_far[breaks[:-1]]) / 2
        nearest = breaks[np.searchsorted(halfway, due)]
        in_reach = abs(words_so_far[nearest] - due) <= _PUNCTUATION_REACH * spacing
        return np.where(in_reach, nearest, np.searchsorted(words_so_far, due)).tolist()
