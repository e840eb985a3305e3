"""What NIST's line formats share: blank-separated fields, `;;` comments, and times in seconds."""

import logging
import math
from collections.abc import Iterator, Sequence

from scoring.files import InputError, StrPath

LATEST_TIME = 10_000_000  # seconds, which is 115 days


def _split(text: str) -> list[str]:
    return text.replace("\ufeff", "").split("\n")  # `cat` leaves byte-order marks between files


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The number and the text of each line that is neither blank nor a comment."""
    for number, line in enumerate(map(str.strip, _split(text)), 1):
        if line and not line.startswith(";;"):
            yield number, line


def rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """As `lines`, with each line split into fields."""
    for number, fields in enumerate(map(str.split, _split(text)), 1):
        if fields and not fields[0].startswith(";;"):
            yield number, fields


def warn(cause: str, path: StrPath | None, line_numbers: Sequence[int]) -> None:
    """Say once what is odd about some lines of a file, if there are any, and where the first is."""
    if line_numbers:
        others = f" (and {len(line_numbers) - 1:,} more like it)" if len(line_numbers) > 1 else ""
        logging.getLogger("hub4").warning("%s:%d: %s%s", path or "input", line_numbers[0], cause, others)


def wrong_layout(layout: str, fields: list[str], path: StrPath | None, line: int) -> InputError:
    """The error for a line with too few or too many fields."""
    count = "1 field" if len(fields) == 1 else f"{len(fields)} fields"
    return InputError(f"expected `{layout}`, found {count}", path, line)


def number(field: str, what: str, path: StrPath | None, line: int | None) -> float:
    """A finite decimal number."""
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or "_" in field:
        hint = "; write a decimal point, not a comma" if field.replace(",", "").isdigit() else ""
        raise InputError(f"the {what} {field!r} is not a number{hint}", path, line)
    return value


def seconds(field: str, what: str, path: StrPath | None, line: int | None) -> float:
    """A time or a duration."""
    value = number(field, what, path, line)
    if value < 0:
        raise InputError(f"the {what} {field} is negative", path, line)
    if value > LATEST_TIME:
        raise InputError(f"the {what} {field} is past the limit of {LATEST_TIME:,} seconds", path, line)
    return value


def interval(start: str, end: str, path: StrPath | None, line: int) -> tuple[float, float]:
    """A start time and an end time that does not precede it."""
    times = seconds(start, "start time", path, line), seconds(end, "end time", path, line)
    if times[1] < times[0]:
        raise InputError(f"the end time {end} is before the start time {start}", path, line)
    return times


def decimal(value: float) -> str:
    """Two decimals, or as many as six where the value has them."""
    text = f"{value + 0.0:.6f}"
    return text[:-4] + text[-4:].rstrip("0")


def line_of(*fields: str) -> str:
    """One line of output. Refuses a field that would not be read back as one field."""
    line = " ".join(fields)
    if line.split() != list(fields):
        culprit = next(field for field in fields if field.split() != [field])
        raise InputError(f"cannot write {culprit!r}: a field of a NIST file may not be empty or hold blanks")
    return line + "\n"
