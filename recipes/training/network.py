"""Training the bottleneck network, in rounds that are cached so that a killed run resumes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from recipes.engine.workers import Workers
from recipes.training.passes import with_states
from recipes.training.settings import Bottleneck
from recipes.training.shards import Alignments, Shard, frames_in, with_alignments
from recognizer.acoustics.hmms import AcousticModel, Hmms
from recognizer.acoustics.mixtures import Mixtures
from recognizer.devices import CPU
from recognizer.front_end.projection import Layer
from recognizer.search.alignment import Alignment
from recognizer.training.bottleneck import REACH, Classifier, TimeDelayNetwork
from recognizer.training.descent import descend
from recognizer.training.examples import CHUNK, CHUNKS, batches
from recognizer.training.mmi import Paths, StateBigram, Tandem, state_bigram

_ROUND_STEPS, _ROUND_SHARDS = 400, 40
Arrays = dict[str, np.ndarray]


class _Progress(NamedTuple):
    parameters: Arrays
    moments: list[dict[int, Arrays]]  # of each optimiser


class _CrossEntropy(NamedTuple):
    bands: int
    width: int
    states: int

    def learner(self, device: torch.device) -> Classifier:
        return Classifier(*self).to(device)


class _MutualInformation(NamedTuple):
    bands: int
    width: int
    last: Layer
    mixtures: Mixtures
    phones: np.ndarray  # of each state
    bigram: StateBigram

    def learner(self, device: torch.device) -> Tandem:
        network, paths = TimeDelayNetwork(self.bands, self.width), Paths(self.bigram, device)
        return Tandem(network, self.last, self.mixtures, self.phones, paths, device).to(device)


def train_network(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, hmms: Hmms, settings: Bottleneck
) -> TimeDelayNetwork:
    criterion = _CrossEntropy(settings.front_end.bands, settings.width, len(hmms.stay))
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        classifier = criterion.learner(CPU)
    _train(workers, "network", classifier, criterion, shards, alignments, hmms, settings.epochs)
    return classifier.network


def train_mmi(
    workers: Workers,
    shards: Sequence[Shard],
    alignments: Alignments,
    network: TimeDelayNetwork,
    last: Layer,
    model: AcousticModel,
    settings: Bottleneck,
) -> AcousticModel:
    """`model`, whose projection is `network` and then `last`, after discriminative training."""
    bigram = state_bigram((own.states(model.hmms) for own in alignments.values()), model.mixtures.states)
    shape = settings.front_end.bands, settings.width
    criterion = _MutualInformation(*shape, last, model.mixtures, model.phone_of_state, bigram)
    tandem = criterion.learner(CPU)
    tandem.network.load_state_dict(network.state_dict())
    _train(workers, "MMI", tandem, criterion, shards, alignments, model.hmms, settings.mmi_epochs)
    return replace(model, mixtures=tandem.mixtures(), projection=tandem.network.layers(last))


def _train(
    workers: Workers,
    stage: str,
    learner: torch.nn.Module,
    criterion: _CrossEntropy | _MutualInformation,
    shards: Sequence[Shard],
    alignments: Alignments,
    hmms: Hmms,
    epochs: float,
) -> None:
    """Change `learner` in place. Each round has a worker make another like it from `criterion`."""
    data, rng = with_alignments(shards, alignments), np.random.default_rng(0)
    total = max(round(epochs * frames_in(shards) / (CHUNKS * CHUNK)), 1)
    progress = _Progress(_arrays(learner.state_dict()), [])
    for first in range(0, total, _ROUND_STEPS):
        chosen = [data[number] for number in rng.permutation(len(data))[:_ROUND_SHARDS]]
        steps = (first, min(first + _ROUND_STEPS, total), total)
        [progress] = workers.map(stage, _round, [(progress, criterion, chosen, hmms, steps, workers.device)])
        if workers.progress:
            workers.progress(stage, first, total)
    learner.load_state_dict(_tensors(progress.parameters))


def _round(
    progress: _Progress,
    criterion: _CrossEntropy | _MutualInformation,
    data: Sequence[tuple[Shard, list[Alignment]]],
    hmms: Hmms,
    steps: tuple[int, int, int],
    device: str,
) -> _Progress:
    learner = criterion.learner(torch.device(device))
    learner.load_state_dict(_tensors(progress.parameters))
    optimisers = learner.optimisers()
    for optimiser, moments in zip(optimisers, progress.moments, strict=False):
        state = {number: _tensors(own) for number, own in moments.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    labelled = (with_states(shard.features(), alignments, hmms) for shard, alignments in data)
    recordings = [(cepstra.astype(np.float16), states) for cepstra, states in labelled]
    first, last, total = steps
    examples = batches(recordings, REACH, np.random.default_rng([first, total]))
    descend(learner, optimisers, examples, range(first, last), total, torch.device(device))
    states = (optimiser.state_dict()["state"] for optimiser in optimisers)
    return _Progress(_arrays(learner.state_dict()), [{n: _arrays(own) for n, own in s.items()} for s in states])


def _arrays(tensors: dict[str, Any]) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
