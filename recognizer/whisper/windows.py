"""Fill Whisper's windows with speech, and lose none of it.

A window costs the same however little of its 30 s is used, so clips are packed into it with what lay between them left
out. Whisper sometimes skips a passage, most often at a change of voice. So a clip with a long stretch that has no word
is heard again, without its neighbours.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from recognizer.data.audio import RATE
from recognizer.whisper.model import WINDOW
from recognizer.words.timed import TimedWord

_JOINT = RATE // 2  # samples of silence between clips that did not meet
_HOLE = 3.0  # seconds of speech in which no word starts
_LEAST_GAIN, _LEAST_CONFIDENCE = 3, 0.4  # a second hearing wins with so many more words, so sure on average

Transcriber = Callable[[list[np.ndarray]], list[list[TimedWord]]]


class Sound(NamedTuple):
    samples: np.ndarray
    follows: bool  # on the clip before it, with nothing left out


def pack(sounds: Sequence[Sound], across_gaps: bool) -> list[list[int]]:
    """The numbers of the clips in each window."""
    windows: list[list[int]] = []
    used = 0
    for number, (samples, follows) in enumerate(sounds):
        used += len(samples) + (0 if follows else _JOINT)
        if not windows or used > WINDOW or not (follows or across_gaps):
            windows.append([])
            used = len(samples)
        windows[-1].append(number)
    return windows


def hear(windows: Sequence[Sequence[Sound]], transcribe: Transcriber) -> list[list[TimedWord]]:
    """The words of each clip of each window, with times from the clip's start."""
    sounds = [sound for window in windows for sound in window]
    words = _hear_once(windows, transcribe)
    has_neighbours = [len(window) > 1 for window in windows for _ in window]
    doubtful = [n for n, sound in enumerate(sounds) if has_neighbours[n] and _has_hole(words[n], len(sound.samples))]
    again = [Sound(sounds[n].samples, sounds[n].follows and n - 1 in doubtful) for n in doubtful]
    apart = [[again[n] for n in window] for window in pack(again, across_gaps=False)]
    for number, second in zip(doubtful, _hear_once(apart, transcribe) if apart else (), strict=True):
        has_more = len(second) >= len(words[number]) + _LEAST_GAIN
        if has_more and np.mean([word.confidence or 0 for word in second]) >= _LEAST_CONFIDENCE:
            words[number] = second
    return words


def _has_hole(words: Sequence[TimedWord], samples: int) -> bool:
    return bool(np.diff([0, *(word.start for word in words), samples / RATE]).max() > _HOLE)


def _hear_once(windows: Sequence[Sequence[Sound]], transcribe: Transcriber) -> list[list[TimedWord]]:
    joined, bounds = zip(*map(_joined, windows), strict=True)
    return [
        clip_words
        for words, spans in zip(transcribe(list(joined)), bounds, strict=True)
        for clip_words in _by_clip(words, spans)
    ]


def _joined(window: Sequence[Sound]) -> tuple[np.ndarray, np.ndarray]:
    """The samples, and (clips, 2) seconds at which each clip starts and ends in them."""
    parts = [
        np.pad(samples, (0 if follows or not number else _JOINT, 0)) for number, (samples, follows) in enumerate(window)
    ]
    ends = np.cumsum([len(part) for part in parts])
    return np.concatenate(parts), np.column_stack([ends - [len(sound.samples) for sound in window], ends]) / RATE


def _by_clip(words: Sequence[TimedWord], spans: np.ndarray) -> list[list[TimedWord]]:
    """A word goes to the last clip that starts before it is nearly over, as its start may lie in the pause before."""
    shares: list[list[TimedWord]] = [[] for _ in spans]
    for word in words:
        number = max(int(np.searchsorted(spans[:, 0], 0.25 * word.start + 0.75 * word.end)) - 1, 0)
        start, end = (np.clip([word.start, word.end], *spans[number]) - spans[number, 0]).round(2).tolist()
        shares[number].append(word._replace(start=start, end=end))
    return shares
