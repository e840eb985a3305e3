"""Word-by-word alignments of paired turns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from scoring.alignment.kernel import CORRECT, DELETED, INSERTED
from scoring.alignment.network import WordString, best_path
from scoring.alignment.rules import Rules
from scoring.files import StrPath
from scoring.formats.marks import NULL
from scoring.results import Alignment


class Pair(NamedTuple):
    """A turn's reference and hypothesis. The rest becomes the same fields of its Alignment."""

    reference: WordString
    hypothesis: WordString
    id: str = ""
    speaker: str = ""
    recording: str = ""
    channel: str = ""
    start: float | None = None
    end: float | None = None
    labels: tuple[str, ...] = ()


def _in_time_order(turn: Alignment) -> Alignment:
    """Where both sides have times, put each run of deletions and insertions in order of time."""
    assert turn.reference_words is not None and turn.hypothesis_words is not None
    places, run = [], 0
    for edit, said, heard in zip(turn.edits, turn.reference_words, turn.hypothesis_words, strict=True):
        word = said or heard
        run += edit in "CS"
        places.append((run, word.start if word and edit in "DI" else -1.0))
    order = sorted(range(len(places)), key=places.__getitem__)
    columns = ("reference", "hypothesis", "reference_words", "hypothesis_words")
    moved: dict[str, Any] = {name: [getattr(turn, name)[step] for step in order] for name in columns}
    return turn._replace(edits="".join(turn.edits[step] for step in order), **moved)


def align(pairs: Sequence[Pair], rules: Rules, file: StrPath | None = None) -> list[Alignment]:
    """Align every pair. On each side the transcripts must be all text or all timed words. `file` is for messages."""

    def name(number: int) -> str:
        return f"{file or 'the hypothesis'}, turn {pairs[number].id or number + 1}"

    path = best_path((pair.reference for pair in pairs), (pair.hypothesis for pair in pairs), rules, name)
    nodes = path.reference, path.hypothesis
    said, heard = (side.token[node] for side, node in zip(path.sides, nodes, strict=True))
    null = np.array([entry.shown == NULL for entry in path.entries])
    optional = np.array([entry.optional for entry in path.entries])
    forgiven = ((path.edit == DELETED) & optional[said]) | ((path.edit == INSERTED) & optional[heard])
    kept = ~(null[said] | null[heard])
    bounds = path.bounds - np.searchsorted(np.flatnonzero(~kept), path.bounds)
    spans = [slice(*span) for span in pairwise(bounds.tolist())]

    def by_turn(column: Sequence[Any]) -> list[Any]:
        return list(map(column.__getitem__, spans))

    shown = np.fromiter((entry.shown for entry in path.entries), object)
    edits = by_turn(np.where(forgiven, np.uint8(CORRECT), path.edit)[kept].tobytes().decode())
    texts = [by_turn(shown[token[kept]].tolist()) for token in (said, heard)]
    words = [
        by_turn([side.words[n] for n in node[kept].tolist()]) if side.words else [None] * len(pairs)
        for side, node in zip(path.sides, nodes, strict=True)
    ]
    columns = zip(edits, *texts, *words, strict=True)
    turns = [Alignment._make(pair[2:] + rest) for pair, rest in zip(pairs, columns, strict=True)]
    return list(map(_in_time_order, turns)) if all(side.words for side in path.sides) else turns
