"""The seal of a frozen system: a hash of each of its files, and a record of what it was frozen with."""

import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from recipes.engine.fingerprints import file_hash, fingerprint
from recipes.registry import System
from recipes.settings.paths import named_paths
from recipes.systems.environment import Environment, differences, machine
from recognizer.confinement import file_in, files_under
from scoring.files import InputError, read_text, real, write_text

SEAL = "frozen.json"
_STRAYS = re.compile(r"^/|(^|/)\.\.(/|$)|[\0\\]|^.:")  # in a name that is no plain path down from a folder


class Seal(BaseModel):
    format: Literal[1, 2] = 2
    probe: str  # the recording's file name
    files: dict[str, str]  # SHA-256
    environment: Environment
    caveats: list[str] = []  # what its recogniser could not promise

    @property
    def id(self) -> str:
        """A short name for exactly these files."""
        return fingerprint(self.files)[:12]


def write_seal(folder: Path, probe: str, environment: Environment, caveats: Iterable[str] = ()) -> Seal:
    files = {file.relative_to(folder).as_posix(): file_hash(file) for file in files_under(folder)}
    seal = Seal(probe=probe, files=files, environment=environment, caveats=list(caveats))
    write_text(folder / SEAL, json.dumps(seal.model_dump(), indent=1) + "\n")
    return seal


def check_seal(folder: Path) -> Seal | None:
    """Refuse a frozen system in which a file has changed. None for a system that is not frozen."""
    if not (folder / SEAL).is_file():
        return None
    try:
        seal = Seal.model_validate_json(read_text(file_in(folder, SEAL)))
    except ValidationError:
        raise InputError("is damaged, or in a later format than this release reads", folder / SEAL) from None
    if seal.probe not in seal.files or any(_STRAYS.search(name) for name in seal.files):
        raise InputError("names a file that is not the system's own", folder / SEAL)
    faults = [f"{name} is missing" for name in seal.files if not file_in(folder, name).is_file()]
    faults += [
        f"{name} has changed"
        for name, digest in seal.files.items()
        if (folder / name).is_file() and file_hash(folder / name) != digest
    ]
    models = sorted({name.partition("/")[0] for name in seal.files if "/" in name})  # a loader may read all of a folder
    present = (file.relative_to(folder).as_posix() for model in models for file in files_under(folder / model))
    faults += [f"{name} was added" for name in present if name not in seal.files]
    if faults:
        raise InputError(f"this frozen system is not as it was frozen: {'; '.join(faults)}", folder)
    return seal


def note_other_machine(system: System, device: str) -> None:
    """Warn if a system was frozen on other hardware. A frozen system's models all lie beside its seal."""
    folders = {path.parent for _, path in named_paths({name: getattr(system, name) for name in System.model_fields})}
    seal = check_seal(folder := real(folders.pop())) if len(folders) == 1 else None
    if seal and (unlike := differences(seal.environment.machine, machine(device))):
        logging.getLogger("hub4").warning("the words of %s cannot be promised, as %s", folder, ", and ".join(unlike))
