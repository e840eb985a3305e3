"""Pruning by relative entropy (Stolcke, "Entropy-based Pruning of Backoff Language Models", 1998).

Dropping the n-gram h w sends w to the lower order h', and changes h's back-off weight from b to b'. It costs

    D = -p(h) [ p(w | h) ln(b' p(w | h') / p(w | h)) + (the mass that already backs off from h) ln(b' / b) ]

and raises perplexity by the part exp(D) - 1. Each n-gram is judged as if it alone were dropped.
"""

import numpy as np

from lm.backoff import renormalise, to_probability
from lm.ngrams import END, START, NgramModel, parents
from lm.tables import Table, back_off, from_tables, runs, to_tables
from scoring.files import InputError

_FLOOR = 1e-30


def prune(model: NgramModel, threshold: float | None = None, *, size: int | None = None) -> NgramModel:
    """Drop the n-grams that raise perplexity by less than the part `threshold`, or all but the best `size`.

    Unigrams stay, and so does any n-gram that begins or ends a longer one that stays.
    """
    if (threshold is None) == (size is None):
        raise InputError("pruning needs either a threshold or a size")
    if threshold is not None and not 0 <= threshold < np.inf:
        raise InputError(f"the threshold must be 0 or more, not {threshold:g}")
    if size is not None and size < len(model.words):
        raise InputError(f"the size must be at least the model's {len(model.words)} unigrams")
    worth = _worth(model)
    if threshold is not None:
        keep = worth >= threshold
    else:
        keep = np.zeros(len(worth), bool)
        keep[np.argsort(-worth, kind="stable")[:size]] = True  # among equals, the lower order
    tables = [
        Table(*(column[keep[model.nodes(order)]] for column in table))
        for order, table in enumerate(to_tables(model), 1)
    ]
    return renormalise(from_tables(model.words, tables))


def _worth(model: NgramModel) -> np.ndarray:
    """For each node, the greatest loss of it or any n-gram that needs it."""
    worth, parent = losses(model), parents(model.trie)
    for order in range(model.order, 2, -1):
        nodes = model.nodes(order)
        np.maximum.at(worth, parent[nodes], worth[nodes].copy())
        np.maximum.at(worth, model.trie.suffix[nodes], worth[nodes].copy())
    return worth


def losses(model: NgramModel) -> np.ndarray:
    """For each node, the relative rise in perplexity if it alone were dropped; infinite for unigrams."""
    trie, parent = model.trie, parents(model.trie)
    probability = to_probability(trie.logprob)
    history = probability.copy()  # p(h), by the chain rule; as many sentences start as end
    history[model.ids[START]] = probability[model.ids[END]]
    loss = np.full(len(parent), np.inf)
    for order in range(2, model.order + 1):
        nodes = model.nodes(order)
        context, listed = parent[nodes], probability[nodes]
        history[nodes] *= history[context]
        lower = to_probability(back_off(trie, context, trie.word[nodes])[1])
        starts, sizes = runs(context)
        left, room = (np.repeat(np.maximum(1 - np.add.reduceat(p, starts), _FLOOR), sizes) for p in (listed, lower))
        new_weight = (left + listed) / (room + lower)
        change = listed * np.log(new_weight * lower / listed) + left * np.log(new_weight * room / left)
        loss[nodes] = np.maximum(np.expm1(-history[context] * change), 0)
    return loss
