"""Keep a folder that may be a stranger's from reaching the user's other files, by `..`, a whole path or a link.

The user may name any path. A file may name only what lies in its own folder, or in one that $HUB4_ALLOW lists.
A link out of a folder is also followed if the `links.json` beside it holds a digest of the file that it leads to:
whoever wrote that had the file already. `hub4 prepare` writes one.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from scoring.files import InputError, StrPath, read_text, real, write_text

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


def check_inside(path: Path, folder: Path) -> None:
    if not is_inside(path, folder):
        raise InputError(f"leads out of {folder}, to {real(path)}; copy it in, or list its folder in ${ALLOW}", path)


def check_links(files: Iterable[Path], folder: Path) -> None:
    """Refuse any of a folder's files that is a link out of it, unless `links.json` vouches for that."""
    for link in unvouched(filter(Path.is_symlink, files)):
        check_inside(link, folder)


def unvouched(paths: Iterable[Path]) -> Iterator[Path]:
    """All but the links that lead to the very files that the `links.json` beside them records."""
    digests = cache(_read_digests)
    for path in paths:
        recorded = path.is_symlink() and path.is_file() and digests(path.parent).get(path.name)
        if not recorded or recorded != _digest(path):
            yield path


def check_folder(folder: Path) -> None:
    """For a folder that is hashed or copied whole. A link to a folder could make a loop, so that is refused too."""
    links = [path for path in folder.rglob("*") if path.is_symlink()]
    check_links(links, folder)
    for link in links:
        if link.is_dir() and not is_inside(link):
            raise InputError(f"is a link to a folder; copy that in, or list it in ${ALLOW}", link)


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
