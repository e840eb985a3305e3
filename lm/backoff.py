"""Back-off weights that make every context's probabilities sum to one (Katz, 1987).

backoff(h) = (1 - sum of p(w | h)) / (1 - sum of p(w | h less its oldest word)),  over the listed n-grams h w
"""

import numpy as np

from lm.ngrams import NEVER, ROOT, START, NgramModel, Trie, parents
from lm.tables import back_off, runs

_NO_ROOM = 1e-10  # less than this, left after summing a context's probabilities, is noise


def to_probability(logprob: np.ndarray) -> np.ndarray:
    return np.exp(np.multiply(logprob, np.log(10), dtype=np.float64))


def to_logprob(probability: np.ndarray) -> np.ndarray:
    return np.log10(np.maximum(probability, 10.0**NEVER)).astype(np.float32)


class Balancer:
    """Sets a trie's back-off weights in place, the lower orders first.

    Rounded to float32, a context's probabilities miss 1 by about 1e-7. A large weight above it would magnify
    that, so each context's excess is remembered and takes part in the denominator.
    """

    def __init__(self, trie: Trie) -> None:
        self._trie, self.excess = trie, np.zeros(len(trie.word) + 1, np.float32)  # the last is ROOT's
        self.excess[ROOT] = to_probability(trie.logprob[: trie.order_start[1]]).sum() - 1

    def balance(self, context: np.ndarray, listed: np.ndarray, lower: np.ndarray) -> np.ndarray:
        """Set the weights of these n-grams' contexts, from their probabilities and those one order lower.

        Returns their log10 probabilities, scaled to sum to 1 if they leave nothing over or no word to take it.
        """
        starts, sizes = runs(context)
        contexts, total = context[starts], np.add.reduceat(listed, starts)
        room = 1 - np.add.reduceat(lower, starts) + self.excess[self._trie.suffix[contexts]]
        weight = np.where(room < _NO_ROOM, 1, (1 - total) / np.maximum(room, _NO_ROOM))
        logprob = to_logprob(listed / np.repeat(np.where((total > 1) | (room < _NO_ROOM), total, 1), sizes))
        self._trie.backoff[contexts] = to_logprob(weight)
        backed_off = to_probability(self._trie.backoff[contexts]) * room
        self.excess[contexts] = np.add.reduceat(to_probability(logprob), starts) + backed_off - 1
        return logprob


def renormalise(model: NgramModel) -> NgramModel:
    """Make every context of a model that is still being built sum to 1, in place."""
    trie, parent, start = model.trie, parents(model.trie), model.ids[START]
    trie.logprob[trie.word == start], trie.backoff[:] = NEVER, 0
    unigrams = to_probability(trie.logprob[model.nodes(1)])
    trie.logprob[model.nodes(1)] = to_logprob(unigrams / unigrams.sum())
    trie.logprob[start] = NEVER
    balancer = Balancer(trie)
    for order in range(2, model.order + 1):
        contexts, nodes = model.nodes(order - 1), model.nodes(order)
        balancer.excess[contexts] = balancer.excess[trie.suffix[contexts]]  # stays so for those that list nothing
        _, lower = back_off(trie, parent[nodes], trie.word[nodes])
        listed = to_probability(trie.logprob[nodes])
        trie.logprob[nodes] = balancer.balance(parent[nodes], listed, to_probability(lower))
    return model
