"""The key of a piece of work: a hash of its code, the libraries under it, and the content of all that goes into it."""

import errno
import hashlib
import json
import stat
from collections.abc import Callable
from functools import lru_cache
from inspect import isfunction
from pathlib import Path
from time import time_ns
from typing import Any

import numpy as np

from recipes.engine.code import PACKAGES, code_hash, shipped_files, versions
from recipes.engine.records import flatten
from recognizer.confinement import files_under

_SETTLED = 2_000_000_000  # ns: a file this new could change again within one tick of a coarse clock


def key_of(function: Callable[..., Any], arguments: Any) -> str:
    return _key_and_targets(function, arguments)[0]


def key_if_ours(function: Callable[..., Any], arguments: Any) -> str | None:
    """None where we cannot know all that the result depends on: for others' code, closures and bound methods."""
    if not (isfunction(function) and _is_ours(function.__module__)) or "<" in function.__qualname__:
        return None
    key, targets = _key_and_targets(function, arguments)
    return key if all(map(_is_ours, targets)) else None


def _is_ours(target: str) -> bool:
    return target.partition(".")[0] in PACKAGES


def _key_and_targets(function: Callable[..., Any], arguments: Any) -> tuple[str, list[str]]:
    """The code is the function's, and that of the classes among its arguments, whose methods it may call."""
    kinds: set[type] = set()
    content = flatten(arguments, _content, kinds)
    code: list[Callable[..., Any]] = [function, *kinds]
    targets = sorted(f"{part.__module__}.{part.__qualname__}" for part in code)
    return _digest([function.__qualname__, installation(*targets), content]), targets


def installation(*targets: str) -> str:
    """All that some modules or definitions depend on, but for their arguments: code, shipped models and libraries."""
    return fingerprint([code_hash(*targets), shipped_files(*targets), versions()])


def _digest(tree: Any) -> str:
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()


def fingerprint(value: Any) -> str:
    """A path stands for its content, so a renamed file keeps its fingerprint and an edited one loses it."""
    return _digest(flatten(value, _content))


def file_hash(path: Path) -> str:
    """SHA-256 of a file, or of the names and hashes of the files in a folder."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        return fingerprint([(file.relative_to(path).as_posix(), file) for file in files_under(path)])
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.ESPIPE, "a pipe can be read only once; give a file", str(path))
    stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_dev)
    return (_read_hash if time_ns() - status.st_ctime_ns > _SETTLED else _read_hash.__wrapped__)(path.absolute(), stamp)


@lru_cache(maxsize=1_000_000)
def _read_hash(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(leaf: np.ndarray | Path) -> Any:
    if isinstance(leaf, Path):
        return file_hash(leaf)
    return [str(leaf.dtype), leaf.shape, hashlib.sha256(leaf.ravel().view(np.uint8).data).hexdigest()]
