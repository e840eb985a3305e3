"""Whisper, which hears only what the segmenter takes for speech."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from recipes.engine.resident import compiled, resident
from recipes.engine.timing import timed_elsewhere
from recipes.engine.workers import Workers
from recipes.recognisers.outside.clips import Clip, ClipRecogniser, Language
from recipes.recognisers.pretrained import NamedModel
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses, TimedWord
from recognizer.data.audio import RATE
from recognizer.neural.checkpoint import Checkpoint, folder_of
from recognizer.whisper import windows
from recognizer.whisper.model import WINDOW, WhisperModel, converted
from recognizer.whisper.windows import Sound
from recognizer.words.forms import Form
from segmenter.pieces import Chopping

_BATCH = 6  # windows at a time
_SHORTEST, _LONGEST = 4.0, 10.0  # seconds of the clips that are packed: short, so that they fill a window well


class Whisper(NamedModel, ClipRecogniser):
    section = "whisper"

    model: str = Field("openai/whisper-large-v3-turbo", description="a Whisper model's name on Hugging Face")
    language: Language | None = Field(None, description="a code such as es; by default Whisper tells it")
    beam: int = Field(1, ge=1, le=20, description="hypotheses that its search keeps")
    precision: Literal["auto", "int8", "float16", "float32"] = Field("auto", description="`auto` is the fastest")
    pack: bool = Field(True, description="fill its 30 s windows with speech from the segmenter's turns")

    def form(self) -> Form:
        return Form(is_written=True, language=self.language)

    def resolved(self, device: str) -> Self:
        precision = {"auto": "int8" if device == "cpu" else "float16"}.get(self.precision, self.precision)
        return super().resolved(device).model_copy(update={"precision": precision})

    def chopping(self, system: SharedSettings, turns_are_given: bool) -> Chopping:
        if self.pack and not turns_are_given:
            return Chopping(system.chopping, _SHORTEST, _LONGEST)
        longest = min(system.chopper.longest, WINDOW / RATE - 1)  # a fixed cut may leave a little more
        return Chopping(system.chopping, min(system.chopper.shortest, longest), longest)

    def hear(self, clips: Sequence[Clip], system: SharedSettings, workers: Workers) -> list[Hypotheses | Exception]:
        model = Model(
            self.checkpoint(), self.resolved(workers.device).precision, workers.device, version("ctranslate2")
        )
        tasks = [
            Transcribing(batch, model, self.language, self.beam)
            for _, together in groupby(clips, lambda clip: id(clip.recording))
            for batch in _batches(self._windows(list(together)))
        ]
        batches = workers.run("whisper", tasks)
        return [Hypotheses(0.0, words=words) for batch in batches for words in batch]

    def _windows(self, clips: Sequence[Clip]) -> list[list[Sound]]:
        """Of one recording. Turns that were given are heard one by one."""
        meet = [abs(earlier.start + earlier.seconds - later.start) < 0.005 for earlier, later in pairwise(clips)]
        sounds = [Sound(clip.samples, follows) for clip, follows in zip(clips, [False, *meet], strict=True)]
        if not self.pack or clips[0].recording.turns_are_given:
            return [[sound] for sound in sounds]
        return [[sounds[number] for number in window] for window in windows.pack(sounds, across_gaps=True)]


def _batches(filled: list[list[Sound]]) -> list[list[list[Sound]]]:
    """Of about equal size, fixed by the recording alone."""
    bounds = np.linspace(0, len(filled), -(-len(filled) // _BATCH) + 1).round().astype(int)
    return [filled[first:stop] for first, stop in pairwise(bounds)]


class Model(NamedTuple):
    checkpoint: Checkpoint
    precision: str
    device: str
    library: str  # CTranslate2's version, for the cache's key


class Transcribing(NamedTuple):
    windows: list[list[Sound]]
    model: Model
    language: str | None
    beam: int

    def run(self) -> list[list[TimedWord]]:
        model = _load(self.model)
        with timed_elsewhere():
            return windows.hear(self.windows, lambda samples: model.transcribe(samples, self.language, self.beam))


@resident(keep=1)
def _load(model: Model) -> WhisperModel:
    """CTranslate2 needs its own version of CUDA, so it may fail on a GPU that torch can use."""
    checkpoint, precision, device, _ = model
    if device != "cpu":
        try:
            on_gpu = WhisperModel(folder_of(checkpoint), whisper_weights(checkpoint, precision), precision, device)
            on_gpu.transcribe([np.zeros(RATE, np.float32)], "en", 1)
            return on_gpu
        except (RuntimeError, ValueError) as error:
            logging.getLogger("hub4").warning("Whisper runs on the CPU, as CTranslate2 cannot use the GPU: %s", error)
    precision = "float32" if precision == "float32" else "int8"
    return WhisperModel(folder_of(checkpoint), whisper_weights(checkpoint, precision), precision, "cpu")


@compiled
def whisper_weights(checkpoint: Checkpoint, precision: str) -> dict[str, np.ndarray]:
    return converted(folder_of(checkpoint), precision)
