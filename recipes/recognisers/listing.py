"""From a word graph to N-best lists that carry the rescoring model's scores."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lm.unknown_words import stand_in_ids
from recipes.models.language import LanguageModel, language_model, mixed, rescoring_source
from recipes.settings.sections import Models
from recipes.settings.shared import SharedSettings
from recognizer.rescoring import NBest
from recognizer.search.expansion import expand
from recognizer.search.word_graph import WordGraph
from recognizer.words.lexicon import FILLER


class Lister(NamedTuple):
    model: LanguageModel  # that rescores
    method: str  # `nbest`, `graph` or `none`
    n: int
    lm_weight: float  # by these two the hypotheses are found
    word_penalty: float
    expansion_beam: float  # for the method `graph`

    @classmethod
    def of(cls, system: SharedSettings, models: Models, expansion_beam: float) -> Lister:
        rescoring, search = system.rescoring, system.search
        model = mixed("rescoring", models)
        return cls(model, rescoring.method, rescoring.n, search.lm_weight, search.word_penalty, expansion_beam)

    def lists(self, graph: WordGraph, words: Sequence[str], nbest: Callable[..., Iterable[NBest]]) -> list[NBest]:
        """`nbest(graph, words, lm_weight=, word_penalty=, n=)` gives a graph's lists with the first pass's scores."""
        if self.method == "graph":
            ngrams, in_graph = language_model(self.model), np.unique(graph.word[graph.word != FILLER])
            ids = np.zeros(len(words), int)
            ids[in_graph] = stand_in_ids(ngrams, [words[word] for word in in_graph])
            graph = expand(graph, ngrams, ids, self.lm_weight, self.word_penalty, self.expansion_beam)
        sources = {} if self.method == "none" else {"rescoring": rescoring_source(self.model)}
        lists = nbest(graph, words, lm_weight=self.lm_weight, word_penalty=self.word_penalty, n=self.n)
        return [listed.scored_by(sources) for listed in lists]
