"""The one check on outputs: a job never replaces one of its inputs, nor a file that it did not write.

A job runs `guarded()`. It says what it will write before it works, and readers say what they read, in either order.
Files are told apart by device and inode, so a link is the file that it leads to.

`will_write` takes files that the user named, which may be rewritten. `will_write_in` takes names that the command makes
up. Such a file is rewritten only if the folder's record says that the same command wrote these very bytes.
"""

import hashlib
import json
import os
import secrets
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scoring.files import GUARD, InputError, StrPath, copy_permissions, is_stream, real
from scoring.unrecorded import writer_of

WRITTEN = ".hub4-written.jsonl"  # a folder's record: a line is added before each file appears, so a kill loses none
_Identity = tuple[int, int]  # device and inode
_Version = tuple[str, str]  # of a file: the command that wrote it, and its SHA-256


class _Claim(NamedTuple):
    folder: Path
    name: str
    command: str


@dataclass
class Guard:
    """What one job reads and writes. The paths in its sets and keys are real ones."""

    inputs: dict[_Identity, Path] = field(default_factory=dict)
    doomed: dict[_Identity, Path] = field(default_factory=dict)  # the files that outputs will replace
    named: set[Path] = field(default_factory=set)  # by the user
    claims: dict[Path, _Claim] = field(default_factory=dict)  # named by the command
    made: set[Path] = field(default_factory=set)  # files and folders that this job made, and may do anything with
    records: dict[Path, dict[str, set[_Version]]] = field(default_factory=dict)

    def read(self, path: Path) -> None:
        if (identity := _identity(path)) and not self.has_made(path):
            self.inputs[identity] = path
            if output := _lookup(self.doomed, identity):
                self.check_is_no_input(output)

    def plan(self, path: Path) -> None:
        _check_writable(path)
        self.check_is_no_input(path)
        if identity := _identity(path):
            self.doomed[identity] = path

    def replace(self, path: Path, scratch: Path) -> None:
        """`scratch` is about to take the place of `path`."""
        self.check_is_no_input(path)
        if claim := self.claims.get(real(path)):
            versions, version = self.record(claim.folder)[claim.name], (claim.command, _digest(scratch))
            if version not in versions:
                _append_to_record(claim, version[1])
                versions.add(version)
        self.made.add(real(path))

    def has_made(self, path: Path) -> bool:
        return bool(self.made) and not self.made.isdisjoint([path := real(path), *path.parents])

    def is_input(self, path: Path) -> bool:
        return _lookup(self.inputs, _identity(path)) is not None and not self.has_made(path)

    def check_is_no_input(self, path: Path) -> None:
        if self.is_input(path):
            raise InputError("this is one of the inputs; give another name for the output", path)

    def wrote(self, claim: _Claim) -> bool:
        """Whether the file is as an earlier run of the same command left it."""
        path = claim.folder / claim.name
        if real(path) != path or not path.is_file():
            return False
        if versions := self.record(claim.folder)[claim.name]:
            return (claim.command, _digest(path)) in versions
        return writer_of(claim.folder, claim.name) == claim.command

    def record(self, folder: Path) -> dict[str, set[_Version]]:
        if folder not in self.records:
            self.records[folder] = _read_record(folder)
        return self.records[folder]


@contextmanager
def guarded() -> Iterator[Guard]:
    """The extent of one job, as a `with` block or a decorator. A job within another is part of it."""
    guard = GUARD.get() or Guard()
    token = GUARD.set(guard)
    try:
        yield guard
    finally:
        GUARD.reset(token)


def will_write(*paths: StrPath | None, through_links: bool = True) -> None:
    """Refuse outputs that the user named if they are inputs, or one another, or could not be written."""
    with guarded() as guard:
        taken: set[Path] = set()
        for path in map(Path, filter(None, paths)):
            guard.plan(path)
            if path.is_symlink() and not through_links:
                raise InputError("is a link, where a file is to be written; remove it", path)
            if real(path) in taken:
                raise InputError("is named twice; the outputs must be different files", path)
            taken.add(real(path))
        guard.named |= taken - guard.claims.keys()


def will_write_in(folder: StrPath, names: Iterable[str], command: str, patterns: Iterable[str] = ()) -> None:
    """Refuse to write these files, or any that match `patterns`, over what is not `command`'s own earlier output."""
    folder, home = Path(folder), real(folder)
    with guarded() as guard:
        if guard.has_made(folder):
            return
        _check_folder(folder)
        if (folder / WRITTEN).is_symlink():
            raise InputError("is a link, where a file is to be written; remove it", folder / WRITTEN)
        matches = (path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern))
        for name in (*names, *matches):
            path, claim = folder / name, _Claim(home, name, command)
            if home / name in guard.claims:
                continue
            if not real(path).is_relative_to(home):
                raise InputError(f"leads out of {folder}, to {real(path)}; remove the link", path)
            if real(path) in guard.named:
                raise InputError("is named twice; the outputs must be different files", path)
            guard.check_is_no_input(path)
            if os.path.lexists(path) and not guard.wrote(claim):
                cause = "would be lost: this command did not write it, or it has been changed since"
                raise InputError(f"{cause}; move it away, or put the output elsewhere", path)
            guard.plan(path)
            guard.claims[real(path)] = claim


def leftovers(folder: StrPath, names: Iterable[str], command: str) -> list[Path]:
    """Those of these files that may be removed: `command` wrote them as they are, and this job does not read them."""
    with guarded() as guard:
        paths = {_Claim(real(folder), name, command): Path(folder, name) for name in names}
        return [path for claim, path in paths.items() if guard.wrote(claim) and not guard.is_input(path)]


@contextmanager
def building(folder: StrPath) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block ends without an error. Nothing is overwritten."""
    target = real(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target == Path.cwd()):
        raise InputError("is there already; name a new folder, or remove this one", folder)
    _check_folder(target.parent)
    scratch = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    scratch.mkdir(parents=True)
    try:
        copy_permissions(target, scratch)
        with guarded() as guard:
            guard.made.add(scratch)
            yield scratch
        scratch.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _identity(path: Path) -> _Identity | None:
    """None for all but a plain file."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _lookup(files: dict[_Identity, Path], identity: _Identity | None) -> Path | None:
    """The path that was noted for a file, unless that has gone and its inode has been given to another."""
    return files[identity] if identity in files and _identity(files[identity]) == identity else None


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError("this is a folder; give the name of a file for the output", path)
    if not is_stream(path):
        _check_folder(real(path).parent, path)


def _check_folder(folder: Path, output: Path | None = None) -> None:
    """Refuse a folder that can neither be written to nor made."""
    nearest = next(above for above in (real(folder), *real(folder).parents) if os.path.lexists(above))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        cause = "read-only" if nearest.is_dir() else "a file, where a folder is needed"
        raise InputError(f"cannot be written: {nearest} is {cause}", output or folder)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_record(folder: Path) -> dict[str, set[_Version]]:
    """The versions of each file. A line that was cut short, or is of a later format, vouches for nothing."""
    versions: dict[str, set[_Version]] = defaultdict(set)
    for line in (folder / WRITTEN).read_bytes().splitlines() if (folder / WRITTEN).is_file() else ():
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if (entry := json.loads(line))["format"] == 1:
                versions[entry["file"]].add((entry["command"], entry["sha256"]))
    return versions


def _append_to_record(claim: _Claim, digest: str) -> None:
    """In one write, so that jobs that share a folder do not mix their lines."""
    entry = {"format": 1, "file": claim.name, "command": claim.command, "sha256": digest}
    with (claim.folder / WRITTEN).open("a+b", buffering=0) as record:
        record.seek(max(record.tell() - 1, 0))
        ending = b"" if record.read(1) in (b"", b"\n") else b"\n"  # a full disk may have cut the last line short
        record.write(ending + json.dumps(entry).encode() + b"\n")
