"""Counting n-grams in bounded memory, by a distribution sort through a scratch file.

Every token becomes a row: the n words that start at it, the word before it, and its source. Rows are dealt
into buckets by their first word. A sorted bucket holds all that is needed of the n-grams that start with its
words, at every order: how often each occurs, and after how many different words.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from lm.word_table import END_ID, START_ID
from scoring.kernels import kernel

_BEFORE, _SOURCE = -2, -1  # a row's last columns


class Counts(NamedTuple):
    """Distinct n-grams of one order, sorted."""

    ids: np.ndarray  # (ngrams, order) int32
    times: np.ndarray  # int32: occurrences, or for Kneser-Ney's lower orders the different words that came before
    weight: np.ndarray  # float32: the mean weight of the sources of its occurrences
    kept: np.ndarray  # bool: its weighted occurrences exceed the cut-off


class Spool:
    """Arrays put by in a scratch file, to be read back in the same order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._layouts = file, list[list[tuple[np.dtype, tuple[int, ...]]]]()

    def append(self, *arrays: np.ndarray) -> None:
        self._layouts.append([(array.dtype, array.shape) for array in arrays])
        for array in arrays:
            self._file.write(array.ravel().data)

    def drain(self) -> Iterator[list[np.ndarray]]:
        self._file.seek(0)
        for layout in self._layouts:
            yield [_read_array(self._file, dtype, shape) for dtype, shape in layout]
        self._file.close()


def _read_array(file: IO[bytes], dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    array = np.empty(shape, dtype)
    file.readinto(array.ravel().data)  # type: ignore[attr-defined]
    return array


def bucket_edges(frequency: np.ndarray, rows: int) -> np.ndarray:
    """Cut the word ids into ranges of at most `rows` tokens. A word with more has a range to itself."""
    before, edges = np.append(0, np.cumsum(frequency)), [0]
    while edges[-1] < len(frequency):
        edges.append(max(edges[-1] + 1, int(np.searchsorted(before, before[edges[-1]] + rows, "right")) - 1))
    return np.array(edges)


def sorted_buckets(
    blocks: Iterable[tuple[int, np.ndarray]], order: int, frequency: np.ndarray, edges: np.ndarray, file: IO[bytes]
) -> Iterator[np.ndarray]:
    """Each bucket's rows, sorted by their words. `blocks` gives a source's number with whole sentences of its ids."""
    sizes = np.add.reduceat(frequency, edges[:-1])
    bucket_of = np.repeat(np.arange(len(sizes), dtype=np.int32), np.diff(edges))
    filled = np.cumsum(sizes) - sizes
    for source, tokens in blocks:
        rows, starts = _deal(tokens, source, order, bucket_of)
        for bucket, (start, end) in enumerate(pairwise(starts.tolist())):
            if end > start:
                file.seek(filled[bucket] * rows.strides[0])
                file.write(rows[start:end].data)
        filled += np.diff(starts)
    file.seek(0)
    for size in sizes[sizes > 0]:
        yield _sort_rows(_read_array(file, rows.dtype, (size, order + 2)), len(frequency))


@kernel
def _deal(tokens: np.ndarray, source: int, order: int, bucket_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens' rows, bucket by bucket, and where each bucket starts. END fills a row past its sentence."""
    starts = np.zeros(bucket_of[-1] + 3, np.int64)
    for word in tokens:
        starts[bucket_of[word] + 2] += 1
    starts = np.cumsum(starts)
    rows = np.empty((len(tokens), order + 2), tokens.dtype)
    for position, word in enumerate(tokens):
        row = starts[bucket_of[word] + 1]
        starts[bucket_of[word] + 1] += 1
        rows[row, _BEFORE], rows[row, _SOURCE] = tokens[position - 1], source
        for column in range(order):
            rows[row, column] = tokens[position]
            position += tokens[position] != END_ID
    return rows, starts[:-1]


@kernel
def _sort_rows(rows: np.ndarray, words: int) -> np.ndarray:
    """A radix sort with a word for a digit, the last first."""
    spare, width = np.empty_like(rows), rows.shape[1]
    for column in range(width - 3, -1, -1):
        place = np.zeros(words, np.int32)
        for row in range(len(rows)):
            place[rows[row, column]] += 1
        if place[rows[0, column]] == len(rows):
            continue
        total = 0
        for word in range(words):
            place[word], total = total, total + place[word]
        for row in range(len(rows)):
            target = place[rows[row, column]]
            place[rows[row, column]] += 1
            for field in range(width):
                spare[target, field] = rows[row, field]
        rows, spare = spare, rows
    return rows


@kernel
def tally(rows: np.ndarray, order: int, continuations: bool, weights: np.ndarray, cutoff: float, words: int) -> Counts:
    """The n-grams of one order in sorted rows. Those that begin with START always count their occurrences."""
    size = len(rows)
    ids, count = np.empty((size, order), np.int32), np.empty(size, np.int32)
    weight, kept = np.empty(size, np.float32), np.empty(size, np.bool_)
    last_followed_by = np.full(words, -1, np.int32)
    ngrams, first, mass, different = 0, 0, 0.0, 0
    for row in range(size):
        mass += weights[rows[row, _SOURCE]]
        different += last_followed_by[rows[row, _BEFORE]] != first
        last_followed_by[rows[row, _BEFORE]] = first
        last = row + 1 == size
        for column in range(order):
            last |= rows[row, column] != rows[min(row + 1, size - 1), column]
        if last:
            occurrences = row + 1 - first
            for column in range(order):
                ids[ngrams, column] = rows[row, column]
            count[ngrams] = different if continuations and rows[row, 0] != START_ID else occurrences
            weight[ngrams], kept[ngrams] = mass / occurrences, mass > cutoff
            ngrams += order == 1 or rows[row, order - 2] != END_ID
            first, mass, different = row + 1, 0.0, 0
    return Counts(ids[:ngrams], count[:ngrams], weight[:ngrams], kept[:ngrams])
