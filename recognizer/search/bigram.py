"""The first pass's language model: a back-off bigram in natural logarithms."""

from typing import NamedTuple

import numpy as np

from lm.ngrams import END, START, NgramModel
from scoring.kernels import inline_kernel

LN10 = float(np.log(10))


class Bigram(NamedTuple):
    unigram: np.ndarray  # (words,) float32
    backoff: np.ndarray  # (words,) float32
    final: np.ndarray  # (words,) float32: the price of stopping after each word
    first: np.ndarray  # (words + 1,) int32: first[v]:first[v + 1] are the listed successors of v
    successor: np.ndarray  # (bigrams,) int32, rising within each history
    logprob: np.ndarray  # (bigrams,) float32
    start: int  # <s>
    end: int  # </s>


def bigram_of(model: NgramModel) -> Bigram:
    """The first two orders of any n-gram model."""
    trie, words = model.trie, len(model.words)
    listed = model.nodes(2) if model.order > 1 else slice(0, 0)
    first = trie.first_child[: words + 1] - words if model.order > 1 else np.zeros(words + 1)
    unigram, logprob = LN10 * trie.logprob[:words], LN10 * trie.logprob[listed]
    backoff = LN10 * trie.backoff[:words] if model.order > 1 else np.zeros(words, np.float32)
    start, end, successor = model.ids[START], model.ids[END], trie.word[listed]
    final = backoff + unigram[end]
    endings = np.flatnonzero(successor == end)
    final[np.searchsorted(first, endings, "right") - 1] = logprob[endings]
    final[start] = 0  # no sentence is open
    return Bigram(unigram, backoff, final, first.astype(np.int32), successor.copy(), logprob, start, end)


def chain(length: int, whole: bool = True) -> Bigram:
    """The grammar of words 0, 1, ... length - 1 in that order: all of them, or unless `whole` the first few."""
    start, end = length, length + 1
    never = np.full(length + 2, -np.inf, np.float32)
    final = never.copy() if whole else np.zeros_like(never)
    final[length - 1 if length else start] = 0
    successor = np.array([*range(1, length), end, 0][: length + 1], np.int32)
    first = np.arange(length + 3, dtype=np.int32).clip(max=length + 1)
    return Bigram(never, never, final, first, successor, np.zeros(length + 1, np.float32), start, end)


@inline_kernel
def bigram_logprob(bigram: Bigram, history: int, word: int) -> float:
    low, high = bigram.first[history], bigram.first[history + 1]
    while low < high:
        middle = (low + high) >> 1
        if bigram.successor[middle] == word:
            return bigram.logprob[middle]
        if bigram.successor[middle] < word:
            low = middle + 1
        else:
            high = middle
    return bigram.backoff[history] + bigram.unigram[word]
