"""Results on disk, one file each, named by the key of the work that made them.

An entry is a checksum, a JSON header's length, the header, and the arrays on 64-byte boundaries. It appears whole or
not at all, so runs can share a cache and be killed at any point. A damaged entry is a miss. One that cannot be
written, or that would take the room that the results need, is done without.
"""

import json
import os
import re
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from platformdirs import user_cache_path

from recipes.engine.records import flatten, rebuild
from scoring.files import replacing

_SUFFIX = ".hub4-cache"
_MAPPED = 1 << 24  # bytes from which an entry is memory-mapped, and so shared between processes
_SUMMED, _PAGE = 1 << 28, 4096  # bytes: a CRC of a whole search network would take longer than a short recording
_SPARE = 100_000_000  # bytes of the disk that are left for results


def default_folder() -> Path:
    return Path(os.environ.get("HUB4_CACHE") or user_cache_path("hub4")).expanduser()


def _bytes_of(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, mode="c")) if path.stat().st_size > _MAPPED else np.fromfile(path, np.uint8)


def _checksum(data: np.ndarray, key: str) -> int:
    """A CRC of the key and of all that follows the checksum. In a large entry, most pages count by their sums."""
    summed = len(data) // _PAGE * _PAGE if len(data) > _SUMMED else 0
    sums = data[_PAGE:summed].view("<u8").reshape(-1, _PAGE // 8).sum(1)
    parts = (data[4:_PAGE], sums, data[max(summed, _PAGE) :])
    return reduce(lambda crc, part: zlib.crc32(part.data, crc), parts, zlib.crc32(key.encode()))


class Entry(NamedTuple):
    value: Any
    seconds: float  # that it took to make


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _path(self, stage: str, key: str) -> Path:
        return self.folder / re.sub(r"\W+", "-", stage) / (key + _SUFFIX)

    def get(self, stage: str, key: str, paths: Sequence[Path] = ()) -> Entry | None:
        path = self._path(stage, key)
        try:
            data = _bytes_of(path)
            checksum, length = data[:8].view("<u4").tolist()
            if checksum != _checksum(data, key):
                return None
            seconds, tree = json.loads(data[8 : 8 + length].tobytes())

            def array(place: list[Any] | int) -> np.ndarray | Path:
                if isinstance(place, int):
                    return paths[place]
                start, size, fields, shape, order = place
                layout: Any = fields if isinstance(fields, str) else [tuple(field) for field in fields]
                return data[8 + length + start :][:size].view(descr_to_dtype(layout)).reshape(shape, order=order)

            entry = Entry(rebuild(tree, array), seconds)
        except OSError, ValueError:
            return None
        with suppress(OSError):
            os.utime(path)  # `clear` keeps what was used last
        return entry

    def put(self, stage: str, key: str, entry: Entry, paths: Sequence[Path] = ()) -> bool:
        """Returns whether it was stored.

        `paths` are those among the work's arguments. The value may hold them, and is stored with their numbers: the
        next work with this key may find the same content in other places.
        """
        chunks: list[Any] = []
        size = 0

        def place(array: Any) -> list[Any] | int:
            nonlocal size
            if isinstance(array, Path):
                if array not in paths:
                    raise TypeError(f"a stage can give back only a path that it was given, not {array}")
                return paths.index(array)
            start, padding = size, bytes(-array.nbytes % 64)
            order = "F" if np.isfortran(array) else "C"  # the layout decides the order of later sums
            chunks.extend([array.ravel(order).view(np.uint8).data, padding])
            size += array.nbytes + len(padding)
            return [start, array.nbytes, dtype_to_descr(array.dtype), array.shape, order]

        header = json.dumps([entry.seconds, flatten(entry.value, place)]).encode()
        header += b" " * (-(8 + len(header)) % 64)
        chunks[:0] = [len(header).to_bytes(4, "little"), header]
        path = self._path(stage, key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(path.parent).free < size + _SPARE:
                return False
            with replacing(path) as scratch, scratch.open("wb") as file:
                file.writelines([bytes(4), *chunks])
                file.flush()
                file.seek(0)
                file.write(_checksum(_bytes_of(scratch), key).to_bytes(4, "little"))
        except OSError:
            return False
        return True

    def _files(self, stage: str = "*") -> list[tuple[Path, os.stat_result]]:
        """Entries, and those that a killed run left half written."""
        files = []
        for path in self.folder.glob(f"{stage}/*{_SUFFIX}"):
            with suppress(FileNotFoundError):  # another run may be at work
                files.append((path, path.stat()))
        return files

    def usage(self) -> dict[str, tuple[int, int]]:
        """The entries and bytes of each stage."""
        totals: dict[str, tuple[int, int]] = {}
        for path, status in sorted(self._files()):
            entries, size = totals.get(path.parent.name, (0, 0))
            totals[path.parent.name] = entries + 1, size + status.st_size
        return totals

    def clear(self, stage: str = "*", keep: int = 0) -> int:
        """Remove entries, and no other file, but for the `keep` bytes that were used last. Returns the bytes freed."""
        kept = freed = 0
        for path, status in sorted(self._files(stage), key=lambda file: -file[1].st_mtime_ns):
            if kept < keep:
                kept += status.st_size
            else:
                path.unlink(missing_ok=True)
                freed += status.st_size
        return freed
