"""Run a recipe, and leave a folder that says what was done."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from recipes.engine.cache import default_folder
from recipes.engine.fingerprints import fingerprint
from recipes.engine.workers import Workers
from recipes.experiments import crossed, tables
from recipes.experiments.evaluation import Outcome, evaluate, rehearse, scored_alike
from recipes.experiments.folders import (
    SUMMARY,
    crossed_table,
    provenance,
    result_files,
    result_names,
    will_write_folder,
    work_done,
    write_folder,
    write_page,
)
from recipes.experiments.recipe import BASELINE, Evaluation, crossing_of, evaluations, recipe_layer, with_system_located
from recipes.pipeline import NO_PLUGINS, Plugins
from recipes.settings.layers import Layer, Overrides, combine, override_layer
from recognizer.confinement import files_under
from scoring.files import InputError, StrPath
from scoring.guard import guarded
from scoring.report import preamble


class Builder(NamedTuple):
    """A task that builds models."""

    settings: type[BaseModel]
    run: Callable[[Any, Path, Workers], str]  # takes the settings, the folder and the workers, and returns a summary


def builder_of(task: str) -> Builder:
    """Imported only now, since an evaluation should not wait for the training code."""
    from recipes.training import acoustic, segmenter, sets

    module = {"segmenter": segmenter, "train": acoustic, "sets": sets}[task]
    return Builder(module.Recipe, module.run)


TASKS = ("segmenter", "train", "sets")


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: str = field(repr=False)  # what the command prints
    outcomes: dict[str, Outcome] = field(default_factory=dict, repr=False)  # of the baseline and each variant


@guarded()
def run(
    recipe: StrPath,
    corpus: StrPath | None = None,
    out: StrPath | None = None,
    settings: Overrides = (),
    *,
    workers: Workers | None = None,
    plugins: Plugins = NO_PLUGINS,
    report: bool = True,
) -> Run:
    """Run a built-in recipe or a TOML file, with all its variants. By default stages go to the user's cache."""
    began, layers = time.monotonic(), _layers(recipe, corpus, settings)
    builder = builder_of(task) if (task := _task(layers)) in TASKS else None
    variants: dict[str, Any]
    crossing = None
    if builder:
        variants = {BASELINE: combine(builder.settings, with_system_located(layers))}
        if task == "segmenter":  # it hashes its corpus whole, and reads the folders in it
            files_under(variants[BASELINE].corpus)
    else:
        _check_comparable(variants := evaluations(layers))
        crossing = crossing_of(layers)
    label = fingerprint({name: variant.model_dump(mode="json") for name, variant in variants.items()})[:8]
    folder = Path("runs", f"{Path(recipe).stem}-{label}") if out is None else Path(out).expanduser()
    has_page = report and not builder
    will_write_folder(folder, [] if builder else result_names(variants, crossing), task, has_page)
    record = {"recipe": str(recipe)} | provenance(variants.values(), (builder.run if builder else evaluate).__module__)
    with workers or Workers(cache=default_folder()) as pool:
        folder.mkdir(parents=True, exist_ok=True)
        if builder:
            pool.times, outcomes = {}, {}
            files, times = {SUMMARY: builder.run(variants[BASELINE], folder, pool)}, {BASELINE: pool.times}
        else:
            outcomes = scored_alike(
                {name: evaluate(variant, pool, name, plugins) for name, variant in variants.items()}
            )
            files, times = result_files(outcomes, crossing), {name: outcome.times for name, outcome in outcomes.items()}
            variants = {name: outcome.settings for name, outcome in outcomes.items()}
        record["wall_seconds"] = round(time.monotonic() - began, 2)
        write_folder(folder, files, record | work_done(variants, times, pool), task, has_page)
        if has_page:
            write_page(folder, Path(recipe).stem, outcomes, pool, crossing)
    return Run(folder, files[SUMMARY], outcomes)


def ablate(
    recipe: StrPath,
    corpus: StrPath | None = None,
    out: StrPath | None = None,
    settings: Overrides = (),
    *,
    workers: Workers | None = None,
    plugins: Plugins = NO_PLUGINS,
    report: bool = True,
) -> Run:
    """`run`, for a recipe that must have variants. Its summary is the table alone."""
    changes = override_layer(settings).values
    layers = _layers(recipe, corpus, changes)
    if _task(layers) in TASKS:
        raise InputError("this recipe builds a model: run it with `hub4 run`, then compare the systems", recipe)
    if len(evaluations(layers)) < 2:
        raise InputError("there is nothing to compare: add [variants.NAME] or [sweep], or use --vary", recipe)
    done = run(recipe, corpus, out, changes, workers=workers, plugins=plugins, report=report)
    table = tables.as_text(tables.as_json(done.outcomes))
    if crossing := crossing_of(layers):
        table += "\n" + crossed.as_text(crossed_table(done.outcomes, crossing))
    return replace(done, summary=preamble(outcome.result for outcome in done.outcomes.values()) + table)


def train(
    corpus: StrPath,
    out: StrPath,
    recipe: StrPath = "train",
    settings: Overrides = (),
    *,
    workers: Workers | None = None,
) -> Run:
    """`run`, for a recipe that trains a system into the folder `out`."""
    return run(recipe, corpus, out, settings, workers=workers)


def _layers(recipe: StrPath, corpus: StrPath | None, settings: Overrides) -> list[Layer]:
    layers = [recipe_layer(recipe), override_layer(settings)]
    if corpus is not None:
        is_built_in = str(corpus) == "demo" and not Path(corpus).exists()
        layers.append(Layer({"corpus": "demo" if is_built_in else Path(corpus)}))
    return layers


def _task(layers: list[Layer]) -> str:
    task = layers[0].values.get("task", "evaluate")
    if task not in ("evaluate", *TASKS):
        raise InputError(f"the task is one of evaluate, {', '.join(TASKS)}, not {task!r}", layers[0].file)
    return task


def _check_comparable(variants: Mapping[str, Evaluation]) -> None:
    """A mistake in the last variant must not wait for the work of the others."""
    turns = {name: [turn.id for turn in rehearse(variant)[2].turns] for name, variant in variants.items()}
    for name in variants:
        if turns[name] != turns[BASELINE]:
            raise InputError(f"the variant {name!r} is scored on other turns than the baseline, so they do not compare")
