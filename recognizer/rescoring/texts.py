"""An N-best list from another recogniser's alternatives, which have scores but no times."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from recognizer.rescoring.lists import NBest, Token

_UNKNOWN = 0.5  # stands for a word's posterior in the graph, as there is no graph


def list_from_texts(hypotheses: Sequence[list[str]], scores: Sequence[float], spans: np.ndarray) -> NBest:
    """`spans` is (words, 2), the times of the first hypothesis. The others' words take the times of those they replace.

    The scores become the source `acoustic`.
    """
    first, numbers = hypotheses[0], dict[Token, int]()
    starts, ends = np.r_[spans[:, 0], spans[-1:, 1].sum()], np.r_[spans[:1, 0].sum(), spans[:, 1]]  # at each gap
    listed = []
    for words in hypotheses:
        times: list[Sequence[float]] = []
        for edit, low, high, begin, end in SequenceMatcher(None, first, words, autojunk=False).get_opcodes():
            bounds = np.linspace(min(starts[low], ends[high]), max(starts[low], ends[high]), end - begin + 1)
            times += (spans[low:high] if edit == "equal" else np.c_[bounds[:-1], bounds[1:]]).round(2).tolist()
        tokens = [Token(word, start, stop, _UNKNOWN, 0.0) for word, (start, stop) in zip(words, times, strict=True)]
        listed.append([numbers.setdefault(token, len(numbers)) for token in tokens])
    return NBest([], [], list(numbers), listed, {"acoustic": np.array(scores, float) - scores[0]})
