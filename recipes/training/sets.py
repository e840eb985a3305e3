"""Build LIMSI's model sets for each sex: M1 wideband, M2 telephone, M3 music, M4 noise, M5 non-native."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from recipes.engine.workers import Workers
from recipes.experiments.recipe import Sounds
from recipes.models.acoustic import acoustic_model
from recipes.settings.sections import Section
from recipes.systems import load_system
from recipes.systems.saving import check_destination, save_system
from recipes.training import passes
from recipes.training.material import Material, gather
from recipes.training.settings import Sets
from recipes.training.shards import (
    Alignments,
    Shard,
    Take,
    clear_work,
    frames_in,
    grouped,
    make_shards,
    only,
    projected,
    recorded,
    work_folder,
)
from recipes.training.simulating import simulated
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
    if system.recogniser != "gmm":
        raise InputError("model sets are for a GMM/HMM system", recipe.system)
    model = acoustic_model(system.models.acoustic)
    material = gather(workers, recipe.corpus, system.models, model.phones)
    clean = recorded_shards(workers, material, model, folder)
    alignments = workers.step("alignments", passes.align, clean, material.channels, model.hmms, model.mixtures)
    shards = clean + scarce_shards(workers, material, model, recipe.sets, recipe.sounds, folder)
    sets = build_sets(workers, material, model, shards, alignments, recipe.sets)
    save_sets(out / "sets.safetensors", model.mixtures, sets, recipe.sets.share)
    save_system(
        out, system.model_copy(update={"models": system.models.model_copy(update={"sets": out / "sets.safetensors"})})
    )
    clear_work(folder)
    return f"Built the model sets {', '.join(sets)} from {len(alignments)} turns.\n"


def recorded_shards(workers: Workers, material: Material, model: AcousticModel, folder: str) -> list[Shard]:
    tasks = [(own, model.front_end) for own in grouped(material.channels)]
    return projected(workers, make_shards(workers, "features", folder, recorded, tasks), model.projection)


def scarce_shards(
    workers: Workers, material: Material, model: AcousticModel, settings: Sets, sounds: Sounds, folder: str
) -> list[Shard]:
    """One copy of the corpus, shared among the conditions that it has too little of."""
    minutes = defaultdict[str, float](float)
    for turn in (turn for speech in material.channels for turn in speech.turns):
        minutes[condition_of(turn)] += (turn.end - turn.start) / 60
    possible = {"F2": True, "F3": sounds.music, "F4": sounds.noise or sounds.rooms or sounds.speech}
    scarce = [
        name for name, can in possible.items() if settings.conditions and can and minutes[name] < settings.real_minutes
    ]
    if not scarce:
        return []
    tasks = [(own, model.front_end, sounds, scarce, 0.0, 0) for own in grouped(material.channels)]
    return projected(workers, make_shards(workers, "simulate", folder, simulated, tasks), model.projection)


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

    def adapted(start: Mixtures, own: Sequence[Shard]) -> Mixtures:
        return workers.step("model sets", adapt_mixtures, replace(model, mixtures=start), own, alignments, settings)

    shards, sets = only(shards, lambda take: take.turn in alignments), {}
    common = adapted(model.mixtures, shards) if settings.relative else model.mixtures
    for family, own in _divided(shards, family_of, FAMILIES):
        sets[family] = adapted(common, own) if settings.conditions else common
        for sex, sexed in _divided(own, speakers_sex, ("female", "male") if settings.sex else ()):
            sets[f"{family}-{sex}"] = adapted(sets[family], sexed)
    return {name: carried_over(own, common, model.mixtures) for name, own in sets.items()}


def _divided(
    shards: Sequence[Shard], label: Callable[[Take], str | None], names: Iterable[str]
) -> Iterator[tuple[str, list[Shard]]]:
    """The takes with each of these labels, where they are enough for a set."""
    for name in names:
        own = only(shards, lambda take: label(take) == name)  # noqa: B023
        if frames_in(own) >= _FEWEST_FRAMES:
            yield name, own


def adapt_mixtures(
    workers: Workers, model: AcousticModel, shards: Sequence[Shard], alignments: Alignments, settings: Sets
) -> Mixtures:
    """Supervised MLLR, which moves even the Gaussians that the data misses, then MAP with that as the prior."""
    start, tree = model.mixtures, mllr.regression_tree(model, _CLASSES)
    adapted = start
    for step in range(4):
        total = passes.summed(
            workers, "statistics", passes.statistics, shards, alignments, model.hmms, adapted, workers.device
        )
        if step < 2:
            adapted = prior = mllr.estimate(
                start, total, tree, _MLLR_PRIOR, _MLLR_PRIOR if settings.variances else np.inf
            ).apply(start)
        else:
            adapted = reestimate(prior, total, settings.prior, settings.weight_prior, 0.25 * prior.variances)
            adapted = adapted if settings.variances else replace(adapted, variances=start.variances)
    return adapted
