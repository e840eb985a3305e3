"""CSV and TSV with a header; see columns.py for its names. Commas, semicolons, tabs or bars part the cells.

id,text                     start   end     text
u1,"Hello, there."          0       2120    Hello, there.
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from scoring.files import LONGEST_LINE, InputError, StrPath
from scoring.formats.columns import Row, is_header, passages_of, text_column
from scoring.formats.passages import Passage
from scoring.formats.spreadsheets import unquoted_cell

_TITLE_ROWS = 10  # that may stand above the header
_CELL_OF_LINES = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+"(?![^\t\n])')
_WHISPER_HEADERS = (["start", "end", "text"], ["start", "end", "speaker", "text"])


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def _headers(text: str) -> Iterator[_Header]:
    """Each way to read one of the first lines as names, with one of them for the words."""
    for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
        for separator in sorted("\t,;|", key=line.count, reverse=True) if len(line) < 10_000 else ():
            if text_column(names := [unquoted_cell(name.strip()) for name in line.split(separator)]):
                yield _Header(number, separator, names)


def looks_like_table(text: str) -> bool:
    return any(is_header(header.names) for header in _headers(text))


def _on_one_line(cell: re.Match[str]) -> str:
    return cell[0].replace("\n", " ")


def _rows(text: str, header: _Header, path: StrPath | None) -> Iterator[tuple[int, list[str]]]:
    body = "".join(text.split("\n", header.line)[header.line :])
    if header.separator in "\t|":  # Whisper and Common Voice write quotation marks in a TSV as they come
        unbroken = _CELL_OF_LINES.sub(_on_one_line, body) if header.separator == "\t" and '"' in body else body
        for number, line in enumerate(unbroken.split("\n"), header.line + 1):
            cells = line.split(header.separator)
            yield number, list(map(unquoted_cell, cells)) if '"' in line else cells
        return
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True)
    number = header.line + 1
    try:
        for cells in reader:
            yield number, cells
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"the quotation marks of this row do not pair up ({error})", path, number) from None


def parse_table(text: str, path: StrPath | None = None, is_hypothesis: bool = False) -> list[Passage]:
    if not text.strip():
        return []
    headers = sorted(_headers(text), key=lambda header: not is_header(header.names))
    if (header := next(iter(headers), None)) is None:
        raise InputError("a table needs a header that names its columns, such as `id,text`", path, 1)
    names, rows = header.names, []
    width = max(number for number, name in enumerate(names, 1) if name)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}", path, header.line)
    for line, cells in _rows(text, header, path):
        if cells == names or not "".join(cells).strip():  # `cat` repeats the header
            continue
        if len(cells) < width - 1 or "".join(cells[width:]).strip():
            hint = f"; put quotation marks around text that holds `{header.separator}`" if len(cells) > width else ""
            raise InputError(f"this row has {len(cells)} cells, and the header {width}{hint}", path, line)
        rows.append(Row(line, dict(zip(names, [*cells, ""], strict=False))))
    if names in _WHISPER_HEADERS and all(f"{row.cells['start']}{row.cells['end']}".isdecimal() for row in rows):
        rows = [Row(line, {**cells, **{n: f"{cells[n] or 0}e-3" for n in names[:2]}}) for line, cells in rows]  # ms
    return passages_of(rows, path, is_hypothesis)
