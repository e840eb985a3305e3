"""The jackknife over speakers: how far a figure would move if other people had spoken.

One speaker's errors are not independent of each other, so whole speakers are left out, each in turn. If leaving out
speaker i of n moves the figure by d_i, its variance is

    (n - 1) / n  *  sum of d_i ** 2

and the figure follows Student's t. Speakers with shares w_i of the words give (sum of w ** 2) ** 2 / (sum of w ** 4)
degrees of freedom, which is Satterthwaite's rule, and at most n - 1. So an anchor who says half of the words leaves
few. A speaker who is in several results is left out of all at once, which compares them in pairs; the variances of
sets with different speakers add, as in Welch's test.

Percentile bootstrap intervals are simpler, but with five speakers they miss the truth about one time in five.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scoring.results import Result
from scoring.significance.outcome import normal_p
from scoring.significance.student import critical_t, two_tailed_p

LEVEL = 0.95


class Uncertain(NamedTuple):
    """A figure and its sampling error. The interval at level 1 - p just reaches 0."""

    value: float
    error: float  # the standard error
    freedom: float
    least_error: float = 0.0  # what chance would give if speakers did not differ, which a few of them may hide

    def margin(self, level: float = LEVEL) -> float:
        """Half the width of the interval."""
        by_chance = NormalDist().inv_cdf((1 + level) / 2) * self.least_error
        return max(critical_t(1 - level, self.freedom) * self.error, by_chance)

    @property
    def p(self) -> float:
        """The two-tailed p of the hypothesis that the figure is 0."""
        if not self.value:
            return 1.0
        by_chance = normal_p(self.value / self.least_error) if self.least_error else 0.0
        return max(two_tailed_p(self.value / self.error, self.freedom) if self.error else 0.0, by_chance)


def speaker_counts(results: Sequence[Result]) -> tuple[np.ndarray, np.ndarray]:
    """Errors and words, each (results, speakers), over the speakers of all the results."""
    columns = {name: n for n, name in enumerate(sorted({name for result in results for name in result.by_speaker}))}
    errors, words = np.zeros((2, len(results), len(columns)))
    for row, result in enumerate(results):
        places = [columns[name] for name in result.by_speaker]
        errors[row, places] = [counts.errors for counts in result.by_speaker.values()]
        words[row, places] = [counts.words for counts in result.by_speaker.values()]
    return errors, words


def left_out(counts: np.ndarray) -> np.ndarray:
    """From (..., speakers) counts, (..., 1 + speakers) sums: of all the speakers, then of all but each."""
    total = counts.sum(axis=-1, keepdims=True)
    return np.concatenate([total, total - counts], axis=-1)


def left_out_rates(errors: np.ndarray, words: np.ndarray) -> np.ndarray:
    """(..., 1 + speakers) error rates, which are NaN where there are no words."""
    sums = left_out(words)
    return left_out(errors) / np.where(sums > 0, sums, np.nan)


def jackknife(values: np.ndarray, words: np.ndarray) -> Uncertain | None:
    """None if one of the results has fewer than two speakers, or the figure is undefined without one of them.

    values: (1 + speakers,) the figure, then the figure without each speaker.
    words: (results, speakers), of the results that the figure comes from.
    """
    sizes = np.count_nonzero(words, axis=1)
    if sizes.min() < 2 or not np.isfinite(values).all():
        return None
    freedoms = np.minimum((words**2).sum(axis=1) ** 2 / (words**4).sum(axis=1), sizes - 1)
    order = np.argsort(freedoms, kind="stable")
    homes = order[np.argmax(words[order] > 0, axis=0)]  # a speaker counts in the least certain result that has them
    variances = np.bincount(homes, (values[1:] - values[0]) ** 2, len(words)) * (sizes - 1) / sizes
    variance = variances.sum()
    freedom = 1 / ((variances / variance) ** 2 / freedoms).sum() if variance else freedoms.min()
    return Uncertain(float(values[0]), math.sqrt(variance), float(freedom))
