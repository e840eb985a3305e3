"""The compiled search network, with its language-model look-ahead (Ortmanns et al. 1996; Mohri and Riley 2001).

A node's look-ahead is the best probability that a path from it can pay for its next word. Each arc carries the
change in look-ahead, so a path pays as early as it can and its total stays the same.
"""

from typing import NamedTuple

import numpy as np

from recognizer.acoustics.hmms import Hmms
from recognizer.search.bigram import Bigram
from recognizer.search.lexical_tree import FAN, NO_WORD, lay_out
from recognizer.words.lexicon import Pronunciations
from scoring.kernels import inline_kernel, kernel

# `state` is the target's first tied state, or which kind of junction it is.
ARC = np.dtype([("target", "i4"), ("weight", "f4"), ("state", "i4")])


class Network(NamedTuple):
    nodes: np.ndarray  # NODE, with one more to close the last one's arcs
    arcs: np.ndarray  # ARC, each node's best first
    start: int  # the search begins as if this node had just ended
    filler_weights: np.ndarray  # (fillers,) ln probabilities; filler i is pronunciation i
    words: Pronunciations
    bigram: Bigram


def compile_network(hmms: Hmms, words: Pronunciations, bigram: Bigram, filler_weights: np.ndarray) -> Network:
    nodes, links, start = lay_out(hmms, words, bigram, filler_weights)
    nodes = np.append(nodes, nodes[:1])
    nodes["lookahead"] = -np.inf
    ended = np.flatnonzero(nodes["ends"] != NO_WORD)
    ended = ended[_may_stop(nodes[ended], words, bigram)]
    nodes["lookahead"][ended] = 0
    _look_ahead(nodes, links)
    arcs = np.empty(_count_arcs(nodes, links), ARC)
    _fill_arcs(nodes, links, hmms.states, arcs)
    return Network(nodes, arcs, start, filler_weights, words, bigram)


def _may_stop(ends: np.ndarray, words: Pronunciations, bigram: Bigram) -> np.ndarray:
    """Which word ends nothing can follow, so that stopping is all that there is to look ahead to."""
    word = words.word[ends["ends"]]
    history = np.where(word < 0, ends["context"], word)
    return np.isneginf(bigram.backoff[history]) & np.isfinite(bigram.final[history])


@inline_kernel
def _through(nodes: np.ndarray, link: np.record) -> float:
    """The best that a path along this link can pay."""
    return link.weight + (np.float32(0) if nodes[link.target].hmm == FAN else nodes[link.target].lookahead)


@kernel
def _look_ahead(nodes: np.ndarray, links: np.ndarray) -> None:
    changed = True
    while changed:
        changed = False
        for link in links[::-1]:
            best = _through(nodes, link)
            if best > nodes[link.source].lookahead:
                nodes[link.source].lookahead = best
                changed = True


@kernel
def _count_arcs(nodes: np.ndarray, links: np.ndarray) -> int:
    """Set each `first_arc`, leaving out the links that lead nowhere."""
    counts = np.zeros(len(nodes), np.int32)
    for link in links:
        counts[link.source] += _through(nodes, link) > -np.inf
    total = 0
    for number in range(len(nodes)):
        nodes[number].first_arc = total
        total += counts[number]
    return total


@kernel
def _fill_arcs(nodes: np.ndarray, links: np.ndarray, states: np.ndarray, arcs: np.ndarray) -> None:
    filled = np.zeros(len(nodes), np.int32)
    for link in links:
        if _through(nodes, link) == -np.inf:
            continue
        source, hmm = nodes[link.source], nodes[link.target].hmm
        weight = _through(nodes, link) - (np.float32(0) if source.hmm == FAN else source.lookahead)
        place = source.first_arc + filled[link.source]
        while place > source.first_arc and arcs[place - 1].weight < weight:
            arcs[place] = arcs[place - 1]
            place -= 1
        arcs[place].target, arcs[place].weight, arcs[place].state = (
            link.target,
            weight,
            states[hmm, 0] if hmm >= 0 else hmm,
        )
        filled[link.source] += 1
