"""Any speech model that transformers' pipeline runs: CTC, transducer, or encoder and decoder."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
lazy from transformers import pipeline
lazy from transformers.models.auto import modeling_auto

from recipes.engine.resident import resident
from recipes.engine.workers import Workers
from recipes.recognisers.outside.clips import Clip, ClipRecogniser, Language
from recipes.recognisers.outside.timing import with_times
from recipes.recognisers.pretrained import NamedModel
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.data.audio import RATE
from recognizer.neural.checkpoint import Checkpoint, folder_of
from recognizer.neural.transformers_models import loading
from recognizer.words.forms import Form
from scoring.files import InputError
from scoring.formats.passages import Passage


class Transformers(NamedModel, ClipRecogniser):
    section = "transformers"

    model: str = Field("facebook/wav2vec2-base-960h", description="a speech model's name on Hugging Face")
    language: Language | None = Field(None, description="a code such as es, for a model that takes one")
    beam: int = Field(1, ge=1, le=20, description="hypotheses that an encoder and decoder's search keeps")

    def form(self) -> Form:
        return Form(is_written=True, language=self.language)

    def hear(self, clips: Sequence[Clip], system: SharedSettings, workers: Workers) -> list[Hypotheses | Exception]:
        checkpoint = self.checkpoint()
        tasks = [Piping(clip.samples, checkpoint, workers.device, self.language, self.beam) for clip in clips]
        return with_times(clips, workers.run("transformers", tasks), workers)


class Piping(NamedTuple):
    samples: np.ndarray
    checkpoint: Checkpoint
    device: str
    language: str | None
    beam: int

    def run(self) -> list[Passage]:
        recognise: Any = _load(self.checkpoint, self.device)
        options: dict[str, Any] = {"num_beams": self.beam} if recognise.type.startswith("seq2seq") else {}
        if self.language and getattr(recognise.generation_config if options else None, "is_multilingual", False):
            options["language"] = self.language
        try:
            text = recognise({"raw": self.samples, "sampling_rate": RATE}, generate_kwargs=options)["text"]
        except (ValueError, TypeError) as error:
            raise InputError(f"transformers cannot run this model ({error})", folder_of(self.checkpoint)) from None
        return [Passage(" ".join(text.split()))]


@resident(keep=1)
def _load(checkpoint: Checkpoint, device: str) -> Callable[..., Any]:
    tables = (getattr(modeling_auto, f"MODEL_FOR_{kind}_MAPPING_NAMES") for kind in ("CTC", "TDT", "SPEECH_SEQ_2_SEQ"))
    with loading(folder := folder_of(checkpoint), {kind for table in tables for kind in table}, "a speech model"):
        options: dict[str, Any] = {"device": device, "dtype": torch.float32, "model_kwargs": {"use_safetensors": True}}
        return pipeline("automatic-speech-recognition", str(folder), trust_remote_code=False, **options)
