"""Random music with a voice in front, which is what passes for speech. It has unit power, and lengths are in samples.

Little rap is openly licensed, so it is made here: speech without its pauses, over a loop that is louder than it is.
"""

import numpy as np
from scipy import ndimage

from recognizer.data.audio import RATE
from recognizer.data.conditions import Sources, compress, reverberate, scaled
from recognizer.front_end.power import frame_power, frames_of
from segmenter.training.sounds import Random, amplitude, equalised, played, random_music, random_room, random_singer

_SLOTS = 16  # in a bar


def random_song(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """A recording much as it is, rap, a singer with a quiet band, or any other music."""
    choice = rng.random()
    if choice < 0.36:
        song = equalised(played("music", length, 2 ** rng.uniform(-0.25, 0.25), sources, rng), 3, rng)
    elif choice < 0.58:
        song = random_beat(length, sources, rng) + amplitude(rng.uniform(-8, 1)) * _rapper(length, sources, rng)
    elif choice < 0.68:
        singer = random_singer(length, sources, rng)
        song = random_music(length, sources, rng) + amplitude(rng.uniform(0, 12)) * singer
    else:
        song = random_music(length, sources, rng)
    return scaled(song, 1)


def random_beat(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """A bar of drums, a bass line and two bars of a recording, each looped."""
    slot = round(RATE * 60 / rng.uniform(78, 128) / 4)
    time, slots = np.arange(3 * slot) / RATE, np.arange(_SLOTS)

    def part(sound: np.ndarray, decay: float, is_struck: np.ndarray, decibels: float) -> np.ndarray:
        bar = np.zeros((_SLOTS + 3) * slot)
        for start in slot * np.flatnonzero(is_struck):
            bar[start : start + len(time)] += rng.uniform(0.7, 1) * sound * np.exp(-time / decay)
        return amplitude(decibels) * scaled(np.resize(bar[: _SLOTS * slot], length), 1)

    def hiss() -> np.ndarray:
        return equalised(rng.standard_normal(len(time)), 7, rng)

    kick = np.sin(2 * np.pi * rng.uniform(42, 85) * (time - 0.04 * np.exp(-time / 0.015)))
    drums = part(kick, rng.uniform(0.04, 0.2), (slots == 0) | (rng.random(_SLOTS) < 0.22), 0)
    drums += part(hiss(), rng.uniform(0.02, 0.09), slots % 8 == 4, rng.uniform(-12, 0))
    drums += part(
        np.diff(hiss(), append=0), rng.uniform(0.01, 0.05), slots % rng.integers(1, 3) == 0, rng.normal(-16, 4)
    )
    notes = rng.uniform(38, 65) * 2 ** (rng.choice([0, 0, 3, 5, 7, 12, -np.inf], _SLOTS // 2) / 12)  # a rest is 0 Hz
    hertz = np.resize(notes.repeat(2 * slot), length)
    bass = np.tanh(rng.uniform(0.5, 4) * np.sin(2 * np.pi * np.cumsum(hertz) / RATE))
    bass *= ndimage.uniform_filter1d((hertz > 0).astype(float), RATE // 100)
    loop = np.resize(played("music", 2 * _SLOTS * slot, 2 ** rng.uniform(-0.4, 0.4), sources, rng), length)
    beat = drums + amplitude(rng.uniform(-15, 3)) * scaled(bass, 1) + amplitude(rng.uniform(-16, 4)) * scaled(loop, 1)
    return scaled(beat.astype(np.float32), 1)


def _rapper(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """Fast, even speech that hardly stops, and that may be doubled or echo."""
    speech = played("speech", 3 * length // 2, rng.uniform(0.97, 1.25), sources, rng)
    powers = ndimage.maximum_filter1d(frame_power(speech), rng.integers(4, 12))
    voice = np.resize(frames_of(speech)[powers >= powers.mean() / 12].ravel(), length)
    voice = equalised(compress(np.append(voice[0], voice[1:] - rng.uniform(0, 0.9) * voice[:-1]), 4), 3, rng)
    if rng.random() < 0.4:
        voice += amplitude(rng.uniform(-14, -3)) * np.roll(voice, rng.integers(RATE // 60, RATE // 3))
    return scaled(reverberate(voice, random_room(sources, rng)) if rng.random() < 0.3 else voice, 1)
