"""CMU Sphinx's binary trie (`.lm.bin`), the form in which the pocketsphinx wheel carries the seed trigram.

Little-endian, with logarithms in base 1.0001:

    "Trie Language Model", order (uint8), the count of each order (uint32)
    above order 1: four unused bytes, then tables of 65,536 float32 that the 16-bit values below index:
        probabilities and back-off weights for each middle order, probabilities for the highest
    unigrams, and one more to close the last range: probability, back-off weight (float32), first child (uint32)
    each higher order, bit-packed: word, [back-off weight,] probability, [first child]
    the length of the words (uint32), then the words, each ended by a zero byte

The trie is keyed by the last word first, so a child is its parent with one older word in front.
The counts size the arrays but may overstate what they hold; the ranges of children tell the truth.
"""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import numpy as np

from lm.ngrams import END, HIGHEST_READ_ORDER, START, fold
from lm.tables import Table
from scoring.files import InputError, StrPath

MAGIC = b"Trie Language Model"
_TO_LOG10 = np.float32(math.log10(1.0001))
_VALUE_BITS = 16
_UNIGRAM = np.dtype([("logprob", "<f4"), ("backoff", "<f4"), ("first_child", "<u4")])


def seed_path() -> Path:
    """CMU Sphinx's 72k-word US English trigram, inside the installed pocketsphinx package."""
    package = find_spec("pocketsphinx")
    if package is None or package.origin is None:
        raise InputError("the seed language model comes with the pocketsphinx package, which is not installed")
    return Path(package.origin).parent / "model" / "en-us" / "en-us.lm.bin"


def read_sphinx(stream: BinaryIO, path: StrPath) -> tuple[list[str], list[Table]]:
    try:
        return _parse(_Cursor(stream.read()))
    except ValueError, IndexError:
        raise InputError("this Sphinx language model is cut short or damaged", path) from None


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, len(MAGIC)

    def take(self, dtype: str | np.dtype, count: int = 1) -> np.ndarray:
        array = np.frombuffer(self.data, dtype, count, self.offset)
        self.offset += array.nbytes
        return array

    def take_packed(self, rows: int, widths: list[int]) -> list[np.ndarray]:
        """The columns of `rows` bit-packed records and the closing one."""
        record = sum(widths)
        block = self.take("u1", ((rows + 1) * record + 7) // 8 + 8)
        windows = np.ndarray(len(block) - 7, "<i8", block, strides=(1,))  # the 64 bits from each byte on
        bit = np.arange(rows + 1) * record
        columns = []
        for width in widths:
            columns.append(((windows[bit >> 3] >> (bit & 7)) & ((1 << width) - 1)).astype(np.int32))
            bit += width
        return columns


def _parse(cursor: _Cursor) -> tuple[list[str], list[Table]]:
    order = int(cursor.take("u1")[0])
    if not 1 <= order <= HIGHEST_READ_ORDER:
        raise ValueError("the order is past any that Sphinx writes")
    counts = cursor.take("<u4", order).tolist()
    cursor.take("<u4", min(order - 1, 1))
    values = iter([cursor.take("<f4", 1 << _VALUE_BITS) * _TO_LOG10 for _ in range(2 * order - 3)])

    unigrams = cursor.take(_UNIGRAM, counts[0] + 1)
    ids, first_child = np.arange(counts[0], dtype=np.int32)[:, None], unigrams["first_child"]
    tables = [Table(ids, unigrams["logprob"][:-1] * _TO_LOG10, unigrams["backoff"][:-1] * _TO_LOG10)]
    word_bits = counts[0].bit_length()
    for index in range(1, order):
        children: np.ndarray = np.diff(first_child[: len(ids) + 1].astype(np.int64))
        rows = children.sum()
        if index < order - 1:
            widths = [word_bits, _VALUE_BITS, _VALUE_BITS, counts[index + 1].bit_length()]
            word, backoff, logprob, first_child = cursor.take_packed(counts[index], widths)
            logprob, backoff = next(values)[logprob[:rows]], next(values)[backoff[:rows]]
        else:
            word, logprob = cursor.take_packed(counts[index], [word_bits, _VALUE_BITS])
            logprob, backoff = next(values)[logprob[:rows]], np.zeros(rows, np.float32)
        if rows > counts[index] or (word[:rows] >= counts[0]).any():
            raise ValueError("an index points outside its array")
        ids = np.column_stack([word[:rows], np.repeat(ids, children, axis=0)])
        tables.append(Table(ids, logprob, backoff))

    words = cursor.take("u1", int(cursor.take("<u4")[0])).tobytes().decode().split("\0")[:-1]
    if len(words) != counts[0]:
        raise ValueError("the words and the unigrams differ in number")
    if not {START, END} <= set(map(fold, words)) or " ".join(words).split(" ") != words:
        raise ValueError("a sentence mark is missing, or a word holds a blank")
    return words, tables
