"""A new folder that appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scoring.files import InputError, StrPath, real


@contextmanager
def building(folder: StrPath) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block ends without an error. Nothing is overwritten."""
    target = real(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target == Path.cwd()):
        raise InputError("is there already; name a new folder, or remove this one", folder)
    scratch = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        scratch.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
