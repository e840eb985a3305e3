"""Training the bottleneck network, in rounds that are cached so that a killed run resumes."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from recipes.engine.workers import Workers
from recipes.training.settings import Bottleneck
from recipes.training.shards import Alignments, Shard, frames_in, trained_frames, with_alignments
from recognizer.acoustics.hmms import Hmms
from recognizer.front_end.projection import Layer
from recognizer.search.alignment import Alignment
from recognizer.training.bottleneck import FRAMES_A_STEP, Network, batches, train_steps

_BOTTLENECK = 64
_ROUND_STEPS, _ROUND_SHARDS = 500, 40


class _Progress(NamedTuple):
    parameters: dict[str, np.ndarray]
    moments: dict[int, dict[str, np.ndarray]]  # the optimiser's
    loss: float


def train_network(
    workers: Workers, shards: Sequence[Shard], alignments: Alignments, hmms: Hmms, settings: Bottleneck
) -> tuple[tuple[Layer, ...], float]:
    """The layers up to the bottleneck, and the last round's cross-entropy."""
    data, rng = with_alignments(shards, alignments), np.random.default_rng(0)
    total = max(round(settings.epochs * frames_in(shards) / FRAMES_A_STEP), 1)
    shape = (settings.front_end.bands, settings.width, _BOTTLENECK, len(hmms.stay))
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network = Network(*shape)
    progress = _Progress(_arrays(network.state_dict()), {}, 0.0)
    for cycle, first in product(range(settings.cycles), range(0, total, _ROUND_STEPS)):
        chosen = [data[number] for number in rng.permutation(len(data))[:_ROUND_SHARDS]]
        task = (progress, shape, chosen, hmms, (first, min(first + _ROUND_STEPS, total), total), cycle, workers.device)
        [progress] = workers.map("network", _round, [task])
        if workers.progress:
            workers.progress("network", cycle * total + first, settings.cycles * total)
    network.load_state_dict(_tensors(progress.parameters))
    return network.layers(), progress.loss


def _round(
    progress: _Progress,
    shape: tuple[int, int, int, int],
    data: Sequence[tuple[Shard, list[Alignment]]],
    hmms: Hmms,
    steps: tuple[int, int, int],
    cycle: int,
    device: str,
) -> _Progress:
    network = Network(*shape).to(device)
    network.load_state_dict(_tensors(progress.parameters))
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    optimiser.load_state_dict(
        optimiser.state_dict() | {"state": {i: _tensors(own) for i, own in progress.moments.items()}}
    )
    recordings = []
    for shard, alignments in data:
        features = shard.features()
        targets = [np.full(len(own), -1, np.int32) for own in features]
        for own, alignment in zip(targets, alignments, strict=True):
            states = np.where(trained_frames(alignment, hmms.silence), alignment.states(hmms), -1)[: len(own)]
            own[: len(states)] = states
        recordings.append((np.concatenate(features), np.concatenate(targets)))
    first, last, total = steps
    examples = batches(recordings, np.random.default_rng(cycle * total + first))
    loss = train_steps(network, optimiser, examples, range(first, last), total, torch.device(device))
    moments = {number: _arrays(own) for number, own in optimiser.state_dict()["state"].items()}
    return _Progress(_arrays(network.state_dict()), moments, loss)


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
