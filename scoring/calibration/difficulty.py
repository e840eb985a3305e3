"""Is a set harder than the standard? If that cannot be told, how much more speech would tell? Do yardsticks agree?"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from scoring.results import Result
from scoring.significance.intervals import Estimate, log_ratio, ratio, ratio_estimate
from scoring.significance.jackknife import LEVEL, Uncertain, left_out_rates, speaker_counts
from scoring.significance.student import critical_t

NEGLIGIBLE = 1.1  # sets whose error rates are surely within this factor do not differ
POWER = 0.8  # the chance of a verdict that more speech is to give
_GROWTH = 1.02  # the step by which sets are enlarged, in search of enough speech


class Difficulty(NamedTuple):
    ratio: Estimate
    verdict: str
    times_the_speech: float | None = None  # that would settle an inconclusive verdict


def difficulty(standard: Result, other: Result) -> Difficulty:
    """The other set's error rate over the standard's."""
    errors, words = speaker_counts([standard, other])
    rates = left_out_rates(errors, words)
    ratios = ratio(rates[1], rates[0])
    estimate, logarithm = ratio_estimate(ratios, words), log_ratio(ratios, words)
    verdict = verdict_of(estimate)
    return Difficulty(estimate, verdict, speech_needed(logarithm) if logarithm and verdict == "inconclusive" else None)


def verdict_of(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "inconclusive"
    if estimate.low > 1:
        return "harder"
    if estimate.high < 1:
        return "easier"
    return "no difference" if estimate.low >= 1 / NEGLIGIBLE and estimate.high <= NEGLIGIBLE else "inconclusive"


def speech_needed(logarithm: Uncertain) -> float:
    """How many times as many speakers both sets need for a likely verdict, if their ratio is as it was measured.

    The interval has to leave out 1, or else to fit among the negligible ratios, whichever comes sooner.
    """
    distance = max(abs(logarithm.value), math.log(NEGLIGIBLE) - abs(logarithm.value))

    def reach(times: float) -> float:
        freedom = times * logarithm.freedom
        return (critical_t(1 - LEVEL, freedom) + critical_t(2 - 2 * POWER, freedom)) * logarithm.error / times**0.5

    times = 1.0
    while reach(times) > distance:
        times *= _GROWTH
    return times


class Agreement(NamedTuple):
    verdict: str
    p: float | None  # of the pair of yardsticks whose ratios differ most surely, corrected for the number of pairs


def agreement(yardsticks: Sequence[tuple[Result, Result]]) -> Agreement:
    """From each yardstick's results on the standard and on the other set. They are compared speaker by speaker."""
    tests = []
    for first, second in combinations(yardsticks, 2):
        errors, words = speaker_counts([*first, *second])
        rates = left_out_rates(errors, words)
        tests.append(log_ratio(ratio(ratio(rates[1], rates[0]), ratio(rates[3], rates[2])), words))
    p = min((min(test.p * len(tests), 1.0) for test in tests if test), default=None)
    each = [difficulty(*results) for results in yardsticks]
    verdicts = {measured.verdict for measured in each}
    if {"harder", "easier"} <= verdicts:
        return Agreement("disagree", p)
    if p is not None and p < 1 - LEVEL:
        sides = {(measured.ratio.value or 0) > 1 for measured in each}
        return Agreement("differ in size" if len(sides) == 1 else "disagree", p)
    return Agreement("agree" if len(verdicts) == 1 and "inconclusive" not in verdicts else "inconclusive", p)
