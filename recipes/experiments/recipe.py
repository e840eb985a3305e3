"""A recipe is a TOML file: a task, what it runs on, and the settings that differ from the defaults."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from recipes.experiments.crossed import Crossing
from recipes.registry import System
from recipes.settings.layers import Layer, leaves, override_layer, read_layer
from recipes.settings.paths import admit, located
from recipes.settings.sections import Section
from recipes.settings.toml import NONE, toml_value
from recipes.systems import DEFAULT, built_in, combine_system, system_layer
from recipes.systems.idle import check_changes, values_before, values_of
from recognizer.data.conditions import Condition
from recognizer.outside.plugged import plugged_in
from scoring.files import InputError, StrPath

LIBRARY = Path(__file__).parents[1] / "library"
DEMO = Path(__file__).parents[1] / "demo"
BASELINE = "baseline"
_MOST_VARIANTS = 200
_VARYING = ("variants", "sweep", "cross")


class Sounds(Section):
    """Folders of recordings that simulated conditions draw on."""

    music: Path | None = None
    noise: Path | None = None
    rooms: Path | None = Field(None, description="impulse responses")
    speech: Path | None = Field(None, description="for babble")


class Evaluation(System):
    """Transcribe a corpus and score it. Every setting of a system may be given here too."""

    task: Literal["evaluate"] = "evaluate"
    system: str = Field(DEFAULT, description="a built-in system or a folder")
    corpus: Literal["demo"] | Path
    glm: Literal["english", "none"] | Path = Field("english", description="the mapping rules for scoring")
    normalise: bool = Field(True, description="score in spoken form if either side is written text")
    language: str | None = Field(None, description="a code such as es, in which numbers are then spelt out")
    uem: Path | None = Field(None, description="transcribe and score only these regions")
    turns: Literal["automatic", "given"] | Path = Field("automatic", description="or the reference's, an RTTM or a PEM")
    simulate: Condition = Field(Condition(), description="put the corpus through this condition first")
    sounds: Sounds = Sounds()

    @property
    def corpus_folder(self) -> Path:
        return DEMO if self.corpus == "demo" else Path(self.corpus)


def recipe_layer(recipe: StrPath) -> Layer:
    """A built-in recipe by name, or a file."""
    names = {file.stem: file for file in sorted(LIBRARY.glob("*.toml"))}
    file = names.get(recipe, Path(recipe)) if isinstance(recipe, str) else Path(recipe)
    if not file.is_file():
        raise InputError(f"not a recipe: give a TOML file, or one of {', '.join(names)}", recipe)
    return read_layer(file)


def evaluations(layers: list[Layer]) -> dict[str, Evaluation]:
    """The baseline, then each variant."""
    plain = [Layer({key: values[key] for key in values if key not in _VARYING}, file) for values, file in layers]
    variants, crossed = _uncrossed(layers), _crossed(layers)
    count = len(variants) - 1 + (len(variants) * prod(map(len, crossed)) if crossed else 0)
    if count > _MOST_VARIANTS:
        raise InputError(f"{count} variants are more than the limit of {_MOST_VARIANTS}", layers[0].file)
    variants |= {
        _name(variant, choices): [*variants[variant], *(choice.layer for choice in choices)]
        for variant in variants
        for choices in product(*crossed)
        if choices
    }
    combined = {name: _evaluation([*plain, *changes]) for name, changes in variants.items()}
    baseline, system = combined[BASELINE], system_layer(combined[BASELINE].system)
    check_changes(_users(plain), values_before(baseline, system), list(combined.values()))
    for name, changes in variants.items():
        check_changes(_users(changes), values_of(baseline), [combined[name]])
    return combined


class _Choice(NamedTuple):
    """One value of a swept setting."""

    key: str
    value: Any
    file: Path | None

    @property
    def label(self) -> str:
        return self.value if isinstance(self.value, str) else toml_value(self.value)

    @property
    def layer(self) -> Layer:
        return Layer(override_layer({self.key: self.value}).values, self.file)


def _uncrossed(layers: list[Layer]) -> dict[str, list[Layer]]:
    """Each variant's changes. `[variants.NAME]` gives one variant, and `[sweep]` one for each value of each key."""
    variants: dict[str, list[Layer]] = {BASELINE: []}
    for values, file in layers:
        for name, changes in _table(values, "variants", file).items():
            if not isinstance(changes, Mapping) or name == BASELINE:
                raise InputError(f"variants.{name} must be a table of settings, and not be called {BASELINE}", file)
            variants.setdefault(name, []).append(Layer(override_layer(changes).values, file))
        for choices in _swept(values, "sweep", file):
            variants |= {_name(BASELINE, [choice]): [choice.layer] for choice in choices}
    return variants


def _crossed(layers: list[Layer]) -> list[list[_Choice]]:
    """The choices for each key of `[cross]`. The one for the plot's axis is last: the last that takes numbers."""
    keys = {choices[0].key: choices for values, file in layers for choices in _swept(values, "cross", file)}
    return sorted(keys.values(), key=lambda choices: any(type(choice.value) in (int, float) for choice in choices))


def _swept(values: Mapping[str, Any], table: str, file: Path | None) -> Iterator[list[_Choice]]:
    for parts, choices in leaves(_table(values, table, file)):
        key = ".".join(parts)
        if not isinstance(choices, list):
            raise InputError(f"a sweep gives a list of values, as in {key} = [1, 2]", file)
        if choices:
            yield [_Choice(key, value, file) for value in choices]


def _name(variant: str, choices: Iterable[_Choice]) -> str:
    named = [] if variant == BASELINE else [variant]
    return ", ".join([*named, *(f"{choice.key}={choice.label}" for choice in choices)])


def crossing_of(layers: list[Layer]) -> Crossing | None:
    """How `[cross]` arranges the variants. It crosses its keys with each other, and with every other variant."""
    if not (crossed := _crossed(layers)):
        return None
    *others, axis = crossed
    baseline = f"{BASELINE} ({Path(_system_of(layers)[0]).name})"
    lines = {
        _name(variant, choices) or baseline: [_name(variant, [*choices, value]) for value in axis]
        for variant in _uncrossed(layers)
        for choices in product(*others)
    }
    return Crossing(axis[0].key, [choice.value for choice in axis], [choice.label for choice in axis], lines)


def _users(layers: list[Layer]) -> list[Layer]:
    """A built-in recipe runs on any system, and the table marks a variant that changed nothing."""
    return [layer for layer in layers if not (layer.file and layer.file.parent == LIBRARY)]


def with_system_located(layers: list[Layer]) -> list[Layer]:
    """With one more layer, that gives the `system` as a whole path, unless it is built in."""
    name, file = _system_of(layers)
    if name in (*built_in(), NONE) or name in plugged_in():
        return layers
    admit(("system",), name, path := located(name, file), file)
    return [*layers, Layer({"system": str(path)}, file)]


def _system_of(layers: list[Layer]) -> tuple[str, Path | None]:
    given = ((str(values["system"]), file) for values, file in reversed(layers) if "system" in values)
    return next(given, (DEFAULT, None))


def _table(values: Mapping[str, Any], name: str, file: Path | None) -> Mapping[str, Any]:
    if not isinstance(table := values.get(name, {}), Mapping):
        raise InputError(f"{name} must be a table", file)
    return table


def _evaluation(layers: list[Layer]) -> Evaluation:
    layers = with_system_located(layers)
    return combine_system(Evaluation, [system_layer(_system_of(layers)[0]), *layers])
