"""The path through a word graph that is nearest to a known transcript."""

import numpy as np

from recognizer.search.word_graph import WordGraph
from scoring.kernels import kernel


@kernel
def nearest_path(graph: WordGraph, said: np.ndarray, reference: np.ndarray) -> list[int]:
    """The arcs of a path with the fewest errors. `said` is each arc's word, numbered like `reference`, or -1."""
    size = len(reference) + 1
    errors = np.full((len(graph.time), size), 1 << 30, np.int32)  # to reach a node having used so many reference words
    came_by, came_from = np.full(errors.shape, -1, np.int32), np.zeros(errors.shape, np.int32)
    errors[0] = np.arange(size)
    for arc in range(len(said)):
        source, target = graph.source[arc], graph.target[arc]
        best, start = 1 << 30, 0
        for used in range(size):
            best += 1  # the reference word is deleted
            if errors[source, used] + (said[arc] >= 0) < best:
                best, start = errors[source, used] + (said[arc] >= 0), used
            if used and said[arc] >= 0 and errors[source, used - 1] + (said[arc] != reference[used - 1]) < best:
                best, start = errors[source, used - 1] + (said[arc] != reference[used - 1]), used - 1
            if best < errors[target, used]:
                errors[target, used], came_by[target, used], came_from[target, used] = best, arc, start
    node, used, arcs = len(graph.time) - 1, size - 1, [0][:0]
    while node:
        arcs.append(came_by[node, used])
        node, used = graph.source[arcs[-1]], came_from[node, used]
    return arcs[::-1]
