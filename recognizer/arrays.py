"""Named arrays on disk: safetensors, marked with what they hold and the version of that format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from scoring.files import InputError, StrPath, replacing


class _Header(BaseModel):
    kind: str
    version: int
    facts: dict[str, Any]


def save_arrays(path: StrPath, kind: str, version: int, arrays: Mapping[str, np.ndarray], **facts: Any) -> None:
    """Write `arrays`, and `facts` as JSON, atomically."""
    header = json.dumps({"kind": kind, "version": version, "facts": facts}, sort_keys=True)
    with replacing(path) as scratch:
        scratch.write_bytes(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, {"hub4": header}))


def load_arrays(path: StrPath, kind: str, *versions: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and facts that `save_arrays` wrote, in one of these versions of the format."""
    if not Path(path).is_file():
        raise InputError("no such file", path)
    try:
        with safe_open(path, "numpy") as file:
            header = _Header.model_validate_json((file.metadata() or {}).get("hub4", "{}"))
            arrays = file.get_tensors()
    except SafetensorError as error:
        raise InputError(f"not a whole safetensors file ({error})", path) from None
    except ValidationError, TypeError:  # the second is for a type of number that NumPy lacks
        raise InputError(f"holds no {kind}", path) from None
    if header.kind != kind:
        raise InputError(f"holds no {kind}", path)
    if header.version not in versions:
        known = " or ".join(map(str, versions))
        raise InputError(f"{kind} format {header.version}; this release reads format {known}", path)
    if damaged := [name for name, array in arrays.items() if np.isnan(array).any()]:
        raise InputError(f"{damaged[0]} holds values that are not numbers", path)
    return arrays, header.facts
