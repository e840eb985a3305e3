"""The pieces that a long turn is searched in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.front_end.spectra import FRAME_RATE
from segmenter.chopper import chop

FEWEST_FRAMES = 10  # of a piece


class Chopping(NamedTuple):
    method: str  # `pauses` or `fixed`
    shortest: float  # seconds a piece
    longest: float

    def cuts(self, power: np.ndarray) -> Sequence[int]:
        """The frames at which to cut a stretch whose power is (frames,)."""
        if self.method == "fixed":
            step = round(self.longest * FRAME_RATE)
            return range(step, len(power) - FEWEST_FRAMES, step)
        return chop(np.log(power + 1e-7 * power.mean()), self.shortest, self.longest)
