"""A long recording is recognised in parts of about twenty minutes, so that memory does not grow with its length."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recipes.recordings.jobs import Job
from recipes.recordings.turns import Recording, Turn
from recognizer.front_end.power import frame_power, quietest
from recognizer.front_end.spectra import FRAME_RATE, HOP
from scoring.files import InputError

LONGEST = 1260.0  # seconds
_SEAM_CHOICE = 0.1  # a part ends within this last share of them


class Part(NamedTuple):
    """All or some of a job. The times of its turns count from the start of the recording."""

    job: Job
    turns: list[Turn]
    seconds: float
    origin: float = 0.0
    error: Exception | None = None

    def as_recording(self) -> Recording:
        """With times from its own start."""
        turns = [turn.shifted(-self.origin) for turn in self.turns]
        job = self.job
        return Recording(job.recording, job.source, turns, job.partitions is not None, job.channel, self.origin)


def parts_of(whole: Part) -> Iterator[Part]:
    """A short recording is left for a worker to read. A long one is decoded here, once, as its parts are asked for."""
    if whole.seconds <= LONGEST:
        yield whole
        return
    job, turns = whole.job, whole.turns
    most, first, held = round(LONGEST * FRAME_RATE) * HOP, 0, list[np.ndarray]()

    def part(samples: np.ndarray) -> Part:
        origin, end = first / FRAME_RATE, (first + len(samples) // HOP) / FRAME_RATE
        inside = [clipped for turn in turns if (clipped := turn.within(origin, end))]
        return Part(replace(job, source=replace(job.source, samples=samples)), inside, end - origin, origin)

    try:
        for block in job.source.blocks():
            held.append(block)
            while sum(map(len, held)) > most:
                samples = np.concatenate(held)
                seam = _seam(samples[:most], first, turns)
                held = [samples[seam * HOP :].copy()]
                yield part(samples[: seam * HOP])
                first += seam
                del samples  # or they would be held while the next part is read
        yield part(np.concatenate(held))
    except (InputError, OSError) as error:
        yield Part(job, [], 0, error=error)


def _seam(samples: np.ndarray, first: int, turns: Sequence[Turn]) -> int:
    """The quietest of the last frames that is not inside a turn or, if all are, the quietest."""
    earliest = round((1 - _SEAM_CHOICE) * (len(samples) // HOP))
    power = frame_power(samples[earliest * HOP :])
    times, inside = (first + earliest + np.arange(len(power))) / FRAME_RATE, np.zeros(len(power), bool)
    for turn in turns:
        inside[slice(*np.searchsorted(times, [turn.segment.start + 0.005, turn.segment.end - 0.005]))] = True
    return earliest + quietest(power, None if inside.all() else np.flatnonzero(~inside))
