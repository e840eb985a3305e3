"""What a pretrained encoder is given of a passage, and the time of each state that it gives back.

The encoder standardises each band over all that it is given. Speech is then out of its range if a louder voice or a
long silence sets the mean, so quiet turns are raised and silences are shortened first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from recognizer.front_end.levels import crests, decibels, levelled, loud_level, voice_level
from recognizer.front_end.power import frame_power, frames_of
from recognizer.front_end.spectra import FRAME_RATE, HOP
from recognizer.neural.conformer import Conformer
from recognizer.neural.other_models import OtherModel
from recognizer.neural.timing import loudness

# Levels are in dB and lengths in hundredths of a second.
_MARGIN = 20  # of a silence, kept on each side
_NEAR_FLOOR, _FAR_BELOW = 6.0, 15.0  # a silence is within the first of the floor, and the second below the peak
_DIGITAL = 75.0  # below the speech: digital silence, whose logarithm is like nothing that the encoder was trained on
_ROOM_TONE = 50.0  # below the speech: the noise that is added to it
_BELOW_SPEECH, _ABOVE_FLOOR = 10**-2.5, 10**1.2  # a pause is 25 dB below the one and within 12 dB of the other


class Hearing(NamedTuple):
    levelling: bool = True  # raise quiet turns, shorten silences, and never skip a syllable
    skip_pauses: bool = True  # leave the middles of pauses out of a conformer's blocks, for speed


class Heard(NamedTuple):
    """A passage as the encoder heard it."""

    states: np.ndarray  # (frames, width)
    ticks: np.ndarray  # (frames,) hundredths of a second from the start; pauses may be skipped
    power: np.ndarray  # of each hundredth of a second, as `loudness` gives it
    level: np.ndarray  # of each hundredth of a second, as `voice_level` gives it
    resumes: np.ndarray  # (frames,) the tick at which sound resumes, just before the cut in a silence; else 0


class Prepared(NamedTuple):
    """A passage as the encoder is given it."""

    samples: np.ndarray
    ticks: np.ndarray  # where each hundredth of a second of the samples lies in the passage
    kept: np.ndarray  # the frames of the encoder that are no pause
    power: np.ndarray  # these two as in `Heard`
    level: np.ndarray


def hear(model: Conformer | OtherModel, passages: Sequence[np.ndarray], hearing: Hearing) -> list[Heard]:
    """The states of each passage of samples. No passage affects another."""
    step = round(model.step * FRAME_RATE)
    inputs = [prepare(samples, step, hearing.levelling) for samples in passages]
    audio = [prepared.samples for prepared in inputs]
    if hearing.skip_pauses and isinstance(model, Conformer):
        kept = [prepared.kept for prepared in inputs]
        hidden = model.encode(audio, kept)
    else:
        hidden = model.encode(audio)
        kept = [np.arange(len(states)) for states in hidden]
    heard = []
    for prepared, states, frames in zip(inputs, hidden, kept, strict=True):
        resumes = np.zeros_like(prepared.ticks)
        for cut in np.flatnonzero(np.diff(prepared.ticks) > 1) + 1:
            resumes[cut - _MARGIN : cut] = prepared.ticks[cut] + _MARGIN
        moments = np.minimum(frames * step, len(prepared.ticks) - 1)
        heard.append(Heard(states, prepared.ticks[moments], prepared.power, prepared.level, resumes[moments]))
    return heard


def word_ticks(heard: Heard, opens_word: np.ndarray) -> np.ndarray:
    """The time of each frame, in rising order, given the frames at which a word opens.

    A model may open a word a little before its sound. In a shortened silence that can be on the near side of the cut,
    seconds too early, so such a frame is moved to where the sound resumes.
    """
    ticks, count = np.where(opens_word, np.maximum(heard.ticks, heard.resumes), heard.ticks), np.arange(len(opens_word))
    return np.maximum.accumulate(ticks - count) + count


def prepare(samples: np.ndarray, step: int, levelling: bool) -> Prepared:
    """For an encoder whose frames are `step` hundredths of a second apart."""
    samples = levelled(samples) if levelling else samples
    power, level = loudness(samples), voice_level(samples)
    loud = loud_level(level)
    is_digital = frame_power(samples, centred=True) < 10 ** ((loud - _DIGITAL) / 10)
    if not levelling or is_digital.all():
        return Prepared(samples, np.arange(len(power)), sounding(power, step), power, level)
    is_crest = np.isin(np.arange(len(level)), crests(level))
    is_silent = is_digital | (_near_floor(level, is_digital) & _near_floor(decibels(power), is_digital) & ~is_crest)
    ticks = np.flatnonzero(~ndimage.minimum_filter1d(is_silent, 2 * _MARGIN + 1, mode="nearest"))
    frames, filled = frames_of(samples)[ticks], is_digital[ticks]
    frames[filled] += np.random.default_rng(0).normal(0, 10 ** ((loud - _ROOM_TONE) / 20), (filled.sum(), HOP))
    kept = np.union1d(sounding(power[ticks], step), np.flatnonzero(is_crest[ticks]) // step)
    return Prepared(frames.ravel(), ticks, kept, power, level)


def _near_floor(level: np.ndarray, is_digital: np.ndarray) -> np.ndarray:
    """Whether each frame holds nothing but the passage's own background."""
    return level < min(np.quantile(level[~is_digital], 0.05) + _NEAR_FLOOR, level.max() - _FAR_BELOW)


def sounding(power: np.ndarray, ticks: int) -> np.ndarray:
    """The frames, of `ticks` hundredths each, to be heard: all but the quiet ones that lie between two others."""
    frames = np.add.reduceat(power, np.arange(0, len(power), ticks))
    floor, speech = np.quantile(frames, [0.05, 0.9])
    quiet = frames < min(speech * _BELOW_SPEECH, floor * _ABOVE_FLOOR)
    return np.flatnonzero(~ndimage.minimum_filter1d(quiet, 3, mode="constant"))
