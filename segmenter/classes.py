"""The class of each step: five tied-mixture HMMs, fully connected (Gauvain, Adda, Lamel and Adda-Decker 1997).

Each class is a left-to-right model with three states. Features look seconds ahead and behind, so the first and last
0.3 s of a sound look like neither side: giving them states of their own puts the boundary where it belongs.

The mixtures see cues that are summed up over seconds. The detector hears the spectrum itself, and so whether one voice
stands out from a crowd or a band. Its ln odds are added to the ln likelihoods of music and of noise.
"""

import numpy as np
import torch
from scipy import ndimage

from recognizer.acoustics.estimation import accumulate, reestimate
from recognizer.acoustics.mixtures import Mixtures, Scorer
from segmenter.features.vectors import Odds
from segmenter.model import STATES, Model
from segmenter.segments import KINDS, SPEECH_KINDS, STEP_RATE, runs
from segmenter.settings import Settings
from segmenter.viterbi import Chain, best_path

EDGE = 3  # steps in a class's first state, and in its last
_MUSIC, NOISE = KINDS.index("music"), KINDS.index("noise")
_SHORTEST_WORD = 3  # steps

# To fit these again, take the values at which `hub4 segment --reference` reports the least frame error.
_SEAMLESS = 1.0  # the cost of a first or last state sounding like the middle one, as music does that plays on
_MEAN_PRIOR, _WEIGHT_PRIOR = 300.0, 1000.0  # steps' worth of trust in the model as it was trained
_DETECTOR_SPAN = 7  # steps over which its odds are averaged
_SUREST = 4.0  # ln odds against speech: the detector may be surer than this only that there is some
# A clip gives the cues too little to go on, and may be lost whole, so in one music costs more.
_CLIP_SECONDS, _CLIP_MUSIC_COST = (7, 14), (4.0, 0.0)


def is_speech(kinds: np.ndarray) -> np.ndarray:
    return kinds < len(SPEECH_KINDS)


def state_labels(kinds: np.ndarray) -> np.ndarray:
    """The HMM state at each step, given its class. A negative class, which marks no label, gives a negative state."""
    states = STATES * kinds + 1
    for start, stop in runs(kinds):
        if start:
            states[start : min(start + EDGE, stop)] = STATES * kinds[start]
        if stop < len(kinds):
            states[max(start, stop - EDGE) : stop] = STATES * kinds[start] + 2
    return states


def classify(
    features: torch.Tensor, odds: Odds | None, silent: np.ndarray, model: Model, settings: Settings
) -> np.ndarray:
    """(steps,) indices into `KINDS`. `silent` is (steps,): where there is no sound at all."""
    features, offsets = model.project(features), _offsets(odds, len(silent), settings)
    kinds = _decode(model.classes, features, offsets, silent, settings)
    if settings.adapt and model.features == "cues":  # the 1996 model was not adapted
        statistics = accumulate(model.classes, features, state_labels(kinds), ~silent, features.device)
        adapted = reestimate(model.classes, statistics, _MEAN_PRIOR, _WEIGHT_PRIOR)
        kinds = _with_lost_speech(_decode(adapted, features, offsets, silent, settings), kinds)
    return _widen_speech(kinds, round(settings.margin * STEP_RATE), round(settings.longest_pause * STEP_RATE))


def _offsets(odds: Odds | None, steps: int, settings: Settings) -> np.ndarray:
    """(steps, states): what is added to the mixtures' ln likelihoods."""
    offsets = np.zeros((steps, len(KINDS)))
    offsets[:, : len(SPEECH_KINDS)] = settings.speech_bonus
    offsets[:, KINDS.index("music+speech")] += settings.bed_bonus
    offsets[:, _MUSIC], offsets[:, NOISE] = -settings.music_cost, -settings.noise_cost
    if odds is not None:
        for kind, evidence in ((_MUSIC, odds.music), (NOISE, odds.noise)):
            smoothed = ndimage.uniform_filter1d(evidence, _DETECTOR_SPAN)
            offsets[:, kind] += settings.detector_weight * smoothed.clip(max=_SUREST)
        offsets[:, _MUSIC] -= np.interp(steps / STEP_RATE, _CLIP_SECONDS, _CLIP_MUSIC_COST)
    return offsets.repeat(STATES, axis=1)


def _decode(
    mixtures: Mixtures, features: torch.Tensor, offsets: np.ndarray, silent: np.ndarray, settings: Settings
) -> np.ndarray:
    scores = Scorer(mixtures, features.device)(features).unflatten(0, (len(silent), -1)).mean(1).cpu().numpy()
    scores = np.maximum(scores, scores[:, 1::STATES].repeat(STATES, axis=1) - _SEAMLESS)
    scores += offsets
    speech = is_speech(np.arange(len(KINDS)))
    scores[silent] = np.where(np.arange(len(KINDS)) == NOISE, 0, -5).repeat(STATES)
    costs = np.where(np.outer(speech, speech), settings.speech_change_cost, settings.change_cost)
    np.fill_diagonal(costs, np.inf)
    shortest = np.where(speech, settings.shortest_speech, settings.shortest_gap)
    chains = [_chain(kind, seconds) for kind, seconds in enumerate(shortest)]
    # What lies between long silences is decoded as a recording of its own, so a lone word pays for no change of class.
    kinds = np.full(len(silent), NOISE)
    apart = np.zeros_like(silent)
    if settings.split_at_silences:
        apart = ndimage.binary_opening(silent, np.ones(round(settings.shortest_gap * STEP_RATE)))
    for start, stop in runs(apart):
        if not apart[start] and stop - start >= _SHORTEST_WORD:
            kinds[start:stop] = best_path(scores[start:stop], chains, costs)
    return kinds


def _chain(kind: int, shortest: float) -> Chain:
    first, middle, last = range(STATES * kind, STATES * (kind + 1))
    waiting = round(shortest * STEP_RATE) - 2 * EDGE - 1
    return [(first, False)] * EDGE + [(middle, False)] * waiting + [(middle, True)] + [(last, False)] * EDGE


def _with_lost_speech(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The second pass, but for speech that only the first found: a model adapted to long music swallows brief words."""
    kinds = second.copy()
    for start, stop in runs(is_speech(first)):
        if is_speech(first[start]) and not is_speech(second[start:stop]).any():
            kinds[start:stop] = first[start:stop]
    return kinds


def _widen_speech(kinds: np.ndarray, margin: int, longest_pause: int) -> np.ndarray:
    """Speech grown by `margin` steps into the music or noise around it, and across what is then a short pause."""
    speech = is_speech(kinds)
    if not speech.any():
        return kinds
    distances, (nearest,) = ndimage.distance_transform_cdt(~speech, return_indices=True)
    taken = distances <= margin
    for start, stop in runs(taken)[1:-1]:
        taken[start:stop] |= stop - start <= longest_pause
    return np.where(taken, kinds[nearest], kinds)
