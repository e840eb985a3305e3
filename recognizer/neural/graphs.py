"""The bigram pass over a CTC model's words: join the spotted words into a word graph, and keep what is near the best.

Spotting gives spans, each a word from one opening to a later one. A node of the graph is a word at an opening, and a
span has an arc to every node of the opening at which it closes. The arc's acoustic score is the span's ln probability
with the word's prior, and its language score is ln p(the target's word | the span's word).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lm.ngrams import END, ROOT, START, NgramModel, Trie, longest_match
from lm.unknown_words import stand_in_ids
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.spotting import Spotted
from recognizer.neural.timing import Times
from recognizer.neural.tokens import EMPTY
from recognizer.rescoring import NBest, Token, nbest_lists
from recognizer.search.bigram import LN10
from recognizer.search.word_graph import WordGraph, forward_backward
from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel

# A listed word's share of the bonus. To fit these again, transcribe a development set with a list of its rare words and
# as many that it lacks, and take the values with the fewest errors.
_COMMON, _RARE = -4.0, -7.0  # log10 probabilities at which it gets none of the bonus, and all of it
_DISTINCT_LETTERS = 5  # a shorter word is too like other sounds for the whole bonus

# The ln probability below which a word is no more doubtful. To fit it again, take the best NCE of `hub4 tune`.
_POOREST_FIT = -3.0

_SHORTEST_WORD = 0.02  # seconds
_ROUNDING = 1e-6  # by which the sums along one path may differ, so that a beam of 0 keeps the best path
_BEFORE_ALL = -1  # the opening of <s>


@dataclass(frozen=True)
class OpenVocabulary:
    """A language model's view of any word at all."""

    model: NgramModel

    def ids(self, words: list[str]) -> np.ndarray:
        return stand_in_ids(self.model, words)

    def priors(self, words: list[str], is_listed: np.ndarray, unknown_penalty: float, bonus: float) -> np.ndarray:
        """(words,) what each adds to a path. A listed word earns more of the bonus the rarer and longer it is."""
        is_known = np.array([word in self.model.ids for word in words])
        unigrams = self.model.trie.logprob[self.ids(words)]
        rarity = np.where(is_known, (_COMMON - unigrams) / (_COMMON - _RARE), 1).clip(0, 1)
        distinctness = np.array([min(len(word) / _DISTINCT_LETTERS, 1) for word in words])
        return np.where(is_listed, bonus * rarity * distinctness, np.where(is_known, 0.0, unknown_penalty))


class Weighting(NamedTuple):
    lm_weight: float
    word_penalty: float
    unknown_penalty: float
    listed_bonus: float
    graph_beam: float


class Joined(NamedTuple):
    graph: WordGraph
    words: list[str]  # which the graph numbers
    spotted: Spotted
    spotted_as: dict[tuple[str, int, int], int]  # the place there of each word, by its text and its nodes' times


class _Spans(NamedTuple):
    """<s>, the spotted words, and </s>."""

    word: np.ndarray  # (spans,) the graph's number for it, or FILLER for blanks alone
    opening: np.ndarray  # (spans,)
    closing: np.ndarray  # (spans - 1,) since </s> never closes
    score: np.ndarray  # (spans - 1,)


def join_words(
    spotted: Spotted, ticks: np.ndarray, vocabulary: OpenVocabulary, listed: Mapping[str, str], weighting: Weighting
) -> Joined:
    """`ticks` has each frame's time, and the end's, in hundredths. `listed` is how each listed spelling is written."""
    spellings, word_of_span = np.unique(spotted.spelling, return_inverse=True)
    texts = [spotted.text(spelling) for spelling in spellings.tolist()]
    words = [*(listed.get(text, text) for text in texts), START, END]
    is_listed = np.array([text in listed for text in texts] + [False, False])
    priors = vocabulary.priors(words, is_listed, weighting.unknown_penalty, weighting.listed_bonus)

    is_silent, start_word, end_word = spotted.spelling == EMPTY, len(words) - 2, len(words) - 1
    spans = _Spans(
        word=np.r_[start_word, np.where(is_silent, FILLER, word_of_span), end_word],
        opening=np.r_[_BEFORE_ALL, spotted.opening, len(spotted.frame) - 1],
        closing=np.r_[0, spotted.closing],
        score=np.r_[0, spotted.score + np.where(is_silent, 0, priors[word_of_span])],
    )
    # (openings,) Only the first has the time 0, so that no arc takes no time.
    opening_times = np.r_[0, ticks[spotted.frame[1:]] + 1]
    graph = _bigram_graph(spans, opening_times, vocabulary.model.trie, vocabulary.ids(words))
    return Joined(_pruned(graph, weighting), words, spotted, _index(spotted, words, word_of_span, opening_times))


def _bigram_graph(spans: _Spans, opening_times: np.ndarray, trie: Trie, lm_ids: np.ndarray) -> WordGraph:
    """The graph of every way to join the spans. `lm_ids` has the language model's id of each of the graph's words."""
    key = spans.opening * (len(lm_ids) + 1) + (spans.word - FILLER)  # sorts by opening, then by word
    _, span_of_node, node_of_span = np.unique(key, return_index=True, return_inverse=True)
    node_opening, node_word = spans.opening[span_of_node], spans.word[span_of_node]
    node_time = np.where(node_opening == _BEFORE_ALL, -1, opening_times[node_opening])

    first_node = np.searchsorted(node_opening, np.arange(len(opening_times) + 1))  # of each opening
    span_of_arc, target = _ranges(first_node[spans.closing], first_node[spans.closing + 1])

    predicted = np.where(spans.word == FILLER, ROOT, lm_ids[spans.word])  # (spans,)
    is_leading_blanks = (spans.opening == 0) & (spans.word == FILLER)
    context = np.where(is_leading_blanks, predicted[0], predicted)  # they pass <s> on
    lm = LN10 * _bigram_logprobs(trie, context[span_of_arc], predicted[span_of_node][target])

    no_pronunciation, source = np.zeros(len(node_word)), node_of_span[span_of_arc]
    return WordGraph.of(node_time, node_word, no_pronunciation, source, target, spans.score[span_of_arc], lm)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each `range(start, stop)`, laid end to end: for every entry, the number of its range, and its value."""
    lengths = stops - starts
    numbers = np.arange(len(starts)).repeat(lengths)
    places_in_range = np.arange(len(numbers)) - (np.cumsum(lengths) - lengths)[numbers]
    return numbers, starts[numbers] + places_in_range


@kernel
def _bigram_logprobs(trie: Trie, contexts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """log10 p(word | context) for each pair. ROOT stands for a filler, which costs nothing and leaves no context."""
    logprobs = np.zeros(len(words))
    for pair in range(len(words)):
        if words[pair] != ROOT:
            backoff, node = longest_match(trie, contexts[pair], words[pair])
            logprobs[pair] = backoff + trie.logprob[node]
    return logprobs


def _pruned(graph: WordGraph, weighting: Weighting) -> WordGraph:
    """The arcs whose best path is within the beam of the best of all, and their nodes."""
    scores = graph.scores(weighting.lm_weight, weighting.word_penalty)
    forward, backward = forward_backward(graph, scores, False)
    best_through = forward[graph.source] + scores + backward[graph.target]
    arcs = best_through >= forward[-1] - weighting.graph_beam - _ROUNDING
    nodes, (source, target) = np.unique([graph.source[arcs], graph.target[arcs]], return_inverse=True)
    time, word, pronunciation = graph.time[nodes], graph.word[nodes], graph.pronunciation[nodes]
    return WordGraph.of(time, word, pronunciation, source, target, graph.acoustic[arcs], graph.lm[arcs])


def _index(
    spotted: Spotted, words: Sequence[str], word_of_span: np.ndarray, opening_times: np.ndarray
) -> dict[tuple[str, int, int], int]:
    """Each spoken span by its word and times. Of those that agree in these, the likeliest comes last and stays."""
    spans = np.flatnonzero(spotted.spelling != EMPTY)
    spans = spans[np.argsort(spotted.score[spans], kind="stable")]
    texts = [words[word] for word in word_of_span[spans].tolist()]
    starts, ends = opening_times[spotted.opening[spans]].tolist(), opening_times[spotted.closing[spans]].tolist()
    return dict(zip(zip(texts, starts, ends, strict=True), spans.tolist(), strict=True))


def lists_of(graph: WordGraph, words: list[str], lm_weight: float, word_penalty: float, n: int) -> Iterator[NBest]:
    """The graph's N-best lists, with times from 0.

    `nbest_lists` divides scores by the language model's weight to make posteriors, and CTC's need no dividing. So the
    weight is put into the graph, and taken out of the lists again.
    """
    weighted = graph._replace(lm=graph.lm * np.float32(lm_weight))
    for nbest in nbest_lists(weighted, words, start=0.0, lm_weight=1.0, word_penalty=word_penalty, n=n):
        yield replace(nbest, scores=nbest.scores | {"first_pass": nbest.scores["first_pass"] / lm_weight})


def retimed(nbest: NBest, joined: Joined, times: Times, start: float, end: float) -> NBest:
    """The list with each word at the time of its own sound, where the graph has it run on to the next word's token.

    The list's times count from 0, and its piece lasts from `start` to `end`. A word's `fit` becomes its ln probability.
    """
    spotted = joined.spotted

    def timed(token: Token) -> Token:
        span = joined.spotted_as[token.text, round(token.start * FRAME_RATE), round(token.end * FRAME_RATE)]
        word_start = max(min(start + times.start.item(spotted.first[span]), end - _SHORTEST_WORD), start)
        word_end = min(max(start + times.end.item(spotted.last[span]), word_start + _SHORTEST_WORD), end)
        fit = max(spotted.score.item(span), _POOREST_FIT)
        return Token(token.text, round(word_start, 2), round(word_end, 2), token.posterior, round(fit, 3))

    return replace(nbest, tokens=[timed(token) for token in nbest.tokens])
