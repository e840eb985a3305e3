"""Acoustic models, and their sets for each condition and sex."""

from pathlib import Path
from typing import NamedTuple

import torch

import lm
from recipes.engine.resident import resident
from recipes.models.encoders import Encoder, load_encoder
from recipes.settings.sections import Model
from recognizer.acoustics import sphinx
from recognizer.acoustics.hmms import AcousticModel, load_model
from recognizer.acoustics.mixtures import Mixtures, Scorer
from recognizer.adaptation.model_sets import Differences, load_sets, restore
from recognizer.neural.checkpoint import folder_of
from recognizer.neural.conformer import Conformer
from recognizer.search.acoustic_lookahead import PhoneLoop, phone_loop
from scoring.files import InputError


class ModelSet(NamedTuple):
    """The Gaussians that a speaker is heard with."""

    acoustic: Model
    sets: Path | None = None
    name: str = ""  # of the set
    normalised: bool = False  # those from speaker-adaptive training


@resident(keep=4)
def acoustic_model(model: Model) -> AcousticModel:
    return sphinx.read_model(lm.seed_path().with_name("en-us")) if model == "seed" else load_model(model)


@resident(keep=2)
def lookahead_loop(acoustic: Model) -> PhoneLoop:
    return phone_loop(acoustic_model(acoustic).hmms)


def on_cepstra(acoustic: Model) -> AcousticModel:
    """A model that needs no encoder."""
    if (model := acoustic_model(acoustic)).blocks:
        raise InputError('this acoustic model hears through an encoder; set recogniser = "tandem"', acoustic)
    return model


def conformer(encoder: Encoder) -> Conformer:
    """The encoder of a tandem front end."""
    if not isinstance(model := load_encoder(encoder), Conformer):
        raise InputError("a tandem front end needs a FastConformer, such as a Parakeet", folder_of(encoder.checkpoint))
    return model


@resident(keep=2)
def model_sets(acoustic: Model, sets: Path) -> Differences:
    return load_sets(sets, acoustic_model(acoustic).mixtures)


@resident(keep=16)
def mixtures(model_set: ModelSet) -> Mixtures:
    model = acoustic_model(model_set.acoustic)
    if model_set.sets:
        return restore(model.mixtures, model_sets(model_set.acoustic, model_set.sets)[model_set.name])
    return model.normalised if model_set.normalised and model.normalised else model.mixtures


@resident(keep=16)
def scorer(model_set: ModelSet, device: str) -> Scorer:
    return Scorer(mixtures(model_set), torch.device(device))
