"""Word graphs in HTK's Standard Lattice Format (the HTK Book, chapter 20), with words on the links."""

import re
from collections.abc import Sequence

from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.word_graph import WordGraph
from recognizer.words.lexicon import FILLER


def format_slf(
    graph: WordGraph, vocabulary: Sequence[str], name: str, start: float, lm_weight: float, word_penalty: float
) -> str:
    """A link's `l` is the probability of the word after it; along any whole path that sums to the same."""
    names = ["!NULL" if word == FILLER else _quoted(vocabulary[word]) for word in graph.word.tolist()]
    names[0] = "!NULL"
    times = (start + graph.time.clip(0) / FRAME_RATE).tolist()
    links = zip(*(column.tolist() for column in (graph.source, graph.target, graph.acoustic, graph.lm)), strict=True)
    return "".join(
        [
            f"VERSION=1.0\nUTTERANCE={_quoted(name)}\nlmscale={lm_weight:g} wdpenalty={word_penalty:g}\n",
            f"N={len(times)} L={len(graph.source)}\n",
            *(f"I={node} t={time:.2f}\n" for node, time in enumerate(times)),
            *(f"J={j} S={s} E={e} W={names[s]} a={a:.3f} l={lm:.4f}\n" for j, (s, e, a, lm) in enumerate(links)),
        ]
    )


def _quoted(word: str) -> str:
    """HTK reads a leading quote as the start of a quoted string."""
    return re.sub(r"""^['"]|\\""", r"\\\g<0>", word)
