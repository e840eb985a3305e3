"""Small random models, and the slow obvious scores that the fast ones must equal."""

from itertools import pairwise, product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from lm.tables import Table, from_tables
from recognizer.acoustics.hmms import ALONE, FIRST, INSIDE, LAST, Hmms
from recognizer.acoustics.mixtures import Mixtures

PHONES, SILENCE = 4, 0


def random_mixtures(rng, sizes, codebooks, streams=1, width=3, spread=3.0):
    sizes, codebooks = np.array(sizes), np.array(codebooks)
    shape = (streams, sizes.sum(), width)
    weights = np.hstack([rng.dirichlet(np.full(size, 3.0), streams) for size in sizes[codebooks]])
    means, variances = spread * rng.standard_normal(shape), rng.uniform(0.5, 1.5, shape)
    return Mixtures(*(array.astype(np.float32) for array in (means, variances, weights)), sizes, codebooks)


def own_gaussians(mixtures, state):
    codebook = mixtures.codebooks[state]
    gaussians = np.arange(*mixtures.first_gaussian[codebook : codebook + 2])
    return gaussians, mixtures.weights[:, slice(*mixtures.first_weight[state : state + 2])]


def slow_joint(mixtures, frame, state):
    """(streams, Gaussians of the state) ln weight times density."""
    gaussians, weights = own_gaussians(mixtures, state)
    x = frame.reshape(len(weights), 1, -1)
    return np.log(weights) + norm.logpdf(x, mixtures.means[:, gaussians], mixtures.variances[:, gaussians] ** 0.5).sum(
        2
    )


def slow_score(mixtures, frame, state):
    return logsumexp(slow_joint(mixtures, frame, state), axis=1).sum()


def draw(rng, mixtures, states):
    frames = np.empty((len(states), *mixtures.means[:, 0].shape), np.float32)
    for state in np.unique(states):
        gaussians, weights = own_gaussians(mixtures, state)
        for stream, shares in enumerate(weights.astype(float)):
            chosen = rng.choice(gaussians, (states == state).sum(), p=shares / shares.sum())
            frames[states == state, stream] = rng.normal(
                mixtures.means[stream, chosen], mixtures.variances[stream, chosen] ** 0.5
            )
    return frames.reshape(len(states), -1)


def random_hmms(rng, variants=3):
    """Each phone but the pause has a few HMMs, dealt out to its contexts at random."""
    triphones = np.arange(PHONES)[:, None, None] * variants + rng.integers(variants, size=(4, PHONES, PHONES, PHONES))
    triphones[:, SILENCE] = 0
    states = np.arange(3 * PHONES * variants, dtype=np.int32).reshape(-1, 3)
    return Hmms(
        triphones.astype(np.int32), states, np.log(rng.uniform(0.3, 0.8, states.size)).astype(np.float32), SILENCE
    )


def random_ngrams(rng, words, order):
    """Listed n-grams are at least as likely as backing off, as in any interpolated model."""
    names = ["<s>", "</s>", *words]
    tables = []
    for n in range(1, order + 1):
        rows = np.array(list(product(range(len(names)), repeat=n)), np.int32)
        rows = rows if n == 1 else rows[rng.random(len(rows)) < 0.5]
        logprob = rng.uniform(-1.5, -1, len(rows)) + 0.45 * (n - 1)
        tables.append(Table(rows, logprob.astype(np.float32), rng.uniform(-0.6, -0.1, len(rows)).astype(np.float32)))
    return from_tables(names, tables)


def chain_score(hmms, spoken, fillers, scores):
    """The best alignment of some words' phones with all of (frames, states) ln likelihoods."""
    edges = [
        [SILENCE],
        *([SILENCE] if filler else word for word, filler in zip(spoken, fillers, strict=True)),
        [SILENCE],
    ]
    models = []
    for n, word in enumerate(spoken):
        phones = [SILENCE, *word, SILENCE] if fillers[n] else [edges[n][-1], *word, edges[n + 2][0]]
        places = [ALONE] if len(word) == 1 else [FIRST, *[INSIDE] * (len(word) - 2), LAST]
        models += [hmms.triphones[place, phones[k + 1], phones[k], phones[k + 2]] for k, place in enumerate(places)]
    states = hmms.states[models].ravel()
    stay, move = hmms.stay[states].astype(float), np.log1p(-np.exp(hmms.stay[states].astype(float)))
    best = np.where(np.arange(len(states)) == 0, scores[0, states], -np.inf)
    for frame in scores[1:]:
        best = np.maximum(best + stay, np.append(-np.inf, (best + move)[:-1])) + frame[states]
    return best[-1] + move[-1]


def graph_paths(graph):
    """Every path through a word graph, as its arcs."""
    onward = list(pairwise(graph.first_arcs()))

    def paths(node):
        if node == len(graph.time) - 1:
            yield []
        for arc in range(*onward[node]):
            yield from ([arc, *rest] for rest in paths(graph.target[arc]))

    return list(paths(0))
