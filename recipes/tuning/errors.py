"""The errors of a transcript's N-best lists, and the words of its oracles."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

import scoring
from recipes.registry import System
from recipes.transcripts import Utterance, lists_of, words_and_cues, written
from recognizer.rescoring import NBest
from recognizer.rescoring.oracle import Marked, Placed, graph_oracle, mark_lists
from scoring.formats.ctm import Word
from scoring.spoken import spoken


def marked_lists(utterances: Sequence[Utterance], first_pass: scoring.Result, system: System) -> list[Marked]:
    lists = [Placed(turn.recording, turn.channel, listed) for turn in utterances for listed in lists_of(turn.pieces)]
    return mark_lists(lists, first_pass, partial(_said, system=system))


def _said(word: str, system: System) -> list[str]:
    return spoken(word, system.form.language or "en").split() if system.form.is_written else written(word, system)


def oracle_words(
    utterances: Sequence[Utterance], marked: Sequence[Marked], system: System, from_graphs: bool
) -> Iterator[Word]:
    """The words with the fewest errors in the lists, or in the graphs."""
    remaining, spelling = iter(marked), partial(written, system=system)
    weights = {"acoustic": 1.0, "first_pass": 0.0, "rescoring": 0.0}
    for utterance in utterances:
        strings = []
        for piece in utterance.pieces:
            lists = list(islice(remaining, len(piece.lists)))
            if from_graphs and piece.graph is not None:
                reference = [word for listed in lists for word in listed.reference]
                strings.append(graph_oracle(piece.graph, piece.graph_words, piece.start, reference, spelling))
            else:
                strings += [listed.oracle for listed in lists]
        best = [NBest([], [], tokens, [list(range(len(tokens)))], {"acoustic": np.zeros(1)}) for tokens in strings]
        yield from words_and_cues(utterance.recording, utterance.channel, best, weights, system)[0]
