"""The passes over the training data. Each maps over the shards and adds up what they return, in order."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import torch

from recipes.engine.workers import Workers
from recipes.recordings.speech import Speech
from recipes.training.shards import Alignments, Made, Shard, labelled, make_shards, with_alignments
from recognizer.acoustics.estimation import Statistics, accumulate
from recognizer.acoustics.hmms import Hmms
from recognizer.acoustics.mixtures import Mixtures, powers
from recognizer.adaptation import fmllr
from recognizer.front_end.projection import padded, splice
from recognizer.search.alignment import Alignment
from recognizer.search.forced import force_align
from recognizer.training.decision_tree import ContextSums, context_keys
from recognizer.training.discriminants import Scatter, scatter
from recognizer.words.lexicon import Variants

_SPEAKER_FRAMES = 12_000  # are enough for an fMLLR matrix
_SPEAKER_PRIOR = 100.0


def summed(
    workers: Workers,
    stage: str,
    function: Callable[..., Any],
    shards: Sequence[Shard],
    alignments: Alignments,
    *rest: Any,
) -> Any:
    """The sum of `function(shard, its alignments, *rest)`."""
    tasks = [(*own, *rest) for own in with_alignments(shards, alignments)]
    return reduce(add, workers.map(stage, function, tasks, cached=False))


def with_states(
    features: Sequence[np.ndarray], alignments: Sequence[Alignment], hmms: Hmms
) -> tuple[np.ndarray, np.ndarray]:
    return labelled(features, alignments, hmms.silence, lambda alignment: alignment.states(hmms))


def statistics(
    shard: Shard, alignments: Sequence[Alignment], hmms: Hmms, mixtures: Mixtures, device: str
) -> Statistics:
    return accumulate(mixtures, *with_states(shard.features(), alignments, hmms), device=torch.device(device))


def speaker_statistics(
    shard: Shard, alignments: Sequence[Alignment], hmms: Hmms, mixtures: Mixtures, device: str
) -> Statistics:
    """In which each speaker counts once in each state, so that the weights come out as the mean of the speakers'."""
    parts = []
    for _, frames, states in _by_speaker(shard, alignments, hmms):
        parts.append(accumulate(mixtures, frames, states, 1 / np.bincount(states)[states], torch.device(device)))
    return reduce(add, parts)


def _by_speaker(
    shard: Shard, alignments: Sequence[Alignment], hmms: Hmms
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    features, speakers = shard.features(), dict[str, list[int]]()
    for number, take in enumerate(shard.takes):
        speakers.setdefault(take.cluster, []).append(number)
    for speaker, own in speakers.items():
        yield speaker, *with_states([features[n] for n in own], [alignments[n] for n in own], hmms)


def context_sums(shard: Shard, alignments: Sequence[Alignment], context: np.ndarray, silence: int) -> ContextSums:
    features, keys = labelled(
        shard.features(), alignments, silence, partial(context_keys, context=context, silence=silence)
    )
    return ContextSums.pooled(keys, powers(torch.from_numpy(features), 1)[0].numpy())


def spliced_scatter(shard: Shard, alignments: Sequence[Alignment], hmms: Hmms, taps: int, by_state: bool) -> Scatter:
    spliced = [splice(padded(torch.from_numpy(own), taps // 2), taps).numpy() for own in shard.features()]
    return scatter(*with_states(spliced, alignments, hmms), len(hmms.stay), by_state)


def align(
    workers: Workers, shards: Sequence[Shard], channels: Sequence[Speech], hmms: Hmms, mixtures: Mixtures
) -> Alignments:
    """Of every take whose words fit it."""
    words = [[channels[take.turn[0]].pronunciations(take.turn[1]) for take in shard.takes] for shard in shards]
    tasks = [(shard, own, hmms, mixtures, workers.device) for shard, own in zip(shards, words, strict=True)]
    return {
        take.turn: alignment
        for shard, found in zip(shards, workers.map("align", _align, tasks, cached=False), strict=True)
        for take, alignment in zip(shard.takes, found, strict=True)
        if alignment is not None
    }


def _align(
    shard: Shard, words: Sequence[list[Variants]], hmms: Hmms, mixtures: Mixtures, device: str
) -> list[Alignment | None]:
    pairs = zip(shard.features(), words, strict=True)
    return [force_align(hmms, mixtures, features, own, torch.device(device)) for features, own in pairs]


def normalise_speakers(
    workers: Workers,
    shards: Sequence[Shard],
    alignments: Alignments,
    hmms: Hmms,
    mixtures: Mixtures,
    spoken: np.ndarray,
) -> list[Shard]:
    """The features after each speaker's fMLLR toward `mixtures`, fitted on the states that are `spoken`."""
    tasks = [(*own, hmms, mixtures, spoken) for own in with_alignments(shards, alignments)]
    return make_shards(workers, "fMLLR", shards[0].folder, _normalised, tasks)


def _normalised(
    shard: Shard, alignments: Sequence[Alignment], hmms: Hmms, mixtures: Mixtures, spoken: np.ndarray, device: str
) -> Made:
    matrices = {}
    for speaker, frames, states in _by_speaker(shard, alignments, hmms):
        kept = np.flatnonzero(spoken[states])
        kept = kept[:: 1 + len(kept) // _SPEAKER_FRAMES]
        weights, place = np.ones(len(kept)), torch.device(device)
        matrices[speaker] = fmllr.estimate(mixtures, frames[kept], states[kept], weights, _SPEAKER_PRIOR, device=place)
    for take, features in zip(shard.takes, shard.features(), strict=True):
        yield take, fmllr.apply(matrices[take.cluster], features.astype(np.float32))
