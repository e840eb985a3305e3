"""The steps by which a GMM/HMM grows from nothing: an even first alignment, a size for each mixture, and EM."""

from collections.abc import Sequence

import numpy as np

from recognizer.acoustics.estimation import Statistics, reestimate
from recognizer.acoustics.hmms import Hmms
from recognizer.acoustics.mixtures import Mixtures
from recognizer.search.alignment import Alignment
from recognizer.training.decision_tree import ContextSums
from recognizer.words.lexicon import FILLER, Variants

# To fit these again, train with `hub4 train`, and compare word error on a development set.
_FRAMES_A_GAUSSIAN = 25  # at the least
_INERTIA = 2.0  # frames' worth of the old parameters in each update, which steadies rare Gaussians
_FLOOR = 0.005  # of a variance, as a share of that of all the frames


def even_alignment(pronunciations: Sequence[Variants], frames: int, silence: int) -> Alignment | None:
    """The frames, shared evenly among the states of the words and a pause at each end. None if they are too few."""
    words = [next(iter(variants)) for variants in pronunciations]
    states = 3 * (2 + sum(map(len, words)))
    if frames < states:
        return None
    lengths = np.diff(np.linspace(0, frames, states + 1).astype(int))
    return Alignment.of([[silence], *words, [silence]], lengths, [FILLER, *range(len(words)), FILLER])


def em_update(mixtures: Mixtures, total: Statistics) -> Mixtures:
    """The mixtures that best explain the statistics, with a floor under their variances."""
    frames, first, second = (moment.sum(1, keepdims=True) for moment in total.split_moments())
    floor = _FLOOR * (second / frames - (first / frames) ** 2) + 1e-6
    return reestimate(mixtures, total, _INERTIA, _INERTIA, floor)


def plan_codebooks(hmms: Hmms, sums: ContextSums, gaussians: int, tied: bool) -> tuple[Hmms, np.ndarray, np.ndarray]:
    """The HMMs with their states renumbered, each state's codebook, and the size that each codebook is to reach."""
    phone, state, position, left, right = np.unravel_index(sums.keys, sums.shape(hmms.triphones.shape[1]))
    tied_states = hmms.states[hmms.triphones[position, phone, left, right], state]
    frames = np.bincount(tied_states, sums.moments[:, 0], len(hmms.stay))
    codebooks = np.zeros(len(frames), int) if tied else np.arange(len(frames))
    sizes = _codebook_sizes(np.bincount(codebooks, frames), gaussians)
    order = np.argsort(sizes[codebooks], kind="stable")  # like sizes together score fastest
    return hmms._replace(states=np.argsort(order).astype(np.int32)[hmms.states]), codebooks, np.sort(sizes)


def _codebook_sizes(frames: np.ndarray, gaussians: int) -> np.ndarray:
    """Powers of two that grow as the cube root of the frames, and come to no more than `gaussians` if they can."""
    best = np.ones(len(frames), int)
    for scale in np.geomspace(0.01, 100, 1000):
        wanted = np.minimum(scale * np.cbrt(frames), frames / _FRAMES_A_GAUSSIAN).clip(1)
        sizes = 2 ** np.log2(wanted).astype(int)
        best = sizes if sizes.sum() <= gaussians else best
    return best
