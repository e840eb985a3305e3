"""Where a command's results go. The checks come before the work, so that a mistake costs none of it."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from scoring.files import InputError, StrPath, check_output, real


def check_suffix(path: StrPath, suffixes: Collection[str]) -> None:
    if Path(path).suffix.lower() not in suffixes or Path(path).is_dir():
        raise InputError(f"the output is a file whose name ends in {', '.join(suffixes)}", path)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can neither be written to nor made."""
    nearest = next(above for above in (real(folder), *real(folder).parents) if os.path.lexists(above))
    if not nearest.is_dir():
        raise InputError("is a file, where a folder is needed", nearest)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError("cannot be written to", nearest)


def check_outputs(
    files: Iterable[Path | None], inputs: Iterable[Path | None] = (), folders: Iterable[Path | None] = ()
) -> None:
    """Refuse files and folders that cannot be written, or that would replace an input or one another."""
    inputs, taken = list(inputs), set()
    for path in filter(None, files):
        check_output(path, inputs)
        if real(path) in taken:
            raise InputError("is named twice; the outputs must be different files", path)
        taken.add(real(path))
    for folder in filter(None, folders):
        check_writable(folder)


def sparing(path: Path, is_partial: bool) -> Path:
    """A result with failures never replaces a file: it goes to `NAME.partial.EXTENSION` instead."""
    return path.with_stem(f"{path.stem}.partial") if is_partial and path.is_file() else path
