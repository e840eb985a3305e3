"""Speech-to-noise ratios from a forced alignment, as in appendix 2 of NIST's 2000 report.

Peak speech power is the 95th percentile of the frames in words, and noise power is the mean of the frames in pauses.
NIST took the pauses between a call's turns. A broadcast's background changes with the turn, so these are the pauses
inside the speaker's own turns. An aligner leaves bits of speech at their edges, which would swamp the mean, so loud
frames there are left out. Frames in words hold noise too, which is subtracted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

Span = tuple[float, float]  # seconds
FRAME_RATE = 50
_GUARD = 0.05  # seconds at each end of a pause, where a word may still be dying away
_LONGEST_PAUSE = 15.0  # a longer one may hold speech that nobody transcribed
_QUIETEST = 10**0.2 / 32768**2  # NIST's 2 dB over one step of 16 bits: below it, a codec has rounded the noise away
_EDGE = 0.15  # seconds at each end, where a loud frame is taken for speech
_LOUD = 4.0  # times the median power of the turn's pauses
_FEWEST_FRAMES = 5


class Marked(NamedTuple):
    """One speaker's share of one channel."""

    words: list[Span]
    pauses: list[list[Span]]  # of each turn


class Ratios(NamedTuple):
    """In dB."""

    peak: float
    mean: float  # of all the frames in words, which compares with a simulated condition's ratio


def pauses_in(turn: Span, tokens: Sequence[str], aligned: Sequence[tuple[str, float, float]]) -> Iterator[Span]:
    """The gaps around a turn's aligned words, but for those where the transcript has a hesitation or another mark."""
    start, place = turn[0], 0
    for word, word_start, word_end in aligned:
        word_place = tokens.index(word, place)
        if word_place == place:
            yield start, word_start
        start, place = word_end, word_place + 1
    if place == len(tokens):
        yield start, turn[1]


def measure(powers: np.ndarray, speakers: Sequence[Marked]) -> list[Ratios | None]:
    """The ratios of each speaker in one channel, given the power of its frames, `FRAME_RATE` to a second.

    None for a speaker with no pause to measure, or no more power in words than in pauses.
    """
    is_free = powers >= _QUIETEST
    is_free[_frames_in([word for speaker in speakers for word in speaker.words], len(powers))] = False

    def noise(pauses: Sequence[Span]) -> np.ndarray:
        short = [(start, end) for start, end in pauses if end - start <= _LONGEST_PAUSE]
        frames, middles = (_frames_in([(a + cut, b - cut) for a, b in short], len(powers)) for cut in (_GUARD, _EDGE))
        quiet = powers[frames := frames[is_free[frames]]]
        return quiet[np.isin(frames, middles) | (quiet <= _LOUD * np.median(quiet))] if len(quiet) else quiet

    def ratios(speaker: Marked) -> Ratios | None:
        quiet, loud = np.concatenate(list(map(noise, speaker.pauses))), powers[_frames_in(speaker.words, len(powers))]
        if min(len(quiet), len(loud)) < _FEWEST_FRAMES:
            return None
        excess = np.array([np.percentile(loud, 95), loud.mean()]) / quiet.mean() - 1
        return Ratios(*(10 * np.log10(excess)).tolist()) if excess.min() > 0 else None

    return list(map(ratios, speakers))


def _frames_in(spans: Sequence[Span], frames: int) -> np.ndarray:
    parts = (np.arange(round(start * FRAME_RATE), min(round(end * FRAME_RATE), frames)) for start, end in spans)
    return np.concatenate([np.zeros(0, int), *parts])
