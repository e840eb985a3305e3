"""From a word graph to N-best lists, with each hypothesis's score taken apart into what each source gave."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.front_end.spectra import FRAME_RATE
from recognizer.rescoring.confidence import SHARPNESS
from recognizer.rescoring.lists import NBest, Token
from recognizer.search.nbest import Stretch, stretches
from recognizer.search.word_graph import WordGraph, word_posteriors
from recognizer.words.lexicon import FILLER

# Takes a hypothesis's pronunciations and frames, and gives their ln likelihood under another acoustic model.
Realigner = Callable[[np.ndarray, slice], float]

_CONTEXT_WORDS = 4  # kept on each side of a list, which is enough for a 5-gram
_CONTEXT_ARCS = 8 * _CONTEXT_WORDS  # among which they are looked for, since fillers lie between them
_UNALIGNED = -1e4  # the `cross_word` score of a hypothesis that has too few frames for the other model


class _Arcs(NamedTuple):
    """What each arc of a graph says. Every array is (arcs,)."""

    word: np.ndarray
    start: np.ndarray  # frames
    end: np.ndarray
    is_spoken: np.ndarray  # its word is neither a filler nor <s>
    leads_to_filler: np.ndarray  # so its language score is a filler's weight, and not the first-pass model's


def nbest_lists(
    graph: WordGraph,
    vocabulary: Sequence[str],
    start: float,
    lm_weight: float,
    word_penalty: float,
    n: int,
    realign: Realigner | None = None,
) -> Iterator[NBest]:
    """The lists of a graph that starts `start` seconds into its recording. `realign` adds the source `cross_word`."""
    arcs = _arcs_of(graph)
    scores = graph.scores(lm_weight, word_penalty)
    posteriors = word_posteriors(graph, scores * SHARPNESS / lm_weight)
    starts, ends = np.round(start + np.stack([arcs.start, arcs.end]) / FRAME_RATE, 2)
    fits = (graph.acoustic / (arcs.end - arcs.start)).astype(float)
    token_fields = np.stack([starts, ends, posteriors.round(4), fits.round(3)], 1)  # (arcs, 4) all but the text

    def spoken_words(path: np.ndarray) -> list[str]:
        return [vocabulary[word] for word in arcs.word[path[arcs.is_spoken[path]]]]

    for stretch in stretches(graph, scores, posteriors, n):
        sources = _source_scores(graph, arcs, stretch, lm_weight, word_penalty)
        if realign:
            realigned = _realigned(graph, arcs, stretch, realign)
            sources["cross_word"] = (realigned - realigned[0] - sources["acoustic"]).clip(_UNALIGNED)

        # Each spoken arc is one token, however many hypotheses use it.
        token_arcs, uses = np.unique(stretch.arcs[arcs.is_spoken[stretch.arcs]], return_inverse=True)
        texts, fields = spoken_words(token_arcs), token_fields[token_arcs].tolist()
        token_numbers, bounds = uses.tolist(), [0, *np.cumsum(sources["words"], dtype=int).tolist()]
        yield NBest(
            before=spoken_words(stretch.before[-_CONTEXT_ARCS:])[-_CONTEXT_WORDS:],
            after=spoken_words(stretch.after[:_CONTEXT_ARCS])[:_CONTEXT_WORDS],
            tokens=[Token(text, *rest) for text, rest in zip(texts, fields, strict=True)],
            hypotheses=[token_numbers[first:stop] for first, stop in pairwise(bounds)],
            scores=sources,
        )


def _arcs_of(graph: WordGraph) -> _Arcs:
    word = graph.word[graph.source]
    return _Arcs(
        word=word,
        start=graph.time[graph.source],
        end=graph.time[graph.target],
        is_spoken=(word != FILLER) & (graph.source > 0),
        leads_to_filler=graph.word[graph.target] == FILLER,
    )


def _source_scores(
    graph: WordGraph, arcs: _Arcs, stretch: Stretch, lm_weight: float, word_penalty: float
) -> dict[str, np.ndarray]:
    """(hypotheses,) for each term of: score = acoustic + lm_weight * (first_pass + fillers) + word_penalty * words.

    The acoustic score is what the others leave over, and is given relative to the first hypothesis's.
    """
    numbers = np.arange(len(stretch.lengths))
    hypothesis_of_arc = numbers.repeat(stretch.lengths)
    words = np.bincount(hypothesis_of_arc[arcs.is_spoken[stretch.arcs]], minlength=len(numbers))

    # The opening anchor's arc counts here, since an arc carries the language score of the word after it.
    lm_arcs = np.concatenate([stretch.openers, stretch.arcs])
    hypothesis_of_lm_arc = np.concatenate([numbers, hypothesis_of_arc])
    lm, of_filler = graph.lm[lm_arcs], arcs.leads_to_filler[lm_arcs]
    fillers = np.bincount(hypothesis_of_lm_arc, np.where(of_filler, lm, 0))
    first_pass = np.bincount(hypothesis_of_lm_arc, np.where(of_filler, 0, lm))

    acoustic = stretch.scores - lm_weight * (fillers + first_pass) - word_penalty * words
    return {
        "acoustic": acoustic - acoustic[0],
        "first_pass": first_pass,
        "fillers": fillers,
        "words": words.astype(float),
    }


def _realigned(graph: WordGraph, arcs: _Arcs, stretch: Stretch, realign: Realigner) -> np.ndarray:
    """(hypotheses,) the other model's score of each with both its anchors, over the frames of the first."""
    after_anchor = np.split(stretch.arcs, np.cumsum(stretch.lengths)[:-1])
    paths = [np.r_[opener, rest].astype(int) for opener, rest in zip(stretch.openers, after_anchor, strict=True)]
    frames = slice(max(arcs.start[paths[0][0]], 0), arcs.end[paths[0][-1]])
    node_paths = [graph.source[path] for path in paths]
    return np.array([realign(graph.pronunciation[nodes[nodes > 0]], frames) for nodes in node_paths])  # without <s>
