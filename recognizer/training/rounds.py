"""Training a bottleneck network in rounds. All that passes from one to the next is arrays, which can be stored."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from recognizer.acoustics.hmms import Hmms
from recognizer.acoustics.mixtures import Mixtures
from recognizer.front_end.projection import Layer
from recognizer.training.bottleneck import Classifier, OnSpectra
from recognizer.training.descent import descend
from recognizer.training.labels import Turns
from recognizer.training.mmi import Paths, StateBigram, Tandem
from recognizer.training.upsampler import OnEncoder

Design = OnSpectra | OnEncoder  # of a network and its examples
Arrays = dict[str, np.ndarray]


class Progress(NamedTuple):
    parameters: Arrays
    moments: list[dict[int, Arrays]]  # of each optimiser

    @classmethod
    def of(cls, learner: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer] = ()) -> Progress:
        states = (optimiser.state_dict()["state"] for optimiser in optimisers)
        moments = [{number: _arrays(moment) for number, moment in state.items()} for state in states]
        return cls(_arrays(learner.state_dict()), moments)

    def restore(self, learner: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer] = ()) -> None:
        learner.load_state_dict(_tensors(self.parameters))
        for optimiser, moments in zip(optimisers, self.moments, strict=False):
            state = {number: _tensors(moment) for number, moment in moments.items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


class CrossEntropy(NamedTuple):
    design: Design
    hmms: Hmms

    def learner(self, device: torch.device) -> Classifier:
        return Classifier(self.design.network(), len(self.hmms.stay)).to(device)


class MutualInformation(NamedTuple):
    design: Design
    hmms: Hmms
    last: Layer
    mixtures: Mixtures
    phones: np.ndarray  # of each state
    bigram: StateBigram

    def learner(self, device: torch.device) -> Tandem:
        paths = Paths(self.bigram, device)
        return Tandem(self.design.network(), self.last, self.mixtures, self.phones, paths, device).to(device)


Criterion = CrossEntropy | MutualInformation


def train_round(
    progress: Progress,
    criterion: Criterion,
    shards: Iterable[Turns],
    steps: range,
    total: int,
    device: torch.device,
) -> Progress:
    """Take some of `total` steps."""
    learner = criterion.learner(device)
    optimisers = learner.optimisers()
    progress.restore(learner, optimisers)
    examples = criterion.design.batches(shards, criterion.hmms, np.random.default_rng([steps.start, total]))
    descend(learner, optimisers, examples, steps, total, device)
    return Progress.of(learner, optimisers)


def _arrays(tensors: dict[str, Any]) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
