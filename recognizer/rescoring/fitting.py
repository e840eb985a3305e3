"""The weights that give the fewest errors (Ostendorf et al. 1991), and confidences that mean what they say."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from recognizer.rescoring.oracle import Marked

_SOFTNESS = 0.4  # of the choice among hypotheses, in language-model weights
_CAUTION = 0.5  # errors charged for the square of a weight's move, in language-model weights


def fit_weights(marked: Sequence[Marked], weights: Mapping[str, float]) -> dict[str, float]:
    """Powell's method on the expected errors, which unlike the count itself are smooth. The acoustics stay at 1."""
    lists, _, errors_by_list = zip(*marked, strict=True)
    names = [name for name in weights if name != "acoustic" and all(name in listed.scores for listed in lists)]
    acoustic = np.concatenate([listed.scores["acoustic"] for listed in lists])
    scores = np.stack([np.concatenate([listed.scores[name] for listed in lists]) for name in names], 1)
    errors, sizes = np.concatenate(errors_by_list), np.array([len(listed.hypotheses) for listed in lists])
    firsts, start = np.cumsum(sizes) - sizes, np.array([weights[name] for name in names], float)
    language = np.isin(names, ["first_pass", "rescoring"])

    def expected_errors(values: np.ndarray) -> float:
        scale = max(values[language].sum(), 1)
        totals = (acoustic + scores @ values) / (_SOFTNESS * scale)
        shares = np.exp(totals - np.maximum.reduceat(totals, firsts).repeat(sizes))
        expected = (np.add.reduceat(shares * errors, firsts) / np.add.reduceat(shares, firsts)).sum()
        return expected + _CAUTION * np.square((values - start) / max(start[language].sum(), 1)).sum()

    fitted = minimize(expected_errors, start, method="Powell", options={"xtol": 0.01, "ftol": 1e-5}).x
    return dict(weights) | dict(zip(names, np.round(fitted, 2).tolist(), strict=True))


def fit_confidence(cues: np.ndarray, right: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Logistic regression of (words,) `right` on (words, cues), held near `start` where the words are few."""
    sign = np.where(right, 1.0, -1.0)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margin, move = sign * (cues @ weights), weights - start
        return move @ move - log_expit(margin).sum(), 2 * move - (sign * expit(-margin)) @ cues

    return minimize(cost, start, jac=True).x.round(3)
