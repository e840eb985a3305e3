"""Transcribed speech, one channel of one recording at a time, as alignment and training take it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from recipes.models.acoustic import acoustic_model
from recipes.recordings.sources import Source
from recipes.settings.sections import Model
from recognizer.data.audio import Track
from recognizer.data.corpus import OVERRUN, channel_numbers, overrun
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.front_end.stretches import band_energies, normalised_cepstra, projected
from recognizer.search.alignment import Alignment
from recognizer.search.forced import force_align
from recognizer.words.lexicon import Lexicon, Variants
from scoring.files import StrPath
from scoring.formats.stm import Turn
from scoring.labels import condition_of
from scoring.text.non_words import words_of


class Speech(NamedTuple):
    source: Source
    turns: list[Turn]
    words: list[list[str]]  # of each turn: those that can be pronounced
    variants: dict[str, Variants]  # of those words
    listed_in: str  # the turns' file

    def pronunciations(self, turn: int) -> list[Variants]:
        return [self.variants[word] for word in self.words[turn]]

    def spans(self, frames: int) -> list[slice]:
        """Each turn's frames, in a recording of this many. One that a truncated file does not finish has none."""
        if error := overrun(self.turns, self.source.path, self.source.report().reach, self.listed_in or None):
            raise error
        spans = [slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE)) for turn in self.turns]
        return [span if span.stop <= frames + OVERRUN * FRAME_RATE else slice(span.start, span.start) for span in spans]


def speech_of(
    turns: Iterable[Turn], audio: Mapping[str, Path], lexicon: Lexicon, path: StrPath | None, track: Track = None
) -> list[Speech]:
    files, by_recording = {name.casefold(): file for name, file in audio.items()}, dict[str, list[Turn]]()
    for turn in turns:
        by_recording.setdefault(turn.recording.casefold(), []).append(turn)
    channels = []
    for recording, listed in sorted(by_recording.items()):
        for channel, number in channel_numbers(listed, path).items():
            said = sorted((turn for turn in listed if turn.channel.upper() == channel), key=lambda t: (t.start, t.end))
            words = [[word for word in words_of(turn) if word in lexicon] for turn in said]
            variants = {word: lexicon[word] for sentence in words for word in sentence}
            source = Source(files[recording].absolute(), number, track=track)
            channels.append(Speech(source, said, words, variants, str(path or "")))
    return channels


def turn_features(speech: Speech, acoustic: Model, device: str) -> list[np.ndarray]:
    """Each turn's features, normalised by speaker and condition."""
    model = acoustic_model(acoustic)
    energies = band_energies(speech.source.blocks(), model.front_end, device)
    stretches = [energies[span] for span in speech.spans(len(energies))]
    clusters = [(turn.speaker, condition_of(turn)) for turn in speech.turns]
    normalised = normalised_cepstra(stretches, clusters, model.front_end)
    return [projected(cepstra, model.projection, device) if len(cepstra) else cepstra for cepstra in normalised]


def align_speech(speech: Speech, acoustic: Model, device: str) -> list[Alignment | None]:
    model = acoustic_model(acoustic)
    return [
        force_align(model.hmms, model.mixtures, features, speech.pronunciations(turn), torch.device(device))
        for turn, features in enumerate(turn_features(speech, acoustic, device))
    ]
