"""Percentile bootstrap intervals for error rates, their differences and their ratios (Bisani and Ney, ICASSP 2004).

Whole speakers are drawn with replacement, because one speaker's errors are not independent of each other. A speaker who
is in several results is drawn for all of them at once. So two systems on one set, or a set and its degraded copy, are
compared in pairs, and sets of different speakers vary freely.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoring.files import InputError
from scoring.results import Counts, Result

_LEVEL, _DRAWS = 0.95, 2000
_BATCH = 100  # draws in memory at a time


class Interval(NamedTuple):
    """Rates are fractions."""

    estimate: float
    low: float
    high: float
    speakers: int  # how many have reference words; with a handful, the interval is too narrow


class Estimate(NamedTuple):
    """A value with its interval. What is undefined is None."""

    value: float | None
    low: float | None = None
    high: float | None = None


def bootstrap(
    result: Result,
    baseline: Result | None = None,
    label: str | None = None,
    *,
    level: float = _LEVEL,
    draws: int = _DRAWS,
    seed: int = 0,
) -> Interval | None:
    """An interval for the error rate or, given a baseline, for the result's rate less the baseline's.

    With a label, only its turns count. None if fewer than two speakers have reference words.
    """
    systems = [system.only(label) for system in (result, baseline) if system is not None]
    if systems[0].by_speaker.keys() != systems[-1].by_speaker.keys():
        raise InputError("the two results cannot be compared: they were not scored on the same speakers")
    speakers = sum(counts.words > 0 for counts in systems[0].by_speaker.values())
    if speakers < 2:
        return None
    rates = resampled_rates(systems, draws, seed)
    value, low, high = estimate(rates[0] if baseline is None else rates[0] - rates[1], level)
    return None if value is None or low is None or high is None else Interval(value, low, high, speakers)


def resampled_rates(results: Sequence[Result], draws: int = _DRAWS, seed: int = 0) -> np.ndarray:
    """(results, 1 + draws) error rates: first as observed, then in each draw. NaN where there are too few speakers."""
    speakers, absent = sorted({speaker for result in results for speaker in result.by_speaker}), Counts()
    counts = np.zeros((len(speakers), len(results), 2), int)  # errors and words
    for number, result in enumerate(results):
        by_speaker = result.by_speaker
        totals = [by_speaker.get(speaker, absent) for speaker in speakers]
        counts[:, number, 0] = [total.errors for total in totals]
        counts[:, number, 1] = [total.words for total in totals]

    drawn = _resampled_sums(counts.reshape(len(speakers), -1), draws, np.random.default_rng(seed))
    errors, words = np.concatenate([counts.sum(0)[None], drawn.reshape(draws, -1, 2)]).T  # (results, 1 + draws)
    rates = errors / np.where(words > 0, words, np.nan)
    rates[np.count_nonzero(counts[..., 1], axis=0) < 2, 1:] = np.nan
    return rates


def _resampled_sums(table: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
    """(draws, columns) sums of drawn rows. Equal rows are drawn together, which keeps 50,000 speakers quick."""
    rows, repeats = np.unique(table, axis=0, return_counts=True)
    batches = [min(_BATCH, draws - done) for done in range(0, draws, _BATCH)]
    return np.vstack([random.multinomial(len(table), repeats / len(table), size) @ rows for size in batches])


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The ratio of two rates in each draw. No errors against none is no difference."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(numerator == denominator, 1.0, numerator / denominator)


def estimate(values: np.ndarray, level: float = _LEVEL) -> Estimate:
    """The value and its interval, from the value as observed followed by its draws."""
    draws = np.sort(values[1:][~np.isnan(values[1:])])
    tail = int((1 - level) / 2 * len(draws))
    bounds = [draws[tail], draws[-1 - tail]] if len(draws) else []
    return Estimate(*(float(value) if np.isfinite(value) else None for value in (values[0], *bounds)))
