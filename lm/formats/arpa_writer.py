"""Writing ARPA back-off models, to six decimal places."""

from collections.abc import Iterable, Sequence

import numpy as np

from lm.ngrams import NgramModel
from lm.streams import writing
from lm.tables import Table, to_tables
from scoring.files import StrPath
from scoring.kernels import kernel, lean_kernel

ROWS_AT_ONCE = 1 << 16
_TAB, _SPACE, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t \n-.0"
_PLACES = 6
_NUMBERS_WIDTH = 24  # two numbers such as -99.123456, with their separators


def save(model: NgramModel, path: StrPath) -> None:
    """Write an ARPA file, compressed if its name ends in .gz, .bz2 or .xz."""
    write_arpa(path, model.words, model.counts, to_tables(model, ROWS_AT_ONCE))


def write_arpa(path: StrPath, words: Sequence[str], counts: Sequence[int], tables: Iterable[Table]) -> None:
    """Write n-grams that come order by order. A unigram model gets an empty bigram section, as KenLM requires."""
    counts = [*counts, 0] if len(counts) == 1 else counts
    letters = np.frombuffer(" ".join([*words, ""]).encode(), np.uint8)
    word_start = np.append(0, np.flatnonzero(letters == _SPACE) + 1)
    if len(word_start) != len(words) + 1:
        raise ValueError("a word in an ARPA file cannot hold a space")
    with writing(path) as file:
        file.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(counts, 1)))
        pending = iter(tables)
        for order, left in enumerate(counts, 1):
            file.write(b"\n\\%d-grams:\n" % order)
            while left:
                table = next(pending)
                left -= len(table.ids)
                for start in range(0, len(table.ids), ROWS_AT_ONCE):
                    rows = Table(*(column[start : start + ROWS_AT_ONCE] for column in table))
                    file.write(_format_rows(rows, letters, word_start).data)
        file.write(b"\n\\end\\\n")


@kernel
def _format_rows(table: Table, letters: np.ndarray, word_start: np.ndarray) -> np.ndarray:
    """`letters` holds every word followed by a space, and `word_start` where each begins."""
    size = _NUMBERS_WIDTH * len(table.ids)
    for word in table.ids.flat:
        size += word_start[word + 1] - word_start[word]
    text, at = np.empty(size, np.uint8), 0
    for row in range(len(table.ids)):
        at = _format_number(text, at, min(table.logprob[row], 0))
        text[at] = _TAB
        for column in range(table.ids.shape[1]):
            word = table.ids[row, column]
            for letter in range(word_start[word], word_start[word + 1]):
                at += 1
                text[np.uint64(at)] = letters[np.uint64(letter)]  # unsigned: no check for negative indices
        if table.backoff[row] != 0:
            text[at] = _TAB
            at = _format_number(text, at + 1, table.backoff[row])
        text[at] = _NEWLINE
        at += 1
    return text[:at]


@lean_kernel
def _format_number(text: np.ndarray, at: int, value: float) -> int:
    """Write a number, held between -99 and 99, and return where it ends."""
    digits = int(min(abs(np.float64(value)), 99.0) * 10**_PLACES + 0.5)
    text[at] = _MINUS
    at += value < 0 and digits > 0
    text[at] = _ZERO + digits // 10 ** (_PLACES + 1)
    at += digits >= 10 ** (_PLACES + 1)
    for place in range(_PLACES + 1, 1, -1):
        text[at + place] = _ZERO + digits % 10
        digits //= 10
    text[at], text[at + 1] = _ZERO + digits % 10, _POINT
    return at + _PLACES + 2
