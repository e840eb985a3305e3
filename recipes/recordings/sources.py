"""What is listened to: one channel of a recording, as it is or under a simulated condition."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.timing import untimed
from recognizer.data.audio import BLOCK, RATE, Reading, Report, Track
from recognizer.data.conditions import Condition, Sources, simulate


@dataclass(frozen=True)
class Simulation:
    condition: Condition
    folders: dict[str, Path]  # music, noise, rooms and speech, as far as the condition needs them
    seed: str
    cuts: tuple[float, ...] = ()  # seconds; each stretch between them has its own level and its own draw


@dataclass(frozen=True)
class Source:
    path: Path
    channel: int | None = None  # from 0; None mixes them
    simulation: Simulation | None = None
    samples: np.ndarray | None = field(default=None, compare=False, repr=False)  # a part, to be heard instead of all
    track: Track = None

    @cached_property
    def _reading(self) -> Reading:
        return Reading(self.path, self.channel, self.track)

    def report(self) -> Report:
        """What the file holds, and what is lost of it. This costs nothing once `blocks` has been read to its end."""
        return self._reading.report

    def blocks(self) -> Iterator[np.ndarray]:
        if self.samples is not None:
            return _in_blocks(self.samples)
        blocks = iter(self._reading)
        return blocks if self.simulation is None else _simulated(blocks, self.simulation)


class Measuring(NamedTuple):
    """A recording's report, as a stage of its own."""

    path: Path
    track: Track

    def run(self) -> Report:
        return Reading(self.path, track=self.track).report


def _in_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    return (samples[first : first + BLOCK] for first in range(0, len(samples), BLOCK))


def _simulated(blocks: Iterable[np.ndarray], simulation: Simulation) -> Iterator[np.ndarray]:
    sources = Sources.from_folders(**simulation.folders)
    for number, stretch in enumerate(_stretches(blocks, [round(cut * RATE) for cut in simulation.cuts])):
        with untimed():
            samples = simulate(stretch, simulation.condition, sources, f"{simulation.seed} {number}")
        yield from _in_blocks(samples)


def _stretches(blocks: Iterable[np.ndarray], cuts: list[int]) -> Iterator[np.ndarray]:
    """The samples from each cut to the next, holding one stretch at a time."""
    held: list[np.ndarray] = []
    start = 0
    for block in blocks:
        *ended, rest = np.split(block, [cut - start for cut in cuts if start <= cut < start + len(block)])
        for part in ended:
            yield np.concatenate([*held, part])
            held = []
        held.append(rest)
        start += len(block)
    if held:
        yield np.concatenate(held)
