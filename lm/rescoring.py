"""Whole-sentence scores for N-best lists: KenLM for its own binary files, and our trie for everything else."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lm.formats import is_kenlm_binary, load, model_path
from lm.measuring import score_words
from lm.ngrams import END, START, NgramModel, fold
from lm.text.compounds import Compounds
from lm.unknown_words import rarest_word, word_ids
from scoring.files import InputError, StrPath

SentenceScorer = Callable[[Sequence[Sequence[str]]], np.ndarray]


def sentence_scorer(model: StrPath | NgramModel) -> SentenceScorer:
    """A function from sentences, each a list of words without sentence marks, to their log10 probabilities.

    The end of the sentence is scored too. A word that the model lacks scores as <unk> or, where a model
    has no <unk>, as its rarest word (KenLM: -100).
    """
    if isinstance(model, NgramModel):
        return _trie_scorer(model)
    path = model_path(model)
    return _kenlm_scorer(path) if is_kenlm_binary(path) else _trie_scorer(load(path))


def _trie_scorer(model: NgramModel) -> SentenceScorer:
    compounds, rarest = Compounds(model.words), float(model.trie.logprob[rarest_word(model)])
    id_of = cache(lambda word: int(word_ids(model, [fold(word)])[0]))

    def score(sentences: Sequence[Sequence[str]]) -> np.ndarray:
        words, starts = list[str](), []
        for sentence in map(_words, sentences):
            starts.append(len(words))
            words += START, *(compounds.join(map(fold, sentence)) if compounds else sentence), END
        ids = np.fromiter(map(id_of, words), np.int32, len(words))
        logprobs = score_words(model.trie, ids, model.ids[START], model.start_state)
        return np.add.reduceat(np.nan_to_num(logprobs, nan=rarest), np.array(starts, int))

    return score


def _kenlm_scorer(path: Path) -> SentenceScorer:
    try:
        import kenlm
    except ImportError:
        cause = (
            "a KenLM binary needs the kenlm package: run hub4's scripts/install-kenlm, or give the ARPA file instead"
        )
        raise InputError(cause, path) from None
    try:
        model = kenlm.Model(str(path))
    except OSError as error:
        raise InputError(" ".join(str(error).split()), path) from None

    @cache
    def spelling(word: str) -> str:
        return next((form for form in (fold(word), fold(word).upper()) if form in model), word)

    return lambda sentences: np.array([model.score(" ".join(map(spelling, _words(words)))) for words in sentences])


def _words(sentence: Sequence[str]) -> Sequence[str]:
    return sentence.split() if isinstance(sentence, str) else sentence
