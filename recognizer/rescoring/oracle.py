"""How many errors each hypothesis of each N-best list makes, and the best that the lists and the graphs allow."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

import scoring
from lm.ngrams import END, START
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.rescoring.lists import NBest, Token
from recognizer.search.oracle import nearest_path
from recognizer.search.word_graph import WordGraph
from recognizer.words.lexicon import FILLER

Spelling = Callable[[str], list[str]]  # what a word of the language model is in a transcript


class Placed(NamedTuple):
    recording: str
    channel: str
    listed: NBest


class Marked(NamedTuple):
    """A list, with the reference words that fall to it."""

    listed: NBest
    reference: list[str]
    errors: np.ndarray  # (hypotheses,)

    @property
    def oracle(self) -> list[Token]:
        """The hypothesis with the fewest errors."""
        return [self.listed.tokens[i] for i in self.listed.hypotheses[self.errors.argmin()]]


def mark_lists(lists: Sequence[Placed], result: scoring.Result, spelling: Spelling) -> list[Marked]:
    """`result` aligns the lists' first hypotheses with the reference, without mapping rules."""
    references, said, heard = _references(lists, result), {}, {}
    for number, (*_, listed) in enumerate(lists):
        texts = [" ".join(spelling(token.text)) for token in listed.tokens]
        for rank, tokens in enumerate(listed.hypotheses):
            key = f"{number:09}-{rank:05}"
            said[key], heard[key] = " ".join(references[number]), " ".join([texts[i] for i in tokens])
    turns = sorted(scoring.score(said, heard, normalise=False).turns, key=lambda turn: turn.id)
    errors = (len(turn.edits) - turn.edits.count("C") for turn in turns)
    return [
        Marked(listed, reference, np.array(list(islice(errors, len(listed.hypotheses)))))
        for (*_, listed), reference in zip(lists, references, strict=True)
    ]


def _references(lists: Sequence[Placed], result: scoring.Result) -> list[list[str]]:
    """A reference word falls to the list of the word that it is aligned with, or if deleted, of the word before."""
    starts = sorted(
        (recording.casefold(), channel.casefold(), listed.tokens[listed.hypotheses[0][0]].start, number)
        for number, (recording, channel, listed) in enumerate(lists)
        if listed.hypotheses[0]
    )
    references: list[list[str]] = [[] for _ in lists]
    for turn in result.turns:
        heard = turn.hypothesis_words or [None] * len(turn.edits)
        latest = next(filter(None, heard), None)
        for said, word in zip(turn.reference, heard, strict=True):
            if said and (latest := word or latest):
                place = (latest.recording.casefold(), latest.channel.casefold(), latest.start, len(lists))
                *_, number = starts[bisect_right(starts, place) - 1]
                references[number].append(said.lower().strip("()"))
    return references


def graph_oracle(
    graph: WordGraph, vocabulary: Sequence[str], start: float, reference: Sequence[str], spelling: Spelling
) -> list[Token]:
    """The path with the fewest errors. The graph begins `start` seconds into the recording."""
    texts = ["" if w == FILLER or vocabulary[w] in (START, END) else vocabulary[w] for w in graph.word.tolist()]
    numbers = {word: number for number, word in enumerate(reference)}
    spelt = {text: " ".join(spelling(text)) for text in set(texts)}
    said = np.array([numbers.get(spelt[text], len(reference)) if spelt[text] else -1 for text in texts])
    arcs = nearest_path(graph, said[graph.source], np.array([numbers[word] for word in reference], int))
    times = start + graph.time / FRAME_RATE
    return [
        Token(texts[source], times[source], times[target], 1, 0)
        for source, target in zip(graph.source[arcs], graph.target[arcs], strict=True)
        if texts[source]
    ]
