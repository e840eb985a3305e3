"""Copies of the training speech under simulated conditions. They keep their timing, and so their alignments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from recipes.experiments.recipe import Sounds
from recipes.recordings.speech import Speech
from recipes.training.shards import Made, Take
from recognizer.data.conditions import Condition, Sources, simulate
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.spectra import HOP
from scoring.labels import condition_of
from segmenter.training.sounds import random_music, random_noise, random_room

SIMULATED = ("F0", "F2", "F3", "F4")


def simulated(
    channels: Sequence[tuple[int, Speech]],
    front_end: FrontEnd,
    sounds: Sounds,
    conditions: Sequence[str],
    warp: float,
    seed: int,
    device: str,
) -> Made:
    """Cepstra. Each run of a speaker's turns gets one of `conditions`, and a vocal tract up to `warp` off its own."""
    audio = [np.concatenate([np.zeros(0, np.float32), *speech.source.blocks()]) for _, speech in channels]
    sources = Sources.from_folders(**dict(sounds))
    sources = replace(sources, speech=sources.speech or audio)  # for babble
    for (number, speech), samples in zip(channels, audio, strict=True):
        rng = np.random.default_rng([seed, number])
        spans = speech.spans(len(samples) // HOP)
        for run in _runs(speech, rng):
            first, last = spans[run[0]].start, max(spans[turn].stop for turn in run)
            clean, real = samples[first * HOP : last * HOP], condition_of(speech.turns[run[0]])
            if len(clean) < HOP:
                continue
            wanted = "F0" if real in ("F2", "F3", "F4", "FX") else str(rng.choice(conditions))
            heard = _degraded(clean, wanted, sources, rng)
            spectra = front_end.mel_spectra([heard], torch.device(device), 1 + rng.uniform(-warp, warp))
            cepstra = front_end.normalised_cepstra([np.concatenate(list(spectra))])[0].numpy()
            for turn in run:
                take = Take(
                    (number, turn), 0, 0, f"{number} {run[0]} {seed}", (real or "F0") if wanted == "F0" else wanted
                )
                yield take, cepstra[spans[turn].start - first : spans[turn].stop - first]


def _runs(speech: Speech, rng: np.random.Generator) -> Iterator[list[int]]:
    """Neighbouring turns of one speaker in one condition, up to 10 to 50 seconds of them."""
    run: list[int] = []
    limit = rng.uniform(10, 50)
    for number, turn in enumerate(speech.turns):
        first = speech.turns[run[0]] if run else turn
        if run and (
            turn.speaker != first.speaker or condition_of(turn) != condition_of(first) or turn.end - first.start > limit
        ):
            yield run
            run, limit = [], rng.uniform(10, 50)
        run.append(number)
    yield run


def _degraded(samples: np.ndarray, focus: str, sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """A random case of a focus condition. An effect whose sounds were not given is left out."""

    def sometimes(chance: float, low: float, high: float) -> float | None:
        return rng.uniform(low, high) if rng.random() < chance else None

    effects: dict[str, Any] = {"compression": sometimes(0.15, 1.5, 4) or 1, "noise": sometimes(0.25, 20, 40)}
    if focus == "F2":
        effects["band"] = (rng.uniform(80, 350), rng.uniform(3300, 3900))
        effects["codec"] = [None, "mulaw", "gsm"][rng.integers(3)]
        effects |= {"noise": sometimes(0.4, 8, 30), "music": sometimes(0.1, 10, 22), "room": rng.random() < 0.12}
    elif cutoff := sometimes(0.35 if focus == "F0" else 0.1, 4500, 7200):
        effects["band"] = (sometimes(0.4, 80, 300) or 0, cutoff)
    if focus == "F3":
        effects |= {"music": rng.uniform(3, 20), "room": rng.random() < 0.08}
    elif focus == "F4":
        cases: list[dict[str, Any]] = [{"noise": rng.uniform(3, 20)}, {"room": True}, {"babble": rng.uniform(8, 22)}]
        effects |= cases[rng.choice(3, p=[0.45, 0.4, 0.15])]
    drawn = Sources(
        music=[random_music(len(samples), sources, rng)] if sources.music and effects.get("music") else (),
        noise=[random_noise(len(samples), sources, rng)] if sources.noise and effects.get("noise") else (),
        rooms=[random_room(sources, rng)] if sources.rooms and effects.get("room") else (),
        speech=sources.speech,
    )
    needs = {"music": drawn.music, "noise": drawn.noise, "room": drawn.rooms, "babble": drawn.speech}
    possible = {name: value for name, value in effects.items() if needs.get(name, True)}
    return simulate(samples, Condition(**possible), drawn, int(rng.integers(1 << 31)))
