"""Acoustic look-ahead (Ortmanns et al. 1997; Nolden et al. 2011): how well the frames to come can go from each state.

It is the backward Viterbi pass over a loop of triphones, which knows no words and so is far smaller than the search:

    ahead(t, s) = max over s' that may follow s, or are s, of  emission(t + 1, s') + ahead(t + 1, s')

The search prunes by a path's score plus this, and so drops at once the paths that the next few frames would kill.
Paths keep their true scores.
"""

from typing import NamedTuple

import numpy as np

from recognizer.acoustics.hmms import Hmms
from scoring.kernels import compiler

_NEVER = np.float32(-1e30)
_PHONE_COST = 0.5  # stands for the language model's ln probabilities, so that the loop does not change phones for free
_on_numbers = compiler(fastmath={"nnan", "nsz"}, inline="always")  # then `max` is one instruction


class Links(NamedTuple):
    """Where each source leads: to `targets[first[source] : first[source + 1]]`."""

    first: np.ndarray
    targets: np.ndarray


class PhoneLoop(NamedTuple):
    """An HMM leads to a junction, which is its phone and the next. That leads to each HMM that fits the two."""

    within: Links  # from a tied state to the next of its HMM
    leaving: Links  # from a last state to junctions
    entering: Links  # from a junction to first states


def phone_loop(hmms: Hmms) -> PhoneLoop:
    phones, states = hmms.triphones.shape[1], len(hmms.stay)
    neighbour, leaving, entering = np.arange(phones), [], []
    for phone in range(phones):
        first, _, last = np.moveaxis(hmms.states[hmms.triphones[:, phone]], -1, 0)  # (positions, left, right)
        leaving.append(_pairs(last, phone * phones + neighbour))
        entering.append(_pairs(neighbour[:, None] * phones + phone, first))
    return PhoneLoop(
        _links([_pairs(hmms.states[:, :2], hmms.states[:, 1:])], states),
        _links(leaving, states),
        _links(entering, phones * phones),
    )


def _pairs(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The distinct links, each as one number with its source in the upper half."""
    return np.unique(sources.astype(np.int64) << 32 | targets)


def _links(pairs: list[np.ndarray], sources: int) -> Links:
    ordered = np.unique(np.concatenate(pairs))
    return Links(np.searchsorted(ordered >> 32, np.arange(sources + 1)).astype(np.uint32), ordered.astype(np.uint32))


@_on_numbers
def look_ahead(loop: PhoneLoop, emissions: np.ndarray, lm_weight: float) -> np.ndarray:
    """(frames, states) like `emissions`. The best state of each frame has 0."""
    ahead, junctions = np.zeros_like(emissions), np.empty(len(loop.entering.first) - 1, np.float32)
    for time in range(len(emissions) - 2, -1, -1):
        onward, row = emissions[time + 1] + ahead[time + 1], ahead[time]
        for junction in range(len(junctions)):
            junctions[junction] = _best(loop.entering, junction, onward) - lm_weight * _PHONE_COST
        for state in range(len(row)):
            row[state] = max(onward[state], _best(loop.within, state, onward), _best(loop.leaving, state, junctions))
        row -= row.max()
    return ahead


@_on_numbers
def _best(links: Links, source: int, scores: np.ndarray) -> np.float32:
    best = _NEVER
    for link in range(links.first[source], links.first[source + 1]):
        best = max(best, scores[links.targets[link]])
    return best
