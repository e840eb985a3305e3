"""One pass through the search network: the word graph, and the best path's states, which adaptation needs."""

from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.hmms import Hmms
from recognizer.search.acoustic_lookahead import PhoneLoop, look_ahead
from recognizer.search.alignment import align_path
from recognizer.search.network import Network
from recognizer.search.trace import best_path, word_graph
from recognizer.search.viterbi import Pruning, emissions_of, search
from recognizer.search.word_graph import WordGraph, path_posteriors


class Decoded(NamedTuple):
    graph: WordGraph
    states: np.ndarray  # (frames,) along the best path
    posteriors: np.ndarray  # (frames,) of its words


def decode(
    network: Network,
    hmms: Hmms,
    likelihoods: torch.Tensor,
    pruning: Pruning,
    graph_beam: float,
    loop: PhoneLoop | None = None,
) -> Decoded:
    """`likelihoods` is (frames, tied states), in ln. With a `loop`, the search looks ahead."""
    emissions = emissions_of(likelihoods, hmms)
    ahead = look_ahead(loop, emissions, pruning.lm_weight) if loop else None
    trace = search(network, hmms, emissions, pruning, ahead)
    path = best_path(network, hmms, trace, pruning)
    graph = word_graph(network, hmms, trace, emissions, pruning, graph_beam)
    scores = graph.scores(pruning.lm_weight, pruning.word_penalty) / pruning.lm_weight
    posteriors = path_posteriors(graph, scores, network.words.word[path.pronunciations], path.times)
    states = align_path(hmms, network.words, path, emissions).states(hmms)
    return Decoded(graph, states, posteriors.astype(np.float32).repeat(np.diff(path.times)))
