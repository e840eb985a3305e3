"""What a module depends on: the modules of ours that it imports, the data shipped beside them, and the libraries."""

import ast
import hashlib
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from time import time_ns
from typing import NamedTuple

PACKAGES = ("hub4", "recipes", "segmenter", "recognizer", "lm", "scoring")
_LIBRARIES = ("hub4", "torch", "numpy", "scipy", "numba", "av", "soundfile", "pocketsphinx", "kenlm", "transformers")
_ROOT = Path(__file__).parents[2]
_NAMED_BY_PATH = ("recipes/demo", "recipes/library", "recipes/systems")  # so they are hashed as arguments, if used
_SEED_READER = "lm.formats.sphinx"
_STARTED = time_ns()


class _Source(NamedTuple):
    path: Path
    digest: str
    imports: list[str]


@cache
def versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def source_hashes(module: str) -> dict[str, str]:
    """For the module and each module of ours that it imports, however indirectly."""
    return {name: source.digest for name, source in _closure(module).items()}


@cache
def code_hash(module: str) -> str:
    return hashlib.sha256(repr(source_hashes(module)).encode()).hexdigest()


@cache
def shipped_files(module: str) -> list[Path]:
    """The data that the module could open unasked, such as a model that a setting names by the word `default`."""
    closure = _closure(module)
    beside = {path for folder in {source.path.parent for source in closure.values()} for path in folder.iterdir()}
    found = sorted(path for path in beside if _is_data(path))
    if _SEED_READER in closure:
        from lm.formats.sphinx import seed_path

        found.append(seed_path().parent)
    return found


def _is_data(path: Path) -> bool:
    is_code = path.suffix == ".py" or (path / "__init__.py").exists()
    is_litter = path.name.startswith((".", "_", "#")) or path.name.endswith("~")
    return not (is_code or is_litter or path.relative_to(_ROOT).as_posix().startswith(_NAMED_BY_PATH))


@cache
def _closure(module: str) -> dict[str, _Source]:
    sources, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in sources and (source := _source(name)) is not None:
            sources[name] = source
            waiting += source.imports
    return dict(sorted(sources.items()))


@cache
def _source(module: str) -> _Source | None:
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if module.partition(".")[0] in PACKAGES and path.is_file():
            text = path.read_text(encoding="utf-8")
            imports = [*_imports(ast.parse(text).body), *_chosen_at_run_time(text)]
            if _STARTED < path.stat().st_mtime_ns <= time_ns():
                text += str(_STARTED)  # edited since it may have been imported, so no other process runs this code
            return _Source(path, hashlib.sha256(text.encode()).hexdigest(), imports)
    return None


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names))
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            yield from _imports(getattr(node, block, []))


def _chosen_at_run_time(text: str) -> Iterator[str]:
    """Every module of a package from which one is imported by name, as the pipeline does with its recognisers."""
    for package in re.findall(r'import_module\(f"([\w.]+)\.\{', text):
        yield from (
            found.name for found in pkgutil.iter_modules([str(_ROOT / package.replace(".", "/"))], package + ".")
        )
