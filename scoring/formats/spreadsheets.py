"""A spreadsheet that saves lines with tabs puts quotation marks around some cells, which are no part of them."""

import re

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def unquoted_cell(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def unquoted(text: str) -> str:
    """Lines of cells, as they were before a spreadsheet saved them."""
    if '\t"' not in text and '\n"' not in text and not text.startswith('"'):
        return text

    def as_typed(line: str) -> str:
        return line if line.lstrip().startswith(";;") else "\t".join(map(unquoted_cell, line.split("\t")))

    return "\n".join(map(as_typed, text.split("\n")))
