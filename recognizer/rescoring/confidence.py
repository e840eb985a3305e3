"""The evidence that a word is right. Its confidence is the logistic function of these cues, weighted by `hub4 tune`.

The chief cues are the word's posteriors, in the graph and in its rescored list (Wessel et al. 2001). A hypothesis h has

    p(h) = exp(SHARPNESS * score(h) / lm_weight) / the sum of the same over all hypotheses

and a word has the sum of p(h) over the hypotheses that say it at its middle frame. Dividing by the language model's
weight undoes the acoustic model's excess of certainty, which comes of taking frames to be independent.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

OWN_CUES = ("bias", "graph", "list", "duration", "fit")  # of the word itself
CUES = (*OWN_CUES, "neighbours", "passage")

# To fit these four again, take the values at which `hub4 tune` reports the highest NCE on a development set. The
# shipped systems' confidence weights must then be tuned again. SHARPNESS also decides where lists are split.
SHARPNESS = 0.8
_DOUBT = 0.002  # added to the probabilities of right and of wrong, which keeps log odds within 6.2 of 0
_NEIGHBOURS, _PASSAGE = 3, 21  # words

_LEAST_DURATION = 0.01  # seconds added to each, so that its logarithm is finite
_POSTERIORS = slice(OWN_CUES.index("graph"), OWN_CUES.index("list") + 1)


def hypothesis_posteriors(scores: np.ndarray, lm_weight: float) -> np.ndarray:
    """(hypotheses,) probabilities that sum to 1. A weight below 1 counts as 1: scores are never made sharper."""
    odds = np.exp((scores - scores.max()) * SHARPNESS / max(lm_weight, 1))
    return odds / odds.sum()


def word_cues(in_graph: np.ndarray, in_list: np.ndarray, seconds: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """(words, OWN_CUES) from each word's two posteriors, its duration, and its `Token.fit`."""
    bias = np.ones(len(seconds))
    return np.stack([bias, _log_odds(in_graph), _log_odds(in_list), np.log(seconds + _LEAST_DURATION), fit], 1)


def with_surroundings(cues: np.ndarray) -> np.ndarray:
    """(words, CUES) from one turn's OWN_CUES. Errors come in runs, so the mean log odds of nearby words tell too."""
    log_odds = cues[:, _POSTERIORS].mean(1)
    nearby = [uniform_filter1d(log_odds, words, mode="reflect") for words in (_NEIGHBOURS, _PASSAGE)]
    return np.column_stack([cues, *nearby])


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + _DOUBT) / (1 + _DOUBT - probability))
