"""Numbering words straight from UTF-8 bytes, with no Python object for each occurrence.

A word is known by its 64-bit FNV-1a hash. Among a million words, two share one about once in 40 million vocabularies.
"""

from typing import NamedTuple

import numpy as np

from lm.ngrams import END, START
from scoring.kernels import kernel, lean_kernel

SPACE, NEWLINE = ord(" "), ord("\n")  # every byte up to SPACE separates words
START_ID, END_ID = 0, 1


class Slots(NamedTuple):
    """An open-addressed hash table."""

    hashes: np.ndarray  # (a power of two,) uint64, 0 where empty
    ids: np.ndarray  # int32
    spans: np.ndarray  # (words, 2) int32: where each word stood in the block that brought it
    size: np.ndarray  # (1,) how many words there are


class WordTable:
    """Words in the order in which they were first seen, after START and END."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.slots = _empty_slots(0, 0)
        self.sentences(f"{START} {END}\n")

    def sentences(self, block: str) -> np.ndarray:
        """The ids of whole lines of words, each line between START_ID and END_ID. Blank lines give nothing."""
        data = self.make_room(block)
        ids = _number_sentences(self.slots, data)
        self.collect(data)
        return ids

    def make_room(self, block: str) -> np.ndarray:
        """The block as bytes for `next_word`, with a slot free for every word that it could hold."""
        data = np.frombuffer(block.encode(), np.uint8)
        needed = 2 * len(self.words) + len(data)
        if needed > len(self.slots.ids):
            old, self.slots = self.slots, _empty_slots(1 << needed.bit_length(), len(self.words))
            _move(old, self.slots)
        return data

    def collect(self, data: np.ndarray) -> None:
        """Spell the words that `next_word` met for the first time in these bytes."""
        text = data.tobytes()
        spans = self.slots.spans[len(self.words) : self.slots.size[0]].tolist()
        self.words += [text[start:end].decode() for start, end in spans]


class WordCounter:
    """A word table that counts what passes through it."""

    def __init__(self) -> None:
        self.table, self._totals = WordTable(), np.zeros((1 << 16, 2))

    def add(self, block: str, weight: float) -> np.ndarray:
        """Count the block's words, and return them as `WordTable.sentences` does."""
        ids = self.table.sentences(block)
        if len(self.table.words) > len(self._totals):
            self._totals = np.pad(self._totals, ((0, len(self.table.words)), (0, 0)))
        _add_counts(self._totals, ids, float(weight))
        return ids

    def occurrences(self) -> np.ndarray:
        return self._totals[: len(self.table.words), 0]

    def weighted(self) -> dict[str, float]:
        return dict(zip(self.table.words, self._totals[:, 1].tolist(), strict=False))


@kernel
def _add_counts(totals: np.ndarray, ids: np.ndarray, weight: float) -> None:
    for word in ids:
        totals[word, 0] += 1
        totals[word, 1] += weight


def _empty_slots(count: int, words: int) -> Slots:
    return Slots(
        np.zeros(count, np.uint64), np.zeros(count, np.int32), np.empty((count, 2), np.int32), np.array([words])
    )


@lean_kernel
def _slot_of(hashes: np.ndarray, key: np.uint64) -> int:
    mask = len(hashes) - 1
    slot = np.int64(key ^ (key >> np.uint64(32))) & mask
    while hashes[slot] != key and hashes[slot] != 0:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@kernel
def _move(old: Slots, new: Slots) -> None:
    for index, key in enumerate(old.hashes):
        if key != 0:
            slot = _slot_of(new.hashes, key)
            new.hashes[slot], new.ids[slot] = key, old.ids[index]


@lean_kernel
def next_word(slots: Slots, data: np.ndarray, start: int) -> tuple[int, int]:
    """The id of the word that begins at `start`, a new one if need be, and where the word ends."""
    key, end = np.uint64(0xCBF29CE484222325), start
    while data[end] > SPACE:
        key = (key ^ np.uint64(data[end])) * np.uint64(0x100000001B3)
        end += 1
    slot = _slot_of(slots.hashes, key)
    if slots.hashes[slot] == 0:
        word = slots.size[0]
        slots.hashes[slot], slots.ids[slot] = key, word
        slots.spans[word, 0], slots.spans[word, 1] = start, end
        slots.size[0] += 1
    return slots.ids[slot], end


@kernel
def _number_sentences(slots: Slots, data: np.ndarray) -> np.ndarray:
    """Sentence marks written in the text end a sentence, as a newline does."""
    ids = np.empty(2 * len(data), np.int32)
    count, position, inside = 0, 0, False
    while position < len(data):
        if data[position] > SPACE:
            word, position = next_word(slots, data, position)
            if word > END_ID:
                ids[count] = START_ID
                count += not inside
                ids[count] = word
                count, inside = count + 1, True
                if data[position] == SPACE:
                    position += 1
                continue
        else:
            position += 1
            if data[position - 1] != NEWLINE:
                continue
        if inside:
            ids[count] = END_ID
            count, inside = count + 1, False
    return ids[:count].copy()
