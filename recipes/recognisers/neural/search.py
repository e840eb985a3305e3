"""From a CTC model's hidden states to N-best lists."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.resident import resident
from recipes.models.encoders import Encoder, load_encoder, tokens
from recipes.models.language import LanguageModel, language_model
from recipes.recognisers.listing import Lister
from recipes.recognisers.neural.encoding import Encoded
from recipes.transcripts import Hypotheses
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural import adaptation
from recognizer.neural.checkpoint import Checkpoint
from recognizer.neural.graphs import OpenVocabulary, Weighting, join_words, lists_of, retimed
from recognizer.neural.spelling import read_spellings
from recognizer.neural.spotting import Beams, spot_words
from recognizer.neural.timing import word_times
from recognizer.neural.tokens import Listed, Tokens, list_words


class CtcSearch(NamedTuple):
    """All that the search needs beside a model's scores."""

    first_pass: LanguageModel
    beams: Beams
    weighting: Weighting
    lister: Lister
    lead: float  # seconds, as in the settings
    trail: float

    def hypotheses(
        self, emissions: np.ndarray, piece: Encoded, alphabet: Tokens, tree: Listed, written: dict[str, str]
    ) -> Hypotheses:
        """`emissions` are (frames, tokens) ln probabilities. `tree` and `written` are those of `listed_words`."""
        spotted = spot_words(emissions, alphabet, tree, self.beams)
        ticks = np.r_[piece.ticks, piece.ticks[-1] + 1]
        vocabulary = OpenVocabulary(language_model(self.first_pass))
        joined = join_words(spotted, ticks, vocabulary, written, self.weighting)
        times = word_times(emissions.argmax(1), piece.ticks / FRAME_RATE, piece.power, alphabet, self.lead, self.trail)
        lists = self.lister.lists(joined.graph, joined.words, lists_of)
        timed = [retimed(listed, joined, times, piece.start, piece.end) for listed in lists]
        return Hypotheses(piece.start, timed, graph=joined.graph, graph_words=joined.words)


class Searching(NamedTuple):
    piece: Encoded
    encoder: Encoder
    word_list: Path | None
    missed_bonus: float
    search: CtcSearch

    def run(self) -> Hypotheses:
        checkpoint = self.encoder.checkpoint
        emissions = adaptation.emissions(self.piece.states, load_encoder(self.encoder).head)
        emissions[self.piece.missed, tokens(checkpoint).blank] -= self.missed_bonus
        return self.search.hypotheses(
            emissions, self.piece, tokens(checkpoint), *listed_words(self.word_list, checkpoint)
        )


@resident(keep=1)
def listed_words(path: Path | None, checkpoint: Checkpoint) -> tuple[Listed, dict[str, str]]:
    """The tree of the listed spellings, and how each is written."""
    written = read_spellings(path, tokens(checkpoint)) if path else {}
    return list_words(written, tokens(checkpoint)), written
