"""The id under which a file's words are listed."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from scoring.files import InputError, StrPath, note_inputs, real


def recording_id(path: Path) -> str:
    """The file's name without the extension, and without spaces, at which NIST's formats split their fields."""
    return re.sub(r"[\s\ud800-\udfff]", "_", path.stem)  # a surrogate is a byte of a name that is not UTF-8


def recordings(paths: StrPath | Iterable[StrPath]) -> dict[str, Path]:
    """Each file under its recording id, in the order of the ids."""
    files: dict[str, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        note_inputs([path])
        name = recording_id(path)
        if files.setdefault(name, path) != path and real(files[name]) != real(path):
            raise InputError(f"{files[name]} and {path} would both be recording {name!r}; rename one")
    return dict(sorted(files.items()))
