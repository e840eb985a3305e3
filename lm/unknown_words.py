"""A word that a model lacks is scored as <unk> or, in a model without <unk>, as the rarest word."""

from collections.abc import Iterable

import numpy as np

from lm.ngrams import NEVER, UNKNOWN, NgramModel

NO_ID = -1


def word_ids(model: NgramModel, words: Iterable[str], without_unk: int = NO_ID) -> np.ndarray:
    """(words,) int32: the model's id of each word. One that it lacks gets the id of <unk>, or else `without_unk`."""
    ids, unknown = model.ids, model.ids.get(UNKNOWN, without_unk)
    return np.array([ids.get(word, unknown) for word in words], np.int32)


def stand_in_ids(model: NgramModel, words: Iterable[str]) -> np.ndarray:
    """`word_ids` for a search, which needs a word of the model in every place."""
    return word_ids(model, words, rarest_word(model))


def rarest_word(model: NgramModel) -> int:
    """The id of the least likely word that can occur at all, which <s> cannot."""
    unigrams = model.trie.logprob[model.nodes(1)]
    return int(np.where(unigrams > NEVER, unigrams, np.inf).argmin())
