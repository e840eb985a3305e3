"""Words without times get them from our aligner, with the seed's acoustic model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from recipes.engine.workers import Workers
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.recognisers.outside.clips import Clip
from recipes.transcripts import Hypotheses, TimedWord
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.front_end.stretches import band_energies, normalised_cepstra, projected
from recognizer.search.forced import force_align
from recognizer.search.text_times import stretches, word_spans
from scoring.formats.passages import Passage
from scoring.spoken import spoken_by_word


class Timing(NamedTuple):
    samples: np.ndarray
    passages: list[Passage]

    def run(self) -> list[TimedWord]:
        return timed_words(self.passages, [self.samples])


def with_times(
    clips: Sequence[Clip], results: Sequence[list[Passage] | Exception], workers: Workers
) -> list[Hypotheses | Exception]:
    """What was said in each clip, as timed words."""
    tasks = [Timing(clip.samples, said) for clip, said in zip(clips, results, strict=True) if isinstance(said, list)]
    words = iter(workers.run("time words", tasks))
    return [said if isinstance(said, Exception) else Hypotheses(0.0, words=next(words)) for said in results]


def timed_words(passages: Sequence[Passage], blocks: Iterable[np.ndarray]) -> list[TimedWord]:
    """The words of some passages. The samples are read only if a word lacks its time."""
    passages = [passage for passage in passages if passage.text.strip()]
    if all(passage.words for passage in passages):
        words = (word for passage in passages for word in passage.words)
        return [TimedWord(word.text, word.start, word.end, word.confidence) for word in words]
    energies = band_energies(blocks, acoustic_model("seed").front_end, "cpu")
    return [
        word
        for text, frames in stretches(passages, len(energies))
        for word in _aligned(text.split(), energies[frames], frames.start / FRAME_RATE)
    ]


def _aligned(words: Sequence[str], energies: np.ndarray, start: float) -> list[TimedWord]:
    model, said, alignment = acoustic_model("seed"), spoken_by_word(words), None
    dictionary = pronouncing.Dictionary("seed", None, tuple(model.phones))
    vocabulary = {part for parts in said for part in parts}
    lexicon, _ = pronouncing.pronunciations(dictionary, vocabulary)
    sayable = [(number, part) for number, parts in enumerate(said) for part in parts if part in lexicon]
    if sayable and len(energies):
        (cepstra,) = normalised_cepstra([energies], [0], model.front_end)
        features, variants = projected(cepstra, model.projection, "cpu"), [lexicon[part] for _, part in sayable]
        alignment = force_align(model.hmms, model.mixtures, features, variants, torch.device("cpu"))
    spans = start + word_spans(alignment, [number for number, _ in sayable], words, len(energies) / FRAME_RATE)
    return [TimedWord(word, *span) for word, span in zip(words, spans.round(2).tolist(), strict=True)]
