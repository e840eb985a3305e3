"""The files and folders that settings name.

A TOML file may be a stranger's, so the paths that it gives are confined. The user's may lie anywhere.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recipes.settings.toml import Key, line_of
from recognizer.confinement import ALLOW, files_under, may_name
from scoring.files import GUARD, InputError, StrPath, note_inputs, real


def located(name: StrPath, file: Path | None) -> Path:
    """The whole path that a name stands for, in a file or from the user."""
    if "\0" in str(name):
        raise InputError(f"{name!r} is not a path", file)
    return (file.parent if file else Path()).joinpath(os.path.expanduser(name)).absolute()  # noqa: PTH111


def admit(key: Key, value: Any, path: Path, file: Path | None) -> None:
    """Refuse a setting's path if the file that gave it may not name it. Otherwise it is an input of the job."""
    if file and not may_name(file, path):
        name = ".".join(key)
        option = "--corpus" if name == "corpus" else f"--set {name}=PATH"
        cause = f"{name} leads out of this file's folder, to {real(path)}"
        if real(path).is_relative_to(real(file.parent)):
            cause = f"{name} names a home folder or something hidden in one, {real(path)}"
        advice = f"give it with {option}, or list its folder in ${ALLOW}"
        if project := next((above for above in real(file.parent).parents if may_name(file, path, above)), None):
            advice = f"if you trust this recipe, run the command from {project}, {advice}"
        raise InputError(f"{cause}; {advice}", file, line_of(key, value, file))
    if not path.is_dir():
        note_inputs([path])
    elif key not in (("corpus",), ("system",)) and (file or GUARD.get()):  # those two are checked as they are opened
        note_inputs(files_under(path))


def named_paths(value: Any, key: Key = ()) -> Iterator[tuple[str, Path]]:
    """Each file and folder that some settings name, after the setting's key."""
    if isinstance(value, Path):
        yield ".".join(key), value
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        for name, inner in enumerate(value) if isinstance(value, list | tuple) else dict(value).items():
            yield from named_paths(inner, (*key, str(name)))


def check_paths(settings: BaseModel) -> None:
    """Name a missing file before any work is done."""
    for key, path in named_paths(settings):
        if not path.exists():
            raise InputError(f"no such file (the setting {key})", path)
