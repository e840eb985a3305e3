"""NIST's other three tests: sign and Wilcoxon on the speakers' error rates, and McNemar on whole turns."""

import math
from collections.abc import Callable
from itertools import groupby

from scoring.results import Result
from scoring.significance.mapsswe import mapsswe
from scoring.significance.outcome import Outcome, binomial_p, normal_p, paired_edits, sign_of

_TIE = 0.005  # percentage points


def _speaker_differences(first: Result, second: Result) -> tuple[list[float], int]:
    """In percentage points, the worse system's rate less the other's; and 1 if that is the first system, else -1."""
    paired_edits(first, second)
    both = ((counts.rate, second.by_speaker[name].rate) for name, counts in first.by_speaker.items())
    rates = [(ours, theirs) for ours, theirs in both if ours is not None and theirs is not None]  # a gap has no rate
    worse = 1 if sum(first_rate for first_rate, _ in rates) > sum(second_rate for _, second_rate in rates) else -1
    return [worse * (100 * first_rate - 100 * second_rate) for first_rate, second_rate in rates], worse


def sign_test(first: Result, second: Result) -> Outcome:
    """How many speakers each system wins, with ties shared out. The statistic is the smaller number."""
    differences, worse = _speaker_differences(first, second)
    ties = sum(abs(difference) <= _TIE for difference in differences)
    above = sum(difference > _TIE for difference in differences) + ties // 2
    below = len(differences) - above
    return Outcome(min(above, below), binomial_p(above, below), len(differences), worse * sign_of(above - below))


def wilcoxon(first: Result, second: Result) -> Outcome:
    """The signed-rank test, by its normal approximation. Ties go to each side in turn."""
    differences, worse = _speaker_differences(first, second)
    n, rank, ranked = len(differences), {}, 0
    for size, same in groupby(sorted(map(abs, differences))):
        count = len(list(same))
        rank[size], ranked = ranked + (count + 1) / 2, ranked + count
    above = [d for d in differences if d > _TIE] + [d for d in differences if abs(d) <= _TIE][::2]
    total = sum(rank[abs(difference)] for difference in above)
    z = worse * (total - n * (n + 1) / 4) / math.sqrt(n * (n + 1) * (2 * n + 1) / 24) if n else 0.0
    return Outcome(z, normal_p(z), n, sign_of(z))


def mcnemar(first: Result, second: Result) -> Outcome:
    """The exact test on the turns that only one system has wholly right. The statistic is the smaller number."""
    wrong = [
        (bool(first_edits.strip("C")), bool(second_edits.strip("C")))
        for first_edits, second_edits in paired_edits(first, second)
    ]
    only_first, only_second = wrong.count((True, False)), wrong.count((False, True))
    p = binomial_p(only_first, only_second)
    return Outcome(min(only_first, only_second), p, only_first + only_second, sign_of(only_first - only_second))


TESTS: dict[str, Callable[[Result, Result], Outcome]] = {
    "mapsswe": mapsswe,
    "sign": sign_test,
    "wilcoxon": wilcoxon,
    "mcnemar": mcnemar,
}


def compare(first: Result, second: Result, label: str | None = None) -> dict[str, Outcome]:
    """All four tests, by name."""
    first, second = first.only(label), second.only(label)
    return {name: test(first, second) for name, test in TESTS.items()}
