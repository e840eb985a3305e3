"""Transcripts' formats, alignment and word-error reports.

    >>> import scoring
    >>> scoring.score({"clip7": "rain today"}, {"clip7": "today again"}).total.errors
    2

Names are imported on first use, so that reading a file does not wait for NumPy.
"""

lazy from scoring.evaluate import score, score_alike
lazy from scoring.formats.passages import Passage
lazy from scoring.names import read_output
lazy from scoring.report import as_json, as_text
lazy from scoring.results import Alignment, Counts, Result
lazy from scoring.rover import combine
lazy from scoring.significance.intervals import Interval, interval
lazy from scoring.significance.intervals import interval as bootstrap
lazy from scoring.significance.mapsswe import mapsswe
lazy from scoring.significance.outcome import Outcome
lazy from scoring.significance.paired import compare
lazy from scoring.speakers.cpwer import cp_word_errors
lazy from scoring.speakers.diarisation import diarisation_error

__all__ = ["Alignment", "Counts", "Interval", "Outcome", "Passage", "Result"]
__all__ += ["as_json", "as_text", "bootstrap", "combine", "compare", "interval", "mapsswe", "score", "score_alike"]
__all__ += ["cp_word_errors", "diarisation_error", "read_output"]
