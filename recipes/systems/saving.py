"""Write a system as a folder that holds all that it needs."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from recipes.registry import System
from recipes.settings.toml import format_toml
from recipes.systems import FILE
from recipes.systems.seal import SEAL
from recognizer.confinement import files_under
from scoring.files import InputError, StrPath, real, replacing, write_text
from scoring.guard import guarded, will_write_in


def check_destination(
    folder: StrPath, system: System | None = None, command: str = "save", models: Iterable[str] = ()
) -> None:
    """Refuse, before any work is done, a folder that cannot take a system like this, and these new `models`."""
    if Path(folder, SEAL).exists():
        raise InputError("holds a frozen system, which never changes; choose another folder", folder)
    will_write_in(folder, [FILE, *models, *(_localised(real(folder), system)[1] if system else ())], command)


@guarded()
def save_system(folder: StrPath, system: System) -> None:
    """Copy each file or folder that the settings name into `folder`, then write the settings."""
    settings, copies = _localised(real(folder), system)
    check_destination(folder, models=copies)
    for name, source in copies.items():
        with replacing(Path(folder, name)) as scratch:
            shutil.copyfile(source, scratch)
    write_text(Path(folder, FILE), format_toml(settings))


def _localised(folder: Path, system: System) -> tuple[dict[str, Any], dict[str, Path]]:
    """The settings with every path inside `folder`, and the source of each file that has to be copied there."""
    names: dict[Path, str] = {}
    copies: dict[str, Path] = {}

    def localised(value: Any, key: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {name: localised(inner, (*key, name)) for name, inner in value.items()}
        if isinstance(value, tuple):
            return [localised(inner, (*key, str(number))) for number, inner in enumerate(value, 1)]
        if not isinstance(value, Path):
            return value
        source = real(value)
        if source.is_relative_to(folder):
            return source.relative_to(folder).as_posix()
        if not (source.is_dir() or source.is_file()):
            raise InputError("no such file to copy into the system", source)
        name = names.setdefault(
            source, "-".join(part for part in key if part != "models") + "".join(value.suffixes[-2:])
        )
        for file in files_under(source) if source.is_dir() else [source]:
            copies[Path(name, file.relative_to(source)).as_posix()] = file
        return name

    return localised(system.model_dump(include=set(System.model_fields), exclude_none=True), ()), copies
