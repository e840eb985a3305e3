"""What every reader and writer shares: the error for bad input, text within limits, and atomic output."""

import errno
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

lazy from scoring.guard import Guard

StrPath = str | os.PathLike[str]
GUARD: ContextVar[Guard | None] = ContextVar("guard", default=None)  # of the job under way

LARGEST_TEXT = 1 << 30  # bytes of a file that is read whole; a CTM has about 400,000 for an hour
LONGEST_LINE = 1 << 24  # characters; a 10-hour turn has about 600,000
_BLOCK = 1 << 18  # characters; no more than LONGEST_LINE
_ENDLESS_FIELD = re.compile(r"(\S{200})\S{100,}")


class InputError(ValueError):
    """A mistake in what the user gave us. Commands print it on one line, with no traceback."""

    def __init__(self, cause: str, path: StrPath | None = None, line: int | None = None) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        cause = _ENDLESS_FIELD.sub(r"\1...", cause)
        super().__init__(f"{place}: {cause}" if place else cause)
        self.line = line


def decoded(
    stream: BinaryIO, path: StrPath, size: int, encoding: str = "utf-8", any_bytes: bool = False
) -> Iterator[tuple[int, str]]:
    """Blocks of `size` characters, each with the number of the line that it begins in. Closes the stream.

    A byte-order mark is dropped and every line ending becomes a newline. Binary data is refused in its first block.
    With `any_bytes`, a byte that is not in the encoding becomes a lone surrogate, in place of an error.
    """
    line, name = 1, encoding.upper()
    with io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, "surrogateescape") as text:
        while block := text.read(size):
            bad, cause = block.find("\0"), f"not {name} text: it has a NUL byte; save the file as plain {name}"
            try:
                block.encode("utf-8", "surrogateescape" if any_bytes else "strict")
            except UnicodeEncodeError as error:
                bad, cause = error.start, f"not {name} text; save the file as {name}"
            if bad >= 0:
                raise InputError(cause, path, line + block.count("\n", 0, bad))
            yield line, block
            line += block.count("\n")


def read_stream(stream: BinaryIO, path: StrPath, encoding: str = "utf-8", any_bytes: bool = False) -> str:
    """All of `decoded`, within the limits on a text and on a line."""
    blocks, size, unfinished = [], 0, 0
    for line, block in decoded(stream, path, _BLOCK, encoding, any_bytes):
        unfinished += len(block.partition("\n")[0])
        if unfinished > LONGEST_LINE:
            raise InputError(f"this line is past the limit of {LONGEST_LINE:,} characters", path, line)
        if "\n" in block:
            unfinished = len(block.rpartition("\n")[2])
        size += len(block)
        _check_size(size, path)
        blocks.append(block)
    return "".join(blocks)


def read_text(path: StrPath, encoding: str = "utf-8", any_bytes: bool = False) -> str:
    """The text of a file, less its byte-order mark and with every line ending as a newline."""
    note_inputs([path])
    with Path(path).open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, path)
        return read_stream(file, path, encoding, any_bytes)


def _check_size(size: int, path: StrPath) -> None:
    if size > LARGEST_TEXT:
        raise InputError(f"past the limit of {LARGEST_TEXT:,} bytes for a text file", path)


def real(path: StrPath) -> Path:
    """Without `..` or links. Unlike `Path.resolve`, it raises nothing at a loop of links."""
    return Path(os.path.realpath(path))


def note_inputs(paths: Iterable[StrPath | None]) -> None:
    """Tell the job under way, if there is one, that it reads these files, so that none of its outputs replaces them."""
    if guard := GUARD.get():
        for path in filter(None, paths):
            guard.read(Path(path))


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the group, mode and access list of `old`, if that exists, as far as the file system has them."""
    with suppress(OSError):
        status = old.stat()
        if new.stat().st_gid != status.st_gid:
            try:
                os.chown(new, -1, status.st_gid)
            except PermissionError:  # then the old group's rights must not pass to ours
                new.chmod(status.st_mode & 0o700)
                return
        shutil.copystat(old, new)
        os.utime(new)


def is_stream(path: Path) -> bool:
    """/dev/stdout and pipes are written to, never replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends without an error.

    A file that is rewritten keeps its permissions, and until then its new text is for its owner alone.
    """
    target = Path(path)
    if is_stream(target):
        yield target
        return
    target = real(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(6)}.part{target.suffix}")
    try:
        if target.exists():
            scratch.touch(0o600, exist_ok=False)
        yield scratch
        if guard := GUARD.get():
            guard.replace(Path(path), scratch)
        copy_permissions(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if str(error.filename) == str(scratch) or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, error.strerror, str(path)) from None  # the user knows no scratch file
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


def encoded(text: str, encoding: str = "utf-8", any_bytes: bool = False) -> bytes:
    """The bytes of a text, with `?` for what the encoding lacks. With `any_bytes`, stray bytes stay as they were."""
    if any_bytes:
        with suppress(UnicodeEncodeError):
            return text.encode(encoding, "surrogateescape")
    return text.encode(encoding, "replace")


def write_text(path: StrPath, text: str, encoding: str = "utf-8", any_bytes: bool = False) -> None:
    """Write text, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(encoded(text, encoding, any_bytes))


def print_text(text: str, encoding: str = "utf-8", any_bytes: bool = False) -> None:
    """Print the bytes that a file would get, whatever the locale. A reader that stops early is no error."""
    if not hasattr(sys.stdout, "buffer"):  # a notebook, or `redirect_stdout`, takes only text
        sys.stdout.write(encoded(text, encoding).decode(encoding))
        return
    sys.stdout.flush()
    try:
        sys.stdout.buffer.write(encoded(text, encoding, any_bytes))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # `| grep -m 2 Avg` has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
