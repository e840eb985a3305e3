"""From a CTC model's hidden states to N-best lists, and the adaptation that may come between."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.fingerprints import fingerprint
from recipes.engine.resident import resident
from recipes.settings.neural import Neural
from recipes.settings.sections import Model, Search
from recipes.stages import models
from recipes.stages.listing import rescoring_source
from recipes.stages.models import Grammar
from recipes.stages.neural import encoders
from recipes.stages.neural.encoders import Network
from recipes.stages.neural.encoding import Encoded
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural import adaptation
from recognizer.neural.adaptation import Transform
from recognizer.neural.checkpoint import Checkpoint
from recognizer.neural.graphs import OpenVocabulary, Weighting, join_words, lists_of, retimed
from recognizer.neural.spotting import Beams, spot_words
from recognizer.neural.timing import word_times
from recognizer.neural.tokens import Listed, letters_of, list_words, tokenise
from recognizer.rescoring import NBest
from recognizer.search.expansion import expand
from recognizer.search.word_graph import WordGraph
from recognizer.words.lexicon import entries

_PHONE = re.compile(r"[A-Za-z]{1,2}[0-2]?")


class Language(NamedTuple):
    first_pass: Model | Grammar
    rescoring: Model | Grammar
    words: Path | None
    method: str
    n: int


class Searched(NamedTuple):
    graph: WordGraph
    words: list[str]  # which the graph numbers
    lists: list[NBest]


def search_piece(piece: Encoded, network: Network, language: Language, search: Search, own: Neural) -> Searched:
    model, tokens = encoders.encoder(network), encoders.tokens(network.checkpoint)
    tree, written = word_list(language.words, network.checkpoint)
    beams = Beams(search.beam, max(own.listed_beam, search.beam), search.most_active)
    emissions = adaptation.emissions(piece.states, model.head)
    spotted = spot_words(emissions, tokens, tree, beams)
    weights = search.lm_weight, search.word_penalty
    weighting = Weighting(*weights, own.unknown_penalty, own.listed_bonus, search.graph_beam)
    ticks = np.r_[piece.ticks, piece.ticks[-1] + 1]
    joined = join_words(spotted, ticks, vocabulary(language.first_pass), written, weighting)
    graph = joined.graph
    if language.method == "graph":
        longer = vocabulary(language.rescoring)
        graph = expand(graph, longer.model, longer.ids(joined.words), *weights, search.graph_beam + search.beam)
    sources = {} if language.method == "none" else {"rescoring": rescoring_source(language.rescoring)}
    times = word_times(emissions.argmax(1), piece.ticks / FRAME_RATE, piece.power, tokens, own.lead, own.trail)
    lists = [
        retimed(listed.scored_by(sources), joined, times, piece.start, piece.end)
        for listed in lists_of(graph, joined.words, *weights, language.n)
    ]
    return Searched(joined.graph, joined.words, lists)


def adapt_pool(
    states: Sequence[np.ndarray],
    transcripts: Sequence[Sequence[str]] | None,
    network: Network,
    prior: float,
) -> Transform:
    """The transform that best fits the pieces to their words or, without any, to the model's own best guess."""
    head, tokens = encoders.encoder(network).head, encoders.tokens(network.checkpoint)
    if transcripts is None:
        targets = [adaptation.best_path(adaptation.emissions(piece, head), tokens.blank) for piece in states]
    else:
        targets = [tokenise(words, tokens) for words in transcripts]
    return adaptation.estimate(states, targets, head, tokens.blank, prior)


def identity(network: Network) -> str:
    """What ties transforms to a model, wherever its files are and whatever its precision: its output layer."""
    return fingerprint(encoders.encoder(network).head[0].bfloat16().float().cpu().numpy())


@resident(keep=3)
def vocabulary(model: Model | Grammar) -> OpenVocabulary:
    return OpenVocabulary(models.language_model(model))


@resident(keep=1)
def word_list(path: Path | None, checkpoint: Checkpoint) -> tuple[Listed, dict[str, str]]:
    """The tree of the listed spellings, and how each is written: `zurich` is `zürich` if the model has no ü."""
    tokens = encoders.tokens(checkpoint)
    alphabet, written, unspelt = set(tokens.texts), {}, []
    for _, entry, _, rest in entries(path) if path else ():
        phrase = [entry] if all(map(_PHONE.fullmatch, rest)) else [entry, *rest]
        for word in filter(None, map(letters_of, re.split(r"[-_,;]", "_".join(phrase)))):
            plain = letters_of(unicodedata.normalize("NFKD", word.casefold()).encode("ascii", "ignore").decode())
            spelling = next((form for form in (word, plain) if form and set(form) <= alphabet), None)
            if spelling:
                written[spelling] = word
            else:
                unspelt.append(word)
    if unspelt:
        logging.getLogger("hub4").warning("%s: the model cannot spell %s", path, ", ".join(unspelt[:10]))
    return list_words(written, tokens), written
