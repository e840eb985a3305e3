"""Train the network that gives speaker vectors, to name each training speaker and their sex from 1.6 s of speech.

Speakers are told apart by the cosine of their vectors, with an additive margin (Wang, Cheng, Liu and Liu 2018). The sex
is only a second task to learn from: the detector decides it.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize, one_hot

from recognizer.data.audio import RATE
from recognizer.data.conditions import Sources
from recognizer.front_end.projection import Layer
from recognizer.training.bottleneck import folded
from recognizer.training.descent import Batch
from segmenter.features.vectors import INPUTS, network_inputs
from segmenter.segments import SEXES
from segmenter.training.networks import Shape, TimeDelay, learn
from segmenter.training.simulation import Voice
from segmenter.training.sounds import Random, random_music, random_noise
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
)

# To fit these again, train with `hub4 run segmenter`, and compare by `hub4 segment --turns`.
_SHAPES = Shape(160), Shape(160, 3), Shape(160, 3, 2), Shape(320)
_WIDTH = 128  # of a speaker vector
_EXCERPTS = 128  # in a batch
_LEAST_BELS = 0.5  # by which the speech is louder than its background
_SHARPNESS, _MARGIN = 24.0, 0.12  # of the softmax over cosines
_SEX_WEIGHT = 3.0  # of its loss, beside the speaker's
_RATE, _DECAY = 8e-3, 0.05

_REPITCHED_SECONDS = 15  # of each voice
_PITCH_RATIOS = [Fraction(40, hop) for hop in range(24, 56) if hop != 40]  # 0.73 to 1.67
_SAME_VOICE = 0.86, 1.22  # the ratios within which a voice is still its speaker's
_BACKGROUNDS, _BACKGROUND_SECONDS = 300, 4
UNKNOWN = -1  # as a speaker or a sex


class Spectra(NamedTuple):
    """One voice, to draw excerpts from."""

    mels: np.ndarray  # (frames, FINE_MELS) ln power, float16
    name: str | None  # None if the pitch has moved too far
    sex: str | None


def _spectra_of(voice: Voice, rng: Random) -> list[Spectra]:
    """The voice as it is, and its beginning at a random pitch. A voice too short for an excerpt gives nothing."""
    if len(voice.samples) <= TOO_SHORT:
        return []
    power, ratio = power_of(voice.samples), _PITCH_RATIOS[rng.integers(len(_PITCH_RATIOS))]
    moved = repitched(voice.samples[: _REPITCHED_SECONDS * RATE], ratio)
    name = voice.name if _SAME_VOICE[0] <= ratio <= _SAME_VOICE[1] else None
    both = Spectra(stored(power), voice.name, voice.sex), Spectra(stored(moved), name, voice.sex)
    return [spectra for spectra in both if spectra.name or spectra.sex]


def _backgrounds(sources: Sources, rng: Random) -> np.ndarray:
    """(backgrounds, frames, FINE_MELS) ln power: half of them music, and half noise."""
    draws = (random_music, random_noise) * (_BACKGROUNDS // 2)
    return np.stack([stored(power_of(draw(_BACKGROUND_SECONDS * RATE, sources, rng))) for draw in draws])


class _Learner(nn.Module):
    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.network = TimeDelay(INPUTS, _SHAPES)
        self.narrowing, self.norm = nn.Linear(_SHAPES[-1].width, _WIDTH, bias=False), nn.BatchNorm1d(_WIDTH)
        self.speakers, self.sex = nn.Linear(_WIDTH, speakers, bias=False), nn.Linear(_SHAPES[-1].width, 1)

    def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        pooled, (speakers, sexes) = self.network(inputs).mean(1), labels.T
        named, sexed = speakers != UNKNOWN, sexes != UNKNOWN
        cosines = normalize(self.norm(self.narrowing(pooled))[named]) @ normalize(self.speakers.weight).T
        logits = _SHARPNESS * (cosines - _MARGIN * one_hot(speakers[named], cosines.shape[1]))
        is_male = sexes[sexed].float().clamp(WRONG_SEX, 1 - WRONG_SEX)
        sex_loss = binary_cross_entropy_with_logits(self.sex(pooled)[sexed, 0], is_male, reduction="sum")
        return (cross_entropy(logits, speakers[named], reduction="sum") + _SEX_WEIGHT * sex_loss) / len(inputs)

    def last_layer(self) -> Layer:
        weights, bias = folded(self.narrowing, self.norm)
        return Layer(weights.contiguous().numpy(), bias.numpy())


def fit_voices(voices: Sequence[Voice], sources: Sources, updates: int, seed: int) -> tuple[Layer, ...]:
    """The layers of `step_vectors`."""
    rng = np.random.default_rng(seed)
    spectra = [version for voice in voices for version in _spectra_of(voice, rng)]
    behind = _backgrounds(sources, rng)
    names = {name: number for number, name in enumerate(sorted({version.name for version in spectra if version.name}))}
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        batches = _batches(spectra, names, behind, np.random.default_rng(seed))
        centre, scaling = whitening(batches)
        learner = _Learner(len(names))
        learn(learner, (((inputs - centre) @ scaling, labels) for inputs, labels in batches), updates, _RATE, _DECAY)
    return (*learner.network.layers(centre, scaling), learner.last_layer())


def _batches(voices: Sequence[Spectra], names: dict[str, int], behind: np.ndarray, rng: Random) -> Iterator[Batch]:
    """Longer voices are drawn more often, and each sex as often as the other."""
    sexes = np.array([SEXES.index(voice.sex) if voice.sex in SEXES else UNKNOWN for voice in voices])
    labels = torch.tensor([[names.get(voice.name or "", UNKNOWN) for voice in voices], sexes.tolist()]).T
    chances = np.array([len(voice.mels) ** 0.6 * (1 if voice.name else 0.6) for voice in voices])
    chances = balanced(chances, sexes)
    while True:
        drawn = rng.choice(len(voices), _EXCERPTS, p=chances)
        speech = excerpts([voices[number].mels for number in drawn], rng)
        sounds = excerpts([behind[number] for number in rng.integers(len(behind), size=_EXCERPTS)], rng)
        yield network_inputs(degraded(speech, sounds, _LEAST_BELS)), labels[drawn]
