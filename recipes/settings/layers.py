"""Settings come in layers: a system's TOML file, a recipe's, a variant, `--set`. Later layers win, key by key."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from recipes.settings.mistakes import Origins, explained
from recipes.settings.paths import admit, located, named_paths
from recipes.settings.schema import entry_type, type_at, type_parts
from recipes.settings.toml import NONE, Key, line_of, parse_toml, toml_value
from scoring.files import InputError, read_text

Overrides = Mapping[str, Any] | Iterable[str]  # {"search.beam": 100} or ["search.beam=100"]


class Layer(NamedTuple):
    values: Mapping[str, Any]
    file: Path | None = None  # paths in the layer are relative to it


def read_layer(path: Path) -> Layer:
    text = read_text(path)
    try:
        return Layer(parse_toml(text), path)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"not valid TOML: {error}", path, int(line[1]) if line else None) from None


def override_layer(overrides: Overrides) -> Layer:
    values: dict[str, Any] = {}
    overrides = [overrides] if isinstance(overrides, str) else overrides
    for name, given in overrides.items() if isinstance(overrides, Mapping) else map(assignment, overrides):
        for key, value in leaves({name: given}):
            _put(values, (*name.split("."), *key[1:]), value)
    return Layer(values)


def assignments(text: str) -> tuple[str, list[Any]]:
    """The key and values of `key=a,b,c`."""
    key, _, listed = text.partition("=")
    key, values = assignment(f"{key}=[{listed}]" if listed else text)
    return key, values if isinstance(values, list) else [assignment(f"{key}={part}")[1] for part in listed.split(",")]


def assignment(text: str) -> tuple[str, Any]:
    """The key and value of `key=value`, the value read as TOML."""
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise InputError(f"a setting is written key=value, as in search.beam=100, not {text!r}")
    try:
        return key, parse_toml(f"value = {value}")["value"]
    except ValueError:
        return key, value  # a word or a path needs no quotes


def combine[Settings: BaseModel](kind: type[Settings], layers: Iterable[Layer]) -> Settings:
    """Validate the layers as one. A mistake is reported with the file and line that made it."""
    values: dict[str, Any] = {}
    origins: Origins = {}
    for given, file in layers:
        for key, value in leaves(given):
            annotation = type_at(kind, key)
            if isinstance(value, bool) and bool not in (parts := type_parts(annotation)) and {int, float} & set(parts):
                wanted = f"a number or {NONE}" if NoneType in parts else "a number"
                cause = f"{'.'.join(key)} takes {wanted}, not {toml_value(value)}"
                raise InputError(cause, file, line_of(key, value, file))
            _put(values, key, _meant(value, annotation, file))
            origins.pop(key, None)
            origins[key] = file, value
    try:
        settings = kind.model_validate(values)
    except ValidationError as error:
        raise explained(error, kind, origins) from None
    for key, (file, value) in origins.items():  # so a path that a later layer replaced does no harm
        for _, path in named_paths(_meant(value, type_at(kind, key), file)):
            admit(key, value, path, file)
    return settings


def leaves(values: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value in nested tables, under its whole key."""
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _put(values: dict[str, Any], key: Key, value: Any) -> None:
    for name in key[:-1]:
        if not isinstance(values.get(name), dict):
            values[name] = {}
        values = values[name]
    values[key[-1]] = values.get(key[-1], {}) if isinstance(value, Mapping) and not value else value


def _meant(value: Any, annotation: Any, file: Path | None) -> Any:
    """What stands for a path is made absolute. A built-in name such as `seed` stays as it is."""
    parts = type_parts(annotation)
    if isinstance(value, list):
        return [_meant(item, annotation, file) for item in value]
    if isinstance(value, Mapping):
        return {name: _meant(item, entry_type(annotation, name), file) for name, item in value.items()}
    if not isinstance(value, str | Path | int | date) or isinstance(value, bool) or value in parts:
        return value
    if NoneType in parts and value == NONE:
        return None
    if Path in parts and type(value) not in set(parts) - {Path, str}:  # a folder may be called 1996
        return located(str(value), file)
    return value
