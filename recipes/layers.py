"""Settings come in layers: a system's TOML file, a recipe's, a variant, `--set`. Later layers win, key by key.

A file may be a stranger's, so the paths that it gives must lie in its own folder. The user's may lie anywhere.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from recognizer.confinement import ALLOW, check_folder, is_inside
from scoring.files import InputError, StrPath, read_text, real

Settings = TypeVar("Settings", bound=BaseModel)
Overrides = Mapping[str, Any] | Iterable[str]  # {"search.beam": 100} or ["search.beam=100"]
Key = tuple[str, ...]
Origins = dict[Key, tuple[Path | None, Any]]  # the file that gave each setting last, and what it wrote
NONE = "none"  # switches off a setting that is optional, since TOML has no such value
_DEEPEST = 20  # tables and lists inside one another


class Layer(NamedTuple):
    values: Mapping[str, Any]
    file: Path | None = None  # paths in the layer are relative to it


def read_layer(path: Path) -> Layer:
    text = read_text(path)
    try:
        return Layer(_parse(text), path)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"not valid TOML: {error}", path, int(line[1]) if line else None) from None


def _parse(text: str) -> dict[str, Any]:
    def depth(value: Any) -> int:
        if isinstance(value, dict):  # a quoted key with dots is nested later
            return max((1 + name.count(".") + depth(inner) for name, inner in value.items()), default=1)
        return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0

    with suppress(RecursionError):
        if depth(values := tomllib.loads(text)) <= _DEEPEST:
            return values
    raise ValueError(f"it is nested more than {_DEEPEST} deep")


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
        return key, _parse(f"value = {value}")["value"]
    except ValueError:
        return key, value  # a word or a path needs no quotes


def combine(kind: type[Settings], layers: Iterable[Layer]) -> Settings:
    """Validate the layers as one. A mistake is reported with the file and line that made it."""
    values: dict[str, Any] = {}
    origins: Origins = {}
    for given, file in layers:
        for key, value in leaves(given):
            annotation = reduce(_inner, key, kind)
            if isinstance(value, bool) and bool not in (parts := _parts(annotation)) and {int, float} & set(parts):
                cause = f"{'.'.join(key)} takes a number{f' or {NONE}' * (NoneType in parts)}, not {toml_value(value)}"
                raise InputError(cause, file, _line_of(key, value, file))
            _put(values, key, _meant(value, annotation, file))
            origins.pop(key, None)
            origins[key] = file, value
    try:
        settings = kind.model_validate(values)
    except ValidationError as error:
        raise _explained(error, kind, origins) from None
    for key, (file, value) in origins.items():  # so a path that a later layer replaced does no harm
        for _, path in named_paths(_meant(value, reduce(_inner, key, kind), file)):
            check_reach(key, value, path, file)
            if file and path.is_dir() and key != ("corpus",):  # a corpus's links are checked as it is read
                check_folder(path)
    return settings


def located(name: StrPath, file: Path | None) -> Path:
    """The whole path that a name stands for, in a file or from the user."""
    if "\0" in str(name):
        raise InputError(f"{name!r} is not a path", file)
    return (file.parent if file else Path()).joinpath(os.path.expanduser(name)).absolute()  # noqa: PTH111


def check_reach(key: Key, value: Any, path: Path, file: Path | None) -> None:
    """Refuse a setting whose path leads out of the folder of the file that gave it."""
    if file and not is_inside(path, file.parent):
        name = ".".join(key)
        option = "--corpus" if name == "corpus" else f"--set {name}=PATH"
        cause = f"{name} leads out of this file's folder, to {real(path)}"
        advice = f"move it in, give it with {option}, or list its folder in ${ALLOW}"
        raise InputError(f"{cause}; {advice}", file, _line_of(key, value, file))


def _explained(error: ValidationError, kind: type[BaseModel], origins: Origins) -> InputError:
    problem = error.errors()[0]
    place = tuple(map(str, problem["loc"]))
    key = next((key for key in reversed(origins) if all(map(str.__eq__, key, place))), place)
    cause = f"{'.'.join(key)}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    if problem["type"] == "missing" and place[: len(key)] not in origins:
        cause = f"the setting {'.'.join(place)} is needed" + "; give --corpus" * (place == ("corpus",))
    elif problem["type"] == "extra_forbidden":
        named = max(key, place, key=len)
        cause = f"there is no setting {'.'.join(named)}{_suggestion(named, list(_keys(kind)))}"
    elif key == ("format",) and isinstance(problem["input"], int):
        cause = f"format {problem['input']!r} is not one that this release reads; upgrade hub4"
    file, value = origins.get(key, (None, None))
    return InputError(cause, file, _line_of(key, value, file))


def leaves(values: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value in nested tables, under its whole key."""
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, (*above, name))
        else:
            yield (*above, name), value


def named_paths(value: Any, key: Key = ()) -> Iterator[tuple[str, Path]]:
    """Each file and folder that some settings name, after the setting's key."""
    if isinstance(value, Path):
        yield ".".join(key), value
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        for name, inner in enumerate(value) if isinstance(value, list | tuple) else dict(value).items():
            yield from named_paths(inner, (*key, str(name)))


def _put(values: dict[str, Any], key: Key, value: Any) -> None:
    for name in key[:-1]:
        if not isinstance(values.get(name), dict):
            values[name] = {}
        values = values[name]
    values[key[-1]] = values.get(key[-1], {}) if isinstance(value, Mapping) and not value else value


def _parts(annotation: Any) -> list[Any]:
    """A type, and all the types and literal values inside it."""
    return [annotation, *(part for inner in get_args(annotation) for part in _parts(inner))]


def _sections(annotation: Any) -> list[type[BaseModel]]:
    return [part for part in _parts(annotation) if isinstance(part, type) and issubclass(part, BaseModel)]


def _inner(annotation: Any, name: str) -> Any:
    """The type of a table's entry, or Any."""
    found = [get_args(part)[1] for part in _parts(annotation) if get_origin(part) in (dict, Mapping)]
    found += [kind.model_fields[name].annotation for kind in _sections(annotation) if name in kind.model_fields]
    return found[0] if found else Any


def _keys(kind: type[BaseModel], above: Key = ()) -> Iterator[Key]:
    for name, field in kind.model_fields.items():
        yield (*above, name)
        for section in _sections(field.annotation):
            yield from _keys(section, (*above, name))


def _meant(value: Any, annotation: Any, file: Path | None) -> Any:
    """What stands for a path is made absolute. A built-in name such as `seed` stays as it is."""
    parts = _parts(annotation)
    if isinstance(value, list):
        return [_meant(item, annotation, file) for item in value]
    if isinstance(value, Mapping):
        return {name: _meant(item, _inner(annotation, name), file) for name, item in value.items()}
    if not isinstance(value, str | Path | int | date) or isinstance(value, bool) or value in parts:
        return value
    if NoneType in parts and value == NONE:
        return None
    if Path in parts and type(value) not in set(parts) - {Path, str}:  # a folder may be called 1996
        return located(str(value), file)
    return value


def _suggestion(key: Key, known: list[Key]) -> str:
    typed, last = ".".join(key).lower(), key[-1].lower()
    close = (
        get_close_matches(typed, [".".join(name) for name in known], 1, 0.85)
        or [".".join(name) for name in known if name[-1] == last]
        or [".".join(name) for name in known if get_close_matches(last, name[-1:], 1, 0.8)]
        or get_close_matches(typed, [".".join(name) for name in known], 1)
    )
    return f"; did you mean {' or '.join(close)}?" if close else ""


def _line_of(key: Key, value: Any, file: Path | None) -> int | None:
    """tomllib keeps no places, so this is the first line that sets the name: to that value, if one does."""
    if file is None or not key:
        return None
    pattern = re.compile(rf"^[^#]*(?<![\w-]){re.escape(key[-1])}[\"'\s]*[=\]](.*)")
    lines = [(n, match[1]) for n, line in enumerate(read_text(file).split("\n"), 1) if (match := pattern.match(line))]
    written = re.compile(rf"(?<![\w.-]){re.escape(toml_value(value).strip(chr(34)))}(?![\w.])")
    return min(lines, key=lambda line: not written.search(line[1]))[0] if lines else None


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml_key(key)} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, int | float):
        return str(value).lower()
    return json.dumps(NONE if value is None else str(value), ensure_ascii=False).replace("\x7f", r"\u007f")


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)


def format_toml(values: Mapping[str, Any], above: Key = ()) -> str:
    """TOML for nested tables of JSON's values. What is None is left out."""
    tables = {key: value for key, value in values.items() if isinstance(value, Mapping) and value}
    plain = [(key, value) for key, value in values.items() if key not in tables and value is not None]
    text = f"\n[{'.'.join(map(_toml_key, above))}]\n" if above and plain else ""
    text += "".join(f"{_toml_key(key)} = {toml_value(value)}\n" for key, value in plain)
    return text + "".join(format_toml(table, (*above, key)) for key, table in tables.items())
