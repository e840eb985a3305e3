"""Values as JSON beside raw arrays, which is how they are fingerprinted and cached. Nothing is pickled."""

import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel


def flatten(value: Any, leaf: Callable[[np.ndarray | Path], Any], kinds: set[type] | None = None) -> Any:
    """A tree that JSON can hold, with `leaf(x)` in place of each array or path. `kinds` collects records' classes."""
    if isinstance(value, np.generic):
        return {"scalar": [value.dtype.str, value.item()]}  # a float32 must not come back with more precision
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray | Path):
        return {"leaf": leaf(value)}
    if isinstance(value, dict):
        return {"dict": flatten(list(value.items()), leaf, kinds)}
    if type(value) in (list, tuple):
        items = (
            list(value) if all(type(item) is str for item in value) else [flatten(item, leaf, kinds) for item in value]
        )
        return items if type(value) is list else {"tuple": items}
    names = _field_names(type(value))
    if names is None:
        raise TypeError(f"a stage cannot take or give a {type(value).__name__}")
    if kinds is not None:
        kinds.add(type(value))
    parts = {name: flatten(getattr(value, name), leaf, kinds) for name in names}
    return {"record": [type(value).__module__, type(value).__name__], "fields": parts}


def paths_in(value: Any) -> list[Path]:
    leaves: list[Any] = []
    flatten(value, leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, Path)]


def rebuild(tree: Any, leaf: Callable[[Any], Any]) -> Any:
    """Undo `flatten`. It makes only plain records, and only of classes that are already imported."""
    if isinstance(tree, list):
        return [item if type(item) is str else rebuild(item, leaf) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "leaf" in tree:
        return leaf(tree["leaf"])
    if "scalar" in tree:
        return np.dtype(tree["scalar"][0]).type(tree["scalar"][1])
    if "dict" in tree:
        return dict(rebuild(tree["dict"], leaf))
    if "tuple" in tree:
        return tuple(rebuild(tree["tuple"], leaf))
    kind: Any = getattr(sys.modules.get(tree["record"][0]), tree["record"][1], None)
    if _field_names(kind) is None:
        raise ValueError(f"{tree['record']} is not a record")
    return kind(**{name: rebuild(part, leaf) for name, part in tree["fields"].items()})


def _field_names(kind: Any) -> list[str] | None:
    if not isinstance(kind, type):
        return None
    if is_dataclass(kind):
        return [field.name for field in fields(kind)]
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    return list(kind._fields) if issubclass(kind, tuple) and hasattr(kind, "_fields") else None
