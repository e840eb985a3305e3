"""Speech in a random case of a focus condition, drawn from the random sounds. It keeps its timing."""

from typing import Any

import numpy as np

from recognizer.data.conditions import Condition, Sources, simulate
from segmenter.training.sounds import random_music, random_noise, random_room


def degraded(samples: np.ndarray, focus: str, sources: Sources, rng: np.random.Generator) -> np.ndarray:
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
