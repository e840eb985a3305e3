"""Any other CTC model, such as wav2vec 2.0 or HuBERT, run by transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
lazy from transformers import AutoFeatureExtractor, AutoModelForCTC
lazy from transformers.models.auto.modeling_auto import MODEL_FOR_CTC_MAPPING_NAMES

from recognizer.data.audio import RATE
from recognizer.neural.transformers_models import SAFELY, loading
from scoring.files import InputError


class OtherModel:
    def __init__(self, folder: Path, dtype: torch.dtype, device: str = "cpu") -> None:
        self._extract, model = _load(folder, dtype)
        name = next((name for name in ("lm_head", "ctc_head") if hasattr(model, name)), None)
        if name is None or self._extract.sampling_rate != RATE:
            raise InputError("the model must hear 16 kHz audio and end in one linear layer", folder)
        head = getattr(model, name)
        self.head = head.weight.detach().flatten(1).float(), head.bias.detach().float()
        setattr(model, name, torch.nn.Identity())  # so that its logits are its last hidden states
        self._model, self._dtype, self._device = model.to(device).eval(), dtype, device
        in_one_second, in_five = map(len, self.encode([np.zeros(seconds * RATE, np.float32) for seconds in (1, 5)]))
        self.step = round(4 / (in_five - in_one_second), 2)  # seconds a frame

    def encode(self, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The last hidden states, (frames, width), of each piece of samples."""
        states = []
        for samples in pieces:
            inputs = self._extract(samples, sampling_rate=RATE, return_tensors="pt").to(self._device, self._dtype)
            with torch.inference_mode():
                states.append(self._model(**inputs).logits[0].float().cpu().numpy())
        return states


def _load(folder: Path, dtype: torch.dtype) -> tuple[Any, Any]:
    """The feature extractor and the model, with no code but transformers' own, no pickle and no download."""
    with loading(folder, MODEL_FOR_CTC_MAPPING_NAMES, "a CTC model"):
        extractor = AutoFeatureExtractor.from_pretrained(folder, **SAFELY)
        return extractor, AutoModelForCTC.from_pretrained(folder, dtype=dtype, use_safetensors=True, **SAFELY)
