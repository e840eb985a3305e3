"""Estimating an n-gram model from text.

The text and its counts stay in scratch files. Memory holds the words, one bucket of rows, and the finished
orders below the highest, in which each order looks up the one beneath it.
"""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from lm.estimation.counting import Counts, Spool, bucket_edges, sorted_buckets, tally
from lm.estimation.smoothing import COUNTS_OF_COUNTS, Smoother, Smoothing
from lm.formats.arpa_writer import ROWS_AT_ONCE, write_arpa
from lm.ngrams import END, START, UNKNOWN, NgramModel, fold
from lm.tables import Table, TrieBuilder, to_tables
from lm.text.sources import Source, Texts, sources_of
from lm.word_table import START_ID, WordCounter
from scoring.files import InputError, StrPath, note_inputs
from scoring.guard import guarded, will_write

HIGHEST_ORDER = 5
BUCKET_ROWS = 1 << 17  # small enough to sort in the processor's cache
MOST_BUCKETS = 256  # past this they grow instead, or dealing rows out would take quadratic time

# Upper bounds on memory, in bytes.
_PYTHON_BYTES = 260 << 20
_WORD_BYTES = 350
_NODE_BYTES = 32


def _row_bytes(order: int) -> int:
    return 12 * order + 32  # two copies of a row while it is sorted, and its n-gram's counts


@dataclass(frozen=True)
class Training:
    """How a model is estimated."""

    order: int = 3
    smoothing: Smoothing = Smoothing.KNESER_NEY
    cutoffs: Sequence[float] = ()  # bigrams, trigrams... seen this often or less are left out; the last one repeats
    vocabulary: Collection[str] | None = None  # any other word becomes <unk>; by default, every word of the text
    memory: int | None = None  # bytes
    quiet: bool = False  # no warning where the text gives no estimate of the discounts

    def __post_init__(self) -> None:
        if not 1 <= self.order <= HIGHEST_ORDER:
            raise InputError(f"the order must be from 1 to {HIGHEST_ORDER}, not {self.order}")
        if self.smoothing not in list(Smoothing):
            raise InputError(f"the smoothing must be {' or '.join(Smoothing)}, not {self.smoothing!r}")
        if len(self.cutoffs) >= self.order:
            raise InputError(f"cut-offs start at the bigrams, so order {self.order} takes at most {self.order - 1}")
        if not all(low <= high for low, high in pairwise([0, *self.cutoffs])):
            raise InputError("cut-offs cannot be negative, or fall from one order to the next")
        self.check_memory(_WORD_BYTES * len(self.vocabulary or ()), "training")

    def cutoff(self, order: int) -> float:
        return float([0, *self.cutoffs][min(order - 1, len(self.cutoffs))])

    def check_memory(self, size: int, what: str, remedy: str = "") -> None:
        if self.memory is not None and _PYTHON_BYTES + size > self.memory:
            needed = math.ceil((_PYTHON_BYTES + size) / 2**20)
            raise InputError(f"{what} needs at least {needed}M of memory, and the cap is {self.memory >> 20}M{remedy}")


@dataclass
class Counted:
    """What counting leaves for estimation."""

    words: list[str]
    spools: list[Spool]  # for each order, its Counts bucket by bucket
    counts_of_counts: np.ndarray  # (order, COUNTS_OF_COUNTS)
    kept: list[int]  # n-grams of each order that pass the cut-offs
    largest: int  # the most n-grams of one order in one bucket
    members: dict[str, dict[str, float]] = field(default_factory=dict)  # weighted counts of each class's words


def train(texts: Texts, settings: Training | None = None) -> NgramModel:
    """Estimate a model in memory."""
    with ExitStack() as scratch:
        settings = settings or Training()
        return estimate(count(sources_of(texts), settings, scratch), settings)


@guarded()
def train_to_file(texts: Texts, path: StrPath, settings: Training | None = None) -> list[int]:
    """Write the ARPA file of `train` without ever holding its highest order. Returns the size of each order."""
    settings, sources = settings or Training(), sources_of(texts)
    will_write(path)
    note_inputs(source.path for source in sources)
    with ExitStack() as scratch:
        counted = count(sources, settings, scratch)
        sizes = [size for size in counted.kept if size]
        held = max(len(sizes) - 1, 1)
        builder, smoother = _estimate_orders(counted, settings, held)
        highest = Spool(_scratch_file(scratch))  # put by, since the file begins with the weights that it decides
        if len(sizes) > held:
            for counts in _kept_counts(counted, len(sizes)):
                highest.append(*smoother.ngrams(counts, builder.trie)[0])
        lower = to_tables(builder.finish(counted.words), ROWS_AT_ONCE)
        write_arpa(path, counted.words, sizes, chain(lower, map(Table._make, highest.drain())))
    return sizes


def estimate(counted: Counted, settings: Training) -> NgramModel:
    builder, _ = _estimate_orders(counted, settings, settings.order)
    return builder.finish(counted.words)


def _scratch_file(scratch: ExitStack) -> IO[bytes]:
    return scratch.enter_context(TemporaryFile(prefix="hub4-lm-"))


def count(
    sources: Sequence[Source], settings: Training, scratch: ExitStack, classes: Mapping[str, str] | None = None
) -> Counted:
    """Count the sources' n-grams, a word that has a class standing as that class."""
    tokens = Spool(_scratch_file(scratch))
    counter = _read(sources, settings, tokens)
    spellings = counter.table.words
    words, new_id = _choose_words(spellings, settings.vocabulary, classes or {})
    frequency = np.bincount(new_id, counter.occurrences(), len(words)).astype(np.int64)

    order = settings.order
    largest = max(BUCKET_ROWS, int(frequency.max()))  # a bucket holds all the rows of its first word
    settings.check_memory(_WORD_BYTES * len(spellings) + _row_bytes(order) * largest, "counting this text")
    edges = bucket_edges(frequency, min(max(BUCKET_ROWS, int(frequency.sum()) // MOST_BUCKETS), largest))
    new_id = new_id.astype(np.uint16 if max(len(words), len(sources)) <= 1 << 16 else np.int32)  # half the scratch
    blocks = _regrouped((int(source[0]), new_id.take(ids)) for source, ids in tokens.drain())

    spools = [Spool(_scratch_file(scratch)) for _ in range(order)]
    counted = Counted(words, spools, np.zeros((order, COUNTS_OF_COUNTS), np.int64), [0] * order, 0)
    weights = np.array([source.weight for source in sources], np.float64)
    with TemporaryFile(prefix="hub4-lm-") as file:
        for bucket in sorted_buckets(blocks, order, frequency, edges, file):
            for n in range(1, order + 1):
                continuations = settings.smoothing == Smoothing.KNESER_NEY and n < order
                _record(counted, tally(bucket, n, continuations, weights, settings.cutoff(n), len(words)))
            del bucket  # before the next is read
    counted.kept[0] = len(words)
    seen = counter.weighted() if classes else {}
    for word, name in (classes or {}).items():
        counted.members.setdefault(name, {})[word] = seen.get(word, 0.0)
    return counted


def _read(sources: Sequence[Source], settings: Training, tokens: Spool) -> WordCounter:
    """Spool the text as ids, each block with its source's number."""
    counter = WordCounter()
    for number, source in enumerate(sources):
        for block in source.blocks():
            tokens.append(np.array([number]), counter.add(block, source.weight))
            settings.check_memory(_WORD_BYTES * len(counter.table.words), "the vocabulary read so far")
    return counter


def _choose_words(
    spellings: list[str], vocabulary: Collection[str] | None, classes: Mapping[str, str]
) -> tuple[list[str], np.ndarray]:
    """The model's words, the marks and then the others in alphabetical order, and each spelling's id among them."""
    wanted = spellings if vocabulary is None else map(fold, vocabulary)
    marks = [START, END, UNKNOWN]
    words = marks + sorted({classes.get(word, word) for word in chain(wanted, classes)}.difference(marks))
    ids = {word: number for number, word in enumerate(words)}
    return words, np.array([ids.get(classes.get(word, word), ids[UNKNOWN]) for word in spellings], np.int32)


def _regrouped(blocks: Iterable[tuple[int, np.ndarray]]) -> Iterator[tuple[int, np.ndarray]]:
    """Each source's blocks joined into longer ones, so that a bucket is written to in long runs."""
    for source, group in groupby(blocks, key=itemgetter(0)):
        while batch := [ids for _, ids in islice(group, 8)]:
            yield source, np.concatenate(batch)


def _record(counted: Counted, counts: Counts) -> None:
    index = counts.ids.shape[1] - 1
    if index == 0:
        counts.times[counts.ids[:, 0] == START_ID] = 0  # it is never predicted
    counted.spools[index].append(*counts)
    counted.counts_of_counts[index] += [np.count_nonzero(counts.times == c) for c in range(COUNTS_OF_COUNTS)]
    counted.kept[index] += int(np.count_nonzero(counts.kept))
    counted.largest = max(counted.largest, len(counts.times))


def _kept_counts(counted: Counted, order: int) -> Iterator[Counts]:
    return (counts for counts in map(Counts._make, counted.spools[order - 1].drain()) if counts.kept.any())


def _estimate_orders(counted: Counted, settings: Training, highest: int) -> tuple[TrieBuilder, Smoother]:
    nodes = sum(counted.kept[:highest])
    size = _WORD_BYTES * len(counted.words) + _NODE_BYTES * nodes + 2 * _row_bytes(settings.order) * counted.largest
    settings.check_memory(size, f"holding {nodes:,} n-grams", "; raise it, or set cut-offs or a lower order")

    smoother = Smoother(settings.smoothing, counted.counts_of_counts)
    if smoother.fixed_orders and not settings.quiet:
        orders = " and ".join(f"{order}-grams" for order in smoother.fixed_orders)
        advice = "discounts cannot be estimated for this text's %s, so fixed ones are used; is it small, or repetitive?"
        logging.getLogger("hub4").warning(advice, orders)
    unigrams = Counts(*map(np.concatenate, zip(*counted.spools[0].drain(), strict=True)))
    builder = TrieBuilder(smoother.unigrams(unigrams, len(counted.words)), 0, nodes)
    for order in range(2, highest + 1):
        for counts in _kept_counts(counted, order):
            builder.append(*smoother.ngrams(counts, builder.trie))
        builder.close_order()
    return builder, smoother
