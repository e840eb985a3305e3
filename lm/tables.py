"""N-grams as tables with a row for each, and the way between tables and the trie."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lm.ngrams import ROOT, NgramModel, Trie, find_child, longest_match, parents
from scoring.kernels import kernel


class Table(NamedTuple):
    """N-grams of one order."""

    ids: np.ndarray  # (rows, order) int32, oldest word first
    logprob: np.ndarray  # (rows,) float32; NaN stands for whatever backing off gives
    backoff: np.ndarray  # (rows,) float32


def blank_table(ids: np.ndarray) -> Table:
    return Table(ids, np.full(len(ids), np.nan, np.float32), np.zeros(len(ids), np.float32))


def joined(tables: Sequence[Table]) -> Table:
    return Table(*map(np.concatenate, zip(*tables, strict=True)))


def ngram_ids(trie: Trie, parent: np.ndarray, nodes: np.ndarray, order: int) -> np.ndarray:
    """(nodes, order): the words of these nodes, which are of one order. `parent` is `parents(trie)`."""
    ids = np.empty((len(nodes), order), np.int32)
    for column in reversed(range(order)):
        ids[:, column], nodes = trie.word[nodes], parent[nodes]
    return ids


def to_tables(model: NgramModel, rows: int = 1 << 31) -> Iterator[Table]:
    """The model's n-grams in the trie's order: a table for each order, or several of at most `rows` rows."""
    trie, parent = model.trie, parents(model.trie)
    for order in range(1, model.order + 1):
        span = model.nodes(order)
        for start in range(span.start, span.stop, rows):
            nodes = np.arange(start, min(start + rows, span.stop))
            yield Table(ngram_ids(trie, parent, nodes, order), trie.logprob[nodes], trie.backoff[nodes])


class TrieBuilder:
    """Fills a trie order by order. The finished orders can be searched meanwhile."""

    def __init__(self, logprob: np.ndarray, backoff: np.ndarray | float, capacity: int) -> None:
        """Begin with the unigrams, and room for `capacity` nodes in all."""
        size = self._size = len(logprob)
        self.trie = trie = Trie(
            order_start=np.array([0, size], np.int32),
            word=np.zeros(capacity, np.int32),
            logprob=np.zeros(capacity, np.float32),
            backoff=np.zeros(capacity, np.float32),
            first_child=np.zeros(capacity + 1, np.int32),
            suffix=np.zeros(capacity, np.int32),
        )
        trie.word[:size], trie.suffix[:size], trie.first_child[0] = np.arange(size), ROOT, size
        trie.logprob[:size], trie.backoff[:size] = logprob, backoff

    def append(self, table: Table, context: np.ndarray, suffix: np.ndarray) -> None:
        """Add n-grams of the open order, which come sorted, with their context and suffix nodes."""
        trie, nodes = self.trie, slice(self._size, self._size + len(context))
        trie.word[nodes], trie.suffix[nodes] = table.ids[:, -1], suffix
        trie.logprob[nodes], trie.backoff[nodes] = table.logprob, table.backoff
        starts, sizes = runs(context)
        trie.first_child[context[starts] + 1] += sizes  # sizes, until `close_order` sums them
        self._size = nodes.stop

    def close_order(self) -> None:
        start, end = self.trie.order_start[-2:]
        ranges = self.trie.first_child[start : end + 1]
        np.cumsum(ranges, out=ranges)
        self.trie = self.trie._replace(order_start=np.append(self.trie.order_start, np.int32(self._size)))

    def finish(self, words: Sequence[str]) -> NgramModel:
        """The model, less any empty orders at the top."""
        trie, size = self.trie, self._size
        trie.first_child[trie.order_start[-2] : size + 1] = size
        arrays = trie.word[:size], trie.logprob[:size], trie.backoff[:size], trie.first_child[: size + 1]
        return NgramModel(tuple(words), Trie(np.unique(trie.order_start), *arrays, trie.suffix[:size]))


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    changes = np.ones(len(values) + 1, bool)
    changes[1:-1] = values[1:] != values[:-1]
    edges = np.flatnonzero(changes)
    return edges[:-1], np.diff(edges)


def from_tables(words: Sequence[str], tables: Sequence[Table]) -> NgramModel:
    """The model that lists these n-grams: a table for each order, the first with a row for each word in turn.

    Other rows may come in any order. Of equal n-grams the first is kept. A context that no table lists,
    as some pruners leave, is added.
    """
    tables = list(tables)
    builder = TrieBuilder(tables[0].logprob, tables[0].backoff, sum(len(table.ids) for table in tables))
    for index, table in enumerate(tables[1:], 1):
        context = find_contexts(builder.trie, table.ids)
        if (context < 0).any():
            tables[index - 1] = joined([tables[index - 1], blank_table(table.ids[context < 0, :-1])])
            return from_tables(words, tables)
        rows = _first_of_each(context.astype(np.int64) * len(words) + table.ids[:, -1])
        context, (ids, logprob, backoff) = context[rows], (column[rows] for column in table)
        suffix, lower = back_off(builder.trie, context, ids[:, -1].copy())
        logprob = np.where(np.isnan(logprob), builder.trie.backoff[context] + lower, logprob)
        builder.append(Table(ids, logprob, backoff), context, suffix)
        builder.close_order()
    model = builder.finish(words)
    model.trie.backoff[model.nodes(model.order)] = 0
    return model


def _first_of_each(keys: np.ndarray) -> np.ndarray | slice:
    """The rows that put the distinct keys in order."""
    if (keys[1:] > keys[:-1]).all():
        return slice(None)
    rows = np.argsort(keys)
    return np.minimum.reduceat(rows, runs(keys[rows])[0])


@kernel
def find_contexts(trie: Trie, ids: np.ndarray) -> np.ndarray:
    """The node of each row of word ids less its last word, or -1 where the trie does not list that."""
    nodes = np.empty(len(ids), np.int32)
    for row in range(len(ids)):
        repeated = row > 0
        for column in range(ids.shape[1] - 1):
            repeated &= ids[row, column] == ids[row - 1, column]
        node = nodes[row - 1] if repeated else ids[row, 0]
        for column in range(1, ids.shape[1] - 1):
            if node >= 0 and not repeated:
                node = find_child(trie, node, ids[row, column])
        nodes[row] = node
    return nodes


@kernel
def back_off(trie: Trie, context: np.ndarray, word: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each word after a context less its oldest word: the node that predicts it, and its log10 probability."""
    suffix, lower = np.empty(len(word), np.int32), np.empty(len(word))
    for row in range(len(word)):
        paid, suffix[row] = longest_match(trie, trie.suffix[context[row]], word[row])
        lower[row] = paid + trie.logprob[suffix[row]]
    return suffix, lower
