"""What can move a frozen system's words, beside its own files: recording it, and saying how it has changed."""

import platform
from collections.abc import Iterator

import torch
from pydantic import BaseModel

from recipes.engine.code import source_hashes, versions
from recognizer.devices import has_bfloat16
from scoring.report import first_few

_PIPELINE = "recipes.pipeline"
_ALGORITHMS = ("segmenter.", "recognizer.", "lm.")


class Environment(BaseModel):
    versions: dict[str, str]  # of hub4 and the libraries
    precision: dict[str, str]
    machine: dict[str, str]
    algorithms: dict[str, str]  # for each module, a hash of what the pipeline uses of it; in format 1, of all of it


def environment(device: str) -> Environment:
    precision = {"arithmetic": str(torch.get_default_dtype()), "matrix products": torch.get_float32_matmul_precision()}
    algorithms = {name: digest[:16] for name, digest in source_hashes(_PIPELINE).items()}
    return Environment(versions=versions(), precision=precision, machine=machine(device), algorithms=algorithms)


def machine(device: str) -> dict[str, str]:
    """The hardware, as torch may use it."""
    processor = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
    gpu = {"GPU": torch.cuda.get_device_name()} if device == "cuda" and torch.cuda.is_available() else {}
    return {"device": device, "processor": processor, "bfloat16": "native" if has_bfloat16() else "absent", **gpu}


def differences(then: dict[str, str], now: dict[str, str]) -> list[str]:
    """Of what was recorded both times."""
    return [f"{name} was {old} and is {now[name]}" for name, old in then.items() if now.get(name, old) != old]


def code_changes(then: dict[str, str], now: dict[str, str], recogniser: str | None) -> Iterator[str]:
    """How much of the pipeline has changed. Given a recogniser's module, it names the changed algorithms of that."""
    if changed := [name for name in now if then.get(name) != now[name]]:
        yield f"{len(changed)} of the pipeline's {len(now)} modules are new or have changed"
    used = source_hashes(recogniser) if recogniser else {}
    if suspects := [name for name in changed if name in then and name in used and name.startswith(_ALGORITHMS)]:
        yield f"this system uses these of them: {first_few(suspects)}"
