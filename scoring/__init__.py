"""Transcripts' formats, alignment and word-error reports.

    >>> import scoring
    >>> scoring.score({"clip7": "rain today"}, {"clip7": "today again"}).total.errors
    2

Names are imported on first use, so that reading a file does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scoring.evaluate import score, score_alike
    from scoring.formats.passages import Passage
    from scoring.names import read_output
    from scoring.report import as_json, as_text
    from scoring.results import Alignment, Counts, Result
    from scoring.rover import combine
    from scoring.significance.bootstrap import Interval, bootstrap
    from scoring.significance.mapsswe import mapsswe
    from scoring.significance.outcome import Outcome
    from scoring.significance.paired import compare
    from scoring.speakers.cpwer import cp_word_errors
    from scoring.speakers.diarisation import diarisation_error

_HOMES = {
    "evaluate": ["score", "score_alike"],
    "formats.passages": ["Passage"],
    "names": ["read_output"],
    "report": ["as_json", "as_text"],
    "results": ["Alignment", "Counts", "Result"],
    "rover": ["combine"],
    "significance.bootstrap": ["Interval", "bootstrap"],
    "significance.mapsswe": ["mapsswe"],
    "significance.outcome": ["Outcome"],
    "significance.paired": ["compare"],
    "speakers.cpwer": ["cp_word_errors"],
    "speakers.diarisation": ["diarisation_error"],
}
__all__ = ["Alignment", "Counts", "Interval", "Outcome", "Passage", "Result"]
__all__ += ["as_json", "as_text", "bootstrap", "combine", "compare", "mapsswe", "score", "score_alike"]
__all__ += ["cp_word_errors", "diarisation_error", "read_output"]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
