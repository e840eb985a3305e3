"""From passages of audio to a CTC model's hidden states, turn by turn."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recipes.stages.neural.encoders import Network, encoder, tokens
from recipes.stages.neural.passages import NOBODY, Passage
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.adaptation import emissions
from recognizer.neural.conformer import Conformer
from recognizer.neural.timing import between_words, loudness, sounding


class Encoded(NamedTuple):
    """One turn's part of a passage."""

    turn: int
    start: float  # seconds into the recording
    end: float
    states: np.ndarray  # (frames, width)
    ticks: np.ndarray  # (frames,) hundredths of a second from the start; pauses may be skipped
    power: np.ndarray  # of each hundredth of a second


def encode(passages: Sequence[Passage], network: Network, skip_pauses: bool) -> list[Encoded]:
    model, samples = encoder(network), [passage.samples for passage in passages]
    powers, step = [loudness(own) for own in samples], round(model.step * FRAME_RATE)
    if skip_pauses and isinstance(model, Conformer):
        kept = [sounding(power, step) for power in powers]
        states = model.encode(samples, kept)
    else:
        states = model.encode(samples)
        kept = [np.arange(len(own)) for own in states]
    return [
        part
        for passage, own, frames, power in zip(passages, states, kept, powers, strict=True)
        for part in _by_turn(passage, own, frames * step, power, network)
    ]


def _by_turn(
    passage: Passage, states: np.ndarray, ticks: np.ndarray, power: np.ndarray, network: Network
) -> Iterator[Encoded]:
    changes = [span.first for span in passage.spans[1:]]
    if changes:
        best = emissions(states, encoder(network).head).argmax(1)
        changes = between_words(changes, best, ticks, tokens(network.checkpoint))
    for span, (low, high) in zip(passage.spans, pairwise([0, *changes, len(power)]), strict=True):
        inside = slice(*np.searchsorted(ticks, [low, high]))
        if span.turn != NOBODY and inside.start < inside.stop:
            start, end = ((passage.start + time) / FRAME_RATE for time in (low, high))
            yield Encoded(span.turn, start, end, states[inside], ticks[inside] - low, power[low:high])
