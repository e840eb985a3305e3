"""Train the segmenter, from recordings with class labels or from shows simulated out of speech, music and noise."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from recipes.engine.resident import resident
from recipes.engine.workers import Workers
from recipes.segment import read_classes
from recipes.settings.sections import Section
from recognizer.data.audio import RATE, read_audio, recordings
from recognizer.data.conditions import AudioFolder, Sources
from recognizer.data.corpus import REFERENCE, audio_files, channel_numbers, read_corpus
from recognizer.front_end.power import frames_of
from recognizer.front_end.projection import Layer
from scoring.files import InputError
from scoring.formats.stm import Turn, read_stm
from scoring.guard import will_write_in
from scoring.labels import condition_of, sex_of
from segmenter import Segment
from segmenter.model import FILE, Features
from segmenter.segments import SEXES, Show
from segmenter.training.detector import fit_detector
from segmenter.training.fit import Examples, examples_of, fit, joined, seconds_by_kind
from segmenter.training.simulation import SHOW_SECONDS, Voice, simulate_show
from segmenter.training.voices import fit_voices

CLASSES = "classes.rttm"
_SHOWS_A_TASK = 15
_VOICE_SECONDS = 240  # the most that is kept of one speaker
_FRAME = 256  # samples
_FEWEST_VOICES = 100  # of each sex, to train speaker vectors and a detector on
_NETWORKS = {"voices": "the speaker vectors", "detector": "the detector"}


class Recipe(Section):
    task: Literal["segmenter"] = "segmenter"
    corpus: Path = Field(description=f"recordings with a {CLASSES}, or the folders speech, music, noise and rooms")
    hours: float = Field(12.0, gt=0, le=200, description="of simulated shows; each takes about 0.15 GB of memory")
    features: Features = Field("cues", description="`cepstra` are those of LIMSI's 1996 model")
    gaussians: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256] = Field(16, description="for each class")
    epochs: int = Field(2, ge=0, le=100, description="of MMI training, for cues")
    passes: int = Field(6, ge=0, le=100, description="of the network that the cues go through; 0 leaves it out")
    voice_updates: int = Field(1800, ge=0, description="of the network of speaker vectors; 0 keeps the shipped one")
    detector_updates: int = Field(1600, ge=0, description="of the detector; 0 keeps the shipped one")
    seed: int = Field(0, ge=0, lt=2**31)


class Featurising(NamedTuple):
    """The examples in one recording with class labels."""

    audio: Path
    segments: list[Segment]
    features: Features

    def run(self) -> Examples:
        samples = read_audio(self.audio)
        if (end := max(segment.end for segment in self.segments)) > len(samples) / RATE + 1 or not len(samples):
            cause = f"lasts {len(samples) / RATE:.2f} s, but {CLASSES} labels it up to {end:.2f} s"
            raise InputError(cause, self.audio)
        return examples_of(Show(samples, self.segments), self.features)


class Simulating(NamedTuple):
    """The examples in one simulated show for each seed."""

    corpus: Path
    seeds: list[int]
    features: Features

    def run(self) -> Examples:
        voices, sources = _material(self.corpus)
        return joined(examples_of(simulate_show(voices, sources, seed), self.features) for seed in self.seeds)


class NetworkTraining(NamedTuple):
    """The layers of one network that hears the spectrum. There are none if the corpus has too few speakers."""

    corpus: Path
    network: Literal["voices", "detector"]
    updates: int
    seed: int

    def run(self) -> tuple[Layer, ...]:
        voices, sources = _material(self.corpus)
        if any(len({voice.name for voice in voices if voice.sex == sex}) < _FEWEST_VOICES for sex in SEXES):
            return ()
        train = fit_voices if self.network == "voices" else fit_detector
        return train(voices, sources, self.updates, self.seed)


def run(recipe: Recipe, out: Path, workers: Workers) -> str:
    """Write a segmenter model to `out`, and return a summary."""
    will_write_in(out, [FILE], "segmenter")
    networks: dict[str, Any] = {}
    if (recipe.corpus / CLASSES).is_file():
        examples = joined(workers.run("features", list(_labelled_tasks(recipe.corpus, recipe.features))))
    elif all((recipe.corpus / name).is_dir() for name in ("speech", "music", "noise")):
        for task in _network_tasks(recipe):  # one at a time, since they seed and draw on torch's one generator
            if layers := workers.run(task.network, [task])[0]:
                networks[task.network] = layers
        examples = joined(workers.run("simulate", _simulation_tasks(recipe)))
    else:
        raise InputError(f"the segmenter needs a {CLASSES} here, or the folders speech, music and noise", recipe.corpus)
    model = fit(examples, recipe.features, recipe.gaussians, recipe.epochs, recipe.passes, recipe.seed)
    replace(model, **networks).save(out)
    amounts = "".join(f"{kind:<14}{seconds / 60:8.1f} min\n" for kind, seconds in seconds_by_kind(examples).items())
    kept = [name for network, name in _NETWORKS.items() if model.voices and network not in networks]
    note = f"Kept from the shipped model: {' and '.join(kept)}.\n" if kept else ""
    return f"Trained on\n{amounts}\n{note}Use it with --set segmenter.model={out}\n"


def _network_tasks(recipe: Recipe) -> list[NetworkTraining]:
    tasks = [
        NetworkTraining(recipe.corpus, "voices", recipe.voice_updates, recipe.seed),
        NetworkTraining(recipe.corpus, "detector", recipe.detector_updates, recipe.seed),
    ]
    return [task for task in tasks if task.updates and recipe.features == "cues"]


def _simulation_tasks(recipe: Recipe) -> list[Simulating]:
    seeds = [(recipe.seed << 20) + show for show in range(math.ceil(recipe.hours * 3600 / SHOW_SECONDS))]
    return [
        Simulating(recipe.corpus, list(batch), recipe.features) for batch in batched(seeds, _SHOWS_A_TASK, strict=False)
    ]


def _labelled_tasks(corpus: Path, features: Features) -> Iterator[Featurising]:
    """The sexes come from the corpus's reference, if it has one."""
    audio = recordings(audio_files(corpus))
    turns = read_stm(corpus / REFERENCE).turns if (corpus / REFERENCE).is_file() else []
    for name, spans in sorted(read_classes(corpus / CLASSES).items()):
        if name not in audio:
            raise InputError(f"there is no audio file for {name}", corpus / CLASSES)
        sexed = [
            Segment(max(span.start, turn.start), min(span.end, turn.end), span.kind, turn.speaker, sex_of(turn))
            for turn in turns
            if turn.recording == name
            for span in spans
            if span.is_speech and span.start < turn.end and turn.start < span.end
        ]
        yield Featurising(audio[name], spans + sexed, features)


@resident(keep=1)
def _material(corpus: Path) -> tuple[list[Voice], Sources]:
    voices = [voice for voice in _voices(corpus / "speech") if voice.samples.any()]
    if not voices:
        raise InputError("there is no speech here that is free of music", corpus / "speech")
    sounds = {
        name: list(AudioFolder(corpus / name)) for name in ("music", "noise", "rooms") if (corpus / name).is_dir()
    }
    return voices, Sources(speech=[voice.samples for voice in voices], **sounds)


def _voices(folder: Path) -> Iterator[Voice]:
    """Each speaker of a corpus, less their turns over music; or each file, if there is no reference."""
    if not (folder / REFERENCE).is_file():
        for path in audio_files(folder):
            samples = read_audio(path)[: _VOICE_SECONDS * RATE].copy()
            yield Voice(path.stem, samples, telephone=_is_narrowband(samples))
        return
    corpus = read_corpus(folder)
    by_recording: dict[str, list[Turn]] = defaultdict(list)
    for turn in corpus.spoken_turns:
        by_recording[turn.recording.casefold()].append(turn)
    said: dict[tuple[str, str | None, bool], list[np.ndarray]] = defaultdict(list)
    for name, path in corpus.audio.items():
        turns = by_recording[name.casefold()]
        for channel, number in channel_numbers(turns, folder / REFERENCE).items():
            samples = read_audio(path, number)
            for turn in turns:
                if turn.channel.upper() == channel and condition_of(turn) not in ("F3", "FX"):
                    heard = said[turn.speaker, sex_of(turn), condition_of(turn) == "F2"]
                    if sum(map(len, heard)) < _VOICE_SECONDS * RATE:
                        heard.append(samples[round(turn.start * RATE) : round(turn.end * RATE)].copy())
    for speaker, sex, telephone in list(said):
        samples = np.concatenate(said.pop((speaker, sex, telephone)))
        yield Voice(speaker, samples, sex, telephone or _is_narrowband(samples))


def _is_narrowband(samples: np.ndarray) -> bool:
    """Whether less than a millionth of the power lies above 4.5 kHz."""
    frames = frames_of(np.pad(samples[: 30 * RATE], _FRAME), _FRAME)
    power = np.square(np.abs(np.fft.rfft(frames * np.hanning(_FRAME).astype(np.float32)))).sum(0)
    return bool(power[4500 * _FRAME // RATE :].sum() < 1e-6 * power.sum())
