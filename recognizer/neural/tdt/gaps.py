"""The phrases that a transducer drops, and how they are put back.

The encoder sometimes marks a whole phrase as blank: an aside such as `said he`, a phrase after a pause in a list, or
the start of a sentence that the passage cuts off. The decoder cannot recover it, even with its memory cleared.
Heard alone, the phrase is all that there is, and it is transcribed. So loud syllables that lie far from every word are
heard again.

Levels are in dB and lengths in hundredths of a second.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from recognizer.front_end.levels import crests, loud_level
from recognizer.neural.tdt.words import Change, Rivalled, Spelt

_LOUD = 15.0  # a syllable counts if it is within this of the loud ones
_AFTER, _BEFORE = (
    32,
    12,
)  # a word accounts for the sound this long after its last letter, and this long before its first
_SHORTEST, _PHRASE = 80, 30  # a gap's length and its frames of crests: more than a drawn-out vowel leaves
_SURE = 0.7  # the mean probability of a gap's tokens, below which they are taken for a cough or music


def gaps_in(words: Sequence[Spelt], level: np.ndarray, within: range) -> list[range]:
    """The stretches between words that hold loud syllables. `level` is the passage's, as `voice_level` gives it."""
    syllables = crests(level)
    syllables = syllables[level[syllables] > loud_level(level) - _LOUD]
    starts = np.clip([0, *(word.last + _AFTER for word in words)], within.start, within.stop)
    stops = np.clip([*(word.first - _BEFORE for word in words), len(level)], within.start, within.stop)
    counts = np.searchsorted(syllables, stops) - np.searchsorted(syllables, starts)
    return [range(starts[n], stops[n]) for n in np.flatnonzero((stops - starts >= _SHORTEST) & (counts >= _PHRASE))]


def is_speech(gap: Rivalled) -> bool:
    probabilities = [probability for word in gap.words for probability in word.probabilities]
    return bool(probabilities) and sum(probabilities) >= _SURE * len(probabilities)


def filled(passage: Rivalled, gap: Rivalled, start: int) -> Rivalled:
    """A passage with the words of the gap that begins at `start`. A rival that reached across it is dropped."""

    def later(words: Sequence[Spelt]) -> list[Spelt]:
        return [word._replace(first=word.first + start, last=word.last + start) for word in words]

    place, added = bisect_left([word.first for word in passage.words], start), len(gap.words)
    changes = [change for change in passage.changes if change.stop <= place]
    changes += [Change(first + place, stop + place, later(words), cost) for first, stop, words, cost in gap.changes]
    changes += [
        change._replace(first=change.first + added, stop=change.stop + added)
        for change in passage.changes
        if change.first >= place
    ]
    return Rivalled([*passage.words[:place], *later(gap.words), *passage.words[place:]], changes)
