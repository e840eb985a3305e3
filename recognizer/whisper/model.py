"""From 30 s windows of samples to Whisper's words, with times from its attention."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
lazy import ctranslate2
lazy from tokenizers import Tokenizer

from recognizer.data.audio import RATE
from recognizer.front_end.spectra import HOP
from recognizer.neural.checkpoint import CONFIG, read_json
from recognizer.neural.log_mel import slaney_filters
from recognizer.neural.transformers_models import loading
from recognizer.words.timed import TimedWord
from scoring.files import InputError

WINDOW = 30 * RATE  # samples
_SIZE, _FLOOR, _RANGE = 400, 1e-10, 8.0  # of the spectra: samples, the least energy, and the log10 below the peak
_STEP = 0.02  # seconds of one of the encoder's frames
_LONGEST_PERIOD, _LOOP_TURNS, _SHORTEST_LOOP = 40, 3, 24  # a loop: so many tokens at most, repeated, over so many
_LONGEST_WORD, _USUAL_WORD = 1.5, 0.6  # seconds: a word that is longer than the first holds a pause
_UNSPACED = ("zh", "yue", "ja", "th", "lo", "my")  # languages that are written without spaces


def converted(folder: Path, precision: str) -> dict[str, np.ndarray]:
    """The bytes of each file of a transformers checkpoint in CTranslate2's format."""
    with loading(folder, ["whisper"], "a Whisper model"), TemporaryDirectory() as scratch:
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        out = Path(converter.convert(str(Path(scratch, "model")), quantization=precision))
        return {file.name: np.fromfile(file, np.uint8) for file in out.iterdir()}


def log_mel(samples: np.ndarray, bands: int) -> np.ndarray:
    """(bands, 3000) for a window that is filled up with silence."""
    padded = torch.from_numpy(np.pad(samples, (0, WINDOW - len(samples))))
    spectra = torch.stft(padded, _SIZE, HOP, window=torch.hann_window(_SIZE), return_complex=True)[:, :-1]
    energies = (slaney_filters(bands, _SIZE).T @ (spectra.real.square() + spectra.imag.square())).clamp(_FLOOR).log10()
    return (energies.clamp(energies.max() - _RANGE) / 4 + 1).numpy()


def before_loop(tokens: list[int]) -> list[int]:
    """The tokens up to where they begin to repeat one phrase over and over, if they do."""
    for period in range(1, _LONGEST_PERIOD + 1):
        run, needed = 0, max(_LOOP_TURNS * period, _SHORTEST_LOOP)
        for place in range(period, len(tokens)):
            run = run + 1 if tokens[place] == tokens[place - period] else 0
            if run >= needed:
                return tokens[: place + 1 - run]
    return tokens


class WhisperModel:
    def __init__(self, folder: Path, files: Mapping[str, np.ndarray], precision: str, device: str) -> None:
        # Each call computes on one thread, as every task does. The replicas share their weights.
        replicas = (os.process_cpu_count() or 1) if device == "cpu" else 1
        contents = {name: content.tobytes() for name, content in files.items()}
        self._model = ctranslate2.models.Whisper(
            folder.name, device, compute_type=precision, inter_threads=replicas, intra_threads=1, files=contents
        )
        self._bands = read_json(folder / CONFIG).get("num_mel_bins", 80)
        if not (folder / "tokenizer.json").is_file():
            raise InputError("not a whole Whisper model: it has no tokenizer.json", folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def transcribe(self, windows: Sequence[np.ndarray], language: str | None, beam: int) -> list[list[TimedWord]]:
        """The words of each window. With no `language`, it is the one that is likeliest over all of them."""
        features = np.stack([log_mel(samples, self._bands) for samples in windows])
        encoded = self._model.encode(ctranslate2.StorageView.from_array(features))
        language = language or self._likeliest_language(encoded)
        opening, end = self._opening(language), self._tokenizer.token_to_id("<|endoftext|>")
        prompt = [*opening, self._tokenizer.token_to_id("<|notimestamps|>")]
        results = self._model.generate(encoded, [prompt] * len(windows), beam_size=beam)
        tokens = [before_loop([token for token in result.sequences_ids[0] if token < end]) for result in results]
        frames = [max(len(samples) // HOP, 2) for samples in windows]
        alignments = self._model.align(encoded, opening, tokens, frames)
        return [self._words(*pair, language) if pair[0] else [] for pair in zip(tokens, alignments, strict=True)]

    def _likeliest_language(self, encoded: Any) -> str:
        votes = Counter[str]()
        for probabilities in self._model.detect_language(encoded) if self._model.is_multilingual else ():
            votes.update(dict(probabilities))
        return votes.most_common(1)[0][0].strip("<|>") if votes else "en"

    def _opening(self, language: str) -> list[int]:
        names = ["startoftranscript", language, "transcribe"] if self._model.is_multilingual else ["startoftranscript"]
        tokens = [self._tokenizer.token_to_id(f"<|{name}|>") for name in names]
        if None in tokens or not (self._model.is_multilingual or language == "en"):
            raise InputError(f"this Whisper model has no language {language!r}; give a code such as en or es")
        return [token for token in tokens if token is not None]

    def _words(self, tokens: list[int], alignment: Any, language: str) -> list[TimedWord]:
        """A token starts at the frame where the path through the attention weights reaches it."""
        token_on_path, frame_on_path = np.array(alignment.alignments).T
        times = frame_on_path[np.searchsorted(token_on_path, range(len(tokens) + 1)).clip(max=len(frame_on_path) - 1)]
        texts, words = [self._tokenizer.decode([token]) for token in tokens], list[TimedWord]()
        firsts = [0]
        for place, text in enumerate(texts[1:], 1):
            is_whole = language in _UNSPACED and "\ufffd" not in self._tokenizer.decode(tokens[firsts[-1] : place])
            if text.startswith(" ") or (is_whole and (text.isalpha() or "\ufffd" in text)):
                firsts.append(place)
        for first, stop in pairwise([*firsts, len(tokens)]):
            # A pause goes to the punctuation after a word or, failing that, to the word after it.
            last = max((n for n in range(first, stop) if texts[n].strip(' .,?!:;"')), default=first)
            start, end = (_STEP * float(times[place]) for place in (first, last + 1))
            if end - start > _LONGEST_WORD:
                start = end - _USUAL_WORD
            confidence = float(np.prod(alignment.text_token_probs[first : last + 1]))
            words += [
                TimedWord(text, start, end, confidence) for text in self._tokenizer.decode(tokens[first:stop]).split()
            ]
        return words
