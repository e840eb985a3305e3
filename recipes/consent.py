"""A recipe or a system may be a stranger's, so the programs that it names run only if the user says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from recipes.settings.toml import line_of, toml_value
from scoring.files import InputError

_ALLOWED = ContextVar("commands are allowed", default=False)


@contextmanager
def allow_commands() -> Iterator[None]:
    """Within this, a recipe or a system's file may name a command or Python code to run."""
    token = _ALLOWED.set(True)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def need_consent(setting: str, value: Any, file: Path | None) -> None:
    """Refuse a setting that runs code, if a file gave it and the user has not allowed that."""
    if file and not _ALLOWED.get():
        cause = f"{setting} = {toml_value(value)} would run on this machine; if you trust it, add --allow-commands"
        raise InputError(cause, file, line_of(tuple(setting.split(".")), value, file))
