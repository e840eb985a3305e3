"""The stretches that a transducer gets wrong within a passage, and right when it hears them alone.

The encoder sometimes marks a whole phrase as blank: an aside such as `said he`, a phrase after a pause in a list, or
the start of a sentence that the passage cuts off. The decoder cannot recover it, even with its memory cleared.
Heard alone, the phrase is all that there is, and it is transcribed. So loud syllables that lie far from every word are
heard again.

In a long passage of another language it may also drift into English, and is then unsure of its tokens. A few seconds
alone are seldom long enough for that. English that was really spoken stays English.

Levels are in dB and lengths in hundredths of a second.
"""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from recognizer.front_end.levels import crests, loud_level
from recognizer.neural.tdt.words import Change, Rivalled, Spelt

_LOUD = 15.0  # a syllable counts if it is within this of the loud ones
_AFTER, _BEFORE = 32, 12  # a word accounts for the sound this long after its last letter, and before its first
_SHORTEST, _PHRASE = 80, 30  # a gap's length and its frames of crests: more than a drawn-out vowel leaves
_SURE = 0.7  # the mean probability of a gap's tokens, below which they are taken for a cough or music
_UNSURE = 0.9  # that of a stretch which is worth hearing again; clear speech has about 0.98
_LEAST_KEPT = 0.7  # of a stretch's number of words, since it is easy to be sure of a few


def gaps_in(words: Sequence[Spelt], level: np.ndarray, within: range) -> list[range]:
    """The stretches between words that hold loud syllables. `level` is the passage's, as `voice_level` gives it."""
    syllables = crests(level)
    syllables = syllables[level[syllables] > loud_level(level) - _LOUD]
    starts = np.clip([0, *(word.last + _AFTER for word in words)], within.start, within.stop)
    stops = np.clip([*(word.first - _BEFORE for word in words), len(level)], within.start, within.stop)
    counts = np.searchsorted(syllables, stops) - np.searchsorted(syllables, starts)
    return [range(starts[n], stops[n]) for n in np.flatnonzero((stops - starts >= _SHORTEST) & (counts >= _PHRASE))]


def may_have_drifted(words: Sequence[Spelt], stretch: range) -> bool:
    return 0 < _sureness(words[_places(words, stretch)]) < _UNSURE


def is_better(alone: Sequence[Spelt], words: Sequence[Spelt], stretch: range) -> bool:
    """Whether the words of a stretch that was heard alone should replace those that its passage has there."""
    old = words[_places(words, stretch)]
    return _sureness(alone) >= max(_SURE, _sureness(old)) and len(alone) >= _LEAST_KEPT * len(old)


def spliced(passage: Rivalled, alone: Rivalled, stretch: range) -> Rivalled:
    """A passage with other words for a stretch. A rival that reached into the stretch, or across it, is dropped."""

    def later(words: Sequence[Spelt]) -> list[Spelt]:
        return [word._replace(first=word.first + stretch.start, last=word.last + stretch.start) for word in words]

    old = _places(passage.words, stretch)
    place, added = old.start, len(alone.words) - (old.stop - old.start)
    changes = [change for change in passage.changes if change.stop <= place]
    changes += [Change(first + place, stop + place, later(words), cost) for first, stop, words, cost in alone.changes]
    changes += [
        change._replace(first=change.first + added, stop=change.stop + added)
        for change in passage.changes
        if change.first >= old.stop
    ]
    return Rivalled([*passage.words[:place], *later(alone.words), *passage.words[old.stop :]], changes)


def _places(words: Sequence[Spelt], stretch: range) -> slice:
    """The words that begin in a stretch."""
    starts = [word.first for word in words]
    return slice(bisect_left(starts, stretch.start), bisect_left(starts, stretch.stop))


def _sureness(words: Sequence[Spelt]) -> float:
    """The mean probability of their tokens, or 0 if there are none."""
    return fmean([probability for word in words for probability in word.probabilities] or [0])
