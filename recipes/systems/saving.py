"""Write a system as a folder that holds all that it needs."""

import shutil
from pathlib import Path
from typing import Any

from recipes.engine.fingerprints import files_under
from recipes.outputs.destinations import check_writable
from recipes.registry import System
from recipes.settings.toml import format_toml
from recipes.systems import FILE, built_in
from recipes.systems.seal import SEAL
from recognizer.confinement import check_folder, check_inside
from scoring.files import InputError, StrPath, real, replacing, write_text


def check_destination(folder: StrPath) -> None:
    """Refuse, before any work is done, a place that `save_system` should not write to."""
    if Path(folder).is_file():
        raise InputError("is a file, and a system is a folder", folder)
    check_writable(Path(folder))
    if real(folder) in {real(file.parent) for file in built_in().values()}:
        raise InputError("holds a built-in system; choose another folder", folder)
    if Path(folder, SEAL).exists():
        raise InputError("holds a frozen system, which never changes; choose another folder", folder)
    for path in Path(folder).glob("*"):  # a model would be written through a link
        if path.suffix in (".toml", ".safetensors", ".txt"):
            check_inside(path, Path(folder))


def save_system(folder: StrPath, system: System) -> None:
    """Copy each file or folder that the settings name into `folder`, then write the settings."""
    folder = real(folder)
    values = system.model_dump(include=set(System.model_fields), exclude_none=True)
    names: dict[Path, str] = {}

    def localised(value: Any, key: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {name: localised(inner, (*key, name)) for name, inner in value.items()}
        if not isinstance(value, Path):
            return value
        source = real(value)
        if source.is_relative_to(folder):
            return source.relative_to(folder).as_posix()
        if source not in names:
            names[source] = "-".join(part for part in key if part != "models") + "".join(value.suffixes[-2:])
            _copy(source, folder / names[source], folder)
        return names[source]

    check_inside(folder / FILE, folder)
    write_text(folder / FILE, format_toml(localised(values, ())))


def _copy(source: Path, target: Path, folder: Path) -> None:
    if source.is_dir():
        check_folder(source)
    elif not source.is_file():
        raise InputError("no such file to copy into the system", source)
    for file in files_under(source) if source.is_dir() else [source]:
        check_inside(copy := target / file.relative_to(source), folder)
        with replacing(copy) as scratch:
            shutil.copyfile(file, scratch)
