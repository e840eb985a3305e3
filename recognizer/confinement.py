"""Keep a folder that may be a stranger's from reaching the user's other files, by `..`, a whole path or a link.

The user may name any path. Settings are checked as they are loaded (`may_name`), and a folder's files as it is opened
(`file_in`, `files_under`). $HUB4_ALLOW lists more folders that either may lead to.

A link out of a folder is also followed if the `links.json` beside it holds a digest of the file that it leads to:
whoever wrote that had the file already. `hub4 prepare` writes one.
"""

import hashlib
import json
import os
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from scoring.files import InputError, StrPath, note_inputs, read_text, real, write_text

ALLOW, LINKS = "HUB4_ALLOW", "links.json"
_SAMPLE = 1 << 16  # bytes


def is_inside(path: StrPath, *folders: Path) -> bool:
    """Whether a path leads into one of these folders, or into one that the user allows."""
    allowed = [real(Path(name).expanduser()) for name in os.environ.get(ALLOW, "").split(os.pathsep) if name]
    for folder in map(real, folders):
        allowed.append(folder)
        if folder.parent.name == "snapshots":  # in Hugging Face's cache, each file is a link to a blob
            allowed += [above / "blobs" for above in folder.parents[1:3]]
    return any(map(real(path).is_relative_to, allowed))


def may_name(file: Path, path: Path, working: Path | None = None) -> bool:
    """Whether a TOML file may name a path: in its own folder or, for a recipe, in the project that it is run from.

    The project is the working folder, if that holds the recipe and is no home folder. In a project, and beside a file
    that lies loose in a home folder, hidden files such as `.env` and `.ssh` stay out of reach.
    """
    folder, project = real(file.parent), working or Path.cwd()
    if is_inside(path) or (is_inside(path, folder) and not _holds_home(folder)) or _is_in_sight(path, folder):
        return True
    is_in_project = project in folder.parents and not _holds_home(project)
    return file.name != "system.toml" and is_in_project and _is_in_sight(path, project)


def _holds_home(folder: Path) -> bool:
    return folder == folder.parent or real(os.path.expanduser("~")).is_relative_to(folder)  # noqa: PTH111


def _is_in_sight(path: Path, folder: Path) -> bool:
    """Whether a path leads below a folder, and neither to a hidden file nor into a hidden folder."""
    target = real(path)
    return folder in target.parents and not any(part.startswith(".") for part in target.relative_to(folder).parts)


def file_in(folder: StrPath, name: StrPath) -> Path:
    """The path of one of a folder's files, which may not lead out of it. It is an input of the job under way."""
    _check_inside(path := Path(folder, name), Path(folder))
    note_inputs([path])
    return path


def files_under(folder: Path) -> list[Path]:
    """The visible files of a folder that is hashed or copied whole, in the order of their names.

    A link to a folder could make a loop, so that is refused even if it stays inside.
    """
    files: list[Path] = []
    for above, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for inner in (Path(above, name) for name in folders):
            if inner.is_symlink() and not is_inside(inner):
                _check_inside(inner, folder)
                raise InputError(f"is a link to a folder; copy that in, or list it in ${ALLOW}", inner)
        files += [Path(above, name) for name in names if not name.startswith(".")]
    if not real(folder).is_relative_to(real(sysconfig.get_path("purelib"))):  # an installer may link every file
        check_links(files, folder)
    return sorted(filter(Path.is_file, files))


def check_links(files: Iterable[Path], folder: Path) -> None:
    """Refuse any of a folder's files that is a link out of it, unless `links.json` vouches for that."""
    for link in unvouched(filter(Path.is_symlink, files)):
        _check_inside(link, folder)


def _check_inside(path: Path, folder: Path) -> None:
    if not is_inside(path, folder):
        raise InputError(f"leads out of {folder}, to {real(path)}; copy it in, or list its folder in ${ALLOW}", path)


def unvouched(paths: Iterable[Path]) -> Iterator[Path]:
    """All but the links that lead to the very files that the `links.json` beside them records."""
    digests = cache(_read_digests)
    for path in paths:
        recorded = path.is_symlink() and path.is_file() and digests(path.parent).get(path.name)
        if not recorded or recorded != _digest(path):
            yield path


def vouch_for_links(folder: Path) -> None:
    if digests := {link.name: _digest(link) for link in sorted(folder.iterdir()) if link.is_symlink()}:
        write_text(folder / LINKS, json.dumps(digests, indent=1) + "\n")


def _read_digests(folder: Path) -> dict[str, str]:
    if not (folder / LINKS).is_file():
        return {}
    try:
        return TypeAdapter(dict[str, str]).validate_json(read_text(folder / LINKS))
    except ValidationError:
        raise InputError("is damaged: it should give a digest for each link's name", folder / LINKS) from None


def _digest(path: Path) -> str:
    """SHA-256 of the size, the start, the middle and the end, so that a large corpus opens quickly."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (0, size // 2, max(size - _SAMPLE, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLE))
    return digest.hexdigest()
