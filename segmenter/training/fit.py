"""Estimate the class and sex models from labelled shows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.estimation import accumulate, flat_start, reestimate, split
from recognizer.acoustics.mixtures import Mixtures
from recognizer.front_end.projection import project
from scoring.files import InputError
from segmenter.classes import state_labels
from segmenter.features.frames import PER_STEP, analyse
from segmenter.features.voices import Voices, voice_features
from segmenter.model import STATES, Features, Model, class_features, load_model
from segmenter.segments import KINDS, SEXES, STEP, STEP_RATE, Segment, Show
from segmenter.sex import SexModel, sex_state
from segmenter.stream import whole_steps
from segmenter.training.classes import fit_bottleneck
from segmenter.training.discriminant import linear_discriminants, maximise_mutual_information

# To fit the first four again, train with `hub4 run segmenter`, and compare by `hub4 segment --reference --turns`.
_ITERATIONS = 3  # of EM after each split
_VARIANCE_FLOOR = 0.03  # of the overall variance
_PITCH_GAUSSIANS, _CEPSTRA_GAUSSIANS = 4, 32
_LEAST_SECONDS = 2
_LEAST_VOICED = 500  # frames of each sex in each bandwidth


class Examples(NamedTuple):
    features: np.ndarray  # (steps, features)
    states: np.ndarray  # (steps,)
    voices: list[tuple[int, np.ndarray, np.ndarray]]  # a state of the sex model, with pitches and cepstra


def examples_of(show: Show, kind: Features) -> Examples:
    """One vector from each labelled step. What no segment covers is left out."""
    samples = whole_steps(show.samples)
    frames = analyse(samples)
    kinds = np.full(len(samples) // STEP, -1)
    for segment in show.segments:
        kinds[segment.steps] = KINDS.index(segment.kind)
    rows = class_features(kind, samples, frames).numpy()
    voices = list(_voices(voice_features(samples, frames), show.segments))
    return Examples(rows[:: len(rows) // len(kinds)][kinds >= 0], state_labels(kinds)[kinds >= 0], voices)


def joined(parts: Iterable[Examples]) -> Examples:
    features, states, voices = zip(*parts, strict=True)
    return Examples(np.concatenate(features), np.concatenate(states), [voice for part in voices for voice in part])


def seconds_by_kind(examples: Examples) -> dict[str, float]:
    steps = np.bincount(examples.states // STATES, minlength=len(KINDS))
    return dict(zip(KINDS, (steps / STEP_RATE).tolist(), strict=True))


def _voices(voices: Voices, segments: list[Segment]) -> Iterable[tuple[int, np.ndarray, np.ndarray]]:
    """Every other voiced frame of each segment whose sex is known."""
    for segment in segments:
        if segment.is_speech and segment.sex in SEXES:
            telephone, steps = segment.kind == "telephone", np.zeros(len(voices.pitch) // PER_STEP, bool)
            steps[segment.steps] = True
            pitch, cepstra = voices.of_sex(steps, telephone)
            yield sex_state(segment.sex, telephone), pitch[::2], cepstra[::2]


def fit(examples: Examples, kind: Features, gaussians: int, epochs: int, passes: int, seed: int = 0) -> Model:
    """`gaussians` in each class's codebook.

    Cues go through a network that is trained for `passes`, and a projection that is trained by MMI for `epochs`. Their
    model has the shipped speaker vectors and detector. Cepstra are taken as they are.
    """
    if lacking := [name for name, seconds in seconds_by_kind(examples).items() if seconds < _LEAST_SECONDS]:
        raise InputError(f"training needs {_LEAST_SECONDS} s of every class, and has less of {', '.join(lacking)}")
    features, states = torch.from_numpy(examples.features), torch.from_numpy(examples.states)
    bottleneck = fit_bottleneck(features, states, passes, seed) if kind == "cues" and passes else ()
    features = project(features, bottleneck) if bottleneck else features
    centre, spread = features.mean(0), features.std(0) + 1e-6
    features = (features - centre).div_(spread)
    codebooks = np.arange(len(KINDS)).repeat(STATES)
    if kind == "cues":
        projection = linear_discriminants(features, states, len(codebooks) - 1)
    else:
        projection = torch.eye(features.shape[1])
    classes = _grow((features @ projection).numpy(), states.numpy(), codebooks, gaussians, seed)
    if kind == "cues" and epochs:
        projection, classes = maximise_mutual_information(features, states, projection, classes, epochs, seed)
    shipped, scaling = load_model("default"), (projection / spread[:, None]).numpy()
    voices, detector = (shipped.voices, shipped.detector) if kind == "cues" else ((), ())
    return Model(kind, bottleneck, centre.numpy(), scaling, classes, _sexes(examples.voices, seed), voices, detector)


def _sexes(voices: list[tuple[int, np.ndarray, np.ndarray]], seed: int) -> SexModel:
    """The shipped model stands in unless there are examples of both sexes in both bandwidths."""
    codebooks = np.arange(2 * len(SEXES))
    states = np.array([state for state, pitch, _ in voices for _ in pitch], np.int64)
    if np.bincount(states, minlength=len(codebooks)).min() < _LEAST_VOICED:
        return load_model("default").sexes
    _, pitches, cepstra = zip(*voices, strict=True)
    return SexModel(
        _grow(np.concatenate(pitches), states, codebooks, _PITCH_GAUSSIANS, seed),
        _grow(np.concatenate(cepstra), states, codebooks, _CEPSTRA_GAUSSIANS, seed),
    )


def _grow(features: np.ndarray, states: np.ndarray, codebooks: np.ndarray, gaussians: int, seed: int) -> Mixtures:
    """Maximum likelihood: from one Gaussian in each codebook, split and re-estimate until there are enough."""
    mixtures = flat_start(features, codebooks)
    floor = _VARIANCE_FLOOR * mixtures.variances[:, :1]
    while True:
        for _ in range(_ITERATIONS):
            mixtures = reestimate(mixtures, accumulate(mixtures, features, states), variance_floor=floor)
        if mixtures.sizes[0] >= gaussians:
            return mixtures
        mixtures = split(mixtures, seed + int(mixtures.sizes[0]))
