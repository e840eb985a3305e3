"""Where a CTC model has passed over speech.

Such a model sometimes gives the blank to a whole phrase: to a second voice in noise, which it takes for the background,
or to a last word, which it takes for the start of the next sentence. The right tokens are then usually its second
choice. So where loud syllables lie far from every token, the search favours tokens over the blank.

Levels are in dB and lengths in hundredths of a second.
"""

from itertools import pairwise

import numpy as np

from recognizer.front_end.levels import crests, loud_level

_LOUD = 15.0  # a syllable counts if it is within this of the loud ones
_AFTER, _BEFORE = 24, 12  # a token accounts for the sound this long after it, and this long before it
_PHRASE = 25  # of crests: more than a drawn-out vowel leaves unaccounted for
_LAST_WORD, _DIP = 8, 25.0  # at the end fewer will do, if a dip this deep parts them from the last token
_LONGEST = 500  # a longer stretch without a word is more likely a song or a crowd


def missed_frames(ticks: np.ndarray, has_token: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Whether each frame lies in missed speech, given its time and whether its likeliest output is a token."""
    missed = np.zeros(len(ticks), bool)
    if not has_token.any():
        return missed
    loud = loud_level(level)
    syllables = crests(level)
    syllables = syllables[level[syllables] > loud - _LOUD]
    tokens = ticks[has_token]
    for previous, following in pairwise([-np.inf, *tokens.tolist(), np.inf]):
        if following - previous < _AFTER + _BEFORE:
            continue
        unheard = syllables[(syllables > previous + _AFTER) & (syllables < following - _BEFORE)]
        if len(unheard) < _LAST_WORD or unheard[-1] - unheard[0] > _LONGEST:
            continue
        is_last_word = following == np.inf and level[tokens[-1] : unheard[0]].min() < loud - _DIP
        if is_last_word or len(unheard) >= _PHRASE:
            first, last = max(unheard[0] - _AFTER, previous + _BEFORE), min(unheard[-1] + _AFTER, following - _BEFORE)
            missed |= (ticks >= first) & (ticks < last)
    return missed
