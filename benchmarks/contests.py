"""A contest is one job, done by a hub4 command, by its Python call, and by any peers. Each is a whole process."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.timing import HUB4

SEARCH_PATH = f"{os.environ.get('PATH', '')}{os.pathsep}/usr/lib/sctk/bin"  # where Debian keeps NIST's programs
Reader = Callable[[Path, str], str]  # from a program's folder and what it printed, its result in a few words


@dataclass(frozen=True)
class Program:
    """It runs in an empty folder, and so writes its outputs under relative names."""

    name: str
    command: Sequence[object]
    result: Reader | None = None
    is_ours: bool = False
    cores: int | None = None  # if not those of `--jobs`
    absent: str = ""  # why it cannot run here


@dataclass(frozen=True)
class Contest:
    input: str  # in a few words
    programs: Sequence[Program]  # the first is the one that the others are compared with
    seconds: float | None = None  # of audio
    copies: Sequence[Path] = ()  # into each program's folder, for those that write beside their inputs
    must_agree: bool = False  # in their results


@dataclass(frozen=True)
class Setting:
    """What a contest is drawn up from."""

    inputs: Inputs
    size: str
    scale: float
    jobs: int
    glm: str
    recognisers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # more peers for `transcribe`

    def amount(self, small: int, large: int) -> int:
        return small if self.size == "small" else max(1, round(large * self.scale))


def ours(arguments: Sequence[object], python: str, result: Reader | None = None) -> list[Program]:
    """A command, and the Python that does the same."""
    return [
        Program("command", [*HUB4, *arguments], result, is_ours=True),
        Program("Python call", [sys.executable, "-c", python], result, is_ours=True),
    ]


def outside(name: str, arguments: Sequence[object], result: Reader, source: str) -> Program:
    """Another project's program, which `source` provides."""
    found = shutil.which(name, path=SEARCH_PATH)
    return Program(name, [found, *arguments], result, absent="" if found else f"not on PATH; it comes with {source}")


def driven(name: str, driver: str, packages: str, arguments: Sequence[object], result: Reader | None) -> Program:
    """Another project's library, under one of the drivers in `peers.py`."""
    missing = [package for package in packages.split() if not find_spec(package.replace("-", "_"))]
    command = [sys.executable, "-m", "benchmarks.peers", driver, *arguments]
    return Program(name, command, result, absent=f"pip install {' '.join(missing)}" if missing else "")
