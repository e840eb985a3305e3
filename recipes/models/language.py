"""Language models, with the user's words or another model mixed in."""

from pathlib import Path
from typing import NamedTuple

import lm
from lm.formats import is_kenlm_binary
from recipes.engine.resident import compiled, resident
from recipes.settings.sections import Model, Models
from recognizer.rescoring import KnowledgeSource, language_model_source
from recognizer.words.lexicon import entries

_ADDED_WORD = 2e-5  # the probability that a user's word is given, in any context
_MOST_ADDED = 0.2  # of the model's own share, for all such words together


class MixedModel(NamedTuple):
    model: Model
    words: Path | None
    mixed_in: Path | None
    share: float  # of `mixed_in`


LanguageModel = Model | MixedModel


def mixed(model: Model, models: Models) -> LanguageModel:
    """One of a system's language models, with what the system adds to it."""
    mixed_in = models.mixed_in if models.mixed_share and model == "seed" else None
    return MixedModel(model, models.words, mixed_in, models.mixed_share) if models.words or mixed_in else model


def first_pass_model(models: Models, is_spontaneous: bool) -> LanguageModel:
    return mixed(models.spontaneous if models.spontaneous and is_spontaneous else models.first_pass, models)


@resident(keep=3)
@compiled
def language_model(model: LanguageModel) -> lm.NgramModel:
    if not isinstance(model, MixedModel):
        return lm.load(model)
    parts = [(lm.load(model.mixed_in), model.share)] if model.mixed_in else []
    if words := {word for _, word, *_ in entries(model.words)} if model.words else None:
        parts.append((lm.null_grammar(words), min(_ADDED_WORD * (len(words) + 1), _MOST_ADDED * (1 - model.share))))
    parts.insert(0, (lm.load(model.model), 1 - sum(share for _, share in parts)))
    return lm.mix(*zip(*parts, strict=True))


@resident(keep=1)
def rescoring_source(model: LanguageModel) -> KnowledgeSource:
    base = model.model if isinstance(model, MixedModel) else model
    is_binary = is_kenlm_binary(lm.model_path(base))  # nothing can be mixed into one
    return language_model_source(lm.sentence_scorer(base if is_binary else language_model(model)))
