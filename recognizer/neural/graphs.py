"""The bigram pass: join spotted words into a word graph, and keep what lies near its best path."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lm.ngrams import END, NEVER, ROOT, START, UNKNOWN, NgramModel, Trie, longest_match
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.spotting import Spotted
from recognizer.neural.timing import Times
from recognizer.neural.tokens import EMPTY
from recognizer.rescoring import NBest, Token, nbest_lists
from recognizer.search.bigram import LN10
from recognizer.search.word_graph import WordGraph, forward_backward
from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel

_COMMON = -4.0  # log10 probability from which a listed word needs no help
_DISTINCT = 5  # letters: a shorter word is too like other sounds for the whole bonus
_SHORTEST = 0.02  # seconds a word
_POOREST = -3.0  # ln probability below which a word is no more doubtful


@dataclass(frozen=True)
class OpenVocabulary:
    """A language model's view of any word at all."""

    model: NgramModel

    @cached_property
    def unknown(self) -> int:
        """What a word that the model lacks is scored as: <unk>, or the rarest word."""
        unigrams = self.model.trie.logprob[self.model.nodes(1)]
        return self.model.ids.get(UNKNOWN, int(np.where(unigrams > NEVER, unigrams, 0).argmin()))

    def ids(self, words: list[str]) -> np.ndarray:
        return np.array([self.model.ids.get(word, self.unknown) for word in words])

    def priors(self, words: list[str], listed: np.ndarray, unknown_penalty: float, bonus: float) -> np.ndarray:
        """What each spelling adds to a path. A listed word earns more of the bonus the rarer and longer it is."""
        known = np.array([word in self.model.ids for word in words])
        rarity = np.where(known, (_COMMON - self.model.trie.logprob[self.ids(words)]) / 3, 1).clip(0, 1)
        length = np.array([min(len(word) / _DISTINCT, 1) for word in words])
        return np.where(listed, bonus * rarity * length, unknown_penalty * ~known)


class Weighting(NamedTuple):
    lm_weight: float
    word_penalty: float
    unknown_penalty: float
    listed_bonus: float
    graph_beam: float


class Joined(NamedTuple):
    graph: WordGraph
    words: list[str]  # which the graph numbers
    spoken: dict[tuple[str, int, int], tuple[int, int, float]]  # by text and nodes' times: first, last and score


def join_words(
    spotted: Spotted, ticks: np.ndarray, vocabulary: OpenVocabulary, listed: Mapping[str, str], weighting: Weighting
) -> Joined:
    """`ticks` has each frame's time, and the end's, in hundredths. `listed` is how each listed spelling is written."""
    spellings, word = np.unique(spotted.spelling, return_inverse=True)
    texts = [spotted.text(spelling) for spelling in spellings.tolist()]
    words = [*(listed.get(text, text) for text in texts), START, END]
    wanted = np.array([text in listed for text in texts] + [False, False])
    priors = vocabulary.priors(words, wanted, weighting.unknown_penalty, weighting.listed_bonus)
    silent = spotted.spelling == EMPTY
    scores = spotted.score + priors[word] * ~silent

    # A node is an opening with one word. The first is <s>, which closes at opening 0, and the last is </s>.
    end = len(spotted.frame) - 1
    opening, closing = np.r_[-1, spotted.opening, end], np.r_[0, spotted.closing]
    word = np.r_[len(texts), np.where(silent, FILLER, word), len(texts) + 1]
    nodes, node_of = np.unique(opening * (len(words) + 1) + word + 1, return_index=True, return_inverse=True)[1:]
    onward = np.searchsorted(opening[nodes], np.arange(end + 2))
    fans = onward[closing + 1] - onward[closing]
    taken = np.arange(len(closing)).repeat(fans)  # for each arc, the word that it spans
    target = onward[closing][taken] + np.arange(len(taken)) - (np.cumsum(fans) - fans)[taken]

    ids = np.r_[vocabulary.ids(words), ROOT][word]
    contexts = np.where((opening == 0) & (word == FILLER), ids[0], ids)  # a piece's leading blanks pass <s> on
    lm = LN10 * _bigrams(vocabulary.model.trie, contexts[taken], ids[nodes][target])
    time = np.r_[0, ticks[spotted.frame[1:]] + 1, -1]  # so that no arc takes no time; <s> indexes from the end
    columns = (time[opening[nodes]], word[nodes], np.zeros(len(nodes)))
    graph = _pruned(WordGraph.of(*columns, node_of[taken], target, np.r_[0, scores][taken], lm), weighting)

    order = np.flatnonzero(~silent)[np.argsort(spotted.score[~silent], kind="stable")]  # so that the best stays
    begins, ends = (time[column[order]].tolist() for column in (spotted.opening, spotted.closing))
    keys = zip([words[w] for w in word[order + 1]], begins, ends, strict=True)
    facts = zip(*(column[order].tolist() for column in (spotted.first, spotted.last, spotted.score)), strict=True)
    return Joined(graph, words, dict(zip(keys, facts, strict=True)))


@kernel
def _bigrams(trie: Trie, contexts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """log10 probabilities. ROOT stands for a filler, which costs nothing and leaves no context."""
    logprobs = np.zeros(len(words))
    for n in range(len(words)):
        if words[n] != ROOT:
            paid, node = longest_match(trie, contexts[n], words[n])
            logprobs[n] = paid + trie.logprob[node]
    return logprobs


def _pruned(graph: WordGraph, weighting: Weighting) -> WordGraph:
    scores = graph.scores(weighting.lm_weight, weighting.word_penalty)
    forward, backward = forward_backward(graph, scores, False)
    kept = forward[graph.source] + scores + backward[graph.target] >= forward[-1] - weighting.graph_beam - 1e-6
    nodes, (source, target) = np.unique([graph.source[kept], graph.target[kept]], return_inverse=True)
    time, word, pronunciation = (column[nodes] for column in graph[:3])
    return WordGraph.of(time, word, pronunciation, source, target, graph.acoustic[kept], graph.lm[kept])


def lists_of(graph: WordGraph, words: list[str], lm_weight: float, word_penalty: float, n: int) -> Iterator[NBest]:
    """`nbest_lists` divides scores by the language model's weight to make posteriors, and CTC's need no dividing."""
    for listed in nbest_lists(graph._replace(lm=graph.lm * np.float32(lm_weight)), words, 0.0, 1.0, word_penalty, n):
        yield replace(listed, scores=listed.scores | {"first_pass": listed.scores["first_pass"] / lm_weight})


def retimed(listed: NBest, joined: Joined, times: Times, start: float, end: float) -> NBest:
    """The list with each word at the time of its own sound, where the graph has it run on to the next word's token.

    The list's times count from 0, and its piece lasts from `start` to `end`. A word's `fit` becomes its ln probability.
    """

    def timed(token: Token) -> Token:
        first, last, score = joined.spoken[token.text, round(token.start * FRAME_RATE), round(token.end * FRAME_RATE)]
        begins = max(min(start + times.start.item(first), end - _SHORTEST), start)
        ends = min(max(start + times.end.item(last), begins + _SHORTEST), end)
        return Token(token.text, round(begins, 2), round(ends, 2), token.posterior, round(max(score, _POOREST), 3))

    return replace(listed, tokens=[timed(token) for token in listed.tokens])
