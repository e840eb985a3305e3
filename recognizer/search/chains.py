"""Viterbi alignment of a known chain of states to known frames."""

import numpy as np

from recognizer.acoustics.hmms import ALONE, FIRST, INSIDE, LAST, Hmms
from scoring.kernels import kernel, lean_kernel


@lean_kernel
def hmm_at(hmms: Hmms, phones: np.ndarray, k: int, left: int, right: int) -> int:
    """The HMM of phone k of a pronunciation between two phones."""
    last = len(phones) - 1
    position = ALONE if last == 0 else FIRST if k == 0 else LAST if k == last else INSIDE
    return hmms.triphones[position, phones[k], phones[k - 1] if k else left, phones[k + 1] if k < last else right]


@kernel
def word_states(hmms: Hmms, phones: np.ndarray, left: int, right: int) -> np.ndarray:
    """The tied states of a pronunciation between two phones."""
    states = np.empty(3 * len(phones), np.int32)
    for k in range(len(phones)):
        hmm = hmm_at(hmms, phones, k, left, right)
        for i in range(3):
            states[3 * k + i] = hmms.states[hmm, i]
    return states


@kernel
def align_chain(states: np.ndarray, emissions: np.ndarray) -> tuple[float, np.ndarray]:
    """The best way through all of `states` in all the frames of `emissions`: its score, and its place at each frame."""
    score = np.full(len(states), -np.inf)
    score[0] = emissions[0, states[0]]
    moved = np.zeros((len(emissions), len(states)), np.bool_)
    for frame in range(1, len(emissions)):
        for i in range(min(frame, len(states) - 1), -1, -1):
            moved[frame, i] = i > 0 and score[i - 1] > score[i]
            score[i] = score[i - moved[frame, i]] + emissions[frame, states[i]]
    aligned, i = np.empty(len(emissions), np.int32), len(states) - 1
    for frame in range(len(emissions) - 1, -1, -1):
        aligned[frame] = i
        i -= moved[frame, i]
    return score[-1], aligned
