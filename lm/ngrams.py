"""A back-off n-gram model as a trie of flat arrays, and the kernels that walk it.

    log p(w | h) = logprob(h w)                     if the model lists h w,
                 = backoff(h) + log p(w | h less its oldest word)   otherwise.

Every probability in this package is log10, as in ARPA files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoring.kernels import lean_kernel
from scoring.spelling import plain

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
NEVER = -99.0  # ARPA's stand-in for log10 0
ROOT = -1  # the empty context
HIGHEST_READ_ORDER = 20
MOST_NGRAMS = 2_000_000_000  # nodes are numbered in 32 bits


def fold(text: str) -> str:
    """Text as every model spells it: in lower case, with accents composed and apostrophes straight."""
    return plain(text.lower())


class Trie(NamedTuple):
    """N-grams order by order, each order sorted by its words' ids. Node i < len(words) is the unigram of word i."""

    order_start: np.ndarray  # (order + 1,) int32: the n-grams are nodes order_start[n - 1]:order_start[n]
    word: np.ndarray  # (nodes,) int32: the n-gram's last word
    logprob: np.ndarray  # (nodes,) float32
    backoff: np.ndarray  # (nodes,) float32
    first_child: np.ndarray  # (nodes + 1,) int32: first_child[i]:first_child[i + 1] extend node i by one word
    suffix: np.ndarray  # (nodes,) int32: the longest listed n-gram left on dropping the oldest words, or ROOT


@dataclass(frozen=True, eq=False, repr=False)
class NgramModel:
    words: tuple[str, ...]  # lower case; START and END are among them, UNKNOWN need not be
    trie: Trie

    @property
    def order(self) -> int:
        return len(self.trie.order_start) - 1

    @property
    def counts(self) -> list[int]:
        """How many unigrams, bigrams and so on are listed."""
        return np.diff(self.trie.order_start).tolist()

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @property
    def start_state(self) -> int:
        """The state in which `advance` scores a sentence's first word."""
        return self.ids[START] if self.order > 1 else ROOT

    def nodes(self, order: int) -> slice:
        """The nodes that hold the n-grams of one order."""
        return slice(int(self.trie.order_start[order - 1]), int(self.trie.order_start[order]))

    def logprob(self, word: str, context: Sequence[str] = ()) -> float:
        """log10 p(word | context), the context's oldest word first. All must be words of the model."""
        state = ROOT
        for earlier in context:
            _, state = advance(self.trie, state, self.ids[earlier])
        return advance(self.trie, state, self.ids[word])[0]

    def __repr__(self) -> str:
        return f"NgramModel(counts={self.counts})"


@lean_kernel
def find_child(trie: Trie, node: int, word: int) -> int:
    """The node that extends `node` (not ROOT) by `word`, or -1."""
    low, end = trie.first_child[node], trie.first_child[node + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if trie.word[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < end and trie.word[low] == word else -1


@lean_kernel
def longest_match(trie: Trie, context: int, word: int) -> tuple[float, int]:
    """The node that predicts `word` after the node `context`, and the back-off weights paid to reach it."""
    paid = 0.0
    while context != ROOT:
        child = find_child(trie, context, word)
        if child >= 0:
            return paid, child
        paid += trie.backoff[context]
        context = trie.suffix[context]
    return paid, word


@lean_kernel
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    """log10 p(word | state), and the next state: the node of the longest listed context, or ROOT."""
    paid, node = longest_match(trie, state, word)
    highest_order = node >= trie.order_start[-2]
    return paid + trie.logprob[node], trie.suffix[node] if highest_order else node


def parents(trie: Trie) -> np.ndarray:
    """(nodes,) int32: each n-gram's context, ROOT for the unigrams."""
    children = np.diff(trie.first_child, prepend=0)
    return np.repeat(np.arange(ROOT, len(trie.word), dtype=np.int32), children)
