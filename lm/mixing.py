"""Linear interpolation, p(w | h) = sum of weight_i p_i(w | h), merged into one back-off model.

The mixture lists every n-gram of any model, with exactly that probability; the rest are reached by new
back-off weights (as in Stolcke, "SRILM", 2002). A model gives nothing to a word that it lacks.
"""

from collections.abc import Sequence

import numpy as np

from lm.backoff import renormalise, to_logprob, to_probability
from lm.measuring import known_word_logprobs
from lm.ngrams import END, ROOT, START, NgramModel, Trie, advance, parents
from lm.tables import blank_table, from_tables, to_tables
from lm.text.sources import Texts, sources_of
from lm.unknown_words import word_ids
from scoring.files import InputError
from scoring.kernels import kernel

_CONVERGED = 1e-6
_MOST_ITERATIONS = 1000


def fit_weights(models: Sequence[NgramModel], held_out: Texts) -> np.ndarray:
    """The weights that make a text likeliest, by expectation-maximisation. No model may have been trained on it."""
    blocks = (block for source in sources_of(held_out) for block in source.blocks())
    logprobs = np.hstack([logprobs for _, logprobs in known_word_logprobs(models, blocks)])
    probability = np.nan_to_num(to_probability(logprobs[:, ~np.isnan(logprobs).all(axis=0)]))
    weights = np.full(len(models), 1 / len(models))
    for _ in range(_MOST_ITERATIONS):
        joint = weights[:, None] * probability
        weights, before = (joint / joint.sum(axis=0)).mean(axis=1), weights
        if abs(weights - before).max() < _CONVERGED:
            break
    return weights


def mix(models: Sequence[NgramModel], weights: Sequence[float] | np.ndarray) -> NgramModel:
    """The mixture, over all the models' words. The weights are scaled to sum to 1; a model with none is left out."""
    shares = np.asarray(weights, float)
    if len(shares) != len(models):
        raise InputError(f"{len(models)} models need {len(models)} weights, not {len(shares)}")
    if not (np.isfinite(shares).all() and (shares >= 0).all() and shares.any()):
        raise InputError("the weights must be numbers of 0 or more, and not all 0")
    parts = [(model, share) for model, share in zip(models, shares / shares.sum(), strict=True) if share]

    mixture = _union([model for model, _ in parts])
    trie, parent = mixture.trie, parents(mixture.trie)
    total = np.zeros(len(parent))
    for model, share in parts:
        id_in_model = word_ids(model, mixture.words)
        known = np.array([word in model.ids for word in mixture.words])
        logprobs = _score_nodes(model.trie, parent, id_in_model[trie.word])
        total += np.where(known[trie.word], share * to_probability(logprobs), 0)
    trie.logprob[:] = to_logprob(total)
    return renormalise(mixture)


def _union(models: Sequence[NgramModel]) -> NgramModel:
    """A model that lists every n-gram of these, with its probabilities still to be set."""
    words = [START, END, *sorted({word for model in models for word in model.words} - {START, END})]
    ids = {word: number for number, word in enumerate(words)}
    listed: list[list[np.ndarray]] = [[] for _ in range(max(model.order for model in models))]
    for model in models:
        new_id = np.array([ids[word] for word in model.words], np.int32)
        for index, table in enumerate(to_tables(model)):
            listed[index].append(new_id[table.ids])
    listed[0] = [np.arange(len(words), dtype=np.int32)[:, None]]
    return from_tables(words, [blank_table(np.concatenate(parts)) for parts in listed])


@kernel
def _score_nodes(trie: Trie, parent: np.ndarray, word: np.ndarray) -> np.ndarray:
    """What `trie` gives each node of another trie, whose words are in its ids, -1 for those that it lacks."""
    logprobs, states = np.zeros(len(word)), np.full(len(word), ROOT, np.int32)
    for node in range(len(word)):
        if word[node] >= 0:
            state = ROOT if parent[node] == ROOT else states[parent[node]]
            logprobs[node], states[node] = advance(trie, state, word[node])
    return logprobs
