"""Reading and writing TOML, and finding the line that a setting stands on."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from scoring.files import read_text

Key = tuple[str, ...]  # ("search", "beam")
NONE = "none"  # switches off a setting that is optional, since TOML has no such value
_DEEPEST = 20  # tables and lists inside one another


def parse_toml(text: str) -> dict[str, Any]:
    def depth(value: Any) -> int:
        if isinstance(value, dict):  # a quoted key with dots is nested later
            return max((1 + name.count(".") + depth(inner) for name, inner in value.items()), default=1)
        return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0

    with suppress(RecursionError):
        if depth(values := tomllib.loads(text)) <= _DEEPEST:
            return values
    raise ValueError(f"it is nested more than {_DEEPEST} deep")


def format_toml(values: Mapping[str, Any]) -> str:
    """TOML for nested tables of JSON's values. What is None is left out."""

    def without_none(table: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in table.items() if value is not None}
        return {name: without_none(value) if isinstance(value, Mapping) else value for name, value in given.items()}

    return tomli_w.dumps(without_none(values))


def toml_value(value: Any) -> str:
    """One value on one line, as it would be typed after `--set KEY=`."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name} = {toml_value(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if not isinstance(value, int | float):
        value = NONE if value is None else str(value)
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def line_of(key: Key, value: Any, file: Path | None) -> int | None:
    """tomllib keeps no places, so this is the first line that sets the name: to that value, if one does."""
    if file is None or not key:
        return None
    pattern = re.compile(rf"^[^#]*(?<![\w-]){re.escape(key[-1])}[\"'\s]*[=\]](.*)")
    lines = [(n, match[1]) for n, line in enumerate(read_text(file).split("\n"), 1) if (match := pattern.match(line))]
    written = re.compile(rf"(?<![\w.-]){re.escape(toml_value(value).strip(chr(34)))}(?![\w.])")
    return min(lines, key=lambda line: not written.search(line[1]))[0] if lines else None
