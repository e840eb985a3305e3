"""Transcribed speech, one channel of one recording at a time, as alignment and training take it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch

from recipes.models.acoustic import ModelSet, acoustic_model, conformer, on_cepstra, scorer
from recipes.models.encoders import Encoder
from recipes.recordings.sources import Source
from recipes.settings.sections import Model
from recognizer.data.audio import Report, Track
from recognizer.data.corpus import OVERRUN, channel_numbers, overrun
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.hidden_states import SUBFRAMES, blocks_of, input_rows, restored
from recognizer.front_end.projection import stride_of
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.front_end.stretches import band_energies, levelled_energies, normalised_cepstra, projected
from recognizer.neural.hearing import prepare
from recognizer.search.alignment import Alignment
from recognizer.search.fit import frame_fits
from recognizer.search.forced import WIDE_BEAMS, Effort, force_align
from recognizer.words.lexicon import Lexicon, Variants
from scoring.files import InputError, StrPath
from scoring.formats.stm import Turn
from scoring.labels import condition_of
from scoring.text.non_words import words_of
from segmenter.passages import NOBODY, batches, chop_turns
from segmenter.pieces import Chopping
from segmenter.segments import Segment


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


def turn_cepstra(speech: Speech, front_end: FrontEnd, device: str, levelling: bool = False) -> list[np.ndarray]:
    """Each turn's cepstra, normalised by speaker and condition."""
    energies = band_energies(speech.source.blocks(), front_end, device)
    stretches = [energies[span] for span in speech.spans(len(energies))]
    clusters = [(turn.speaker, condition_of(turn)) for turn in speech.turns]
    if levelling:
        stretches = levelled_energies(stretches, clusters, front_end)
    return normalised_cepstra(stretches, clusters, front_end)


class EncoderFeatures(NamedTuple):
    """The (frames, features) of each passage of samples, through a tandem front end."""

    passages: Sequence[np.ndarray]
    acoustic: Model
    encoder: Encoder
    levelling: bool

    def run(self) -> list[np.ndarray]:
        model, encoder, device = acoustic_model(self.acoustic), conformer(self.encoder), self.encoder.device
        if not model.blocks or model.blocks != blocks_of(encoder, model.blocks.numbers):
            cause = "this acoustic model was not trained on the encoder that the settings in [tandem] name"
            raise InputError(cause, self.acoustic)
        prepared = [prepare(samples, SUBFRAMES, self.levelling) for samples in self.passages]
        heard = [passage.samples for passage in prepared]
        energies = [band_energies([samples], model.front_end, device) for samples in heard]
        cepstra = normalised_cepstra(energies, range(len(energies)), model.front_end)
        inputs = input_rows(encoder, model.blocks.numbers, heard, cepstra)
        return [
            restored(projected(rows, model.projection, device), passage)
            for rows, passage in zip(inputs, prepared, strict=True)
        ]


class Listener(Protocol):
    """An acoustic model, with what else its features need."""

    @property
    def acoustic(self) -> Model: ...

    @property
    def encoder(self) -> Encoder | None: ...

    @property
    def stride(self) -> int:
        """Alignment needs only one frame in so many."""

    def turn_features(self, speech: Speech, device: str, is_coarse: bool = False) -> list[np.ndarray]:
        """If `is_coarse`, the frames between those of the `stride` are interpolated."""


class CepstralListener(NamedTuple):
    acoustic: Model
    levelling: bool
    encoder: None = None

    @property
    def stride(self) -> int:
        return stride_of(on_cepstra(self.acoustic).projection)

    def turn_features(self, speech: Speech, device: str, is_coarse: bool = False) -> list[np.ndarray]:
        model = on_cepstra(self.acoustic)
        turns = turn_cepstra(speech, model.front_end, device, self.levelling)
        return [
            projected(cepstra, model.projection, device, is_coarse) if len(cepstra) else cepstra for cepstra in turns
        ]


class TandemListener(NamedTuple):
    acoustic: Model
    encoder: Encoder
    chopping: Chopping
    levelling: bool
    stride: int = 1

    def turn_features(self, speech: Speech, device: str, is_coarse: bool = False) -> list[np.ndarray]:
        """Turns that meet are heard together, and a short one with its surroundings."""
        segments = [Segment(turn.start, turn.end, "speech") for turn in speech.turns]
        passages, duration = chop_turns(speech.source.blocks(), segments, False, self.chopping)
        spans, width = speech.spans(round(duration * FRAME_RATE)), acoustic_model(self.acoustic).mixtures.means.shape[2]
        turns = [np.zeros((span.stop - span.start, width), np.float32) for span in spans]
        for batch in batches(passages):
            task = EncoderFeatures([passage.samples for passage in batch], self.acoustic, self.encoder, self.levelling)
            for passage, frames in zip(batch, task.run(), strict=True):
                for turn, first, last in passage.spans:
                    if turn != NOBODY and len(turns[turn]):
                        turns[turn][passage.start + first - spans[turn].start :][: last - first] = frames[first:last]
        return turns


class AlignedSpeech(NamedTuple):
    alignments: list[Alignment | None]  # of each turn
    fits: list[np.ndarray | None]  # of each turn's frames, if it was aligned and judged
    report: Report  # on the audio file


class Aligning(NamedTuple):
    speech: Speech
    listener: Listener
    is_judged: bool
    device: str

    def run(self) -> AlignedSpeech:
        listener, model = self.listener, acoustic_model(self.listener.acoustic)
        alignments, fits, effort = [], list[np.ndarray | None](), Effort(WIDE_BEAMS, listener.stride)
        for turn, features in enumerate(listener.turn_features(self.speech, self.device, is_coarse=True)):
            words = self.speech.pronunciations(turn)
            alignment = force_align(model.hmms, model.mixtures, features, words, torch.device(self.device), effort)
            alignments.append(alignment)
            if alignment and self.is_judged:
                all_states = scorer(ModelSet(listener.acoustic), self.device)
                fits.append(frame_fits(all_states, features, alignment.states(model.hmms)))
            else:
                fits.append(None)
        return AlignedSpeech(alignments, fits, self.speech.source.report())
