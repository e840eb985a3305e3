"""The stages of training a GMM/HMM, each from the alignments of the one before. `Workers.step` caches them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recipes.engine.workers import Workers
from recipes.recordings.speech import Speech
from recipes.training import passes
from recipes.training.settings import States, TiedWeights
from recipes.training.shards import Alignments, Shard, frames_in, only, projected, thinned, with_alignments
from recognizer.acoustics.estimation import flat_start, reestimate, split
from recognizer.acoustics.hmms import SILENCE, AcousticModel, Hmms, is_noise
from recognizer.acoustics.mixtures import Mixtures
from recognizer.front_end.projection import Layer
from recognizer.training.decision_tree import monophones, tie_states, with_transitions
from recognizer.training.discriminants import Scatter, lda, mllt
from recognizer.training.growth import em_update, even_alignment, plan_codebooks
from recognizer.training.smoothing import smooth_weights
from scoring.files import InputError

_MONOPHONE_FRAMES, _MONOPHONE_SPLITS = 150_000, (3, 5, 7)  # the shortest turns are used; the rounds that split
_MONOPHONE_ROUNDS = 10


class Trained(NamedTuple):
    hmms: Hmms
    mixtures: Mixtures
    log_likelihoods: list[float]  # a frame, before each EM step


def sample_of(shards: Sequence[Shard]) -> np.ndarray:
    """Some frames from all over the data."""
    return np.concatenate([take for shard in thinned(shards, 20_000) for take in shard.features()], dtype=np.float32)


def em_steps(
    workers: Workers, trained: Trained, shards: Sequence[Shard], alignments: Alignments, steps: int
) -> Trained:
    hmms, mixtures, history = trained
    for _ in range(steps):
        total = passes.statistics(workers, shards, alignments, hmms, mixtures)
        mixtures, history = em_update(mixtures, total), [*history, total.log_likelihood / total.frames]
    return Trained(with_transitions(hmms, alignments.values()), mixtures, history)


def train_monophones(
    workers: Workers, shards: Sequence[Shard], channels: Sequence[Speech], phones: Sequence[str]
) -> Trained:
    """From a flat start: the shortest turns are first shared out evenly among their states."""
    lengths = np.sort([take.end - take.start for shard in shards for take in shard.takes])
    longest = lengths[min(int(np.searchsorted(np.cumsum(lengths), 4 * _MONOPHONE_FRAMES)), len(lengths) - 1)]
    shards = thinned(only(shards, lambda take: take.end - take.start <= longest), _MONOPHONE_FRAMES)
    hmms = monophones(len(phones), phones.index(SILENCE))
    frames = {take.turn: take.end - take.start for shard in shards for take in shard.takes}
    alignments: Alignments = {
        (channel, turn): even
        for (channel, turn), count in frames.items()
        if (even := even_alignment(channels[channel].pronunciations(turn), count, hmms.silence))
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


def train_triphones(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, phones: Sequence[str], settings: States
) -> Trained:
    """Tie the states, then grow their mixtures from one Gaussian by splitting."""
    silence = phones.index(SILENCE)
    context = np.array([silence if is_noise(phone) else number for number, phone in enumerate(phones)])
    tasks = (passes.SummingContexts(data, context, silence) for data in with_alignments(shards, alignments))
    sums = passes.summed(workers, "tree", tasks)
    most = min(settings.states, frames_in(shards) // 300)  # little data gets a smaller tree
    hmms = tie_states(sums, context, silence, most, settings.cross_word)
    hmms, codebooks, sizes = plan_codebooks(hmms, sums, settings.gaussians, settings.tied)
    start = Trained(hmms, flat_start(sample_of(shards), codebooks, settings.streams), [])
    trained = em_steps(workers, start, shards, alignments, 1)
    while (growing := trained.mixtures.sizes < sizes).any():
        trained = trained._replace(mixtures=split(trained.mixtures, len(trained.log_likelihoods), growing))
        enough = 400 * len(trained.mixtures.means[0]) + 100_000
        trained = em_steps(workers, trained, thinned(shards, enough), alignments, 3 if growing.mean() > 0.1 else 1)
    return em_steps(workers, trained, shards, alignments, 2)


def discriminant_layer(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, hmms: Hmms, taps: int, size: int
) -> Layer:
    """LDA of `taps` neighbouring frames, then MLLT."""
    shards = thinned(shards, 1_200_000)

    def scatter(shards: Sequence[Shard], taps: int, by_state: bool) -> Scatter:
        tasks = (passes.Scattering(data, hmms, taps, by_state) for data in with_alignments(shards, alignments))
        return passes.summed(workers, "MLLT" if by_state else "LDA", tasks)

    weights, bias = lda(scatter(shards, taps, False), size)
    reduced = projected(workers, shards, [Layer(weights.astype(np.float32), bias.astype(np.float32), taps)])
    rotation = mllt(scatter(reduced, 1, True))
    return Layer((weights @ rotation).astype(np.float32), (bias @ rotation).astype(np.float32), taps)


def tied_weights(
    workers: Workers, model: AcousticModel, shards: Sequence[Shard], alignments: Alignments, settings: TiedWeights
) -> Mixtures:
    """BYBLOS's ways to make a tied mixture's weights robust."""
    mixtures = model.mixtures
    if settings.speakers == "averaged":
        total = passes.statistics(workers, shards, alignments, model.hmms, mixtures, by_speaker=True)
        mixtures = reestimate(mixtures, total, np.inf)
    frames = np.zeros(mixtures.states)
    for alignment in alignments.values():
        frames += np.bincount(alignment.states(model.hmms), minlength=len(frames))
    return smooth_weights(mixtures, frames, model.phone_of_state, settings.smoothing)
