"""Speech that is easily dropped, made from the demo show."""

from functools import cache

import numpy as np

from recipes.experiments.recipe import DEMO
from recognizer.data.audio import RATE, read_audio
from recognizer.data.conditions import active_power, scaled

STUDIO_TURNS = [(18.8, 55.4), (76.5, 99.0), (99.1, 107.2)]  # seconds


@cache
def _show():
    return read_audio(DEMO / "demo.opus")


def cut(start, end):
    return _show()[round(start * RATE) : round(end * RATE)].copy()


def turned_down(samples, decibels):
    return samples * np.float32(10 ** (-decibels / 20))


def hiss(seconds, beside, decibels):
    """Noise that many dB below the speech `beside`."""
    noise = np.random.default_rng(0).standard_normal(round(seconds * RATE), np.float32)
    return turned_down(scaled(noise, active_power(beside)), decibels)


def crowd(length, talkers=12):
    """The show's voices from random places and at random speeds, all at once."""
    rng, speech = np.random.default_rng(0), np.concatenate([cut(*turn) for turn in STUDIO_TURNS])
    places = (rng.integers(len(speech)) + rng.uniform(0.85, 1.15) * np.arange(length) for _ in range(talkers))
    return sum(np.interp(place % len(speech), np.arange(len(speech)), speech) for place in places).astype(np.float32)


def in_a_crowd(samples, decibels):
    return (samples + turned_down(scaled(crowd(len(samples)), active_power(samples)), decibels)) / 2
