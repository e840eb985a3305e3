"""Recognisers that are Python objects: what they may give, and how they are found by name."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import numpy as np

GROUP = "hub4.recognisers"
REGISTERED: dict[str, Callable[..., Any]] = {}


class Alternative(NamedTuple):
    """One line of an N-best list."""

    text: str
    score: float  # ln probability; higher is better


class FrameScores(NamedTuple):
    """A CTC model's output for one clip, for our own search. The frames cover the clip evenly."""

    scores: np.ndarray  # (frames, tokens) logits or ln probabilities
    tokens: Sequence[str]  # a word opens at a token that begins with `▁`, `|` or a space
    blank: int


def register(name: str, recogniser: Callable[..., Any]) -> str:
    """Make `name` a system in this process, and return it.

    `recogniser` takes a clip's float32 samples at 16 kHz. It returns text, or a list of `TimedWord`, or a list of
    `Alternative`, or `FrameScores`. If it is a class, one object is made of it when it is first needed. Its results are
    cached if it has a `version`, which you change whenever they would.
    """
    REGISTERED[name] = recogniser
    return name


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def plugged_in() -> list[str]:
    return [*REGISTERED, *installed()]
