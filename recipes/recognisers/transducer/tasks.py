"""The transducer's units of work."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.resident import resident
from recipes.models.encoders import Encoder, load_decoder, load_encoder
from recipes.models.language import LanguageModel, rescoring_source
from recipes.transcripts import Hypotheses
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.hearing import Heard, Hearing, hear
from recognizer.neural.spelling import read_spellings
from recognizer.neural.tdt.lists import nbest_lists, place_of, timed
from recognizer.neural.tdt.search import Beams, WordList, decode
from recognizer.neural.tdt.words import Rivalled, rivalled_words
from recognizer.rescoring import KnowledgeSource
from scoring.spoken import spoken
from segmenter.passages import NOBODY, Span


class Listening(NamedTuple):
    passages: Sequence[np.ndarray]  # of samples
    encoder: Encoder
    hearing: Hearing

    def run(self) -> list[Heard]:
        return hear(load_encoder(self.encoder), self.passages, self.hearing)


class Decoding(NamedTuple):
    passages: Sequence[Heard]
    encoder: Encoder
    beams: Beams
    word_list: Path | None
    listed_bonus: float

    def run(self) -> list[Rivalled]:
        decoder = load_decoder(self.encoder.checkpoint, self.encoder.device)
        listed = listed_words(self.word_list, self.encoder)
        decoded = decode(decoder, [heard.states for heard in self.passages], self.beams, listed)
        return [
            rivalled_words(paths, heard, decoder, listed.words, self.listed_bonus)
            for paths, heard in zip(decoded, self.passages, strict=True)
        ]


class Listing(NamedTuple):
    """A passage's lists, for each turn that it has a part of."""

    said: Rivalled
    power: np.ndarray  # of each hundredth of a second
    start: int  # hundredths of a second into the recording
    spans: Sequence[Span]
    n: int
    rescoring: LanguageModel | None
    language: str

    def run(self) -> list[tuple[int, Hypotheses]]:
        words = self.said.words
        places = [place_of(new.first, words, NOBODY not in (old.turn, new.turn)) for old, new in pairwise(self.spans)]
        passage, sources, turns = timed(self.said, self.start, self.power), self._sources(), []
        for span, (first, stop) in zip(self.spans, pairwise(accumulate([0, *places, len(words)], max)), strict=True):
            if span.turn != NOBODY:
                lists = list(nbest_lists(passage, range(first, stop), self.n))
                turns.append((span.turn, Hypotheses((self.start + span.first) / FRAME_RATE, lists).scored_by(sources)))
        return turns

    def _sources(self) -> dict[str, KnowledgeSource]:
        """An n-gram model is given the words as they are spoken."""
        if self.rescoring is None:
            return {}
        score = rescoring_source(self.rescoring)
        return {"rescoring": lambda lists: score([spoken(" ".join(words), self.language).split() for words in lists])}


@resident(keep=1)
def listed_words(path: Path | None, encoder: Encoder) -> WordList:
    tokens = load_decoder(encoder.checkpoint, encoder.device).tokens
    return WordList(read_spellings(path, tokens) if path else {}, tokens)
