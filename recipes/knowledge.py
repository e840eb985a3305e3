"""Knowledge sources for N-best rescoring that a system's settings can name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recipes.components import Component
from recipes.engine.workers import Workers
from recipes.recognisers.protocol import Recognised
from recipes.transcripts import Hypotheses
from recognizer.rescoring import NBest

MOST_CONTEXT = 500  # words


class Knowledge(Component, ABC):
    """Its fields are its settings. A weight under its name in `rescoring.weights.others` puts it to use."""

    @abstractmethod
    def score(self, hypotheses: list[list[str]]) -> Sequence[float] | np.ndarray:
        """A score for each hypothesis of one list; higher is better."""

    def score_lists(self, earlier: list[str], lists: Sequence[NBest], device: str) -> list[np.ndarray]:
        """The scores of consecutive lists. `earlier` is the first pass's words before them, for a source that cares."""
        return [listed.scored_by({type(self).__name__: self.score}).scores[type(self).__name__] for listed in lists]


class Consulting(NamedTuple):
    """It holds no weights and no other source's scores, so the cache serves every weight."""

    source: Knowledge
    earlier: list[str]
    lists: list[NBest]
    device: str

    def run(self) -> list[np.ndarray]:
        return self.source.score_lists(self.earlier, self.lists, self.device)


def with_knowledge(
    results: list[Recognised | Exception], sources: Mapping[str, Knowledge], workers: Workers
) -> list[Recognised | Exception]:
    """The results, with each source's scores in all their lists."""
    for name, source in sources.items():
        tasks = [Consulting(source, *piece, workers.device) for result in results for piece in _in_context(result)]
        scores = iter(workers.run(name, tasks))
        results = [_with_scores(result, name, scores) for result in results]
    return results


def _in_context(result: Recognised | Exception) -> Iterator[tuple[list[str], list[NBest]]]:
    """The lists of each piece that has any, after the words that came before them in the recording."""
    words: list[str] = []
    for pieces in () if isinstance(result, Exception) else result.turns:
        for piece in pieces:
            if piece.lists:
                yield words[-MOST_CONTEXT:], [replace(listed, scores={}) for listed in piece.lists]
                words += [listed.tokens[token].text for listed in piece.lists for token in listed.hypotheses[0]]


def _with_scores(
    result: Recognised | Exception, name: str, scores: Iterator[list[np.ndarray]]
) -> Recognised | Exception:
    def scored(piece: Hypotheses) -> Hypotheses:
        pairs = zip(piece.lists, next(scores) if piece.lists else (), strict=True)
        return piece._replace(lists=[replace(listed, scores=listed.scores | {name: added}) for listed, added in pairs])

    if isinstance(result, Exception):
        return result
    return result._replace(turns=[list(map(scored, pieces)) for pieces in result.turns])
