"""Student's t distribution, for any degrees of freedom from 1 up. SciPy's takes longer to import than scoring takes.

With t = sqrt(freedom) tan(a), the density of the angle a is proportional to cos(a) ** (freedom - 1).
"""

import math

import numpy as np

_ANGLES = math.pi / 4 * (1 + np.cos(np.linspace(0, math.pi, 2049)))  # falling, and closest at the two ends
_STEPS = -np.diff(_ANGLES)
_LOG_COSINES = np.log(np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2))
_AS_NORMAL = 1000.0  # degrees of freedom; more would move a 95% interval by 0.1%


def _tails(freedom: float) -> np.ndarray:
    """The chance of passing each of the angles, on either side."""
    areas = np.cumulative_sum(_STEPS * np.exp((freedom - 1) * _LOG_COSINES), include_initial=True)
    return areas / areas[-1]


def two_tailed_p(t: float, freedom: float) -> float:
    freedom = min(freedom, _AS_NORMAL)
    return float(np.interp(-math.atan(abs(t) / math.sqrt(freedom)), -_ANGLES, _tails(freedom)))


def critical_t(p: float, freedom: float) -> float:
    """The t whose two-tailed p is `p`."""
    freedom = min(freedom, _AS_NORMAL)
    return math.sqrt(freedom) * math.tan(np.interp(p, _tails(freedom), _ANGLES))
