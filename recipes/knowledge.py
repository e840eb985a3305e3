"""Knowledge sources for N-best rescoring that a system's settings can name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched, chain, islice
from typing import NamedTuple

import numpy as np

from recipes.components import Component
from recipes.engine.workers import Workers
from recipes.recognisers.protocol import RecognisedTurn
from recipes.transcripts import Hypotheses
from recognizer.rescoring import KnowledgeSource, NBest

MOST_CONTEXT = 500  # words
_TURNS_AT_A_TIME = 200  # enough to keep the cores busy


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
    turns: Iterable[RecognisedTurn], sources: Mapping[str, Knowledge | KnowledgeSource], workers: Workers
) -> Iterator[RecognisedTurn]:
    """The turns, with each source's scores in all their lists. A plain function is called here, and is not cached."""
    said: dict[tuple[str, str], list[str]] = {}  # the first pass's last words, by recording and channel
    for some in batched(turns, _TURNS_AT_A_TIME if sources else 1, strict=False):
        pieces, contexts = [piece for turn in some for piece in turn.pieces], []
        for turn in some if sources else ():
            for piece in turn.pieces:
                contexts.append(earlier := said.get((turn.recording, turn.channel), []))
                best = [listed.tokens[token].text for listed in piece.lists for token in listed.hypotheses[0]]
                said[turn.recording, turn.channel] = [*earlier, *best][-MOST_CONTEXT:]
        for name, source in sources.items():
            if isinstance(source, Knowledge):
                pieces = _consulted(pieces, contexts, name, source, workers)
            else:
                pieces = [piece.scored_by({name: source}) for piece in pieces]
        scored = iter(pieces)
        yield from (turn._replace(pieces=list(islice(scored, len(turn.pieces)))) for turn in some)


def _consulted(
    pieces: Sequence[Hypotheses], contexts: Sequence[list[str]], name: str, source: Knowledge, workers: Workers
) -> list[Hypotheses]:
    tasks = [
        Consulting(source, earlier, [replace(listed, scores={}) for listed in piece.lists], workers.device)
        for piece, earlier in zip(pieces, contexts, strict=True)
        if piece.lists
    ]
    scores = chain(*workers.run(name, tasks))
    return [
        piece._replace(lists=[replace(listed, scores=listed.scores | {name: next(scores)}) for listed in piece.lists])
        for piece in pieces
    ]
