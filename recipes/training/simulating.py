"""Copies of the training speech under simulated conditions. They keep their timing, and so their alignments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from recipes.experiments.recipe import Sounds
from recipes.models.acoustic import conformer
from recipes.models.encoders import Encoder
from recipes.recordings.speech import Speech
from recipes.training.shards import Channels, Made, Take
from recognizer.data.conditions import Sources
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.hidden_states import input_rows
from recognizer.front_end.spectra import HOP
from scoring.labels import condition_of
from segmenter.training.focus_conditions import degraded

MULTI_CONDITION = ("F0", "F0", "F2", "F3", "F4")  # clean speech is drawn twice as often as each other kind


class Simulated(NamedTuple):
    """Cepstra, or with an encoder the rows of a tandem front end. Each run of a speaker's turns gets one condition."""

    channels: Channels
    front_end: FrontEnd
    sounds: Sounds
    conditions: Sequence[str]
    seed: int
    warp: float = 0.0  # how far a vocal tract may be from the speaker's
    encoder: Encoder | None = None
    blocks: tuple[int, ...] = ()  # of the encoder

    def make(self, device: str) -> Made:
        # The encoder standardises what it hears, which it cannot do to one frame.
        turns = [turn for turn in self._turns(device) if len(turn.cepstra) > 1]
        features: Iterable[np.ndarray] = (cepstra := [turn.cepstra for turn in turns])
        if self.encoder:
            features = input_rows(conformer(self.encoder), self.blocks, [turn.samples for turn in turns], cepstra)
        return zip((turn.take for turn in turns), features, strict=True)

    def _turns(self, device: str) -> Iterator[_Turn]:
        audio = [np.concatenate([np.zeros(0, np.float32), *speech.source.blocks()]) for _, speech in self.channels]
        sources, front_end = Sources.from_folders(**dict(self.sounds)), self.front_end
        sources = replace(sources, speech=sources.speech or audio)  # for babble
        for (number, speech), samples in zip(self.channels, audio, strict=True):
            rng, spans = np.random.default_rng([self.seed, number]), speech.spans(len(samples) // HOP)
            for run in _runs(speech, rng):
                first, last = spans[run[0]].start, max(spans[turn].stop for turn in run)
                clean, real = samples[first * HOP : last * HOP], condition_of(speech.turns[run[0]])
                if len(clean) < HOP:
                    continue
                wanted = "F0" if real in ("F2", "F3", "F4", "FX") else str(rng.choice(self.conditions))
                heard, condition = degraded(clean, wanted, sources, rng), (real or "F0") if wanted == "F0" else wanted
                spectra = front_end.mel_spectra([heard], torch.device(device), 1 + rng.uniform(-self.warp, self.warp))
                cepstra = front_end.normalised_cepstra([np.concatenate(list(spectra))])[0].numpy()
                for turn in run:
                    take = Take((number, turn), 0, 0, f"{number} {run[0]} {self.seed}", condition)
                    low, high = spans[turn].start - first, spans[turn].stop - first
                    yield _Turn(take, heard[low * HOP : high * HOP], cepstra[low:high])


class _Turn(NamedTuple):
    take: Take
    samples: np.ndarray
    cepstra: np.ndarray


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
