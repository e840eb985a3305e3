"""A word graph, its best path, and the posterior probability of its words (Wessel et al. 2001)."""

from typing import NamedTuple

import numpy as np

from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel


class WordGraph(NamedTuple):
    """A node is the start of a word, and an arc out of it is one way for that word to end.

    Nodes are in time order, from <s> at frame -1 to the closing </s>. Any other </s> is a pause between sentences.
    """

    time: np.ndarray  # (nodes,) frames
    word: np.ndarray  # (nodes,) the first pass's number for it, or FILLER
    pronunciation: np.ndarray  # (nodes,)
    source: np.ndarray  # (arcs,) rising
    target: np.ndarray  # (arcs,)
    acoustic: np.ndarray  # (arcs,) ln likelihood of the source's word, relative to each frame's best state
    lm: np.ndarray  # (arcs,) ln probability of the target's word

    @classmethod
    def of(
        cls,
        time: np.ndarray,
        word: np.ndarray,
        pronunciation: np.ndarray,
        source: np.ndarray,
        target: np.ndarray,
        acoustic: np.ndarray,
        lm: np.ndarray,
    ) -> WordGraph:
        """From nodes and arcs in any order."""
        nodes = np.argsort(time, kind="stable")
        number = np.argsort(nodes).astype(np.int32)
        source, target = number[source.astype(int)], number[target.astype(int)]
        arcs = np.argsort(source, kind="stable")
        return cls(
            time[nodes].astype(np.int32),
            word[nodes].astype(np.int32),
            pronunciation[nodes].astype(np.int32),
            source[arcs],
            target[arcs],
            acoustic[arcs].astype(np.float32),
            lm[arcs].astype(np.float32),
        )

    def scores(self, lm_weight: float, word_penalty: float) -> np.ndarray:
        """(arcs,) what each adds to a path."""
        counted = (self.word[self.source] != FILLER) & (self.source > 0)
        return self.acoustic + lm_weight * self.lm.astype(np.float64) + word_penalty * counted

    def first_arcs(self) -> np.ndarray:
        """(nodes + 1,) where each node's arcs begin."""
        return np.searchsorted(self.source, np.arange(len(self.time) + 1))


@kernel
def forward_backward(graph: WordGraph, scores: np.ndarray, summed: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the ln score of the paths from the start to it, and from it to the end: their sum, or the best."""
    forward, backward = np.full(len(graph.time), -np.inf), np.full(len(graph.time), -np.inf)
    forward[0] = backward[-1] = 0
    for arc in range(len(scores)):
        node, score = graph.target[arc], forward[graph.source[arc]] + scores[arc]
        forward[node] = np.logaddexp(forward[node], score) if summed else max(forward[node], score)
    for arc in range(len(scores) - 1, -1, -1):
        node, score = graph.source[arc], backward[graph.target[arc]] + scores[arc]
        backward[node] = np.logaddexp(backward[node], score) if summed else max(backward[node], score)
    return forward, backward


def best_arcs(graph: WordGraph, scores: np.ndarray) -> np.ndarray:
    """The arcs of the best path."""
    onward = scores + forward_backward(graph, scores, False)[1][graph.target]
    first, node, arcs = graph.first_arcs(), 0, []
    while node < len(graph.time) - 1:
        arcs.append(first[node] + onward[first[node] : first[node + 1]].argmax())
        node = graph.target[arcs[-1]]
    return np.array(arcs)


def word_posteriors(graph: WordGraph, scores: np.ndarray) -> np.ndarray:
    """(arcs,) the probability that the arc's word is being spoken in the middle of the arc, by any arc."""
    return overlapping_shares(*_arc_shares(graph, scores))


def path_posteriors(graph: WordGraph, scores: np.ndarray, words: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The same for words that follow one another, with (words + 1,) `times` between them."""
    path = (words, times[:-1], times[1:], np.zeros(len(words)))
    return overlapping_shares(*map(np.concatenate, zip(path, _arc_shares(graph, scores), strict=True)))[: len(words)]


def _arc_shares(graph: WordGraph, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each arc's word, start, end and posterior."""
    forward, backward = forward_backward(graph, scores, True)
    share = np.exp(forward[graph.source] + scores + backward[graph.target] - forward[-1])
    return graph.word[graph.source], graph.time[graph.source], graph.time[graph.target], share


def overlapping_shares(word: np.ndarray, start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """For each entry, the sum of the shares of the entries that have its word and cover its middle frame."""
    line = word.astype(np.int64) << 32  # each word on a time line of its own
    changes = np.concatenate([line + start, line + end])
    order = np.argsort(changes, kind="stable")
    covered = np.cumsum(np.concatenate([share, -share])[order])
    return covered[np.searchsorted(changes[order], line + (start + end) // 2, "right") - 1].clip(0, 1)
