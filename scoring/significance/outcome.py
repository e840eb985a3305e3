"""What every paired test shares."""

import math
from typing import NamedTuple

from scoring.files import InputError
from scoring.results import Result


class Outcome(NamedTuple):
    """A two-tailed test of the hypothesis that two systems are equally good."""

    statistic: float
    p: float
    samples: int  # segments, speakers or turns
    lean: int  # -1 if the first system did better by this test's measure, 1 if the second did, else 0

    @property
    def stars(self) -> str:
        return stars(self.p)


def stars(p: float | None) -> str:
    """`*` for p below 0.05, `**` below 0.01 and `***` below 0.001."""
    return "" if p is None else "*" * sum(p < level for level in (0.05, 0.01, 0.001))


def sign_of(value: float) -> int:
    return (value > 0) - (value < 0)


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def binomial_p(heads: int, tails: int) -> float:
    """The chance that a fair coin gives a split at least this uneven."""
    n = heads + tails
    log_scale = math.lgamma(n + 1) - n * math.log(2)
    terms = (math.exp(log_scale - math.lgamma(k + 1) - math.lgamma(n - k + 1)) for k in range(min(heads, tails) + 1))
    return min(1.0, 2 * math.fsum(terms))


def _edits_by_turn(result: Result) -> dict[str, str]:
    if result.turns and result.turns[0].reference_words is not None:  # each hypothesis cuts a reference CTM its own way
        return {channel: "".join(turn.edits for turn in turns) for channel, turns in result.speakers.items()}
    return {turn.id: turn.edits for turn in result.turns}


def paired_edits(first: Result, second: Result) -> list[tuple[str, str]]:
    """The two systems' edits for each turn."""
    ones, others = _edits_by_turn(first), _edits_by_turn(second)
    if ones.keys() != others.keys():
        raise InputError(f"{first.name} and {second.name} cannot be compared: they were not scored on the same turns")
    return [(edits, others[name]) for name, edits in ones.items()]
