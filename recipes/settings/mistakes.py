"""A mistake in the settings, told with the file and the line that made it."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from recipes.settings.schema import keys_of
from recipes.settings.toml import Key, line_of
from scoring.files import InputError
from scoring.validation import first_problem

Origins = dict[Key, tuple[Path | None, Any]]  # the file that gave each setting last, and what it wrote


def explained(error: ValidationError, kind: type[BaseModel], origins: Origins) -> InputError:
    problem = error.errors()[0]
    place = tuple(map(str, problem["loc"]))
    key = next((key for key in reversed(origins) if all(map(str.__eq__, key, place, strict=False))), place)
    cause = first_problem(error, key)
    if problem["type"] == "missing" and place[: len(key)] not in origins:
        cause = f"the setting {'.'.join(place)} is needed"
        if place == ("corpus",):
            cause += "; give --corpus"
    elif problem["type"] == "extra_forbidden":
        named = max(key, place, key=len)
        cause = f"there is no setting {'.'.join(named)}{_suggestion(named, list(keys_of(kind)))}"
    elif key == ("format",) and isinstance(problem["input"], int):
        cause = f"format {problem['input']!r} is not one that this release reads; upgrade hub4"
    file, value = origins.get(key, (None, None))
    return InputError(cause, file, line_of(key, value, file))


def _suggestion(key: Key, known: list[Key]) -> str:
    typed, last = ".".join(key).lower(), key[-1].lower()
    close = (
        get_close_matches(typed, [".".join(name) for name in known], 1, 0.85)
        or [".".join(name) for name in known if name[-1] == last]
        or [".".join(name) for name in known if get_close_matches(last, name[-1:], 1, 0.8)]
        or get_close_matches(typed, [".".join(name) for name in known], 1)
    )
    return f"; did you mean {' or '.join(close)}?" if close else ""
