"""An N-best list. The weighted sum of the knowledge sources' scores decides among its hypotheses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lm.ngrams import END
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.rescoring.confidence import OWN_CUES, hypothesis_posteriors, word_cues
from recognizer.rescoring.knowledge import KnowledgeSource
from recognizer.search.word_graph import overlapping_shares

_LARGEST_SCORE = 1e9  # stands for an infinite one, so that weighted sums stay numbers


class Token(NamedTuple):
    """One word at one time."""

    text: str
    start: float  # seconds
    end: float
    posterior: float  # in the graph
    fit: float  # ln likelihood a frame, relative to the best state


@dataclass(frozen=True)
class NBest:
    """The hypotheses for one stretch of speech, in the first pass's order."""

    before: list[str]  # the first pass's words on each side
    after: list[str]
    tokens: list[Token]
    hypotheses: list[list[int]]  # each a list of tokens
    scores: dict[str, np.ndarray]  # (hypotheses,) from each knowledge source

    def scored_by(self, sources: Mapping[str, KnowledgeSource]) -> NBest:
        """The list with more scores. Each source sees the hypotheses between the words on either side."""
        texts = [token.text for token in self.tokens]
        strings = [[*self.before, *[texts[i] for i in tokens], *self.after] for tokens in self.hypotheses]
        added = {}
        for name, source in sources.items():
            scores = np.asarray(source(strings), float)
            if scores.shape != (len(strings),) or np.isnan(scores).any():
                raise ValueError(f"the knowledge source {name!r} must give one number for each hypothesis")
            added[name] = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        return replace(self, scores=self.scores | added)

    def shifted(self, seconds: float) -> NBest:
        """The same list, so many seconds later."""
        moved = [t._replace(start=round(t.start + seconds, 2), end=round(t.end + seconds, 2)) for t in self.tokens]
        return replace(self, tokens=moved)

    def totals(self, weights: Mapping[str, float]) -> np.ndarray:
        """(hypotheses,) the weighted sum of the sources' scores."""
        return np.sum([weight * self.scores[name] for name, weight in weights.items() if weight], axis=0)

    def best(self, weights: Mapping[str, float]) -> tuple[list[Token], np.ndarray]:
        """The words of the winning hypothesis, and (words, OWN_CUES) of evidence that each is right."""
        totals = self.totals(weights)
        winner = [i for i in self.hypotheses[int(totals.argmax())] if self.tokens[i].text != END]
        if not winner:
            return [], np.zeros((0, len(OWN_CUES)))
        texts, starts, ends, in_graph, fits = map(np.array, zip(*self.tokens, strict=True))
        lm_weight = weights["first_pass"] + weights["rescoring"]
        in_list = self._word_posteriors(hypothesis_posteriors(totals, lm_weight), texts, starts, ends)
        return [self.tokens[i] for i in winner], word_cues(in_graph, in_list, ends - starts, fits)[winner]

    def _word_posteriors(
        self, posteriors: np.ndarray, texts: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> np.ndarray:
        """(tokens,) the sum of the (hypotheses,) `posteriors` of those that say the token's word at its middle."""
        uses = np.concatenate(self.hypotheses).astype(int)  # every hypothesis's tokens, end to end
        posterior_of_use = posteriors.repeat([len(tokens) for tokens in self.hypotheses])
        token_posteriors = np.bincount(uses, posterior_of_use, len(self.tokens))
        word_numbers = np.unique(texts, return_inverse=True)[1]
        start_frames, end_frames = np.round(np.stack([starts, ends]) * FRAME_RATE).astype(int)
        return overlapping_shares(word_numbers, start_frames, end_frames, token_posteriors)
