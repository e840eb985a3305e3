"""Train the detector, to tell from 1.6 s of spectrum whether somebody speaks, and whether that is a man or a woman.

Half of the speech has had its pitch moved and its effort raised, with the vocal tract kept, so that neither a high
voice nor a shout decides the sex. Both sexes are moved alike, or the traces of the change would give the sex away.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad

from recognizer.data.audio import RATE
from recognizer.data.conditions import Sources
from recognizer.front_end.projection import Layer
from recognizer.training.descent import Batch
from segmenter.features.vectors import INPUTS, network_inputs
from segmenter.segments import SEXES
from segmenter.training.networks import Shape, TimeDelay, learn
from segmenter.training.simulation import Voice
from segmenter.training.songs import random_song
from segmenter.training.sounds import Random, random_crowd, random_noise
from segmenter.training.spectra import (
    TOO_SHORT,
    WRONG_SEX,
    balanced,
    degraded,
    excerpts,
    power_of,
    repitched,
    stored,
    whitening,
    with_effort,
)

# To fit these again, train with `hub4 run segmenter`, and compare by `hub4 segment --reference --turns`.
_SHAPES = Shape(96), Shape(96, 3), Shape(96, 3, 2), Shape(96, 3, 3), Shape(160)
_BATCH = 88, 36, 20  # excerpts of speech, of music and of noise
_LEAST_BELS = 0.1  # by which an excerpt is louder than its background
_SMOOTHING = 0.02  # of the labels of speech, music and noise
_RATE, _DECAY = 8e-3, 0.1

_PIECE, _MOST_PIECES = 6 * RATE, 16  # samples that are moved in one way, and how many such are taken of a voice
_PITCH_RATIOS = [Fraction(40, hop) for hop in (*range(21, 36), *range(28, 36), *range(44, 60, 2))]  # 0.69 to 1.9
_SOUND = 3 * RATE  # samples
_SONGS, _NOISES = 1800, 800


class Piece(NamedTuple):
    mels: np.ndarray  # as `stored` gives them
    sex: int  # an index into SEXES
    weight: float


class Material(NamedTuple):
    speech: list[Piece]
    music: list[np.ndarray]
    noise: list[np.ndarray]


def _material(voices: Sequence[Voice], sources: Sources, rng: Random) -> Material:
    """The spectra to draw excerpts from. Voices of unknown sex are left out, and half of the noise is crowds."""
    return Material(
        [piece for voice in voices if voice.sex in SEXES for piece in _pieces(voice, rng)],
        [stored(power_of(random_song(_SOUND, sources, rng))) for _ in range(_SONGS)],
        [stored(power_of(draw(_SOUND, sources, rng))) for draw in (random_noise, random_crowd) * (_NOISES // 2)],
    )


def _pieces(voice: Voice, rng: Random) -> Iterator[Piece]:
    """Each part of the voice as it is, and moved. A voice weighs as the square root of its length."""
    if len(voice.samples) <= TOO_SHORT:
        return
    parts = np.array_split(voice.samples, max(round(len(voice.samples) / _PIECE), 1))
    parts = parts[:: -(-len(parts) // _MOST_PIECES)]
    for part in parts:
        ratio = _PITCH_RATIOS[rng.integers(len(_PITCH_RATIOS))]
        moved = repitched(part, ratio)
        for power in (power_of(part), with_effort(moved, rng.random()) if ratio > 1 else moved):
            yield Piece(stored(power), SEXES.index(voice.sex), len(parts) ** -0.5)


class _Learner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = TimeDelay(INPUTS, _SHAPES)
        self.output = nn.Linear(_SHAPES[-1].width, 3)  # ln odds: a man to a woman, music to speech, noise to speech

    def forward(self, inputs: torch.Tensor, sexes: torch.Tensor) -> torch.Tensor:
        odds = self.output(self.network(inputs).mean(1))
        kinds = torch.arange(len(_BATCH)).repeat_interleave(torch.tensor(_BATCH))
        right = (odds[: len(sexes), 0] * (2 * sexes - 1)).sigmoid()
        sex_loss = -(WRONG_SEX + (1 - 2 * WRONG_SEX) * right).log().mean()
        return sex_loss + cross_entropy(pad(odds[:, 1:], (1, 0)), kinds, label_smoothing=_SMOOTHING)


def fit_detector(voices: Sequence[Voice], sources: Sources, updates: int, seed: int) -> tuple[Layer, ...]:
    """The layers of `step_odds`."""
    sounds = _material(voices, sources, np.random.default_rng(seed))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        batches = _batches(sounds, np.random.default_rng(seed))
        centre, scaling = whitening(batches)
        learner = _Learner()
        learn(learner, (((inputs - centre) @ scaling, sexes) for inputs, sexes in batches), updates, _RATE, _DECAY)
    weights, bias = (array.detach().numpy() for array in learner.output.parameters())
    return (*learner.network.layers(centre, scaling), Layer(weights.T.copy(), bias))


def _batches(sounds: Material, rng: Random) -> Iterator[Batch]:
    """Speech, music and noise in that order, and the sexes of the speech."""
    sexes = np.array([piece.sex for piece in sounds.speech])
    chances = balanced(np.array([piece.weight for piece in sounds.speech]), sexes)
    spoken, played, noisy = _BATCH

    def some(recordings: list[np.ndarray], count: int) -> list[np.ndarray]:
        return [recordings[number] for number in rng.integers(len(recordings), size=count)]

    while True:
        drawn = rng.choice(len(sexes), spoken, p=chances)
        front = (
            [sounds.speech[number].mels for number in drawn] + some(sounds.music, played) + some(sounds.noise, noisy)
        )
        behind = some(sounds.music + sounds.noise, spoken + played) + some(sounds.noise, noisy)
        heard = degraded(excerpts(front, rng), excerpts(behind, rng), _LEAST_BELS)
        yield network_inputs(heard), torch.from_numpy(sexes[drawn])
