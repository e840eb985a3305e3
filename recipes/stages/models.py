"""Load the models that settings name, once in each process."""

from pathlib import Path
from typing import NamedTuple

import torch

import lm
from recipes.engine.resident import compiled, resident
from recipes.settings.sections import Model, Models
from recognizer.acoustics import sphinx
from recognizer.acoustics.hmms import AcousticModel, load_model
from recognizer.acoustics.mixtures import Mixtures, Scorer
from recognizer.adaptation.model_sets import Differences, load_sets, restore
from recognizer.words.lexicon import entries
from scoring.files import InputError

_ADDED_WORD = 2e-5  # the probability that a user's word is given, in any context


class Voice(NamedTuple):
    """The Gaussians that a speaker is heard with."""

    acoustic: Model
    sets: Path | None = None
    name: str = ""  # of the set
    normalised: bool = False  # those from speaker-adaptive training


class Grammar(NamedTuple):
    """A language model with the user's words, or another model, mixed in."""

    model: Model
    words: Path | None
    mixed_in: Path | None
    share: float


def check_files(chosen: Models) -> None:
    """Name a missing model before any work is done."""
    for name, path in chosen:
        if isinstance(path, Path) and not path.is_file():
            raise InputError(f"no such file (the setting models.{name})", path)


@resident(keep=4)
def acoustic_model(model: Model) -> AcousticModel:
    return sphinx.read_model(lm.seed_path().with_name("en-us")) if model == "seed" else load_model(model)


@resident(keep=2)
def model_sets(acoustic: Model, sets: Path) -> Differences:
    return load_sets(sets, acoustic_model(acoustic).mixtures)


@resident(keep=16)
def mixtures(voice: Voice) -> Mixtures:
    model = acoustic_model(voice.acoustic)
    if voice.sets:
        return restore(model.mixtures, model_sets(voice.acoustic, voice.sets)[voice.name])
    return model.normalised if voice.normalised and model.normalised else model.mixtures


@resident(keep=16)
def scorer(voice: Voice, device: str) -> Scorer:
    return Scorer(mixtures(voice), torch.device(device))


def grammar(model: Model, chosen: Models) -> Model | Grammar:
    """One of a system's language models, with what the system adds to it."""
    mixed_in = chosen.mixed_in if chosen.mixed_share and model == "seed" else None
    return Grammar(model, chosen.words, mixed_in, chosen.mixed_share) if chosen.words or mixed_in else model


@resident(keep=3)
@compiled
def language_model(model: Model | Grammar) -> lm.NgramModel:
    if not isinstance(model, Grammar):
        return lm.load(model)
    parts = [(lm.load(model.mixed_in), model.share)] if model.mixed_in else []
    if words := {word for _, word, *_ in entries(model.words)} if model.words else None:
        parts.append((lm.null_grammar(words), min(_ADDED_WORD * (len(words) + 1), 0.2 * (1 - model.share))))
    parts.insert(0, (lm.load(model.model), 1 - sum(share for _, share in parts)))
    return lm.mix(*zip(*parts, strict=True))
