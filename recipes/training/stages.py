"""The stages of training a GMM/HMM, each from the alignments of the one before. `Workers.step` caches them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recipes.engine.workers import Workers
from recipes.recordings.speech import Speech
from recipes.training import passes
from recipes.training.settings import States, TiedWeights
from recipes.training.shards import Alignments, Shard, frames_in, only, projected, thinned
from recognizer.acoustics.estimation import flat_start, reestimate, split
from recognizer.acoustics.hmms import SILENCE, AcousticModel, Hmms, is_noise
from recognizer.acoustics.mixtures import Mixtures
from recognizer.front_end.projection import Layer
from recognizer.search.alignment import Alignment
from recognizer.training.decision_tree import monophones, tie_states, with_transitions
from recognizer.training.discriminants import lda, mllt
from recognizer.training.smoothing import smooth_weights
from recognizer.words.lexicon import FILLER
from scoring.files import InputError

_MONOPHONE_FRAMES, _MONOPHONE_SPLITS = 150_000, (3, 5, 7)  # the shortest turns are used; the rounds that split
_MONOPHONE_ROUNDS = 10
_FRAMES_A_GAUSSIAN = 25  # at the least
_INERTIA = 2.0  # frames' worth of the old parameters in each update, which steadies rare Gaussians


class Trained(NamedTuple):
    hmms: Hmms
    mixtures: Mixtures
    log_likelihoods: list[float]  # a frame, before each EM step


def sample_of(shards: Sequence[Shard]) -> np.ndarray:
    """Some frames from all over the data."""
    return np.concatenate([own for shard in thinned(shards, 20_000) for own in shard.features()], dtype=np.float32)


def em_steps(
    workers: Workers, trained: Trained, shards: Sequence[Shard], alignments: Alignments, steps: int
) -> Trained:
    hmms, mixtures, history = trained
    for _ in range(steps):
        total = passes.summed(
            workers, "statistics", passes.statistics, shards, alignments, hmms, mixtures, workers.device
        )
        frames, first, second = (moment.sum(1, keepdims=True) for moment in total.split_moments())
        floor = 0.005 * (second / frames - (first / frames) ** 2) + 1e-6
        mixtures, history = (
            reestimate(mixtures, total, _INERTIA, _INERTIA, floor),
            [*history, total.log_likelihood / total.frames],
        )
    return Trained(with_transitions(hmms, alignments.values()), mixtures, history)


def train_monophones(
    workers: Workers, shards: Sequence[Shard], channels: Sequence[Speech], phones: Sequence[str]
) -> Trained:
    """From a flat start: the shortest turns are first shared out evenly among their states."""
    lengths = np.sort([take.end - take.start for shard in shards for take in shard.takes])
    longest = lengths[min(int(np.searchsorted(np.cumsum(lengths), 4 * _MONOPHONE_FRAMES)), len(lengths) - 1)]
    shards = thinned(only(shards, lambda take: take.end - take.start <= longest), _MONOPHONE_FRAMES)
    hmms = monophones(len(phones), phones.index(SILENCE))
    alignments: Alignments = {
        take.turn: even
        for shard in shards
        for take in shard.takes
        if (even := _even_alignment(channels, take.turn, take.end - take.start, hmms.silence))
    }
    trained = Trained(hmms, flat_start(sample_of(shards), np.arange(len(hmms.stay))), [])
    for number in range(_MONOPHONE_ROUNDS):
        if number:
            alignments = passes.align(workers, shards, channels, trained.hmms, trained.mixtures)
        if not alignments:
            raise InputError(
                "no turn is long enough for its words, so there is nothing to train on", channels[0].listed_in
            )
        if number in _MONOPHONE_SPLITS:
            trained = trained._replace(mixtures=split(trained.mixtures, number))
        trained = em_steps(workers, trained, shards, alignments, 2 if number >= _MONOPHONE_SPLITS[0] else 1)
    return trained


def _even_alignment(channels: Sequence[Speech], turn: tuple[int, int], frames: int, silence: int) -> Alignment | None:
    words = [next(iter(variants)) for variants in channels[turn[0]].pronunciations(turn[1])]
    states = 3 * (2 + sum(map(len, words)))
    lengths = np.diff(np.linspace(0, frames, states + 1).astype(int))
    return (
        Alignment.of([[silence], *words, [silence]], lengths, [FILLER, *range(len(words)), FILLER])
        if frames >= states
        else None
    )


def train_triphones(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, phones: Sequence[str], settings: States
) -> Trained:
    """Tie the states, then grow their mixtures from one Gaussian by splitting."""
    silence = phones.index(SILENCE)
    context = np.array([silence if is_noise(phone) else number for number, phone in enumerate(phones)])
    sums = passes.summed(workers, "tree", passes.context_sums, shards, alignments, context, silence)
    most = min(settings.states, frames_in(shards) // 300)  # little data gets a smaller tree
    hmms = tie_states(sums, context, silence, most, settings.cross_word)
    phone, state, position, left, right = np.unravel_index(sums.keys, sums.shape(len(phones)))
    frames = np.bincount(
        hmms.states[hmms.triphones[position, phone, left, right], state], sums.moments[:, 0], len(hmms.stay)
    )
    codebooks = np.zeros(len(frames), int) if settings.tied else np.arange(len(frames))
    sizes = _codebook_sizes(np.bincount(codebooks, frames), settings.gaussians)
    order = np.argsort(sizes[codebooks], kind="stable")  # like sizes together score fastest
    hmms = hmms._replace(states=np.argsort(order).astype(np.int32)[hmms.states])
    sizes = np.sort(sizes)
    trained = em_steps(
        workers, Trained(hmms, flat_start(sample_of(shards), codebooks, settings.streams), []), shards, alignments, 1
    )
    while (growing := trained.mixtures.sizes < sizes).any():
        trained = trained._replace(mixtures=split(trained.mixtures, len(trained.log_likelihoods), growing))
        enough = 400 * len(trained.mixtures.means[0]) + 100_000
        trained = em_steps(workers, trained, thinned(shards, enough), alignments, 3 if growing.mean() > 0.1 else 1)
    return em_steps(workers, trained, shards, alignments, 2)


def _codebook_sizes(frames: np.ndarray, gaussians: int) -> np.ndarray:
    """Powers of two that grow as the cube root of the frames, and come to no more than `gaussians` if they can."""
    best = np.ones(len(frames), int)
    for scale in np.geomspace(0.01, 100, 1000):
        wanted = np.minimum(scale * np.cbrt(frames), frames / _FRAMES_A_GAUSSIAN).clip(1)
        sizes = 2 ** np.log2(wanted).astype(int)
        best = sizes if sizes.sum() <= gaussians else best
    return best


def discriminant_layer(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, hmms: Hmms, taps: int, size: int
) -> Layer:
    """LDA of `taps` neighbouring frames, then MLLT."""
    shards = thinned(shards, 1_200_000)
    weights, bias = lda(
        passes.summed(workers, "LDA", passes.spliced_scatter, shards, alignments, hmms, taps, False), size
    )
    reduced = projected(workers, shards, [Layer(weights.astype(np.float32), bias.astype(np.float32), taps)])
    rotation = mllt(passes.summed(workers, "MLLT", passes.spliced_scatter, reduced, alignments, hmms, 1, True))
    return Layer((weights @ rotation).astype(np.float32), (bias @ rotation).astype(np.float32), taps)


def tied_weights(
    workers: Workers, model: AcousticModel, shards: Sequence[Shard], alignments: Alignments, settings: TiedWeights
) -> Mixtures:
    """BYBLOS's ways to make a tied mixture's weights robust."""
    mixtures = model.mixtures
    if settings.speakers == "averaged":
        total = passes.summed(
            workers, "statistics", passes.speaker_statistics, shards, alignments, model.hmms, mixtures, workers.device
        )
        mixtures = reestimate(mixtures, total, np.inf)
    frames = np.zeros(mixtures.states)
    for alignment in alignments.values():
        frames += np.bincount(alignment.states(model.hmms), minlength=len(frames))
    return smooth_weights(mixtures, frames, model.phone_of_state, settings.smoothing)
