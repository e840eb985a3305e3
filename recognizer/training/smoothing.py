"""Co-occurrence smoothing of tied-mixture weights, as in BYBLOS (Schwartz et al. 1989; Kubala et al. 1991).

Gaussians that the states of a phone use together stand in for each other:

    p(j | i) = sum_s frames[s] w[s, i] w[s, j] / sum_s frames[s] w[s, i]
    w'[s] = t w[s] + (1 - t) sum_i w[s, i] p(. | i)

where t, the trust in a state's own weights, grows with its frames.
"""

from dataclasses import replace

import numpy as np

from recognizer.acoustics.mixtures import Mixtures


def smooth_weights(mixtures: Mixtures, frames: np.ndarray, phone_of_state: np.ndarray, prior: float) -> Mixtures:
    """For a model with one codebook. A state of `prior` frames is smoothed halfway."""
    weights = mixtures.weights.reshape(len(mixtures.weights), mixtures.states, -1).astype(float)
    for phone in np.unique(phone_of_state):
        states = phone_of_state == phone
        trained, seen = weights[:, states], frames[states, None] + 1e-6  # (streams, states, gaussians); (states, 1)
        together = (seen * trained).swapaxes(1, 2) @ trained
        stand_ins = together / together.sum(2, keepdims=True)  # (streams, i, j): p(j | i)
        trust = seen / (seen + prior)
        weights[:, states] = trust * trained + (1 - trust) * trained @ stand_ins
    return replace(mixtures, weights=weights.reshape(len(weights), -1).astype(np.float32))
