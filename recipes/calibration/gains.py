"""Other systems' results, whose apparent gains `split_gain` divides between the test set and the system."""

from pathlib import Path
from typing import NamedTuple

from scoring.calibration.gains import split_gain
from scoring.files import InputError, StrPath

__all__ = ["OtherResult", "parse_result", "split_gain"]


class OtherResult(NamedTuple):
    test_set: StrPath  # one of those that are calibrated, by its name or its folder
    result: StrPath | float  # a file or a folder of words, or an error rate as a fraction


def parse_result(text: str) -> OtherResult:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise InputError(f"a result is written SET=FILE.ctm or SET=PERCENT, as in eval98=36.7, not {text!r}")
    try:
        return OtherResult(name, float(value.removesuffix("%")) / 100)
    except ValueError:
        return OtherResult(name, Path(value).expanduser())
