"""Training a bottleneck network, in rounds that are cached so that a killed run resumes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from recipes.engine.workers import Workers
from recipes.training.shards import Aligned, Alignments, Shard, frames_in, with_alignments
from recognizer.acoustics.hmms import AcousticModel, Hmms
from recognizer.devices import CPU
from recognizer.front_end.projection import Layer
from recognizer.training.bottleneck import BottleneckNetwork
from recognizer.training.mmi import state_bigram
from recognizer.training.rounds import Criterion, CrossEntropy, Design, MutualInformation, Progress, train_round

_ROUND_STEPS, _ROUND_SHARDS = 400, 40


class Lessons(NamedTuple):
    """What a network is trained on, and for how long."""

    design: Design
    shards: Sequence[Shard]
    alignments: Alignments
    epochs: float


def train_network(workers: Workers, lessons: Lessons, hmms: Hmms) -> BottleneckNetwork:
    criterion = CrossEntropy(lessons.design, hmms)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        classifier = criterion.learner(CPU)
    _train(workers, "network", classifier, criterion, lessons)
    return classifier.network


def train_mmi(
    workers: Workers, lessons: Lessons, network: BottleneckNetwork, last: Layer, model: AcousticModel
) -> AcousticModel:
    """`model`, whose projection is `network` and then `last`, after discriminative training."""
    turns = (alignment.states(model.hmms) for alignment in lessons.alignments.values())
    bigram = state_bigram(turns, model.mixtures.states)
    criterion = MutualInformation(lessons.design, model.hmms, last, model.mixtures, model.phone_of_state, bigram)
    tandem = criterion.learner(CPU)
    tandem.network.load_state_dict(network.state_dict())
    _train(workers, "MMI", tandem, criterion, lessons)
    return replace(model, mixtures=tandem.mixtures(), projection=tandem.network.layers(last))


def _train(workers: Workers, stage: str, learner: torch.nn.Module, criterion: Criterion, lessons: Lessons) -> None:
    """Change `learner` in place. Each round has a worker make another like it from `criterion`."""
    data, rng = with_alignments(lessons.shards, lessons.alignments), np.random.default_rng(0)
    total = max(round(lessons.epochs * frames_in(lessons.shards) / lessons.design.batch_size), 1)
    progress = Progress.of(learner)
    for first in range(0, total, _ROUND_STEPS):
        drawn = [data[number] for number in rng.permutation(len(data))[:_ROUND_SHARDS]]
        [progress] = workers.run(stage, [_Round(progress, criterion, drawn, first, total, workers.device)])
        if workers.progress:
            workers.progress(stage, first, total)
    progress.restore(learner)


class _Round(NamedTuple):
    progress: Progress
    criterion: Criterion
    data: Sequence[Aligned]
    first: int  # of the steps
    total: int
    device: str

    def run(self) -> Progress:
        shards = ((shard.features(), alignments) for shard, alignments in self.data)
        steps = range(self.first, min(self.first + _ROUND_STEPS, self.total))
        return train_round(self.progress, self.criterion, shards, steps, self.total, torch.device(self.device))
