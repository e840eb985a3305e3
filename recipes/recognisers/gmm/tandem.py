"""The GMM/HMM recogniser on a pretrained encoder's hidden states. Only the way from audio to features differs."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from recipes.engine.workers import Workers
from recipes.recognisers.gmm import Gmm
from recipes.recognisers.gmm.analysis import Piece, sources_for
from recipes.recognisers.passages import chop, encode, groups
from recipes.recognisers.pretrained import Pretrained
from recipes.recognisers.protocol import Place
from recipes.recordings.speech import EncoderFeatures, Listener, TandemListener
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recognizer.front_end.spectra import FRAME_RATE
from scoring.files import InputError
from segmenter.passages import NOBODY, Passage
from segmenter.pieces import FEWEST_FRAMES


class Tandem(Pretrained, Gmm):
    section = "tandem"

    model: str = Field("nvidia/parakeet-ctc-0.6b", description="a FastConformer's name on Hugging Face")

    def listener(self, system: SharedSettings, device: str) -> Listener:
        return TandemListener(system.models.acoustic, self.encoder(device), system.chopper, system.levelling)

    def analyse(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> tuple[list[Piece], list[float | Exception]]:
        if system.models.telephone:
            raise InputError("the tandem recogniser has one front end, and takes no models.telephone")
        encoder, acoustic = self.encoder(workers.device), system.models.acoustic

        def task(batch: list[Passage]) -> EncoderFeatures:
            return EncoderFeatures([passage.samples for passage in batch], acoustic, encoder, system.levelling)

        pieces: list[Piece] = []
        durations: list[float | Exception] = []
        for group in groups(recordings):
            passages, lengths = chop(group, system.chopper, workers)
            for (number, passage), features in zip(passages, encode(passages, task, workers), strict=True):
                pieces += _pieces(len(durations) + number, group[number], passage, features, system)
            durations += lengths
        return pieces, durations


def _pieces(
    number: int, recording: Recording, passage: Passage, features: np.ndarray, system: SharedSettings
) -> Iterator[Piece]:
    """Each turn's part of a passage."""
    for place, first, last in passage.spans:
        if place != NOBODY and last - first >= FEWEST_FRAMES:
            turn, start = recording.turns[place], (passage.start + first) / FRAME_RATE
            yield Piece(Place(number, place), turn, start, features[first:last], sources_for(turn, system))
