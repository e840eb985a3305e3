"""From recordings to a pretrained model's hidden states, turn by turn."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recipes.engine.workers import Workers
from recipes.models.encoders import Encoder, load_encoder, tokens
from recipes.recognisers.passages import chop, encode
from recipes.recognisers.protocol import Place
from recipes.recordings.turns import Recording, Turn
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.adaptation import emissions
from recognizer.neural.hearing import Heard, Hearing, hear, word_ticks
from recognizer.neural.missed import missed_frames
from recognizer.neural.timing import between_words
from segmenter.passages import NOBODY, Passage
from segmenter.pieces import Chopping


class Encoded(NamedTuple):
    """One turn's part of a passage."""

    turn: int
    start: float  # seconds into the recording
    end: float
    states: np.ndarray  # (frames, width)
    ticks: np.ndarray  # (frames,) hundredths of a second from the start; pauses may be skipped
    power: np.ndarray  # of each hundredth of a second
    missed: np.ndarray  # (frames,) whether the model seems to have passed over speech there


class Piece(NamedTuple):
    place: Place
    turn: Turn
    encoded: Encoded

    def with_states(self, states: np.ndarray) -> Piece:
        return self._replace(encoded=self.encoded._replace(states=states))


class Encoding(NamedTuple):
    passages: Sequence[Passage]
    encoder: Encoder
    hearing: Hearing

    def run(self) -> list[list[Encoded]]:
        heard = hear(load_encoder(self.encoder), [passage.samples for passage in self.passages], self.hearing)
        return [list(_by_turn(*pair, self.encoder)) for pair in zip(self.passages, heard, strict=True)]


def _by_turn(passage: Passage, heard: Heard, encoder: Encoder) -> Iterator[Encoded]:
    states, power = heard.states, heard.power
    best, alphabet = emissions(states, load_encoder(encoder).head).argmax(1), tokens(encoder.checkpoint)
    ticks = word_ticks(heard, alphabet.opens[best] & (np.diff(best, prepend=-1) != 0))
    missed = missed_frames(ticks, best != alphabet.blank, heard.level)
    if changes := [span.first for span in passage.spans[1:]]:
        changes = between_words(changes, best, ticks, alphabet)
    for span, (low, high) in zip(passage.spans, pairwise([0, *changes, len(power)]), strict=True):
        inside = slice(*np.searchsorted(ticks, [low, high]))
        if span.turn != NOBODY and inside.start < inside.stop:
            start, end = ((passage.start + time) / FRAME_RATE for time in (low, high))
            yield Encoded(span.turn, start, end, states[inside], ticks[inside] - low, power[low:high], missed[inside])


def encode_recordings(
    recordings: Sequence[Recording], chopping: Chopping, encoder: Encoder, hearing: Hearing, workers: Workers
) -> tuple[list[Piece], list[float | Exception]]:
    """The pieces of all the recordings, and each recording's duration or the error in reading it."""
    passages, durations = chop(recordings, chopping, workers)
    encoded = encode(passages, lambda batch: Encoding(batch, encoder, hearing), workers)
    pieces = [
        Piece(Place(number, part.turn), recordings[number].turns[part.turn], part)
        for (number, _), parts in zip(passages, encoded, strict=True)
        for part in parts
    ]
    return pieces, durations
