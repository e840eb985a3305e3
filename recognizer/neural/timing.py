"""What loudness tells a CTC model or a transducer: when its words begin and end.

Both mark a token with one frame, some way into its sound. So a word's start is taken as the mean of a posterior over
the moments around that frame. Its prior is a Gaussian about the usual delay, and it favours quiet moments or, after a
pause, a rise in loudness. A word ends where the next begins or, before a pause, at a fall.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from recognizer.front_end.power import frame_power, frames_of
from recognizer.front_end.spectra import FRAME_RATE, HOP
from recognizer.neural.tokens import Tokens

_PAUSE = 0.45  # seconds from one word's last token to the next word's first
_REACH, _EDGE = 20, 3  # hundredths to look on each side of the expected moment, and on each side of a rise
_ONSET = 8  # hundredths by which a word usually begins before its first token
_MOST_LETTERS, _LONGEST_GAP, _LONGEST_WORD = 6, 0.32, 0.48  # past which the delay grows no more; two are seconds
_SHORTEST_WORD = 2 / FRAME_RATE


class TimingWeights(NamedTuple):
    """Fitted to the forced alignment of one development show. `scripts/fit_word_times.py` fits them again.

    The first five add seconds to the delay from a word's start to its first token. A token comes later into a long or
    slow word, and later still after a short token or a gap.
    """

    letters: float = 0.0093  # for each letter of the token
    letters_before: float = -0.0122  # for each letter of the last token of the word before
    gap: float = 0.152  # for each second since that token
    length: float = 0.107  # for each second to the next word's first token
    pause: float = -0.026  # after a pause
    spread: float = 0.064  # the prior's standard deviation, in seconds
    quiet: float = 0.28  # taken from a moment's ln probability for each unit of its ln power
    rise: float = 0.63  # added for each unit by which the ln power rises across it, or falls at a word's end


FITTED = TimingWeights()


class Marks(NamedTuple):
    """For each word of the best path, the seconds at which its first and last tokens come, and their letters."""

    first: np.ndarray
    last: np.ndarray
    first_letters: np.ndarray
    last_letters: np.ndarray


class Times(NamedTuple):
    """For each frame, in seconds from the start of the piece: of a word whose first, or last, letter is there."""

    start: np.ndarray
    end: np.ndarray


def loudness(samples: np.ndarray) -> np.ndarray:
    """The power of each hundredth of a second, with hum and rumble differenced away."""
    return frame_power(np.diff(frames_of(samples)).ravel(), HOP - 1, centred=True) + 1e-14


def word_frames(best: np.ndarray, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """For each word of the best path, the frames of its first letter and of its last."""
    spelling = np.flatnonzero(np.diff(tokens.first)[best])
    word = np.cumsum(tokens.opens[best] & (np.diff(best, prepend=-1) != 0))[spelling]
    first, last = np.diff(word, prepend=-1) > 0, np.diff(word, append=len(best) + 1) > 0
    return spelling[first], spelling[last]


def between_words(changes: Sequence[int], best: np.ndarray, ticks: np.ndarray, tokens: Tokens) -> list[int]:
    """Each moment, moved as little as will part no word of the best path. All are in hundredths of a second."""
    firsts, lasts = word_frames(best, tokens)
    before = np.searchsorted((ticks[firsts] + ticks[lasts]) / 2, changes)
    earliest, latest = np.r_[0, ticks[lasts] + 1][before], np.r_[ticks[firsts] - _ONSET, changes[-1]][before]
    return np.maximum(np.minimum(changes, latest), earliest).tolist()


def word_times(
    best: np.ndarray,
    at: np.ndarray,
    power: np.ndarray,
    tokens: Tokens,
    lead: float,
    trail: float,
    weights: TimingWeights = FITTED,
) -> Times:
    """`best` is each frame's likeliest token and `at` its time. `lead` and `trail` are the model's own, in seconds."""
    firsts, lasts = word_frames(best, tokens)
    letters = np.diff(tokens.first)[best]
    return times_near(Marks(at[firsts], at[lasts], letters[firsts], letters[lasts]), at, power, lead, trail, weights)


def times_near(
    marks: Marks, at: np.ndarray, power: np.ndarray, lead: float, trail: float, weights: TimingWeights
) -> Times:
    """The start of a word whose first token is at each of the moments `at`, and the end of one whose last is."""
    firsts, lasts = marks.first, marks.last  # (words,), as are all that follow
    if not len(firsts):
        return Times(at - lead, at + trail)
    gaps = firsts - np.r_[-np.inf, lasts[:-1]]
    lengths, after_pause = np.diff(firsts, append=np.inf), gaps > _PAUSE
    letters, letters_before = np.minimum([marks.first_letters, np.r_[0, marks.last_letters[:-1]]], _MOST_LETTERS)
    delays = lead + weights.letters * letters + weights.letters_before * letters_before
    tempo = weights.gap * gaps.clip(max=_LONGEST_GAP) + weights.length * lengths.clip(max=_LONGEST_WORD)
    delays += tempo + weights.pause * after_pause

    level = np.log(uniform_filter1d(power, 3, mode="nearest").clip(1e-6 * power.mean()))  # (hundredths,)
    starts = _posterior_means(firsts - delays, level, np.where(after_pause, weights.rise, 0), weights)
    earliest = _SHORTEST_WORD * np.arange(len(starts))
    starts = np.maximum.accumulate(starts - earliest) + earliest  # in order, and so far apart at the least
    falls = _posterior_means(lasts + trail, level, np.full(len(lasts), -weights.rise), weights)
    ends = np.where(np.r_[after_pause[1:], True], falls, np.r_[starts[1:], 0])
    # The words of other paths begin and end at other frames, which take the shifts of the words around them.
    return Times(at + np.interp(at, firsts, starts - firsts), at + np.interp(at, lasts, ends - lasts))


def _posterior_means(expected: np.ndarray, level: np.ndarray, rise: np.ndarray, weights: TimingWeights) -> np.ndarray:
    """(words,) seconds: the mean of the posterior over the moments around each `expected` time."""
    moments = np.round(expected * FRAME_RATE).astype(int)[:, None] + np.arange(-_REACH, _REACH + 1)
    before, here, after = (level.take(moments + 1 + shift, mode="clip") for shift in (-_EDGE, 0, _EDGE))
    prior = -0.5 * ((moments / FRAME_RATE - expected[:, None]) / weights.spread) ** 2
    posteriors = softmax(prior - weights.quiet * here + rise[:, None] * (after - before), axis=1)
    return (posteriors * moments).sum(1) / FRAME_RATE
