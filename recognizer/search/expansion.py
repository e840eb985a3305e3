"""LIMSI's second pass: a longer n-gram on a whole word graph, each node copied for each context that reaches it."""

import numpy as np

from lm.ngrams import END, NgramModel, Trie, advance
from recognizer.search.bigram import LN10
from recognizer.search.scalars import int64
from recognizer.search.word_graph import WordGraph, forward_backward
from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel


def expand(
    graph: WordGraph, model: NgramModel, ids: np.ndarray, lm_weight: float, word_penalty: float, beam: float
) -> WordGraph:
    """The graph with `model`'s probabilities. `ids[word]` is `model`'s number for a word of the graph.

    A copy is dropped if its best path, continued as the first pass would, falls `beam` below the best at that time.
    """
    ahead = forward_backward(graph, graph.scores(lm_weight, word_penalty), False)[1]
    ends = (model.start_state, model.ids[END])
    fixed = graph.scores(0, word_penalty)
    copies, arcs = _expand(graph, graph.first_arcs(), fixed, ahead, model.trie, ids, ends, lm_weight, beam)
    source, target, old, lm = arcs.T
    acoustic = graph.acoustic[old.astype(int)]
    return WordGraph.of(
        graph.time[copies], graph.word[copies], graph.pronunciation[copies], source, target, acoustic, lm
    )


@kernel
def _expand(
    graph: WordGraph,
    first_arc: np.ndarray,
    fixed: np.ndarray,
    ahead: np.ndarray,
    trie: Trie,
    ids: np.ndarray,
    ends: tuple[int, int],
    lm_weight: float,
    beam: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The node that each copy is of, and the arcs as (source, target, the arc it copies, lm)."""
    start_state, sentence_end = ends
    last = len(graph.time) - 1
    copies, behind = [(0, start_state, -1)], [0.0]  # (node, context, the node's previous copy) and the best score to it
    latest = np.full(len(graph.time), -1)
    latest[0] = 0
    best_at = np.full(graph.time[last] + 2, -np.inf)  # the best whole path known through each frame
    arcs = [(0.0, 0.0, 0.0, 0.0) for _ in range(0)]
    for node in range(last):
        copy, now = latest[node], graph.time[node] + 1
        while copy >= 0:
            _, context, previous = copies[copy]
            if behind[copy] + ahead[node] < best_at[now] - beam:
                copy = previous
                continue
            for arc in range(first_arc[node], first_arc[node + 1]):
                target = int64(graph.target[arc])
                lm, state = float(graph.lm[arc]), context
                if target == last and context == start_state:
                    lm = 0.0
                elif graph.word[target] != FILLER:
                    word = ids[graph.word[target]]
                    lm, state = advance(trie, context, word)
                    lm, state = LN10 * lm, start_state if word == sentence_end else state
                score = behind[copy] + fixed[arc] + lm_weight * lm
                then = graph.time[target] + 1
                if score + ahead[target] < best_at[then] - beam:
                    continue
                best_at[then] = max(best_at[then], score + ahead[target])
                target_copy = latest[target]
                while target_copy >= 0 and copies[target_copy][1] != state:
                    target_copy = copies[target_copy][2]
                if target_copy < 0:
                    target_copy = len(copies)
                    copies.append((target, int64(state), latest[target]))
                    behind.append(score)
                    latest[target] = target_copy
                behind[target_copy] = max(behind[target_copy], score)
                arcs.append((float(copy), float(target_copy), float(arc), lm))
            copy = previous
    return np.array(copies)[:, 0], np.array(arcs)
