"""Peaks of a curve, as `scipy.signal.find_peaks` finds them. Importing that module would slow every start."""

import numpy as np

from scoring.kernels import kernel


def peaks(curve: np.ndarray, distance: int, height: float = -np.inf, prominence: float = 0.0) -> np.ndarray:
    """The local maxima of at least this height and prominence, less those nearer than `distance` to a higher one.

    A peak's prominence is how far the curve falls, on the side where it falls less, before it passes the peak.
    """
    curve = curve.astype(np.float64)
    slopes = np.flatnonzero(np.diff(curve))
    rising = curve[slopes + 1] > curve[slopes]
    tops = ((slopes[:-1] + 1 + slopes[1:]) // 2)[rising[:-1] & ~rising[1:]]  # the middle of a plateau
    tops = tops[curve[tops] >= height]
    tops = tops[_far_enough(tops, np.argsort(curve[tops]), distance)]
    return tops[_prominences(curve, tops) >= prominence]


@kernel
def _far_enough(tops: np.ndarray, lowest_first: np.ndarray, distance: int) -> np.ndarray:
    kept = np.ones(len(tops), np.bool_)
    for peak in lowest_first[::-1]:
        if kept[peak]:
            for other in range(max(peak - distance, 0), min(peak + distance, len(tops))):
                if other != peak and abs(tops[other] - tops[peak]) < distance:
                    kept[other] = False
    return kept


@kernel
def _prominences(curve: np.ndarray, tops: np.ndarray) -> np.ndarray:
    prominences = np.full(len(tops), np.inf)
    for peak, top in enumerate(tops):
        for direction in (-1, 1):
            place, lowest = top, curve[top]
            while 0 <= place < len(curve) and curve[place] <= curve[top]:
                place, lowest = place + direction, min(lowest, curve[place])
            prominences[peak] = min(prominences[peak], curve[top] - lowest)
    return prominences
