"""Segment a recording of any length, ten minutes at a time, so that memory holds little but the labels."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import torch

from recognizer.data.audio import RATE
from recognizer.devices import CPU
from recognizer.front_end.power import frame_power
from segmenter.classes import classify, is_speech
from segmenter.features.frames import analyse
from segmenter.features.vectors import step_odds
from segmenter.model import Model, class_features, load_model
from segmenter.segments import KINDS, STEP, STEP_RATE, Segment, runs
from segmenter.settings import Settings
from segmenter.speakers import NOBODY, Analysis, Identity, Speakers, edge_levels, speaker_finder

STRETCH = 600 * STEP_RATE
_CONTEXT = 10 * STEP_RATE  # on each side of a seam between stretches
_SEAM_CHOICE = 20 * STEP_RATE  # a seam lies at the quietest of this many steps
_SILENCE = -150.0  # dB on the scale of `step_levels`, far under what 24 bits hold
_REACH = 15  # steps that a boundary may move to find a pause, which must be 1 dB quieter for each step


class _Stretch(NamedTuple):
    samples: np.ndarray
    offset: int  # steps of the recording before `samples`
    labelled: slice  # the steps of `samples` that this stretch labels; the rest is context


class _Start(NamedTuple):
    step: int
    kind: int
    number: int  # that `Speakers` gave


def segment(
    blocks: Callable[[], Iterable[np.ndarray]], settings: Settings | None = None, device: torch.device = CPU
) -> list[Segment]:
    """Segments that cover the recording, in order. `blocks` is called once, and yields 16 kHz samples.

    Speakers are S1, S2 and so on, in the order in which they first speak.
    """
    settings = settings or Settings()
    model = load_model(settings.model)
    speakers = speaker_finder(model, settings)
    starts: list[_Start] = []
    duration = 0.0
    for stretch in _stretches(blocks()):
        kinds, numbers = _label(stretch, model, speakers, settings, device)
        first = stretch.offset + stretch.labelled.start
        starts += [_Start(first + at, int(kinds[at]), int(numbers[at])) for at, _ in runs(len(KINDS) * numbers + kinds)]
        duration = (stretch.offset * STEP + len(stretch.samples)) // (RATE // 100) / 100
    return _segments(starts, speakers.identities() if speakers else [], duration)


def _segments(starts: list[_Start], identities: list[Identity], duration: float) -> list[Segment]:
    """Neighbours of one class and one speaker are joined."""

    def label(start: _Start) -> tuple[int, Identity | None]:
        return start.kind, None if start.number == NOBODY else identities[start.number]

    changes = [next(alike) for _, alike in groupby(starts, label)]
    times = pairwise([*(change.step / STEP_RATE for change in changes), duration])
    names: dict[int, str] = {}
    segments = []
    for (kind, identity), (start, end) in zip(map(label, changes), times, strict=True):
        who = (names.setdefault(identity.speaker, f"S{len(names) + 1}"), identity.sex) if identity else (None, None)
        segments.append(Segment(start, end, KINDS[kind], *who))
    return [kept for kept in segments if kept.end > kept.start]


def whole_steps(samples: np.ndarray, device: torch.device = CPU) -> torch.Tensor:
    """`samples` with zeros added up to the end of the last step."""
    return torch.from_numpy(np.pad(samples, (0, -len(samples) % STEP)) if len(samples) % STEP else samples).to(device)


def _stretches(blocks: Iterable[np.ndarray]) -> Iterator[_Stretch]:
    """The same stretches however the samples come in blocks. Each is overwritten by the next."""
    buffer = np.empty(STRETCH * STEP, np.float32)
    filled = offset = first = 0
    for block in blocks:
        while len(block) > (room := len(buffer) - filled):
            buffer[filled:], block = block[:room], block[room:]
            earliest = STRETCH - _CONTEXT - _SEAM_CHOICE
            powers = frame_power(buffer[earliest * STEP : (STRETCH - _CONTEXT) * STEP], STEP)
            seam = earliest + int(edge_levels(powers).argmin())
            yield _Stretch(buffer, offset, slice(first, seam))
            kept = buffer[(seam - _CONTEXT) * STEP :]
            buffer[: len(kept)] = kept
            filled, offset, first = len(kept), offset + seam - _CONTEXT, _CONTEXT
        buffer[filled : filled + len(block)] = block
        filled += len(block)
    if filled:
        yield _Stretch(buffer[:filled], offset, slice(first, None))


@torch.inference_mode()
def _label(
    stretch: _Stretch, model: Model, speakers: Speakers | None, settings: Settings, device: torch.device
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each step that a stretch labels, and the number that stands for its speaker."""
    samples = whole_steps(stretch.samples, device)
    frames = analyse(samples)
    levels = frames.step_levels()
    odds = step_odds(frames.fine_mels, model.detector) if model.detector else None
    kinds = classify(class_features(model.features, samples, frames), odds, levels < _SILENCE, model, settings)
    kinds = kinds[_to_pauses(kinds, is_speech(kinds), levels)]
    labelled = kinds[stretch.labelled]
    if not speakers:
        return labelled, np.full(len(labelled), NOBODY)
    return labelled, speakers.label(Analysis(samples, frames, odds), kinds, stretch.labelled)


def _to_pauses(labels: np.ndarray, speech: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each step, the step whose label it takes when each boundary inside speech moves to a pause nearby."""
    sources, edges = np.arange(len(labels)), edge_levels(levels)
    for (start, boundary), (_, stop) in pairwise(runs(labels)):
        if speech[boundary - 1] and speech[boundary]:
            near = boundary + np.arange(-min(_REACH, (boundary - start) // 3), min(_REACH, (stop - boundary) // 3) + 1)
            pause = near[(edges[near] + np.abs(near - boundary)).argmin()]
            sources[pause:boundary], sources[boundary:pause] = boundary, boundary - 1
    return sources
