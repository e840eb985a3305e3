"""Random music, noise and rooms, of unit power, whose lengths are in samples.

An hour of music is far too little to learn from, so every recording is played at a random speed through a random
equaliser, and synthetic drums, singers, noises and rooms add what the recordings lack.
"""

from fractions import Fraction

import numpy as np
from scipy import ndimage, signal

from recognizer.data.audio import RATE
from recognizer.data.conditions import Sources, background, change_speed, reverberate, scaled
from recognizer.front_end.spectra import HOP
from segmenter.segments import STEP

_SPEED_STEPS = 48  # speeds are multiples of one over this, which keeps the resampler's filters few
Random = np.random.Generator


def random_music(length: int, sources: Sources, rng: Random) -> np.ndarray:
    music = scaled(played("music", length, 2 ** rng.uniform(-0.5, 0.6), sources, rng), 1)
    if rng.random() < 0.15:
        music += amplitude(rng.uniform(-6, 12)) * _drums(length, rng)
    if rng.random() < 0.2:
        music += amplitude(rng.uniform(-12, 0)) * scaled(played("music", length, rng.uniform(0.8, 2), sources, rng), 1)
    music = scaled(equalised(music, 5, rng), 1)
    if rng.random() < 0.25:
        music += amplitude(rng.uniform(-5, 6)) * random_singer(length, sources, rng)
    return scaled(music, 1)


def _drums(length: int, rng: Random) -> np.ndarray:
    """A bar of eight beats, looped: a falling thump and two bursts of noise, each with its own pattern."""
    beat = rng.integers(RATE // 9, RATE // 3)
    time = np.arange(beat) / RATE
    kit = [np.sin(2 * np.pi * rng.uniform(45, 110) * (time - 0.03 * np.exp(-time / 0.02)))]
    kit += [scaled(equalised(rng.standard_normal(beat), 10, rng), amplitude(rng.uniform(-40, 0))) for _ in range(2)]
    strokes = [np.outer(rng.random(8) < 0.5, drum * np.exp(-time / rng.uniform(0.02, 0.12))) for drum in kit]
    return scaled(np.resize(np.sum(strokes, axis=0, dtype=np.float32), length), 1)


def random_singer(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """A vocoder: the spectral envelope of slowed speech, on a tune of held notes with slides and vibrato."""
    pitches = rng.uniform(48, 70) + rng.choice([-5, -3, -1, 0, 2, 4, 5, 7], length // STEP)
    tune = np.repeat(pitches, rng.integers(15, 70, len(pitches)))[: length // HOP]
    tune = ndimage.uniform_filter1d(tune, rng.integers(3, 14))
    tune += rng.uniform(0, 0.5) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * np.arange(len(tune)) / 100)
    tune += ndimage.gaussian_filter1d(rng.normal(0, rng.uniform(0.3, 1.5), len(tune)), 5)
    hertz = np.interp(np.arange(length) / HOP, np.arange(len(tune)), 440 * 2 ** ((tune - 69) / 12))
    cycles = np.cumsum(hertz / RATE)
    pulses = (np.sinc(0.9 * (cycles % 1 - 0.5) * RATE / hertz) + rng.normal(0, 0.02, length)).astype(np.float32)
    source = signal.stft(pulses, nperseg=512)[2]
    words = np.abs(signal.stft(background("speech", length, sources, rng), nperseg=512)[2])
    envelope = ndimage.uniform_filter1d(words, 11, axis=0).clip(0) ** rng.uniform(0.7, 1)
    envelope[:4] = 0
    slowed = (np.arange(source.shape[1]) / rng.uniform(1.2, 3)).astype(int)
    voice = signal.istft(source * envelope[:, slowed], nperseg=512)[1][:length]
    return scaled(reverberate(voice, random_room(sources, rng)) if rng.random() < 0.5 else voice, 1)


def random_crowd(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """Six or twelve people who talk at once, in the open or in a room."""
    babble = np.sum([background("babble", length, sources, rng) for _ in range(rng.integers(1, 3))], axis=0)
    return scaled(reverberate(babble, random_room(sources, rng)) if rng.random() < 0.5 else babble, 1)


def random_noise(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """A recording, babble, or coloured noise that swells and may hum."""
    choice = rng.random()
    if choice < 0.5:
        noise = played("noise", length, 2 ** rng.uniform(-0.7, 0.7), sources, rng)
    elif choice < 0.72:
        noise = random_crowd(length, sources, rng)
    else:
        noise = scaled(signal.lfilter([1], [1, -rng.uniform(0, 0.99)], rng.standard_normal(length)), 1)
        swell = rng.normal(0, rng.uniform(0, 5), 2 + int(rng.uniform(0.3, 8) * length / RATE))
        noise *= np.interp(np.linspace(0, len(swell) - 1, length), np.arange(len(swell)), 10 ** (swell / 20))
        if rng.random() < 0.4:
            period = ndimage.gaussian_filter1d(rng.standard_normal(rng.integers(60, 330)), rng.uniform(1, 12))
            noise += amplitude(rng.uniform(-15, 5)) * scaled(np.resize(period - period.mean(), length), 1)
    return scaled(equalised(noise.astype(np.float32), 5, rng), 1)


def random_room(sources: Sources, rng: Random) -> np.ndarray:
    """A measured impulse response or a synthetic one, with the microphone nearer or farther."""
    if sources.rooms and rng.random() < 0.6:
        response = sources.draw("rooms", rng)
        response = response[np.abs(response).argmax() :][: 2 * RATE]
    else:
        length = samples_in(rng.uniform(0.2, 1.5))
        response = equalised(rng.standard_normal(length, np.float32), 3, rng) * np.geomspace(1, 1e-3, length)
    response = (response / np.linalg.norm(response)).astype(np.float32)
    response[0] += np.copysign(amplitude(rng.uniform(-8, 10)), response[0])
    return response


def played(kind: str, length: int, speed: float, sources: Sources, rng: Random) -> np.ndarray:
    """`length` samples of a random recording at about `speed` times its own speed and pitch."""
    ratio = Fraction(round(_SPEED_STEPS * speed), _SPEED_STEPS)
    return change_speed(background(kind, int(length * ratio) + 1, sources, rng), ratio)[:length]


def equalised(samples: np.ndarray, spread: float, rng: Random) -> np.ndarray:
    """Through a filter whose gain at each octave is random, with a standard deviation of `spread` dB."""
    return filtered(samples, [0, 125, 250, 500, 1000, 2000, 4000, RATE / 2], list(rng.normal(0, spread, 8)))


def filtered(samples: np.ndarray, hertz: list[float], decibels: list[float]) -> np.ndarray:
    taps = signal.firwin2(129, hertz, list(map(amplitude, decibels)), fs=RATE)
    return np.convolve(samples, taps.astype(np.float32), mode="same")


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def samples_in(seconds: float) -> int:
    """Samples, a whole number of steps."""
    return STEP * round(seconds * RATE / STEP)
