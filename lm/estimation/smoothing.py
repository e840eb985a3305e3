"""Modified Kneser-Ney (Chen and Goodman, 1998) and Katz back-off (Katz, 1987).

Both take a discount D(c) from each count c, and give what that frees to the next lower order:

    Kneser-Ney   p(w | h) = (c - D(c)) / total(h) + freed(h) p(w | h')    for every word
    Katz         p(w | h) = (c - D(c)) / total(h)    if h w is listed, else backoff(h) p(w | h')

A source's weight scales c and D(c) alike, so an n-gram seen once is doubted as much in any source.
An n-gram that is cut off frees its whole count.
"""

from enum import StrEnum

import numpy as np

from lm.backoff import Balancer, to_logprob, to_probability
from lm.estimation.counting import Counts
from lm.ngrams import Trie
from lm.tables import Table, back_off, find_contexts, runs
from lm.word_table import START_ID
from scoring.kernels import kernel

KATZ_TRUSTED = 5  # counts above this are not discounted
COUNTS_OF_COUNTS = KATZ_TRUSTED + 2  # n[0] to n[6] are all that either method needs


class Smoothing(StrEnum):
    KNESER_NEY = "kneser-ney"
    KATZ = "katz"


# The discounts of counts from 1 up, where the text gives no estimate. Kneser-Ney's are those that KenLM takes.
FIXED_DISCOUNTS = {Smoothing.KNESER_NEY: (0.5, 1, 1.5), Smoothing.KATZ: (0.5,) * KATZ_TRUSTED + (0,)}


def kneser_ney_discounts(n: np.ndarray) -> np.ndarray:
    """D(0) to D(3), from the number n[c] of n-grams with count c. They are NaN if the text gives no estimate."""
    c = np.arange(1, 4)
    if n[c].all():
        discounts = c - (c + 1) * n[1] / (n[1] + 2 * n[2]) * n[c + 1] / n[c]
        if (discounts > 0).all():
            return np.append(0, discounts)
    return np.append(0, np.full(len(c), np.nan))


def katz_discounts(n: np.ndarray) -> np.ndarray:
    """D(0) to D(6), by Good-Turing: NaN for a count whose estimate is not between 0 and itself."""
    c = np.arange(1, KATZ_TRUSTED + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        trusted = (KATZ_TRUSTED + 1) * n[KATZ_TRUSTED + 1] / n[1]
        ratio = ((c + 1) * n[c + 1] / (c * n[c]) - trusted) / (1 - trusted)
    return np.concatenate([[0], np.where((ratio > 0) & (ratio < 1), c * (1 - ratio), np.nan), [0]])


@kernel
def _discount(counts: Counts, discounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each kept n-gram: its discounted share of its context's total, and the share that the context frees.

    The last of `discounts` serves all higher counts. A context that would free nothing gets one count to free.
    """
    share, freed = np.empty(counts.kept.sum()), np.empty(counts.kept.sum())
    first, done, total, spare = 0, 0, 0.0, 0.0
    for row, count in enumerate(counts.times):
        taken = discounts[min(count, len(discounts) - 1)] if counts.kept[row] else count
        total += count * np.float64(counts.weight[row])
        spare += taken * counts.weight[row]
        if counts.kept[row]:
            share[done] = (count - taken) * counts.weight[row]
            done += 1
        last = row + 1 == len(counts.times)
        for column in range(counts.ids.shape[1] - 1):
            last = last or counts.ids[row, column] != counts.ids[row + 1, column]
        if last:
            if spare == 0:
                spare = counts.weight[row]
                total += spare
            for member in range(first, done):
                share[member], freed[member] = share[member] / total, spare / total
            first, total, spare = done, 0.0, 0.0
    return share, freed


class Smoother:
    """Turns each order's counts into probabilities, the lower orders first."""

    def __init__(self, method: Smoothing, counts_of_counts: np.ndarray) -> None:
        self._interpolated = method == Smoothing.KNESER_NEY
        estimated = np.array([*map(kneser_ney_discounts if self._interpolated else katz_discounts, counts_of_counts)])
        self._discounts = np.where(np.isnan(estimated), [0, *FIXED_DISCOUNTS[method]], estimated)
        self.fixed_orders = [order for order, row in enumerate(estimated, 1) if np.isnan(row).any()]
        self._balancer: Balancer | None = None

    def unigrams(self, counts: Counts, words: int) -> np.ndarray:
        """Every word's log10 probability. What the discounts free is spread evenly over all words but START."""
        share, freed = _discount(counts, self._discounts[0])
        probability = np.full(words, freed[0] / (words - 1))
        probability[counts.ids[:, 0]] += share
        probability[START_ID] = 0
        return to_logprob(probability)

    def ngrams(self, counts: Counts, trie: Trie) -> tuple[Table, np.ndarray, np.ndarray]:
        """The kept n-grams, with their context and suffix nodes. The contexts' back-off weights go into `trie`."""
        ids = counts.ids if counts.kept.all() else counts.ids[counts.kept]
        context = find_contexts(trie, ids)
        suffix, lower = back_off(trie, context, ids[:, -1].copy())
        share, freed = _discount(counts, self._discounts[ids.shape[1] - 1])
        if self._interpolated:
            starts, _ = runs(context)
            logprob = to_logprob(share + freed * to_probability(lower))
            trie.backoff[context[starts]] = to_logprob(freed[starts])
        else:
            self._balancer = self._balancer or Balancer(trie)
            logprob = self._balancer.balance(context, share, to_probability(lower))
        return Table(ids, logprob, np.zeros_like(logprob)), context, suffix
