"""The N best word strings through a graph, by A* search (Schwartz and Chow 1990; Soong and Huang 1991).

One list for a long segment would spend its N on a few doubtful words. So the graph is split where it narrows:
at anchors, words of the best path that are nearly certain. Each stretch between anchors has a list of its own.
"""

import itertools
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from recognizer.search.scalars import int64
from recognizer.search.word_graph import WordGraph, best_arcs, forward_backward
from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel

# To fit these again, take the values at which `hub4 tune` reports the best N-best oracle on a development set.
_SHORTEST, _LONGEST = 3, 8  # words from one anchor to the next
_CERTAIN = 0.99  # a posterior from which the earliest word is anchor enough


class Stretch(NamedTuple):
    before: np.ndarray  # the best path's arcs up to and with the anchor that opens it
    after: np.ndarray  # those after the anchor that closes it
    arcs: np.ndarray  # each hypothesis's, one after another: without the opening anchor, with the closing one
    lengths: np.ndarray  # (hypotheses,) in arcs
    scores: np.ndarray  # (hypotheses,) of the best whole path that has it, falling
    openers: np.ndarray  # (hypotheses,) the arc of the opening anchor


def stretches(graph: WordGraph, scores: np.ndarray, posteriors: np.ndarray, n: int) -> Iterator[Stretch]:
    """`scores` and `posteriors` are by arc."""
    path = best_arcs(graph, scores)
    forward, backward = forward_backward(graph, scores, False)
    word, start, end = graph.word[graph.source], graph.time[graph.source], graph.time[graph.target]
    first_arc = graph.first_arcs()

    def anchor(place: int) -> tuple[np.ndarray, int]:
        """The arcs that say this word of the path at its middle frame, and that frame."""
        arc = path[place]
        middle = (start[arc] + end[arc]) // 2
        return (word == word[arc]) & (start <= middle) & (middle < end), middle

    places = [0, *_anchors(posteriors[path], word[path] != FILLER), len(path)]
    for opening, closing in itertools.pairwise(places):
        openers = np.flatnonzero(anchor(opening)[0])
        closers, limit = (
            anchor(closing) if closing < len(path) else (graph.target == len(graph.time) - 1, graph.time[-1])
        )
        hypotheses = _best_strings(graph, first_arc, scores, forward, backward, openers, closers, limit, n)
        yield Stretch(path[: opening + 1], path[closing + 1 :], *hypotheses)


def _anchors(posteriors: np.ndarray, spoken: np.ndarray) -> Iterator[int]:
    places, last = np.flatnonzero(spoken), 0
    while len(places) - last > _LONGEST + 2:
        last += _SHORTEST + int(posteriors[places[last + _SHORTEST : last + _LONGEST + 1]].clip(max=_CERTAIN).argmax())
        yield places[last]


@kernel
def _best_strings(
    graph: WordGraph,
    first_arc: np.ndarray,
    scores: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    openers: np.ndarray,
    closers: np.ndarray,
    limit: int,
    n: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Paths leave the heap best first, so only the first to bring a string of words to a node need go on."""
    # On the heap: minus the best whole path's score, the arc just taken, and the step before it.
    heap = [(-(forward[graph.source[a]] + scores[a] + backward[graph.target[a]]), int64(a), -1) for a in openers]
    heap.sort()
    steps = [(0, 0, 0) for _ in range(0)]  # arc, the step before, the string so far
    strings, reached = {(-1, -1): 0}, {(-1, -1)}
    arcs, lengths, totals, opened = [0][:0], [0][:0], [0.0][:0], [0][:0]
    while heap and len(totals) < n:
        cost, arc, before = heappop(heap)
        word, node = int64(graph.word[graph.source[arc]]), int64(graph.target[arc])
        string = steps[before][2] if before >= 0 else 0
        if before >= 0 and word != FILLER:
            string = strings.setdefault((string, word), len(strings))
        closed = closers[arc] and (before >= 0 or node == len(graph.time) - 1)
        if (string, -1 if closed else node) in reached or (not closed and graph.time[node] > limit):
            continue
        reached.add((string, -1 if closed else node))
        steps.append((arc, before, string))
        if closed:
            step, taken = len(steps) - 1, [0][:0]
            while steps[step][1] >= 0:
                taken.append(steps[step][0])
                step = steps[step][1]
            arcs.extend(taken[::-1])
            lengths.append(len(taken))
            totals.append(-cost)
            opened.append(steps[step][0])
            continue
        for onward in range(first_arc[node], first_arc[node + 1]):
            loss = backward[node] - scores[onward] - backward[graph.target[onward]]
            if loss < np.inf:
                heappush(heap, (cost + loss, onward, len(steps) - 1))
    return np.array(arcs), np.array(lengths), np.array(totals), np.array(opened)
