"""Build LIMSI's model sets for each sex: M1 wideband, M2 telephone, M3 music, M4 noise, M5 non-native."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from recipes.engine.workers import Workers
from recipes.experiments.recipe import Sounds
from recipes.models.acoustic import acoustic_model
from recipes.models.encoders import Encoder
from recipes.recognisers.gmm import Gmm
from recipes.recordings.speech import Listener
from recipes.settings.sections import Section
from recipes.systems import load_system
from recipes.systems.saving import check_destination, save_system
from recipes.training import passes
from recipes.training.material import Material, gather
from recipes.training.settings import Sets
from recipes.training.shards import (
    Alignments,
    Channels,
    Made,
    Shard,
    Take,
    clear_work,
    frames_in,
    make_shards,
    only,
    projected,
    takes_of,
    work_folder,
)
from recipes.training.simulating import Simulated
from recognizer.acoustics.estimation import reestimate
from recognizer.acoustics.hmms import AcousticModel
from recognizer.acoustics.mixtures import Mixtures
from recognizer.adaptation import mllr
from recognizer.adaptation.model_sets import FAMILIES, FAMILY_OF, carried_over, save_sets
from scoring.files import InputError
from scoring.labels import condition_of, sex_of

_FEWEST_FRAMES = 3000  # for a set
_CLASSES, _MLLR_PRIOR = (1, 6, 250), 500.0  # down to one matrix for each phone


class Recipe(Section):
    format: Literal[1] = 1
    task: Literal["sets"] = "sets"
    corpus: Path
    system: str = Field("sphinx", description="the seed")
    sets: Sets = Sets()
    sounds: Sounds = Sounds()


def run(recipe: Recipe, out: Path, workers: Workers) -> str:
    system, folder = load_system(recipe.system), work_folder(out)
    check_destination(out, system, "sets", ["sets.safetensors"])
    if not isinstance(recogniser := system.recogniser_in_use, Gmm):
        raise InputError("model sets are for a GMM/HMM system", recipe.system)
    model = acoustic_model(system.models.acoustic)
    material = gather(workers, recipe.corpus, system.models, model.phones)
    listener = recogniser.listener(system, workers.device)
    clean = recorded_shards(workers, material, listener, folder)
    alignments = workers.step("alignments", passes.align, clean, material.channels, model.hmms, model.mixtures)
    shards = clean + scarce_shards(workers, material, model, recipe.sets, recipe.sounds, folder, listener.encoder)
    sets = build_sets(workers, material, model, shards, alignments, recipe.sets)
    save_sets(out / "sets.safetensors", model.mixtures, sets, recipe.sets.share)
    save_system(
        out, system.model_copy(update={"models": system.models.model_copy(update={"sets": out / "sets.safetensors"})})
    )
    clear_work(folder)
    return f"Built the model sets {', '.join(sets)} from {len(alignments)} turns.\n"


class _Features(NamedTuple):
    channels: Channels
    listener: Listener

    def make(self, device: str) -> Made:
        for number, speech in self.channels:
            yield from zip(takes_of(number, speech), self.listener.turn_features(speech, device), strict=True)


def recorded_shards(workers: Workers, material: Material, listener: Listener, folder: str) -> list[Shard]:
    """The features of the speech as it is."""
    makers = [_Features(channels, listener) for channels in material.groups]
    return make_shards(workers, "features", folder, makers)


def scarce_shards(
    workers: Workers,
    material: Material,
    model: AcousticModel,
    settings: Sets,
    sounds: Sounds,
    folder: str,
    encoder: Encoder | None = None,
) -> list[Shard]:
    """One copy of the corpus, shared among the conditions that it has too little of."""
    minutes = defaultdict[str, float](float)
    for turn in (turn for group in material.groups for _, speech in group for turn in speech.turns):
        minutes[condition_of(turn)] += (turn.end - turn.start) / 60
    possible = {"F2": True, "F3": sounds.music, "F4": sounds.noise or sounds.rooms or sounds.speech}
    scarce = [
        name for name, can in possible.items() if settings.conditions and can and minutes[name] < settings.real_minutes
    ]
    if not scarce:
        return []
    blocks = model.blocks.numbers if model.blocks else ()
    makers = [
        Simulated(channels, model.front_end, sounds, scarce, seed=0, encoder=encoder, blocks=blocks)
        for channels in material.groups
    ]
    return projected(workers, make_shards(workers, "simulate", folder, makers), model.projection)


def build_sets(
    workers: Workers,
    material: Material,
    model: AcousticModel,
    shards: Sequence[Shard],
    alignments: Alignments,
    settings: Sets,
) -> dict[str, Mixtures]:
    """Each condition's set is adapted from the model, and each sex's from that. One short of data is left out."""

    def family_of(take: Take) -> str | None:
        return FAMILY_OF.get(take.condition or "F0") if settings.conditions else "M1"

    def speakers_sex(take: Take) -> str | None:
        return sex_of(material.channels[take.turn[0]].turns[take.turn[1]])

    def adapted(start: Mixtures, data: Sequence[Shard]) -> Mixtures:
        return workers.step("model sets", adapt_mixtures, replace(model, mixtures=start), data, alignments, settings)

    shards, sets = only(shards, lambda take: take.turn in alignments), {}
    common = adapted(model.mixtures, shards) if settings.relative else model.mixtures
    for family, data in _divided(shards, family_of, FAMILIES):
        sets[family] = adapted(common, data) if settings.conditions else common
        for sex, sexed in _divided(data, speakers_sex, ("female", "male") if settings.sex else ()):
            sets[f"{family}-{sex}"] = adapted(sets[family], sexed)
    return {name: carried_over(moved, common, model.mixtures) for name, moved in sets.items()}


def _divided(
    shards: Sequence[Shard], label: Callable[[Take], str | None], names: Iterable[str]
) -> Iterator[tuple[str, list[Shard]]]:
    """The takes with each of these labels, where they are enough for a set."""
    for name in names:
        data = only(shards, lambda take: label(take) == name)  # noqa: B023
        if frames_in(data) >= _FEWEST_FRAMES:
            yield name, data


def adapt_mixtures(
    workers: Workers, model: AcousticModel, shards: Sequence[Shard], alignments: Alignments, settings: Sets
) -> Mixtures:
    """Supervised MLLR, which moves even the Gaussians that the data misses, then MAP with that as the prior."""
    start, tree = model.mixtures, mllr.regression_tree(model, _CLASSES)
    adapted = start
    for step in range(4):
        total = passes.statistics(workers, shards, alignments, model.hmms, adapted)
        if step < 2:
            adapted = prior = mllr.estimate(
                start, total, tree, _MLLR_PRIOR, _MLLR_PRIOR if settings.variances else np.inf
            ).apply(start)
        else:
            adapted = reestimate(prior, total, settings.prior, settings.weight_prior, 0.25 * prior.variances)
            adapted = adapted if settings.variances else replace(adapted, variances=start.variances)
    return adapted
