"""The work of each pass on one piece or one pool, as the workers take it and the cache keeps it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from recipes.models.acoustic import ModelSet, acoustic_model, lookahead_loop, mixtures, scorer
from recipes.models.language import LanguageModel, language_model
from recipes.models.pronouncing import NetworkSources, network
from recipes.recognisers.listing import Lister
from recipes.settings.sections import Adaptation
from recognizer.adaptation import fmllr
from recognizer.adaptation.unsupervised import Method, Transforms, estimate_transforms, likeliest
from recognizer.rescoring import NBest, nbest_lists
from recognizer.search.alignment import string_score
from recognizer.search.decoding import Decoded, decode
from recognizer.search.viterbi import Pruning, emissions_of
from recognizer.search.word_graph import WordGraph
from scoring.files import InputError


class Adapted(NamedTuple):
    model_set: ModelSet
    transforms: Transforms = Transforms()


class Choosing(NamedTuple):
    features: Sequence[np.ndarray]  # of one speaker's pieces
    model_sets: Sequence[ModelSet]
    sample: int  # frames
    device: str

    def run(self) -> int:
        scorers = (scorer(model_set, self.device) for model_set in self.model_sets)
        return likeliest(self.features, scorers, self.sample)


class Decoding(NamedTuple):
    features: np.ndarray
    sources: NetworkSources
    adapted: Adapted
    pruning: Pruning
    graph_beam: float
    looks_ahead: bool
    device: str
    stride: int = 1

    def run(self) -> Decoded:
        model_set, transforms = self.adapted
        score = scorer(model_set, self.device)
        if transforms.gaussians is not None:
            score = score.with_gaussians(transforms.gaussians.apply(mixtures(model_set)))
        features = self.features if transforms.features is None else fmllr.apply(transforms.features, self.features)
        hmms = acoustic_model(self.sources.acoustic).hmms
        likelihoods = score.coarsely(features, self.stride)
        loop = lookahead_loop(self.sources.acoustic) if self.looks_ahead else None
        return decode(network(self.sources)[0], hmms, likelihoods, self.pruning, self.graph_beam, loop)


class Adapting(NamedTuple):
    """Each sequence has an array for each of one pool's pieces."""

    features: Sequence[np.ndarray]
    states: Sequence[np.ndarray]  # of each frame, from the first pass
    posteriors: Sequence[np.ndarray]  # of each frame's word
    model_set: ModelSet
    settings: Adaptation
    device: str

    def run(self) -> Adapted:
        model, settings = acoustic_model(self.model_set.acoustic), self.settings
        frames = np.concatenate([piece[: len(path)] for piece, path in zip(self.features, self.states, strict=True)])
        states, weights = np.concatenate(self.states), np.concatenate(self.posteriors) ** settings.confident
        model_set = self.model_set._replace(normalised=model.normalised is not None and not self.model_set.sets)
        method = Method(
            settings.fmllr or model_set.normalised, settings.classes, settings.prior, settings.variance_prior
        )
        device = torch.device(self.device)
        return Adapted(
            model_set, estimate_transforms(model, mixtures(model_set), frames, states, weights, method, device)
        )


class CrossWord(NamedTuple):
    """A second acoustic model, and the piece for it to score."""

    acoustic: Path
    features: np.ndarray
    sources: NetworkSources  # which number the graph's pronunciations
    device: str

    def realigner(self) -> Callable[[np.ndarray, slice], float]:
        second, first = acoustic_model(self.acoustic), acoustic_model(self.sources.acoustic)
        kinds = [(model.phones, model.front_end, model.mixtures.means.shape[::2]) for model in (first, second)]
        if kinds[0] != kinds[1]:
            cause = "models.cross_word must have the phones and the features of models.acoustic"
            raise InputError(cause, self.acoustic)
        emissions = emissions_of(scorer(ModelSet(self.acoustic), self.device)(self.features), second.hmms)
        return partial(string_score, second.hmms, network(self.sources)[0].words, emissions)


class Listing(NamedTuple):
    graph: WordGraph
    start: float  # seconds into the recording
    first_pass: LanguageModel  # which numbers the graph's words
    lister: Lister
    cross_word: CrossWord | None

    def run(self) -> list[NBest]:
        realign = self.cross_word.realigner() if self.cross_word else None
        words = language_model(self.first_pass).words
        return self.lister.lists(self.graph, words, partial(nbest_lists, start=self.start, realign=realign))
