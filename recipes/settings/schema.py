"""What the classes of settings say about a key: whether it exists, and what type it takes."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from recipes.settings.toml import Key


def type_at(kind: type[BaseModel], key: Key) -> Any:
    """The type of a setting, or Any if there is no such setting."""
    return reduce(entry_type, key, kind)


def type_parts(annotation: Any) -> list[Any]:
    """A type, and all the types and literal values inside it."""
    return [annotation, *(part for inner in get_args(annotation) for part in type_parts(inner))]


def _sections(annotation: Any) -> list[type[BaseModel]]:
    return [part for part in type_parts(annotation) if isinstance(part, type) and issubclass(part, BaseModel)]


def entry_type(annotation: Any, name: str) -> Any:
    """The type of a table's entry, or Any."""
    types = [get_args(part)[1] for part in type_parts(annotation) if get_origin(part) in (dict, Mapping)]
    types += [kind.model_fields[name].annotation for kind in _sections(annotation) if name in kind.model_fields]
    return types[0] if types else Any


def keys_of(kind: type[BaseModel], above: Key = ()) -> Iterator[Key]:
    for name, field in kind.model_fields.items():
        yield (*above, name)
        for section in _sections(field.annotation):
            yield from keys_of(section, (*above, name))
