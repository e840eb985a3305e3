"""Split an apparent gain into the test set's share and the system's.

If an old system has the error rate a on an old set, a new system b on a new set, and the fixed system f and g on them,

    b / a  =  g / f  *  s

where g / f is the set's doing and s is the systems' own. This assumes that a harder set raises every system's error
by the same factor. The shares are those of the logarithm, so they add up to 1 whichever is taken first.
"""

import math
from typing import NamedTuple

import numpy as np

from scoring.results import Result
from scoring.significance.intervals import Estimate, ratio, ratio_estimate
from scoring.significance.jackknife import left_out_rates, speaker_counts


class Split(NamedTuple):
    """Gains are relative reductions of the error rate, as fractions; a loss is negative."""

    apparent: Estimate
    test_set: Estimate  # the fixed system's
    system: Estimate  # what would be left on one and the same set
    system_share: float | None  # of the apparent gain; the rest is the test set's


def split_gain(old: Result | float, new: Result | float, fixed_old: Result | float, fixed_new: Result | float) -> Split:
    """Each is a system's scores, or only its error rate, which is then taken to be exact."""
    given = [old, new, fixed_old, fixed_new]
    is_scored = np.array([isinstance(result, Result) for result in given])
    errors, words = speaker_counts([result if isinstance(result, Result) else Result([]) for result in given])
    rates = left_out_rates(errors, words)
    rates[~is_scored] = np.array([result for result in given if not isinstance(result, Result)])[:, None]

    def gain(ratios: np.ndarray, rows: slice) -> Estimate:
        sampled = words[rows][is_scored[rows]]
        value, low, high = ratio_estimate(ratios, sampled if len(sampled) else words[rows])
        return Estimate(*(None if factor is None else 1 - factor for factor in (value, high, low)))

    apparent, of_set = ratio(rates[1], rates[0]), ratio(rates[3], rates[2])
    of_system = ratio(apparent, of_set)
    is_defined = apparent[0] != 1 and all(0 < factor[0] < math.inf for factor in (apparent, of_system))
    share = math.log(of_system[0]) / math.log(apparent[0]) if is_defined else None
    return Split(gain(apparent, slice(2)), gain(of_set, slice(2, 4)), gain(of_system, slice(4)), share)
