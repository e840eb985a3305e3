"""From audio to features: normalise each speaker's cepstra together, chop the turns, and project."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recipes.engine.workers import Workers
from recipes.models.acoustic import acoustic_model, on_cepstra
from recipes.models.language import first_pass_model
from recipes.models.pronouncing import Dictionary, NetworkSources, network, report_guesses
from recipes.recognisers.protocol import Place
from recipes.recordings.sources import Source
from recipes.recordings.turns import Recording, Turn
from recipes.settings.sections import Model
from recipes.settings.shared import SharedSettings
from recognizer.front_end.spectra import FRAME_RATE, HOP
from recognizer.front_end.stretches import band_energies, levelled_energies, normalised_cepstra, projected
from recognizer.search.fillers import Fillers
from segmenter.pieces import FEWEST_FRAMES, Chopping


class Piece(NamedTuple):
    """What is searched in one go, with all that decides how."""

    place: Place
    turn: Turn
    start: float  # seconds into the recording
    features: np.ndarray  # (frames, features)
    sources: NetworkSources


class Cepstra(NamedTuple):
    turn: int
    start: float  # seconds into the recording
    frames: np.ndarray  # (frames, cepstra)


class Analysis(NamedTuple):
    pieces: list[Cepstra]  # in the order of their turns
    duration: float  # of the recording, in seconds


class Analysing(NamedTuple):
    source: Source
    turns: Sequence[Turn]
    acoustics: Sequence[Model]  # each turn's
    chopping: Chopping
    levelling: bool
    device: str

    def run(self) -> Analysis:
        pieces: list[Cepstra] = []
        frames = 0 if self.turns else sum(map(len, self.source.blocks())) // HOP
        for acoustic in dict.fromkeys(self.acoustics):
            energies = band_energies(self.source.blocks(), on_cepstra(acoustic).front_end, self.device)
            pieces += self._pieces(energies, acoustic)
            frames = len(energies)
        return Analysis(sorted(pieces, key=lambda piece: (piece.turn, piece.start)), frames / FRAME_RATE)

    def _pieces(self, energies: np.ndarray, acoustic: Model) -> list[Cepstra]:
        """Of the turns that this model hears."""
        spans: dict[int, slice] = {}
        for number, (segment, _) in enumerate(self.turns):
            first, last = (round(min(time * FRAME_RATE, len(energies))) for time in (segment.start, segment.end))
            if self.acoustics[number] == acoustic and last - first >= FEWEST_FRAMES and energies[first:last].any():
                spans[number] = slice(first, last)
        stretches, clusters = [energies[span] for span in spans.values()], [self.turns[n].cluster for n in spans]
        front_end = acoustic_model(acoustic).front_end
        if self.levelling:
            stretches = levelled_energies(stretches, clusters, front_end)
        normalised = normalised_cepstra(stretches, clusters, front_end)
        return [
            Cepstra(number, (spans[number].start + low) / FRAME_RATE, cepstra[low:high])
            for number, stretch, cepstra in zip(spans, stretches, normalised, strict=True)
            for low, high in pairwise([0, *self.chopping.cuts(stretch.sum(1)), len(stretch)])
        ]


class Projecting(NamedTuple):
    cepstra: np.ndarray
    acoustic: Model
    device: str

    def run(self) -> np.ndarray:
        return projected(self.cepstra, acoustic_model(self.acoustic).projection, self.device)


def analyse(
    recordings: Sequence[Recording], system: SharedSettings, workers: Workers
) -> tuple[list[Piece], list[float | Exception]]:
    """The pieces of all the recordings, and each recording's duration or the error in reading it."""
    analysing = [
        Analysing(
            recording.source,
            recording.turns,
            [_acoustic_for(turn, system) for turn in recording.turns],
            system.chopper,
            system.levelling,
            workers.device,
        )
        for recording in recordings
    ]
    analyses, pieces = workers.run("features", analysing, keep_going=True), []
    for number, (recording, analysis) in enumerate(zip(recordings, analyses, strict=True)):
        for cepstra in [] if isinstance(analysis, Exception) else analysis.pieces:
            place, turn = Place(number, cepstra.turn), recording.turns[cepstra.turn]
            pieces.append(Piece(place, turn, cepstra.start, cepstra.frames, sources_for(turn, system)))
    projecting = [Projecting(piece.features, piece.sources.acoustic, workers.device) for piece in pieces]
    features = workers.run("project", projecting)
    for sources in dict.fromkeys(piece.sources for piece in pieces):
        report_guesses(*network(sources)[1])
    return (
        [piece._replace(features=frames) for piece, frames in zip(pieces, features, strict=True)],
        [analysis if isinstance(analysis, Exception) else analysis.duration for analysis in analyses],
    )


def _acoustic_for(turn: Turn, system: SharedSettings) -> Model:
    is_narrow = turn.segment.kind == "telephone" and system.adaptation.conditions
    return system.models.telephone if system.models.telephone and is_narrow else system.models.acoustic


def sources_for(turn: Turn, system: SharedSettings) -> NetworkSources:
    acoustic, search = _acoustic_for(turn, system), system.search
    return NetworkSources(
        acoustic,
        Dictionary.of(system.models, acoustic_model(acoustic).phones),
        first_pass_model(system.models, turn.is_spontaneous),
        Fillers(search.pause, search.filler, search.hesitations, search.hesitation),
    )
