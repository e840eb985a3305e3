"""The passes over the training data. Each maps over the shards and adds up what they return, in order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import torch

from recipes.engine.workers import Task, Workers
from recipes.recordings.speech import Speech
from recipes.training.shards import Aligned, Alignments, Made, Shard, with_alignments
from recognizer.acoustics.estimation import Statistics, accumulate
from recognizer.acoustics.hmms import Hmms
from recognizer.acoustics.mixtures import Mixtures, powers
from recognizer.adaptation import fmllr
from recognizer.front_end.projection import padded, splice
from recognizer.pools import pools
from recognizer.search.alignment import Alignment
from recognizer.search.forced import force_align
from recognizer.training.decision_tree import ContextSums, context_keys
from recognizer.training.discriminants import Scatter, scatter
from recognizer.training.labels import labelled, with_states
from recognizer.words.lexicon import Variants

_SPEAKER_FRAMES = 12_000  # are enough for an fMLLR matrix
_SPEAKER_PRIOR = 100.0


def summed(workers: Workers, stage: str, tasks: Iterable[Task]) -> Any:
    """The sum of the tasks' results, of which only a few are held at a time."""
    arguments = [(task,) for task in tasks]
    return reduce(add, workers.map(stage, type(arguments[0][0]).run, arguments, cached=False))


def statistics(
    workers: Workers,
    shards: Sequence[Shard],
    alignments: Alignments,
    hmms: Hmms,
    mixtures: Mixtures,
    by_speaker: bool = False,
) -> Statistics:
    data = with_alignments(shards, alignments)
    return summed(workers, "statistics", (_Counting(part, hmms, mixtures, by_speaker, workers.device) for part in data))


class _Counting(NamedTuple):
    data: Aligned
    hmms: Hmms
    mixtures: Mixtures
    by_speaker: bool  # each speaker counts once in each state, so that the weights are the mean of the speakers'
    device: str

    def run(self) -> Statistics:
        count = partial(accumulate, self.mixtures, device=torch.device(self.device))
        if not self.by_speaker:
            return count(*with_states(self.data.shard.features(), self.data.alignments, self.hmms))
        speakers = _by_speaker(self.data, self.hmms)
        return reduce(add, (count(frames, states, 1 / np.bincount(states)[states]) for _, frames, states in speakers))


def _by_speaker(data: Aligned, hmms: Hmms) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each speaker's name, frames and states."""
    features, takes = data.shard.features(), data.shard.takes
    for pool in pools(take.cluster for take in takes):
        frames, states = with_states([features[n] for n in pool], [data.alignments[n] for n in pool], hmms)
        yield takes[pool[0]].cluster, frames, states


class SummingContexts(NamedTuple):
    data: Aligned
    context: np.ndarray  # what each phone counts as beside another
    silence: int

    def run(self) -> ContextSums:
        keys_of = partial(context_keys, context=self.context, silence=self.silence)
        features, keys = labelled(self.data.shard.features(), self.data.alignments, self.silence, keys_of)
        return ContextSums.pooled(keys, powers(torch.from_numpy(features), 1)[0].numpy())


class Scattering(NamedTuple):
    data: Aligned
    hmms: Hmms
    taps: int
    by_state: bool

    def run(self) -> Scatter:
        turns = (padded(torch.from_numpy(features), self.taps // 2) for features in self.data.shard.features())
        spliced = [splice(frames, self.taps).numpy() for frames in turns]
        return scatter(*with_states(spliced, self.data.alignments, self.hmms), len(self.hmms.stay), self.by_state)


def align(
    workers: Workers, shards: Sequence[Shard], channels: Sequence[Speech], hmms: Hmms, mixtures: Mixtures
) -> Alignments:
    """The alignment of every take whose words fit it."""
    words = [[channels[take.turn[0]].pronunciations(take.turn[1]) for take in shard.takes] for shard in shards]
    tasks = [_Aligning(shard, said, hmms, mixtures, workers.device) for shard, said in zip(shards, words, strict=True)]
    return {
        take.turn: alignment
        for shard, alignments in zip(shards, workers.run("align", tasks, cached=False), strict=True)
        for take, alignment in zip(shard.takes, alignments, strict=True)
        if alignment is not None
    }


class _Aligning(NamedTuple):
    shard: Shard
    words: Sequence[list[Variants]]  # of each take
    hmms: Hmms
    mixtures: Mixtures
    device: str

    def run(self) -> list[Alignment | None]:
        takes, device = zip(self.shard.features(), self.words, strict=True), torch.device(self.device)
        return [force_align(self.hmms, self.mixtures, features, words, device) for features, words in takes]


class SpeakerNormalised(NamedTuple):
    """The features after each speaker's fMLLR toward `mixtures`."""

    data: Aligned
    hmms: Hmms
    mixtures: Mixtures
    spoken: np.ndarray  # (states,) true of those to fit it on

    def make(self, device: str) -> Made:
        matrices, shard = {}, self.data.shard
        for speaker, frames, states in _by_speaker(self.data, self.hmms):
            kept = np.flatnonzero(self.spoken[states])
            kept = kept[:: 1 + len(kept) // _SPEAKER_FRAMES]
            sample = frames[kept], states[kept], np.ones(len(kept))
            matrices[speaker] = fmllr.estimate(self.mixtures, *sample, _SPEAKER_PRIOR, device=torch.device(device))
        for take, features in zip(shard.takes, shard.features(), strict=True):
            yield take, fmllr.apply(matrices[take.cluster], features.astype(np.float32))
