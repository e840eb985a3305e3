"""Recognisers that are Python objects: what they may give, and how they are found by name."""

import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import numpy as np

from recognizer.torch_import import complete_torch
from recognizer.words.timed import TimedWord
from scoring.files import InputError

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


Answer = str | list[TimedWord] | list[Alternative] | FrameScores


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


def find(name: str | None) -> Callable[..., Any]:
    if name is None:
        raise InputError("there is no object to call; give one, as in --set python.object=my_module:recognise")
    complete_torch()
    try:
        return REGISTERED.get(name) or (installed()[name].load() if name in installed() else pkgutil.resolve_name(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"python.object is {name}, which cannot be imported ({error})") from error


def version_of(name: str | None) -> str | None:
    """The object's or its package's. One that was installed from a folder may have been edited since, and has none."""
    version = getattr(find(name), "version", None)
    if version is None and name not in REGISTERED and (entry := installed().get(name or "")):
        version = entry.dist.version if entry.dist and not entry.dist.origin else None
    return None if version is None else str(version)


def checked(answer: Any) -> Answer:
    """In the plain types that the cache takes."""
    match answer:
        case str():
            return str(answer)
        case FrameScores(scores, tokens, blank):
            scores = np.asarray(scores, np.float32)
            if scores.shape[1:] != (len(tokens),) or blank not in range(len(tokens)) or np.isnan(scores).any():
                raise ValueError(
                    f"the scores should be (frames, {len(tokens)}) numbers, and the blank one of the tokens"
                )
            return FrameScores(scores, list(tokens), int(blank))
        case [*words] if all(isinstance(word, TimedWord) for word in words):
            return [TimedWord(text, float(start), float(end), sure and float(sure)) for text, start, end, sure in words]
        case [*lines] if all(isinstance(line, Alternative) for line in lines):
            return [Alternative(text, float(score)) for text, score in lines]
    raise TypeError(f"the answer should be text, TimedWords, Alternatives or FrameScores, not {answer!r:.60}")
