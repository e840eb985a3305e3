"""Large text files, plain or compressed, read and written a block at a time."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from scoring.files import InputError, StrPath, decoded, note_inputs, replacing

BLOCK = 1 << 18  # characters
LONGEST_LINE = 1 << 20
LONGEST_WORD = 10_000  # characters
MOST_EXPANSION = 200  # times its size that a compressed file may unpack to; text takes 3 to 10
_FREE_EXPANSION = 1 << 24  # bytes that any file may unpack to
_BLANK, _LONG_WORD = re.compile(r"[\0- ]"), re.compile(rf"(?<![^\0- ])[^\0- ]{{{LONGEST_WORD + 1}}}")

# Low levels of compression, since the high ones take longer than training, and more memory.
_CODECS: dict[str, Callable[..., Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 4, file, mtime=0),  # no name or date: the same bytes every time
    ".bz2": bz2.BZ2File,
    ".xz": lambda file, mode: lzma.LZMAFile(file, mode, preset=2 if mode == "wb" else None),  # noqa: SIM115
}


def _coded(file: BinaryIO, path: StrPath, mode: str) -> Any:
    codec = _CODECS.get(Path(path).suffix.lower())
    return codec(file, mode) if codec else nullcontext(file)


def inner_suffix(path: StrPath) -> str:
    """`.stm` for `show.STM` and for `show.stm.gz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _CODECS else name.suffix


class _Bounded(io.RawIOBase):
    """What a file unpacks to, refused once that is out of all proportion to the file."""

    def __init__(self, stream: io.BufferedIOBase, path: StrPath) -> None:
        self._stream, self._path = stream, path
        self._room = max(MOST_EXPANSION * Path(path).stat().st_size, _FREE_EXPANSION)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._room -= size
        if self._room < 0:
            cause = f"unpacks past the limit of {MOST_EXPANSION} times its size; if that is right, unpack it first"
            raise InputError(cause, self._path)
        return size


@contextmanager
def reading(path: StrPath) -> Iterator[io.BufferedReader]:
    """The bytes of a file, decompressed if its name ends in .gz, .bz2 or .xz."""
    note_inputs([path])
    with Path(path).open("rb") as file, _coded(file, path, "rb") as stream:
        try:
            yield stream if stream is file or not Path(path).is_file() else io.BufferedReader(_Bounded(stream, path))
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"cannot be read: {error}", path) from None


@contextmanager
def writing(path: StrPath) -> Iterator[BinaryIO]:
    """A file that is written whole or not at all, compressed if its name ends in .gz, .bz2 or .xz."""
    with replacing(path) as scratch, scratch.open("wb") as file, _coded(file, path, "wb") as stream:
        yield stream


def blocks_of(stream: BinaryIO, path: StrPath) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. A line past LONGEST_LINE is broken at a space."""
    line, rest = 1, ""
    for line, more in decoded(stream, path, BLOCK):
        rest += more.replace("\ufeff", "")  # `cat` leaves byte-order marks between files
        cut = rest.rfind("\n") + 1
        if cut:
            yield line, rest[:cut]
            line += more.count("\n")
        elif len(rest) > LONGEST_LINE:
            cut = rest.rfind(" ") + 1 or rest.rfind("\t") + 1 or len(rest)
            yield line, rest[:cut] + "\n"
        rest = rest[cut:]
    if rest:
        yield line, rest + "\n"


def blocks_of_words(stream: BinaryIO, path: StrPath) -> Iterator[tuple[int, str]]:
    """`blocks_of`, with no word past LONGEST_WORD."""
    half = LONGEST_WORD // 2  # a longer word covers one of these stretches whole, and it is quick to see that none does
    for line, block in blocks_of(stream, path):
        stretches = (_BLANK.search(block, start, start + half) for start in range(0, len(block), half))
        if not all(stretches) and (word := _LONG_WORD.search(block)):
            cause = f"a word is past the limit of {LONGEST_WORD:,} characters"
            raise InputError(cause, path, line + block.count("\n", 0, word.start()))
        yield line, block


def read_blocks(path: StrPath) -> Iterator[str]:
    with reading(path) as stream:
        for _, block in blocks_of(stream, path):
            yield block
