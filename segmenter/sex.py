"""A speaker's sex, from Gaussian mixtures for each sex and bandwidth.

Pitch and cepstra have mixtures of their own, and the cepstra count for less: with a hundred speakers to learn from,
they are right about fewer new ones than the pitch is.
"""

from typing import NamedTuple

import numpy as np

from recognizer.acoustics.mixtures import Mixtures, Scorer
from segmenter.segments import SEXES

# Both were fitted on the development set. To fit them again, take the values at which `hub4 segment --turns` reports
# the sex right most often, on speakers that the mixtures were not trained on.
_CEPSTRA_WEIGHT = 0.4
_BONUS = np.array([0.2, 0.0])  # for each of SEXES, each frame: of new voices near the border, most are women's


class SexModel(NamedTuple):
    """The states of each are wideband female and male, then telephone female and male."""

    pitch: Mixtures
    cepstra: Mixtures

    def scores(self, pitch: np.ndarray, cepstra: np.ndarray, telephone: bool) -> np.ndarray:
        """The weighted ln likelihood of all the frames for each of `SEXES`."""
        scores = Scorer(self.pitch)(pitch) + _CEPSTRA_WEIGHT * Scorer(self.cepstra)(cepstra)
        return scores.double().sum(0).numpy()[[sex_state(sex, telephone) for sex in SEXES]] + len(pitch) * _BONUS


def sex_state(sex: str, telephone: bool) -> int:
    return len(SEXES) * telephone + SEXES.index(sex)
