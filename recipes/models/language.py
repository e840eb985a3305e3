"""Language models, with the user's words or another model mixed in."""

import logging
from pathlib import Path
from typing import NamedTuple

import lm
from lm.formats import is_kenlm_binary
from recipes.engine.resident import compiled, resident
from recipes.settings.sections import Mixing, Model, Models, Role
from recognizer.rescoring import KnowledgeSource, language_model_source
from recognizer.words.lexicon import entries

_ADDED_WORD = 2e-5  # the probability that a user's word is given, in any context
_MOST_ADDED = 0.2  # of the model's own share, for all such words together


class MixedModel(NamedTuple):
    model: Model
    mixed_in: tuple[tuple[Path, float], ...]  # each with its share of the whole
    words: Path | None
    most_added: float  # the share that `words` may take together


LanguageModel = Model | MixedModel


def mixed(role: Role, models: Models) -> LanguageModel:
    """One of a system's language models, with what the system adds to it. Each mixes with all that came before it."""
    mixings = list(models.mixed_earlier.values())
    if models.mixed_in:
        mixings.append(Mixing(model=models.mixed_in, share=models.mixed_share, into=models.mixed_into))
    parts, rest = [], 1.0
    for mixing in reversed(mixings):
        if mixing.share and role in mixing.into:
            parts.append((mixing.model, rest * mixing.share))
            rest *= 1 - mixing.share
    model, most_added = getattr(models, role), _MOST_ADDED * min(rest, 1 - models.mixed_share)
    return MixedModel(model, tuple(parts), models.words, most_added) if models.words or parts else model


def first_pass_model(models: Models, is_spontaneous: bool) -> LanguageModel:
    return mixed("spontaneous" if models.spontaneous and is_spontaneous else "first_pass", models)


@resident(keep=3)
@compiled
def language_model(model: LanguageModel) -> lm.NgramModel:
    if not isinstance(model, MixedModel):
        return lm.load(model)
    parts = [(lm.load(path), share) for path, share in model.mixed_in]
    if words := {word for _, word, *_ in entries(model.words)} if model.words else None:
        parts.append((lm.null_grammar(words), min(_ADDED_WORD * (len(words) + 1), model.most_added)))
    parts.insert(0, (lm.load(model.model), 1 - sum(share for _, share in parts)))
    return lm.mix(*zip(*parts, strict=True))


def measuring_model(models: Models) -> lm.NgramModel:
    """The model whose perplexity is the system's: that of rescoring, unless it is a KenLM binary."""
    return language_model(
        mixed("first_pass" if is_kenlm_binary(lm.model_path(models.rescoring)) else "rescoring", models)
    )


@resident(keep=1)
def rescoring_source(model: LanguageModel) -> KnowledgeSource:
    base = model.model if isinstance(model, MixedModel) else model
    is_binary = is_kenlm_binary(lm.model_path(base))
    if is_binary and isinstance(model, MixedModel):
        logging.getLogger("hub4").warning("%s rescores alone, as nothing can be mixed into a KenLM binary", base)
    return language_model_source(lm.sentence_scorer(base if is_binary else language_model(model)))
