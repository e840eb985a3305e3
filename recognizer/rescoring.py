"""N-best rescoring (Ostendorf et al. 1991): the weighted sum of the knowledge sources' scores decides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from lm.ngrams import END
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.bigram import LN10
from recognizer.search.nbest import stretches
from recognizer.search.word_graph import WordGraph, overlapping_shares, word_posteriors
from recognizer.words.lexicon import FILLER

# Takes hypotheses as lists of words, `</s>` being a pause between sentences, and gives each a score.
KnowledgeSource = Callable[[list[list[str]]], Sequence[float] | np.ndarray]
OWN_CUES = ("bias", "graph", "list", "duration", "fit")
CUES = (*OWN_CUES, "neighbours", "passage")  # what a confidence is made from
_CONTEXT = 4  # words kept on each side of a list, which is enough for a 5-gram
_SHARPNESS = 0.8  # posteriors take scores to this power, over the language model's weight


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

    def scored_by(self, sources: Mapping[str, KnowledgeSource]) -> "NBest":
        """With more scores. Each source sees the hypotheses between the words on either side."""
        texts = [token.text for token in self.tokens]
        strings = [[*self.before, *[texts[i] for i in tokens], *self.after] for tokens in self.hypotheses]
        added = {name: np.asarray(source(strings), float) for name, source in sources.items()}
        for name, scores in added.items():
            if scores.shape != (len(strings),) or np.isnan(scores).any():
                raise ValueError(f"the knowledge source {name!r} must give one number for each hypothesis")
        return replace(self, scores=self.scores | {name: scores.clip(-1e9, 1e9) for name, scores in added.items()})

    def shifted(self, seconds: float) -> "NBest":
        moved = [t._replace(start=round(t.start + seconds, 2), end=round(t.end + seconds, 2)) for t in self.tokens]
        return replace(self, tokens=moved)

    def totals(self, weights: Mapping[str, float]) -> np.ndarray:
        return np.sum([weight * self.scores[name] for name, weight in weights.items() if weight], axis=0)

    def best(self, weights: Mapping[str, float]) -> tuple[list[Token], np.ndarray]:
        """The words of the winning hypothesis, and (words, OWN_CUES) of evidence that each is right."""
        totals = self.totals(weights)
        winner = [i for i in self.hypotheses[int(totals.argmax())] if self.tokens[i].text != END]
        if not winner:
            return [], np.zeros((0, len(OWN_CUES)))
        shares = np.exp((totals - totals.max()) * _SHARPNESS / max(weights["first_pass"] + weights["rescoring"], 1))
        token_shares = np.bincount(
            np.concatenate(self.hypotheses).astype(int),
            (shares / shares.sum()).repeat([len(tokens) for tokens in self.hypotheses]),
            len(self.tokens),
        )
        texts, start, end, posterior, fit = map(np.array, zip(*self.tokens, strict=True))
        frames = np.round(np.stack([start, end]) * FRAME_RATE).astype(int)
        listed = overlapping_shares(np.unique(texts, return_inverse=True)[1], frames[0], frames[1], token_shares)
        cues = np.stack([np.ones(len(texts)), _logit(posterior), _logit(listed), np.log(end - start + 0.01), fit], 1)
        return [self.tokens[i] for i in winner], cues[winner]


def with_surroundings(cues: np.ndarray) -> np.ndarray:
    """(words, CUES) from one turn's OWN_CUES. Errors come in runs, so the mean log odds of nearby words tell too."""
    odds = cues[:, 1:3].mean(1)
    return np.column_stack([cues, *(uniform_filter1d(odds, span, mode="reflect") for span in (3, 21))])


def _logit(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 0.002) / (1.002 - probability))


def nbest_lists(
    graph: WordGraph,
    vocabulary: Sequence[str],
    start: float,
    lm_weight: float,
    word_penalty: float,
    n: int,
    realign: Callable[[np.ndarray, slice], float] | None = None,
) -> Iterator[NBest]:
    """The lists of a graph that starts `start` seconds into its recording.

    `realign(pronunciations, frames)` scores a hypothesis with another acoustic model, for the source `cross_word`.
    """
    scores = graph.scores(lm_weight, word_penalty)
    posteriors = word_posteriors(graph, scores * _SHARPNESS / lm_weight)
    word, begin, end = graph.word[graph.source], graph.time[graph.source], graph.time[graph.target]
    spoken, to_filler = (word != FILLER) & (graph.source > 0), graph.word[graph.target] == FILLER
    times = np.round(start + np.stack([begin, end]) / FRAME_RATE, 2)
    measures = np.stack([*times, posteriors.round(4), (graph.acoustic / (end - begin)).astype(float).round(3)], 1)

    def context(arcs: np.ndarray) -> list[str]:
        return [vocabulary[w] for w in word[arcs[spoken[arcs]]]]

    for stretch in stretches(graph, scores, posteriors, n):
        count = len(stretch.lengths)
        owner = np.arange(count).repeat(stretch.lengths)
        every, owners = np.concatenate([stretch.openers, stretch.arcs]), np.concatenate([np.arange(count), owner])
        said = spoken[stretch.arcs]
        fillers, first_pass = (np.bincount(owners, graph.lm[every] * kept[every]) for kept in (to_filler, ~to_filler))
        words = np.bincount(owner[said], minlength=count)
        acoustic = stretch.scores - lm_weight * (fillers + first_pass) - word_penalty * words
        arcs, tokens = np.unique(stretch.arcs[said], return_inverse=True)
        flat, bounds = tokens.tolist(), [0, *np.cumsum(words).tolist()]
        sources = {
            "acoustic": acoustic - acoustic[0],
            "first_pass": first_pass,
            "fillers": fillers,
            "words": words * 1.0,
        }
        if realign:
            strings = [every[owners == number] for number in range(count)]
            frames = slice(max(begin[strings[0][0]], 0), end[strings[0][-1]])
            again = np.array(
                [realign(graph.pronunciation[graph.source[own[graph.source[own] > 0]]], frames) for own in strings]
            )
            sources["cross_word"] = (again - again[0] - sources["acoustic"]).clip(-1e4)
        yield NBest(
            context(stretch.before[-8 * _CONTEXT :])[-_CONTEXT:],
            context(stretch.after[: 8 * _CONTEXT])[:_CONTEXT],
            [Token(vocabulary[w], *rest) for w, rest in zip(word[arcs], measures[arcs].tolist(), strict=True)],
            [flat[low:high] for low, high in pairwise(bounds)],
            sources,
        )


def language_model_source(score_sentences: Callable[[list[list[str]]], np.ndarray]) -> KnowledgeSource:
    """A knowledge source in ln, from a function that gives the log10 probabilities of whole sentences."""

    def source(strings: list[list[str]]) -> np.ndarray:
        sentences = [
            (owner, tuple(words))
            for owner, string in enumerate(strings)
            for pause, words in groupby(string, END.__eq__)
            if not pause
        ]
        distinct = list(dict.fromkeys(words for _, words in sentences)) or [()]
        scores = dict(zip(distinct, score_sentences([list(words) for words in distinct]), strict=True))
        owners = np.array([owner for owner, _ in sentences], int)
        return LN10 * np.bincount(owners, [scores[words] for _, words in sentences], len(strings))

    return source
