"""How many errors each hypothesis of each N-best list makes, and the best that the lists and the graphs allow."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

import scoring
from lm.ngrams import END, START
from recipes.registry import System
from recipes.transcripts import Utterance, words_and_cues, written
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.rescoring import NBest, Token
from recognizer.search.oracle import nearest_path
from recognizer.words.lexicon import FILLER
from scoring.formats.ctm import Word


class Marked(NamedTuple):
    """A list, with the reference words that fall to it."""

    listed: NBest
    reference: list[str]
    errors: np.ndarray  # (hypotheses,)


def mark_lists(utterances: Sequence[Utterance], result: scoring.Result, system: System) -> list[list[Marked]]:
    """For each utterance. `result` aligns the first hypotheses with the reference, without mapping rules."""
    lists = [(utterance, one) for utterance in utterances for piece in utterance.pieces for one in piece.lists]
    starts = sorted(
        (*_channel(utterance), one.tokens[one.hypotheses[0][0]].start, number)
        for number, (utterance, one) in enumerate(lists)
        if one.hypotheses[0]
    )
    references: list[list[str]] = [[] for _ in lists]
    for turn in result.turns:
        heard = turn.hypothesis_words or [None] * len(turn.edits)
        latest = next(filter(None, heard), None)  # a deleted word goes with the word before it
        for said, word in zip(turn.reference, heard, strict=True):
            if said and (latest := word or latest):
                place = bisect_right(starts, (*_channel(latest), latest.start, len(lists)))
                references[starts[place - 1][3]].append(said.lower().strip("()"))
    said_texts, heard_texts = {}, {}
    for number, (_, one) in enumerate(lists):
        texts = [" ".join(written(token.text, system)) for token in one.tokens]
        for rank, tokens in enumerate(one.hypotheses):
            key = f"{number:09}-{rank:05}"
            said_texts[key], heard_texts[key] = " ".join(references[number]), " ".join([texts[i] for i in tokens])
    turns = (
        sorted(scoring.score(said_texts, heard_texts, normalise=False).turns, key=lambda turn: turn.id) if lists else []
    )
    errors = (len(turn.edits) - turn.edits.count("C") for turn in turns)
    marked = (
        Marked(one, own, np.array(list(islice(errors, len(one.hypotheses)))))
        for (_, one), own in zip(lists, references, strict=True)
    )
    return [list(islice(marked, sum(len(piece.lists) for piece in utterance.pieces))) for utterance in utterances]


def _channel(heard: Utterance | Word) -> tuple[str, str]:
    return heard.recording.casefold(), heard.channel.casefold()


def list_oracle(utterance: Utterance, marked: Sequence[Marked], system: System) -> list[Word]:
    """The words of the hypotheses with the fewest errors."""
    best = [[one.tokens[i] for i in one.hypotheses[errors.argmin()]] for one, _, errors in marked]
    return _words(utterance, best, system)


def graph_oracle(utterance: Utterance, marked: Sequence[Marked], system: System) -> Iterator[Word]:
    """The words of the paths with the fewest errors."""
    remaining = iter(marked)
    for piece in utterance.pieces:
        start, graph, own = piece.start, piece.graph, list(islice(remaining, len(piece.lists)))
        if graph is None:
            yield from list_oracle(utterance, own, system)
            continue
        vocabulary, reference = piece.graph_words, [word for one in own for word in one.reference]
        texts = [
            "" if word == FILLER or vocabulary[word] in (START, END) else vocabulary[word]
            for word in graph.word.tolist()
        ]
        numbers = {word: number for number, word in enumerate(reference)}
        spelt = {text: " ".join(written(text, system)) for text in set(texts)}
        said = np.array([numbers.get(spelt[text], len(reference)) if spelt[text] else -1 for text in texts])
        arcs = nearest_path(graph, said[graph.source], np.array([numbers[word] for word in reference], int))
        times = start + graph.time / FRAME_RATE
        tokens = [
            Token(texts[a], times[a], times[b], 1, 0)
            for a, b in zip(graph.source[arcs], graph.target[arcs], strict=True)
            if texts[a]
        ]
        yield from _words(utterance, [tokens], system)


def _words(utterance: Utterance, strings: Sequence[list[Token]], system: System) -> list[Word]:
    lists = [NBest([], [], tokens, [list(range(len(tokens)))], {"acoustic": np.zeros(1)}) for tokens in strings]
    weights = {"acoustic": 1.0, "first_pass": 0.0, "rescoring": 0.0}
    return words_and_cues(utterance.recording, utterance.channel, lists, weights, system)[0]
