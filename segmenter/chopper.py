"""Cut a long segment at its pauses (Gauvain, Adda, Lamel and Adda-Decker 1997).

Two Gaussians are fitted to the segment's log energy, and the lower one stands for pauses. The closure of a stop is
as quiet as a pause but shorter, so the most probable pause is taken to be the run of frames that holds the most
posterior probability.
"""

from dataclasses import replace

import numpy as np

from recognizer.acoustics.estimation import accumulate, flat_start, reestimate, split
from recognizer.acoustics.mixtures import Mixtures, Scorer
from recognizer.front_end.power import QUIET_SPAN, quietest
from recognizer.front_end.spectra import FRAME_RATE
from segmenter.segments import runs

_ITERATIONS = 12


def chop(log_energy: np.ndarray, shortest: float = 15.0, longest: float = 30.0) -> list[int]:
    """The frames at which to cut, each `shortest` to `longest` seconds after the last, until `longest` or less is left.

    `log_energy` is (frames,) at 100 a second, in any base.
    """
    least, most = round(shortest * FRAME_RATE), round(longest * FRAME_RATE)
    if not 0 < least <= most:
        raise ValueError(f"cannot chop into pieces of {shortest} to {longest} s")
    if len(log_energy) <= most:
        return []
    energy = _standardised(log_energy)
    pauses = _pause_posteriors(energy)
    cuts = [0]
    while len(energy) - cuts[-1] > most:
        allowed = slice(cuts[-1] + least, cuts[-1] + most + 1)
        cuts.append(allowed.start + _best_cut(energy[allowed], pauses[allowed]))
    return cuts[1:]


def _standardised(log_energy: np.ndarray) -> np.ndarray:
    """With unit variance, and digital silence raised to the lowest other value, lest it take the lower Gaussian."""
    sound = log_energy[log_energy > log_energy.min()]
    if not len(sound) or sound.min() == sound.max():
        return (log_energy > log_energy.min()).astype(np.float32)
    raised = np.maximum(log_energy, sound.min(), dtype=np.float64)
    return ((raised - raised.mean()) / raised.std()).astype(np.float32)


def _pause_posteriors(energy: np.ndarray) -> np.ndarray:
    features, states = energy[:, None], np.zeros(len(energy), np.int64)
    model = replace(split(flat_start(features, states[:1])), means=np.array([[[-1], [1]]], np.float32))
    for _ in range(_ITERATIONS):
        model = reestimate(model, accumulate(model, features, states), variance_floor=0.01)
    apart = Mixtures(model.means, model.variances, model.weights, sizes=np.ones(2, np.int64), codebooks=np.arange(2))
    between = features.clip(model.means.min(), model.means.max())  # beyond the means, the wider Gaussian would win
    return Scorer(apart)(between).softmax(1)[:, int(model.means.argmin())].numpy()


def _best_cut(energy: np.ndarray, pauses: np.ndarray) -> int:
    """In the most probable pause or, if there is none, at the quietest moment."""
    candidates = [slice(*run) for run in runs(pauses > 0.5) if pauses[run[0]] > 0.5]
    pause = max(candidates, key=lambda run: pauses[run].sum(), default=slice(0, len(energy)))
    length = pause.stop - pause.start
    span = min(QUIET_SPAN, length)
    return pause.start + quietest(energy[pause], np.arange(length - span + 1) + span // 2, span=span)
