r"""Reading ARPA back-off models.

    \data\
    ngram 1=3
    ngram 2=1

    \1-grams:
    -0.3  </s>
    -99   <s>    -0.2       log10 probability, the words, and a log10 back-off weight unless it is 0
    -0.3  rain

    \2-grams:
    -0.1  <s> rain

    \end\
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from lm.ngrams import END, HIGHEST_READ_ORDER, MOST_NGRAMS, NEVER, START, fold
from lm.streams import blocks_of_words
from lm.tables import Table, blank_table, joined
from lm.word_table import NEWLINE, SPACE, Slots, WordTable, next_word
from scoring.files import InputError, StrPath
from scoring.kernels import lean_kernel

_HEADING = re.compile(r"\\(data\\|end\\|\d{1,3}-grams:)[^\S\n]*\n", re.IGNORECASE)
_COUNT = re.compile(r"\s*ngram\s+(\d{1,3})\s*=\s*(\d{1,18})\s*", re.IGNORECASE)
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _E, _I, _LOWER_CASE = b"-+.09ei "
_ROUNDING = 1e-3  # some toolkits write probabilities just above 1


class _Promise(NamedTuple):
    """A count in the header. It is checked, and never trusted to size an array."""

    rows: int = 0
    line: int | None = None


def read_arpa(stream: BinaryIO, path: StrPath) -> tuple[list[str], list[Table]]:
    vocabulary, promised = WordTable(), dict[int, _Promise]()
    sections: list[list[Table]] = []
    begun, known, rows_read = False, np.zeros(0, bool), Counter[int]()
    for line, heading, text in _parts(stream, path):
        order = len(sections)
        if heading == "data\\" or not begun:
            begun = begun or heading == "data\\"
        elif heading == "end\\":
            break
        elif heading:
            if heading != f"{order + 1}-grams:":
                raise InputError(f"expected \\{order + 1}-grams: here", path, line)
            _check_order(order + 1, path, line)
            if order == 1:
                known = np.bincount(joined(sections[0]).ids[:, 0], minlength=len(vocabulary.words)) > 0
            sections.append([blank_table(np.zeros((0, order + 1), np.int32))])
        elif sections:
            sections[-1].append(_read_rows(text, order, vocabulary, known, path, line))
            rows_read[order] += len(sections[-1][-1].ids)
            if rows_read[order] > (promise := promised.get(order, _Promise())).rows:
                raise InputError(
                    f"the header promises {promise.rows} {order}-grams and there are more", path, promise.line
                )
        else:
            _read_counts(text, promised, path, line)
    else:
        cause = "cut short: it has no \\end\\ line" if begun else "not an ARPA model: it has no \\data\\ line"
        raise InputError(cause, path)
    for order, promise in sorted(promised.items()):
        if rows_read[order] != promise.rows:
            cause = f"the header promises {promise.rows} {order}-grams and there are {rows_read[order]}"
            raise InputError(cause, path, promise.line)
    if not rows_read[1]:
        raise InputError("the model has no words", path)
    return _in_word_order(vocabulary.words, list(map(joined, sections)), path)


def _check_order(order: int, path: StrPath, line: int) -> None:
    if order > HIGHEST_READ_ORDER:
        raise InputError(f"{order}-grams are past the limit of order {HIGHEST_READ_ORDER}", path, line)


def _parts(stream: BinaryIO, path: StrPath) -> Iterator[tuple[int, str, str]]:
    """(line, heading, "") for each heading, and (line, "", text) for what lies between."""
    for line, block in blocks_of_words(stream, path):
        done = 0
        for match in _HEADING.finditer(block):
            start = block.rfind("\n", 0, match.start()) + 1
            if not block[start : match.start()].strip():
                yield line, "", block[done:start]
                line += block.count("\n", done, start) + 1
                yield line - 1, match[1].lower(), ""
                done = match.end()
        yield line, "", block[done:]


def _read_counts(text: str, promised: dict[int, _Promise], path: StrPath, first_line: int) -> None:
    for line, content in enumerate(text.split("\n"), first_line):
        if match := _COUNT.fullmatch(content):
            _check_order(int(match[1]), path, line)
            promised[int(match[1])] = _Promise(int(match[2]), line)
            if sum(promise.rows for promise in promised.values()) > MOST_NGRAMS:
                raise InputError(f"the header is past the limit of {MOST_NGRAMS:,} n-grams", path, line)
        elif content.strip():
            raise InputError("expected a count such as `ngram 1=100`", path, line)


def _read_rows(text: str, order: int, vocabulary: WordTable, known: np.ndarray, path: StrPath, line: int) -> Table:
    data = vocabulary.make_room(text)
    table = blank_table(np.empty((len(data) // (2 * order + 2) + 1, order), np.int32))
    rows, stop, word = _parse_rows(vocabulary.slots, data, known, table)
    vocabulary.collect(data)
    if stop < len(data):
        cause = f"expected a log10 probability (0 or less), {order} word(s) and perhaps a back-off weight"
        if word >= 0:
            cause = f"the word {vocabulary.words[word]!r} is not among the 1-grams"
        raise InputError(cause, path, line + int((data[:stop] == NEWLINE).sum()))
    return Table(*(column[:rows].copy() for column in table))


def _in_word_order(words: list[str], tables: list[Table], path: StrPath) -> tuple[list[str], list[Table]]:
    """Number the words as the file lists them, so that a sorted file stays sorted, and add missing sentence marks."""
    listed, logprob, backoff = tables[0].ids[:, 0], tables[0].logprob, tables[0].backoff
    if (repeats := np.bincount(listed)).max() > 1:
        raise InputError(f"the 1-gram {words[repeats.argmax()]!r} is listed more than once", path)
    new_id = np.zeros(len(words), np.int32)
    new_id[listed] = np.arange(len(listed))
    words = [words[word] for word in listed.tolist()]
    marks = {fold(word) for word in words if word.startswith("<")}
    for mark, value in ((START, NEVER), (END, logprob.min(where=logprob > NEVER, initial=0))):
        if mark not in marks:
            words.append(mark)
            logprob, backoff = np.append(logprob, np.float32(value)), np.append(backoff, np.float32(0))
    unigrams = Table(np.arange(len(words), dtype=np.int32)[:, None], logprob, backoff)
    return words, [unigrams, *(table._replace(ids=new_id[table.ids]) for table in tables[1:])]


@lean_kernel
def _parse_rows(slots: Slots, data: np.ndarray, known: np.ndarray, table: Table) -> tuple[int, int, int]:
    """Fill the table. Returns the rows read, where reading stopped, and the unknown word that stopped it or -1."""
    row, at, order = 0, 0, table.ids.shape[1]
    while at < len(data):
        if data[at] <= SPACE:
            at += 1
            continue
        logprob, at = _parse_number(data, at)
        for column in range(order):
            at = _skip_blanks(data, at)
            if data[at] == NEWLINE:
                return row, at, -1
            word, at = next_word(slots, data, at)
            if order > 1 and (word >= len(known) or not known[word]):
                return row, at, word
            table.ids[row, column] = word
        backoff, at = 0.0, _skip_blanks(data, at)
        if data[at] != NEWLINE:
            backoff, at = _parse_number(data, at)
        if data[_skip_blanks(data, at)] != NEWLINE or not (logprob <= _ROUNDING and backoff < -NEVER + 1):
            return row, at, -1
        table.logprob[row], table.backoff[row] = min(max(logprob, NEVER), 0), max(backoff, NEVER)
        row += 1
    return row, at, -1


@lean_kernel
def _skip_blanks(data: np.ndarray, at: int) -> int:
    while data[at] <= SPACE and data[at] != NEWLINE:
        at += 1
    return at


@lean_kernel
def _parse_digits(data: np.ndarray, at: int, value: float) -> tuple[float, float, int]:
    """`value` with these digits written after it, ten to the power of their number, and where they end."""
    scale = 1.0
    while _ZERO <= data[at] <= _NINE:
        value, scale, at = 10 * value + (data[at] - _ZERO), 10 * scale, at + 1
    return value, scale, at


@lean_kernel
def _parse_number(data: np.ndarray, at: int) -> tuple[float, int]:
    """A decimal number or -inf, NaN for anything else, and where it ends."""
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS or data[at] == _PLUS
    if data[at] | _LOWER_CASE == _I:
        while data[at] > SPACE:
            at += 1
        return sign * np.inf, at
    value, whole, at = _parse_digits(data, at, 0.0)
    fraction = 1.0
    if data[at] == _POINT:
        value, fraction, at = _parse_digits(data, at + 1, value)
    if data[at] | _LOWER_CASE == _E:
        direction = -1.0 if data[at + 1] == _MINUS else 1.0
        exponent, _, at = _parse_digits(data, at + 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS), 0.0)
        value *= 10.0 ** (direction * exponent)
    return sign * value / fraction if whole * fraction > 1 and data[at] <= SPACE else np.nan, at
