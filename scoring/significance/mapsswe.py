"""The matched-pairs sentence-segment word error test (Gillick and Cox, ICASSP 1989), as NIST's sc_stats runs it.

Turns are cut wherever both systems have two words in a row right, which makes the errors of one segment nearly
independent of the next. With d the difference in errors over the n segments that have any,

    Z = mean(d) / (deviation(d) / sqrt(n))

is close to standard normal if the systems are equally good.
"""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from scoring.results import Result, spread
from scoring.significance.outcome import Outcome, binomial_p, normal_p, paired_edits, sign_of

BOUNDARY_WORDS = 2


class Segment(NamedTuple):
    words: int  # reference words, with the correct ones that bound it
    first_errors: int
    second_errors: int


def _columns(edits: str) -> list[tuple[int, str]]:
    """For each reference word, the insertions before it and its own edit; last, the insertions at the end."""
    columns, inserted = [], 0
    for edit in edits:
        if edit == "I":
            inserted += 1
        else:
            columns.append((inserted, edit))
            inserted = 0
    return [*columns, (inserted, "")]


def _segments(first: str, second: str) -> Iterator[Segment]:
    halves = errors = other_errors = right = 0  # each system counts half a word, as alternations can make them differ
    for (inserted, edit), (other_inserted, other) in zip_longest(_columns(first), _columns(second), fillvalue=(0, "")):
        errors += inserted + (edit in ("S", "D"))
        other_errors += other_inserted + (other in ("S", "D"))
        halves += len(edit + other)
        right = 0 if edit + other != "CC" else 1 if inserted or other_inserted else right + 1
        if right >= BOUNDARY_WORDS:
            if errors or other_errors:
                yield Segment(halves // 2, errors, other_errors)
            halves, errors, other_errors = 2 * BOUNDARY_WORDS, 0, 0
    if errors or other_errors:
        yield Segment(halves // 2, errors, other_errors)


def segments(first: Result, second: Result) -> list[Segment]:
    """The segments in which either system errs."""
    return [segment for edits in paired_edits(first, second) for segment in _segments(*edits)]


def mapsswe(first: Result, second: Result, label: str | None = None) -> Outcome:
    """Z is negative if the first system makes fewer errors. With a label, only its turns count."""
    differences = [s.first_errors - s.second_errors for s in segments(first.only(label), second.only(label))]
    mean, deviation, _ = spread(differences) or (0, 0, 0)
    if not deviation:  # Z is undefined and sc_stats gives 0; yet to win every segment by the same margin is evidence
        return Outcome(0.0, binomial_p(0, len(differences)) if mean else 1.0, len(differences), sign_of(mean))
    z = mean / deviation * math.sqrt(len(differences))
    return Outcome(z, normal_p(z), len(differences), sign_of(z))
