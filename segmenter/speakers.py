"""Who is speaking, and their sex. Wideband and telephone speech are kept apart throughout.

Speech is cut into phrases at the dips in its level, and a speaker changes only between phrases.
"""

from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
from scipy import signal

from segmenter import bic
from segmenter.classes import is_speech
from segmenter.features.voices import Voices
from segmenter.segments import KINDS, SEXES, runs
from segmenter.sex import SexModel

NOBODY = -1
_TELEPHONE = KINDS.index("telephone")
_REASSIGNMENTS = 2


def edge_levels(levels: np.ndarray) -> np.ndarray:
    """At the start of each step, the level of the louder side: it is low only where a cut would harm no word."""
    return np.maximum(levels, np.concatenate([levels[:1], levels[:-1]]))


@dataclass
class _Speaker:
    telephone: bool
    moments: np.ndarray
    sex_scores: np.ndarray = field(default_factory=lambda: np.zeros(len(SEXES)))


class Speakers:
    """The speakers of one recording, gathered from one stretch of it after another."""

    def __init__(self, sexes: SexModel, bic_weight: float) -> None:
        self._sexes, self._weight = sexes, bic_weight
        self._known: list[_Speaker] = []

    def label(self, voices: Voices, levels: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """(steps,) the number of each step's speaker, or `NOBODY`, given its level in dB and its class."""
        numbers, edges = np.full(len(kinds), NOBODY), edge_levels(levels)
        for telephone in (False, True):
            wanted = is_speech(kinds) & ((kinds == _TELEPHONE) == telephone)
            passages = [_phrases(edges, start, stop) for start, stop in runs(kinds) if wanted[start]]
            if not passages:
                continue
            owners, clusters = self._cluster(
                [np.stack([bic.moments(voices.of_speaker(p, telephone)) for p in phrases]) for phrases in passages]
            )
            speaker_of_cluster = [self._recognise(cluster, telephone) for cluster in clusters]
            for phrase, owner in zip(chain.from_iterable(passages), owners, strict=True):
                numbers[phrase] = speaker_of_cluster[owner]
            for number in set(speaker_of_cluster):
                pitch, cepstra = voices.of_sex(numbers == number, telephone)
                self._known[number].sex_scores += self._sexes.scores(pitch, cepstra, telephone)
        return numbers

    def sex(self, number: int) -> str | None:
        """From all that the speaker has said so far; None if none of it was voiced."""
        scores = self._known[number].sex_scores
        return SEXES[scores.argmax()] if scores.any() else None

    def _cluster(self, passages: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The cluster of each phrase, and the moments of each cluster."""
        turns = np.concatenate([np.add.reduceat(passage, [0, *bic.changes(passage)]) for passage in passages])
        clusters = bic.pooled(turns, bic.cluster(turns, self._weight))
        phrases = np.concatenate(passages)
        for _ in range(_REASSIGNMENTS):
            owners = np.unique(bic.reassign(phrases, clusters), return_inverse=True)[1]
            owners = bic.cluster(bic.pooled(phrases, owners), self._weight)[owners]
            clusters = bic.pooled(phrases, owners)
        return owners, clusters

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


def _phrases(edges: np.ndarray, start: int, stop: int) -> list[slice]:
    """The steps between dips of at least 3 dB, which lie at least 0.4 s apart."""
    dips = start + signal.find_peaks(-edges[start:stop], distance=4, prominence=3)[0]
    return [slice(*ends) for ends in pairwise([start, *dips, stop])]
