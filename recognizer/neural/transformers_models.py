"""Load a model with transformers, running no code but its own, and no pickle, and downloading nothing."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from transformers.utils import logging as transformers_logging

from recognizer.neural.checkpoint import CONFIG, read_json
from recognizer.torch_import import complete_torch
from scoring.files import InputError

SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


@contextmanager
def loading(folder: Path, kinds: Container[str], wanted: str) -> Iterator[None]:
    """For the code that loads a folder whose `model_type` must be among `kinds`. `wanted` says so in a message."""
    kind = str(read_json(folder / CONFIG).get("model_type"))
    if kind not in kinds:  # the settings of some other kinds fetch files as they are read
        raise InputError(f"not {wanted} that transformers loads (its model_type is {kind})", folder)
    complete_torch()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # a wrong size or setting raises whatever the code that meets it does
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"not {wanted} that transformers loads ({cause})", folder) from None
