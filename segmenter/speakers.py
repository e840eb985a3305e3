"""Who is speaking, and their sex: by BIC and speaker vectors or, with a model that has none, by BIC alone.

Speech is cut into phrases at the dips in its level, and a speaker changes only between phrases. Either way numbers the
speech of one stretch after another, and says at the end whom each number stands for.
"""

from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import torch

from scoring.files import InputError
from segmenter import bic
from segmenter.classes import is_speech
from segmenter.clustering import Stretches, diarise
from segmenter.features.frames import PER_STEP, Frames
from segmenter.features.vectors import Odds, step_vectors
from segmenter.features.voices import Voices, voice_features
from segmenter.model import Model
from segmenter.peaks import peaks
from segmenter.segments import KINDS, SEXES, STEP_RATE, runs
from segmenter.settings import Settings
from segmenter.sex import SexModel

NOBODY = -1
_TELEPHONE = KINDS.index("telephone")
# Shares of BIC's weight, tried in turn to have at least as many clusters as there are speakers.
_EAGERNESS = 0.7, 0.5, 0.3, 0.1
# The detector's ln odds within which the mixtures decide the sex. It does better on men who raise their voices, and
# they on one low woman's voice in the development set, to which this was fitted.
_DOUBT = 2.0
_UNVOICED_WEIGHT = 0.05  # of a step's say in the sex, beside the share of its frames that are voiced


class Analysis(NamedTuple):
    """What is known of a stretch before its speakers are."""

    samples: torch.Tensor
    frames: Frames
    odds: Odds | None


class Identity(NamedTuple):
    speaker: int
    sex: str | None


def edge_levels(levels: np.ndarray) -> np.ndarray:
    """At the start of each step, the level of the louder side: it is low only where a cut would harm no word."""
    return np.maximum(levels, np.concatenate([levels[:1], levels[:-1]]))


class _Phrase(NamedTuple):
    vector: np.ndarray  # summed over its steps
    steps: int
    is_after_gap: bool
    weight: float  # of its say in its speaker's sex
    detector_odds: float  # ln odds of a man, times that weight
    mixture_odds: float


class VectorSpeakers:
    """Numbers the phrases and keeps their vectors, so that the whole recording is clustered at once."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._phrases: list[_Phrase] = []
        self._clusters: list[np.ndarray] = []  # of the phrases of each stretch

    def label(self, analysis: Analysis, kinds: np.ndarray, labelled: slice) -> np.ndarray:
        """The number of each labelled step's phrase, or `NOBODY`."""
        samples, frames, odds = analysis
        assert odds is not None  # a model with speaker vectors has a detector
        numbers, edges = np.full(len(kinds), NOBODY), edge_levels(frames.step_levels())
        first, inner = labelled.start, kinds[labelled]
        passages = [_phrases(edges, first + a, first + b) for a, b in runs(inner) if is_speech(inner[a])]
        if not passages:
            return numbers[labelled]
        voices, phrases = voice_features(samples, frames), list(chain.from_iterable(passages))
        owners, clusters = self._cluster(_moments(voices, passages, telephone=False)), np.full(len(kinds), NOBODY)
        self._clusters.append(owners)
        for phrase, owner in zip(phrases, owners, strict=True):
            clusters[phrase] = owner
        mixture_odds = {owner: self._male_odds(voices, clusters == owner, kinds) for owner in set(owners)}
        vectors = step_vectors(frames.fine_mels, self._model.voices)
        weights = voices.voiced.reshape(-1, PER_STEP).mean(1) + _UNVOICED_WEIGHT
        for phrase, owner in zip(phrases, owners, strict=True):
            numbers[phrase], weight = len(self._phrases), weights[phrase].sum()
            self._phrases.append(
                _Phrase(
                    vector=vectors[phrase].sum(0),
                    steps=phrase.stop - phrase.start,
                    is_after_gap=phrase.start > first and numbers[phrase.start - 1] == NOBODY,
                    weight=weight,
                    detector_odds=odds.male[phrase] @ weights[phrase],
                    mixture_odds=weight * mixture_odds[owner],
                )
            )
        return numbers[labelled]

    def _male_odds(self, voices: Voices, steps: np.ndarray, kinds: np.ndarray) -> float:
        """The mixtures' ln odds of a man, for the mean voiced frame of the steps in a mask."""
        telephone = bool((kinds[steps] == _TELEPHONE).mean() > 0.5)
        pitch, cepstra = voices.of_sex(steps, telephone)
        female, male = self._model.sexes.scores(pitch, cepstra, telephone)
        return (male - female) / max(len(pitch), 1)

    def _cluster(self, passages: list[np.ndarray]) -> np.ndarray:
        count = self._settings.speaker_count
        for share in _EAGERNESS if count else (1,):
            owners = bic.phrase_clusters(passages, share * self._settings.bic_weight)
            if owners.max() + 1 >= (count or 1):
                break
        return owners

    def identities(self) -> list[Identity]:
        """Of each phrase."""
        if not self._phrases:
            return []
        vectors, steps, after_gap, *votes = map(np.array, zip(*self._phrases, strict=True))
        phrases, settings = Stretches(vectors / STEP_RATE, steps / STEP_RATE), self._settings
        speakers = diarise(phrases, after_gap, self._clusters, settings.speaker_threshold, settings.speaker_count)
        weight, detector, mixtures = (np.bincount(speakers, vote) for vote in votes)
        is_male = np.where(abs(detector) > _DOUBT * weight, detector, mixtures) > 0
        return [Identity(speaker, "male" if is_male[speaker] else "female") for speaker in speakers.tolist()]


@dataclass
class _Speaker:
    telephone: bool
    moments: np.ndarray
    sex_scores: np.ndarray = field(default_factory=lambda: np.zeros(len(SEXES)))


class BicSpeakers:
    """Numbers the speakers, who are recognised from one stretch to the next. Telephone speech is kept apart."""

    def __init__(self, sexes: SexModel, bic_weight: float) -> None:
        self._sexes, self._weight = sexes, bic_weight
        self._known: list[_Speaker] = []

    def label(self, analysis: Analysis, kinds: np.ndarray, labelled: slice) -> np.ndarray:
        """The number of each labelled step's speaker, or `NOBODY`."""
        samples, frames, _ = analysis
        voices = voice_features(samples, frames)
        numbers, edges = np.full(len(kinds), NOBODY), edge_levels(frames.step_levels())
        for telephone in (False, True):
            wanted = is_speech(kinds) & ((kinds == _TELEPHONE) == telephone)
            passages = [_phrases(edges, start, stop) for start, stop in runs(kinds) if wanted[start]]
            if not passages:
                continue
            moments = _moments(voices, passages, telephone)
            owners = bic.phrase_clusters(moments, self._weight)
            clusters = bic.pooled(np.concatenate(moments), owners)
            speaker_of_cluster = [self._recognise(cluster, telephone) for cluster in clusters]
            for phrase, owner in zip(chain.from_iterable(passages), owners, strict=True):
                numbers[phrase] = speaker_of_cluster[owner]
            for number in set(speaker_of_cluster):
                pitch, cepstra = voices.of_sex(numbers == number, telephone)
                self._known[number].sex_scores += self._sexes.scores(pitch, cepstra, telephone)
        return numbers[labelled]

    def identities(self) -> list[Identity]:
        """Of each speaker. One who said nothing voiced has no sex."""
        return [
            Identity(number, SEXES[known.sex_scores.argmax()] if known.sex_scores.any() else None)
            for number, known in enumerate(self._known)
        ]

    def _recognise(self, moments: np.ndarray, telephone: bool) -> int:
        """The number of the known speaker whom a cluster joins, or of a new one."""
        candidates = [number for number, known in enumerate(self._known) if known.telephone == telephone]
        if candidates:
            distances = bic.delta_bic(moments, np.stack([self._known[n].moments for n in candidates]), self._weight)
            if distances.min() < 0:
                nearest = candidates[distances.argmin()]
                self._known[nearest].moments += moments
                return nearest
        self._known.append(_Speaker(telephone, moments.copy()))
        return len(self._known) - 1


Speakers = VectorSpeakers | BicSpeakers


def speaker_finder(model: Model, settings: Settings) -> Speakers | None:
    """For one recording, if the settings ask for speakers."""
    if not settings.speakers:
        return None
    if model.voices:
        return VectorSpeakers(model, settings)
    if settings.speaker_count:
        raise InputError(f"segmenter.speaker_count needs a model with speaker vectors, and {settings.model} has none")
    return BicSpeakers(model.sexes, settings.bic_weight)


def _moments(voices: Voices, passages: list[list[slice]], telephone: bool) -> list[np.ndarray]:
    return [np.stack([bic.moments(voices.of_speaker(phrase, telephone)) for phrase in phrases]) for phrases in passages]


def _phrases(edges: np.ndarray, start: int, stop: int) -> list[slice]:
    """The steps between dips of at least 3 dB, which lie at least 0.4 s apart."""
    dips = start + peaks(-edges[start:stop], distance=4, prominence=3)
    return [slice(*ends) for ends in pairwise([start, *dips, stop])]
