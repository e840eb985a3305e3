"""One pass through the search network, and the adaptation between passes."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from recipes.settings.sections import Adaptation
from recipes.stages import models, vocabulary
from recipes.stages.models import Voice
from recognizer.acoustics.estimation import accumulate
from recognizer.adaptation import fmllr, mllr
from recognizer.search.alignment import align_path
from recognizer.search.trace import best_path, word_graph
from recognizer.search.viterbi import Pruning, emissions_of, search
from recognizer.search.word_graph import WordGraph, path_posteriors

_SAMPLED_FRAMES, _LEAST_STEP = 500, 4  # on which model sets are compared; nearer frames are much alike


class Adapted(NamedTuple):
    """A voice, moved toward one speaker."""

    voice: Voice
    matrices: np.ndarray | None = None  # fMLLR
    transform: mllr.Transform | None = None


class Decoded(NamedTuple):
    graph: WordGraph
    states: np.ndarray  # (frames,) along the best path
    posteriors: np.ndarray  # (frames,) of its words


def likeliest(features: Sequence[np.ndarray], voices: Sequence[Voice], device: str) -> int:
    """Which voice best explains a sample of the frames, whatever their states."""
    frames = np.concatenate(features)
    sample = frames[:: max(-(-len(frames) // _SAMPLED_FRAMES), _LEAST_STEP)]
    return int(np.argmax([float(models.scorer(voice, device)(sample).logsumexp(1).sum()) for voice in voices]))


def decode(
    features: np.ndarray,
    sources: vocabulary.NetworkSources,
    adapted: Adapted,
    pruning: Pruning,
    graph_beam: float,
    device: str,
) -> Decoded:
    hmms, (network, _) = models.acoustic_model(sources.acoustic).hmms, vocabulary.network(sources)
    scorer = models.scorer(adapted.voice, device)
    if adapted.transform is not None:
        scorer = scorer.with_gaussians(adapted.transform.apply(models.mixtures(adapted.voice)))
    if adapted.matrices is not None:
        features = fmllr.apply(adapted.matrices, features)
    emissions = emissions_of(scorer(features), hmms)
    trace = search(network, hmms, emissions, pruning)
    path = best_path(network, hmms, trace, pruning)
    graph = word_graph(network, hmms, trace, emissions, pruning, graph_beam)
    scores = graph.scores(pruning.lm_weight, pruning.word_penalty) / pruning.lm_weight
    posteriors = path_posteriors(graph, scores, network.words.word[path.pronunciations], path.times)
    states = align_path(hmms, network.words, path, emissions).states(hmms)
    return Decoded(graph, states, posteriors.astype(np.float32).repeat(np.diff(path.times)))


def adapt(
    features: Sequence[np.ndarray],
    alignments: Sequence[tuple[np.ndarray, np.ndarray]],
    voice: Voice,
    settings: Adaptation,
    device: str,
) -> Adapted:
    """Fit a voice to one pool's pieces, given each frame's state and its word's posterior."""
    model, place = models.acoustic_model(voice.acoustic), torch.device(device)
    frames = np.concatenate([piece[: len(states)] for piece, (states, _) in zip(features, alignments, strict=True)])
    states, posteriors = map(np.concatenate, zip(*alignments, strict=True))
    weights = posteriors**settings.confident
    voice = voice._replace(normalised=model.normalised is not None and not voice.sets)
    mixtures, matrices = models.mixtures(voice), None
    if settings.fmllr or voice.normalised:
        step = partial(
            fmllr.estimate, mixtures, frames, states, weights * model.spoken[states], settings.prior, device=place
        )
        matrices = step(start=step())
        frames = fmllr.apply(matrices, frames)
    if not settings.classes:
        return Adapted(voice, matrices)
    tree = mllr.regression_tree(model, settings.classes)
    statistics = accumulate(mixtures, frames, states, weights, place)
    transform = mllr.estimate(mixtures, statistics, tree, settings.prior, settings.variance_prior)
    statistics = accumulate(transform.apply(mixtures), frames, states, weights, place)  # shared out as adapted
    return Adapted(voice, matrices, mllr.estimate(mixtures, statistics, tree, settings.prior, settings.variance_prior))
