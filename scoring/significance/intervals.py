"""Intervals for error rates, their differences and their ratios, from the jackknife over speakers.

Speakers' rates are skewed, and differ by factors rather than by points. So rates and ratios get their intervals on a
logarithmic scale.
"""

import math
from typing import NamedTuple

import numpy as np

from scoring.files import InputError
from scoring.results import Result
from scoring.significance.jackknife import LEVEL, Uncertain, jackknife, left_out_rates, speaker_counts

_WIDEST = 20.0  # natural logarithm of a factor beyond which a bound says nothing


class Interval(NamedTuple):
    """Rates are fractions."""

    estimate: float
    low: float
    high: float
    speakers: int  # how many have reference words


class Estimate(NamedTuple):
    """A value with its interval. What is undefined is None."""

    value: float | None
    low: float | None = None
    high: float | None = None


def interval(
    result: Result, baseline: Result | None = None, label: str | None = None, *, level: float = LEVEL
) -> Interval | None:
    """An interval for the error rate or, given a baseline, for the result's rate less the baseline's.

    With a label, only its turns count. None if fewer than two speakers have reference words.
    """
    result = result.only(label)
    speakers = sum(counts.words > 0 for counts in result.by_speaker.values())
    if baseline is None:
        value, low, high = rate_estimate(*speaker_counts([result]), level)
        return None if value is None or low is None or high is None else Interval(value, low, high, speakers)
    if (change := difference(result, baseline.only(label))) is None:
        return None
    margin = change.margin(level)
    return Interval(change.value, change.value - margin, change.value + margin, speakers)


def difference(result: Result, baseline: Result) -> Uncertain | None:
    """The result's error rate less the baseline's."""
    if result.by_speaker.keys() != baseline.by_speaker.keys():
        raise InputError("the two results cannot be compared: they were not scored on the same speakers")
    return rate_difference(*speaker_counts([result, baseline]))


def rate_difference(errors: np.ndarray, words: np.ndarray) -> Uncertain | None:
    """From (2, speakers) counts, the first rate less the second."""
    first, second = left_out_rates(errors, words)
    change = jackknife(first - second, words)
    return change and change._replace(least_error=math.sqrt(abs(errors[0] - errors[1]).sum()) / float(words[0].sum()))


def rate_estimate(errors: np.ndarray, words: np.ndarray, level: float = LEVEL) -> Estimate:
    """From (1, speakers) counts. An interval stops at 100%, or at twice a rate that is over 50%."""
    (rates,) = left_out_rates(errors, words)
    if (rate := jackknife(rates, words)) is None:
        return Estimate(_finite(rates[0]))
    total = float(words.sum())
    if not rate.value:  # the Poisson bound for no events
        return Estimate(0.0, 0.0, min(-math.log((1 - level) / 2) / total, 1.0))
    binomial = math.sqrt(rate.value * max(1 - rate.value, 0) / total)
    factor = math.exp(min(rate._replace(least_error=binomial).margin(level) / rate.value, _WIDEST))
    return Estimate(rate.value, rate.value / factor, min(rate.value * factor, max(1.0, 2 * rate.value)))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The ratio of two rates. No errors against none is no difference."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(numerator == denominator, 1.0, numerator / denominator)


def log_ratio(ratios: np.ndarray, words: np.ndarray) -> Uncertain | None:
    """`jackknife`, of the ratio's natural logarithm."""
    with np.errstate(divide="ignore"):
        return jackknife(np.log(ratios), words)


def ratio_estimate(ratios: np.ndarray, words: np.ndarray) -> Estimate:
    """The arguments are those of `jackknife`."""
    if (logarithm := log_ratio(ratios, words)) is None:
        return Estimate(_finite(ratios[0]))
    value, factor = float(ratios[0]), math.exp(min(logarithm.margin(), _WIDEST))
    return Estimate(value, value / factor, value * factor)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
