"""Knowledge sources: anything that gives each hypothesis of a list a score."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from lm.ngrams import END
from recognizer.search.bigram import LN10

# Takes hypotheses as lists of words, `</s>` being a pause between sentences, and gives each a score.
KnowledgeSource = Callable[[list[list[str]]], Sequence[float] | np.ndarray]


def language_model_source(score_sentences: Callable[[list[list[str]]], np.ndarray]) -> KnowledgeSource:
    """A knowledge source in ln, from a function that gives the log10 probabilities of whole sentences."""

    def source(hypotheses: list[list[str]]) -> np.ndarray:
        sentences = [
            (number, tuple(words))
            for number, hypothesis in enumerate(hypotheses)
            for is_pause, words in groupby(hypothesis, END.__eq__)
            if not is_pause
        ]
        distinct = list(dict.fromkeys(words for _, words in sentences)) or [()]  # hypotheses share most sentences
        logprobs = dict(zip(distinct, score_sentences([list(words) for words in distinct]), strict=True))
        hypothesis_of_sentence = np.array([number for number, _ in sentences], int)
        return LN10 * np.bincount(hypothesis_of_sentence, [logprobs[words] for _, words in sentences], len(hypotheses))

    return source
