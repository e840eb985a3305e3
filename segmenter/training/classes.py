"""Train the network that takes the cues of six seconds down to a few features, for the class models to see.

Its last, narrow layer lies under a softmax over the HMM states (Grezl et al. 2007).
"""

from collections.abc import Iterator

import torch
from torch import nn

from recognizer.front_end.projection import Layer
from recognizer.training.descent import Batch
from segmenter.model import STATES
from segmenter.segments import KINDS
from segmenter.training.networks import Shape, TimeDelay, learn

# To fit these again, train with `hub4 run segmenter`, and compare frame error by `hub4 segment --reference`.
_SHAPES = Shape(128), Shape(128, 3, 3), Shape(128, 3, 8), Shape(128, 3, 20)
_BOTTLENECK = 32
_CHUNK, _CHUNKS = 240, 16  # steps of one, and how many make a batch
_DROPOUT = 0.15
_JITTER = 0.3  # added to each standardised cue throughout a chunk, so that no decision rests on a cue's exact level
_SMOOTHING = 0.02  # of the labels, which keeps the scores of sounds unlike any in training moderate
_RATE, _DECAY = 6e-3, 0.1
_FEWEST_UPDATES = 30


class _Learner(nn.Module):
    def __init__(self, cues: int) -> None:
        super().__init__()
        self.network = TimeDelay(cues, _SHAPES, _DROPOUT)
        self.narrowing = nn.Linear(_SHAPES[-1].width, _BOTTLENECK)
        self.output = nn.Linear(_BOTTLENECK, STATES * len(KINDS))

    def forward(self, cues: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        logits = self.output(self.narrowing(self.network(cues)))
        return nn.functional.cross_entropy(logits.flatten(0, 1), states.flatten(), label_smoothing=_SMOOTHING)


def fit_bottleneck(cues: torch.Tensor, states: torch.Tensor, passes: int, seed: int) -> tuple[Layer, ...]:
    """`cues` are (steps, cues) in the order of time, and `states` are (steps,)."""
    centre, spread = cues.mean(0), cues.std(0) + 0.01

    def batches(reach: int) -> Iterator[Batch]:
        while True:
            steps = (torch.randint(len(cues), (_CHUNKS, 1)) + torch.arange(-reach, _CHUNK + reach)) % len(cues)
            offsets = _JITTER * torch.randn(_CHUNKS, 1, len(centre))
            yield (cues[steps] - centre).div_(spread).add_(offsets), states[steps[:, reach:-reach]]

    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        learner = _Learner(len(centre))
        updates = max(passes * len(cues) // (_CHUNK * _CHUNKS), _FEWEST_UPDATES)
        learn(learner, batches(learner.network.reach), updates, _RATE, _DECAY)
    weights, bias = (array.detach().numpy() for array in learner.narrowing.parameters())
    return (*learner.network.layers(centre, torch.diag(1 / spread)), Layer(weights.T.copy(), bias))
