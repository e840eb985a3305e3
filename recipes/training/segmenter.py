"""Train the segmenter, from recordings with class labels or from shows simulated out of speech, music and noise."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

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
from segmenter.training.fit import Examples, examples_of, fit, joined, seconds_by_kind
from segmenter.training.simulation import SHOW_SECONDS, Voice, simulate_show
from segmenter.training.voices import backgrounds, fit_voices, spectra_of

CLASSES = "classes.rttm"
_SHOWS_A_TASK = 15
_VOICE_SECONDS = 240  # the most that is kept of one speaker
_FRAME = 256  # samples
_FEWEST_VOICES = 100  # of each sex, to train speaker vectors on


class Recipe(Section):
    task: Literal["segmenter"] = "segmenter"
    corpus: Path = Field(description=f"recordings with a {CLASSES}, or the folders speech, music, noise and rooms")
    hours: float = Field(12.0, gt=0, le=200, description="of simulated shows; each takes about 0.15 GB of memory")
    features: Features = Field("cues", description="`cepstra` are those of LIMSI's 1996 model")
    gaussians: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256] = Field(16, description="for each class")
    epochs: int = Field(2, ge=0, le=100, description="of MMI training, for cues")
    passes: int = Field(6, ge=0, le=100, description="of the network that the cues go through; 0 leaves it out")
    voice_updates: int = Field(1800, ge=0, description="of the network of speaker vectors; 0 keeps the shipped one")
    seed: int = Field(0, ge=0, lt=2**31)


def run(recipe: Recipe, out: Path, workers: Workers) -> str:
    """Write a segmenter model to `out`, and return a summary."""
    will_write_in(out, [FILE], "segmenter")
    voices: tuple[Layer, ...] = ()
    if (recipe.corpus / CLASSES).is_file():
        parts = workers.map("features", labelled_examples, list(_labelled_tasks(recipe.corpus, recipe.features)))
    elif all((recipe.corpus / name).is_dir() for name in ("speech", "music", "noise")):
        if recipe.features == "cues" and recipe.voice_updates:
            [voices] = workers.map("voices", speaker_network, [(recipe.corpus, recipe.voice_updates, recipe.seed)])
        seeds = [(recipe.seed << 20) + show for show in range(math.ceil(recipe.hours * 3600 / SHOW_SECONDS))]
        batches = (seeds[first : first + _SHOWS_A_TASK] for first in range(0, len(seeds), _SHOWS_A_TASK))
        parts = workers.map(
            "simulate", simulated_examples, [(recipe.corpus, batch, recipe.features) for batch in batches]
        )
    else:
        raise InputError(f"the segmenter needs a {CLASSES} here, or the folders speech, music and noise", recipe.corpus)
    examples = joined(parts)
    model = fit(examples, recipe.features, recipe.gaussians, recipe.epochs, recipe.passes, recipe.seed)
    replace(model, voices=voices or model.voices).save(out)
    amounts = "".join(f"{kind:<14}{seconds / 60:8.1f} min\n" for kind, seconds in seconds_by_kind(examples).items())
    kept = "The speaker vectors are the shipped model's.\n" if model.voices and not voices else ""
    return f"Trained on\n{amounts}\n{kept}Use it with --set segmenter.model={out}\n"


def speaker_network(corpus: Path, updates: int, seed: int) -> tuple[Layer, ...]:
    """No layers, if the corpus has too few speakers."""
    (voices, sources), rng = _material(corpus), np.random.default_rng(seed)
    if any(len({voice.name for voice in voices if voice.sex == sex}) < _FEWEST_VOICES for sex in SEXES):
        return ()
    spectra = [version for voice in voices for version in spectra_of(voice, rng)]
    return fit_voices(spectra, backgrounds(sources, rng), updates, seed)


def labelled_examples(audio: Path, segments: list[Segment], features: Features) -> Examples:
    samples = read_audio(audio)
    if (end := max(segment.end for segment in segments)) > len(samples) / RATE + 1 or not len(samples):
        raise InputError(f"lasts {len(samples) / RATE:.2f} s, but {CLASSES} labels it up to {end:.2f} s", audio)
    return examples_of(Show(samples, segments), features)


def simulated_examples(corpus: Path, seeds: list[int], features: Features) -> Examples:
    voices, sources = _material(corpus)
    return joined(examples_of(simulate_show(voices, sources, seed), features) for seed in seeds)


def _labelled_tasks(corpus: Path, features: Features) -> Iterator[tuple[Path, list[Segment], Features]]:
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
        yield audio[name], spans + sexed, features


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
