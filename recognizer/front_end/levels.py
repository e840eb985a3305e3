"""Level control: raise a quiet voice to the loud one beside it, as an engineer would with a fader.

A recogniser normalises its features over many seconds, so a voice 20 dB below its neighbour looks like a pause. Level
is judged only at the crests of syllables, so that pauses and steady noise are never taken for a quiet voice. A
morphological closing of the crests' levels fills the dip of a weak syllable and keeps the step between two voices where
it is. Each quiet stretch then gets one gain, which leaves its own dynamics alone. Speech at one level is unchanged.

Levels are in dB and lengths in frames of 10 ms.
"""

import numpy as np
from scipy import ndimage

from recognizer.data.audio import RATE
from recognizer.front_end.power import frame_power, frames_of
from recognizer.front_end.spectra import HOP

VOWEL_BAND = 1000  # Hz: below this, vowels are strong and breath and hiss are weak
_POOLED = RATE // (2 * VOWEL_BAND)  # samples whose mean keeps little more than that band
_SMOOTHING = 5
_CREST_SPAN, _CREST_DEPTH = 21, 6.0  # a crest is within this of the loudest frame around it,
_SYLLABLE, _PROMINENCE = 61, 8.0  # and this far above any sound that lasts longer than a syllable
_SHORTEST_TURN = 21  # frames of crests: about two syllables
_QUIET = 12.0  # below the loudest turn
_LEAST_GAIN = 10.0  # a smaller step is the speaker's own emphasis
_FAINTEST = 42.0  # below the loud crests; anything fainter is crosstalk or the room
_FADE = 3
_NOTHING = -120.0  # of full scale
_LOW, _USUAL = -35.0, -22.0  # of full scale: speech whose loud crests lie below the first is raised to the second


def decibels(power: np.ndarray) -> np.ndarray:
    """The smoothed level of each frame."""
    return 10 * np.log10(ndimage.uniform_filter1d(power.astype(float), _SMOOTHING).clip(1e-14))


def voice_level(samples: np.ndarray) -> np.ndarray:
    """The level of each frame in the band where vowels are strong."""
    pooled = frames_of(samples, _POOLED) @ np.full(_POOLED, 1 / _POOLED, np.float32)
    return decibels(frame_power(pooled, HOP // _POOLED, centred=True))


def crests(level: np.ndarray) -> np.ndarray:
    """The frames at the tops of syllables, and of other sounds that rise and fall as fast."""
    near_top = level > ndimage.maximum_filter1d(level, _CREST_SPAN) - _CREST_DEPTH
    return np.flatnonzero(near_top & (level > ndimage.grey_opening(level, _SYLLABLE) + _PROMINENCE))


def loud_level(level: np.ndarray) -> float:
    """The level of the loud syllables or, if there are none, of the loudest frame."""
    tops = crests(level)
    return float(np.quantile(level[tops], 0.9) if len(tops) else level.max())


def gains(level: np.ndarray) -> np.ndarray:
    """The gain for each frame that brings every quiet turn up to the loud ones. It changes in the dips between them."""
    tops = crests(level)
    tops = tops[level[tops] > loud_level(level) - _FAINTEST]
    if len(tops) < 2 * _SHORTEST_TURN:
        return np.zeros(len(level))
    heights = ndimage.grey_closing(level[tops], _SHORTEST_TURN, mode="mirror")
    loudest_turn = ndimage.grey_opening(heights, 2 * _SHORTEST_TURN + 1).max()  # a bang is too short to be one
    quiet = heights < loudest_turn - _QUIET
    target, wanted = np.median(heights[~quiet]), np.zeros(len(tops))
    for (turn,) in ndimage.find_objects(ndimage.label(quiet)[0]):
        if (gain := target - np.median(heights[turn])) >= _LEAST_GAIN:
            wanted[turn] = np.minimum(gain, loudest_turn - heights[turn])  # it may take in a loud turn's last syllable
    changes = np.flatnonzero(np.diff(wanted)) + 1
    dips = [tops[n - 1] + 1 + level[tops[n - 1] + 1 : tops[n] + 1].argmin() for n in changes]
    steps = np.repeat(wanted[np.r_[0, changes]], np.diff([0, *dips, len(level)]))
    return ndimage.uniform_filter1d(ndimage.minimum_filter1d(steps, _FADE), _FADE)


def levelled(samples: np.ndarray) -> np.ndarray:
    """The samples with their quiet turns raised and, if even the loud ones are low, the whole."""
    if len(samples) < HOP:
        return samples
    level = voice_level(samples)
    gain, loud = gains(level), loud_level(level)
    if _NOTHING < loud < _LOW:
        gain += _USUAL - loud
    if not gain.any():
        return samples
    factors = np.interp(np.arange(len(samples)), (np.arange(len(gain)) + 0.5) * HOP, 10 ** (gain / 20))
    return samples * factors.astype(np.float32)
