"""From audio to features: find the segments, chop them, and normalise each speaker's together."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

import segmenter
from recipes.settings.sections import Model, Models
from recipes.stages import models
from recipes.stages.sources import Source
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import project
from recognizer.front_end.spectra import FRAME_RATE, HOP
from segmenter import Segment

_FEWEST_FRAMES = 10


class Turn(NamedTuple):
    segment: Segment
    condition: str = ""  # the focus condition, where it is given

    @property
    def cluster(self) -> tuple[str, str]:
        """One voice in one setting."""
        return self.segment.speaker or "", self.condition or self.segment.kind

    def pool(self, by: str, number: int) -> Hashable:
        """What the turns that share an adaptation have in common. `number` is this one's own."""
        return {"speaker": self.cluster, "segment": number, "condition": self.cluster[1]}[by]

    def first_pass(self, chosen: Models) -> Model:
        spontaneous = self.condition in ("F1", "F2") if self.condition else self.segment.kind == "telephone"
        return chosen.spontaneous if chosen.spontaneous and spontaneous else chosen.first_pass

    def within(self, low: float, high: float) -> "Turn | None":
        """The part of it between these times, if there is one."""
        start, end = max(low, self.segment.start), min(high, self.segment.end)
        return self._replace(segment=replace(self.segment, start=start, end=end)) if start < end else None

    def shifted(self, seconds: float) -> "Turn":
        segment = self.segment
        return self._replace(segment=replace(segment, start=segment.start + seconds, end=segment.end + seconds))


class Piece(NamedTuple):
    """What is searched in one go."""

    turn: int
    start: float  # seconds into the recording
    features: np.ndarray  # (frames, features); cepstra until they are projected


class Analysis(NamedTuple):
    pieces: list[Piece]  # in the order of their turns
    duration: float  # of the recording, in seconds


def find_segments(source: Source, settings: segmenter.Settings, device: str) -> list[Segment]:
    return segmenter.segment(source.blocks, settings, torch.device(device))


def analyse(
    source: Source, turns: Sequence[Turn], acoustics: Sequence[Model], chopping: tuple[str, float, float], device: str
) -> Analysis:
    """`acoustics` has each turn's model. `chopping` is `pauses` or `fixed`, then the least and most seconds a piece."""
    pieces, frames = [], 0 if turns else sum(map(len, source.blocks())) // HOP
    for acoustic in dict.fromkeys(acoustics):
        model = models.acoustic_model(acoustic)
        energies = band_energies(source, model.front_end, device)
        frames, found = len(energies), []
        for number, turn in enumerate(turns):
            first, last = (round(min(time * FRAME_RATE, frames)) for time in (turn.segment.start, turn.segment.end))
            if acoustics[number] == acoustic and last - first >= _FEWEST_FRAMES and energies[first:last].any():
                found.append((number, first, energies[first:last]))
        stretches, clusters = [stretch for *_, stretch in found], [turns[number].cluster for number, *_ in found]
        normalised = normalised_cepstra(stretches, clusters, model.front_end)
        for (number, first, stretch), features in zip(found, normalised, strict=True):
            for low, high in pairwise([0, *cuts(stretch, *chopping), len(stretch)]):
                pieces.append(Piece(number, (first + low) / FRAME_RATE, features[low:high]))
    return Analysis(sorted(pieces, key=lambda piece: piece[:2]), frames / FRAME_RATE)


def projected(cepstra: np.ndarray, acoustic: Model, device: str) -> np.ndarray:
    return project(torch.tensor(cepstra, device=device), models.acoustic_model(acoustic).projection).cpu().numpy()


def band_energies(source: Source, front_end: FrontEnd, device: str) -> np.ndarray:
    """(frames, bands) of a whole recording."""
    spectra = front_end.mel_spectra(source.blocks(), torch.device(device))
    return np.concatenate([np.zeros((0, front_end.bands), np.float32), *spectra])


def normalised_cepstra(
    stretches: Sequence[np.ndarray], clusters: Sequence[Hashable], front_end: FrontEnd
) -> list[np.ndarray]:
    """Of each stretch of band energies, those of a cluster normalised together."""
    members: dict[Hashable, list[int]] = {}
    for number, cluster in enumerate(clusters):
        if len(stretches[number]):
            members.setdefault(cluster, []).append(number)
    features = [stretch[:, : front_end.cepstra] for stretch in stretches]
    for own in members.values():
        for number, cepstra in zip(own, front_end.normalised_cepstra([stretches[n] for n in own]), strict=True):
            features[number] = cepstra.numpy()
    return features


def cuts(energies: np.ndarray, method: str, shortest: float, longest: float) -> Sequence[int]:
    if method == "fixed":
        return range(round(longest * FRAME_RATE), len(energies) - _FEWEST_FRAMES, round(longest * FRAME_RATE))
    power = energies.sum(1)
    return segmenter.chop(np.log(power + 1e-7 * power.mean()), shortest, longest)
