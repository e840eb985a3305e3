"""Split an apparent gain into the test set's share and the system's.

If an old system has the error rate a on an old set, a new system b on a new set, and the fixed system f and g on them,

    b / a  =  g / f  *  s

where g / f is the set's doing and s is the systems' own. This assumes that a harder set raises every system's error
by the same factor. The shares are those of the logarithm, so they add up to 1 whichever is taken first.
"""

import math
from typing import NamedTuple

import numpy as np

from scoring.significance.bootstrap import Estimate, estimate, ratio


class Split(NamedTuple):
    """Gains are relative reductions of the error rate, as fractions; a loss is negative."""

    apparent: Estimate
    test_set: Estimate  # the fixed system's
    system: Estimate  # what would be left on one and the same set
    system_share: float | None  # of the apparent gain; the rest is the test set's


def split_gain(
    old: float | np.ndarray, new: float | np.ndarray, fixed_old: float | np.ndarray, fixed_new: float | np.ndarray
) -> Split:
    """Each is an error rate, or one followed by its bootstrap draws."""
    old, new, fixed_old, fixed_new = map(np.atleast_1d, (old, new, fixed_old, fixed_new))
    apparent, of_set = ratio(new, old), ratio(fixed_new, fixed_old)
    of_system = ratio(apparent, of_set)
    is_defined = apparent[0] != 1 and all(0 < factor[0] < math.inf for factor in (apparent, of_system))
    share = math.log(of_system[0]) / math.log(apparent[0]) if is_defined else None
    return Split(estimate(1 - apparent), estimate(1 - of_set), estimate(1 - of_system), share)
