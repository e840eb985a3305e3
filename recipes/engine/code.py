"""What a piece of our code depends on: the definitions that it can reach, the data shipped beside them, the libraries.

A target is a module, `lm.mixing`, or one of its top-level names, `lm.mixing.mix`. From a target's source we follow each
name that it mentions, through imports, to other definitions. So an edit changes the key of a stage only if the stage
can reach the function, class or constant that was edited.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from time import time_ns
from typing import NamedTuple

lazy from lm.formats.sphinx import seed_path

PACKAGES = ("hub4", "recipes", "segmenter", "recognizer", "lm", "scoring")
_LIBRARIES = ("hub4", "torch", "numpy", "scipy", "numba", "av", "soundfile", "pocketsphinx", "kenlm", "transformers")
_ROOT = Path(__file__).parents[2]
_NAMED_BY_PATH = ("recipes/demo", "recipes/library", "recipes/systems")  # so they are hashed as arguments, if used
_SEED_READER = "lm.formats.sphinx"
_STARTED = time_ns()
_MENTION = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.\w+)*")
_ALWAYS = ""  # the name of a module's statements that define nothing


class _Module(NamedTuple):
    path: Path
    definitions: dict[str, str]  # the source of each top-level name
    imports: dict[str, set[str]]  # what each imported name may stand for


@cache
def versions() -> dict[str, str]:
    installed = {"python": sys.version.split()[0]}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            installed[name] = version(name)
    return installed


def source_hashes(*targets: str) -> dict[str, str]:
    """For each module that the targets reach, a hash of the definitions that they reach in it."""
    return {module: _hash(list(definitions.values())) for module, definitions in _reached(targets).items()}


@cache
def code_hash(*targets: str) -> str:
    return _hash(source_hashes(*targets))


@cache
def shipped_files(*targets: str) -> list[Path]:
    """The data that the targets could open unasked, such as a model that a setting names by the word `default`."""
    reached = _reached(targets)
    folders = {module.path.parent for name in reached if (module := _module(name))}
    files = sorted(path for folder in folders for path in folder.iterdir() if _is_data(path))
    if _SEED_READER in reached:
        files.append(seed_path().parent)
    return files


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _is_data(path: Path) -> bool:
    is_code = path.suffix in (".py", ".typed") or (path / "__init__.py").exists()
    is_litter = path.name.startswith((".", "_", "#")) or path.name.endswith("~")
    return not (is_code or is_litter or path.relative_to(_ROOT).as_posix().startswith(_NAMED_BY_PATH))


@cache
def _reached(targets: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """The source of each definition that can be reached, by module and name, in order."""
    waiting, seen = [], dict[tuple[str, str], str]()
    for target in targets:
        module = _module(target)
        waiting += [(target, name) for name in module.definitions] if module else _resolved(target)
    while waiting:
        if (place := waiting.pop()) not in seen and (module := _module(place[0])):
            seen[place] = module.definitions[place[1]]
            waiting += _mentioned(*place)
    reached: dict[str, dict[str, str]] = {}
    for (module_name, name), source in sorted(seen.items()):
        reached.setdefault(module_name, {})[name] = source
    return reached


@cache
def _mentioned(module_name: str, name: str) -> list[tuple[str, str]]:
    """The definitions that this one names."""
    module, places = _module(module_name), [(module_name, _ALWAYS)]
    for mention in set(_MENTION.findall(module.definitions[name])) if module else ():
        if module and ((head := mention.partition(".")[0]) in module.definitions or head in module.imports):
            places += _in_module(module_name, module, mention)
    return places


def _resolved(dotted: str) -> list[tuple[str, str]]:
    """The definitions that a whole dotted name stands for. A bare module stands for none."""
    module_name, _, rest = dotted.partition(".")
    while rest and (module := _module(module_name)):
        head, _, tail = rest.partition(".")
        inner = f"{module_name}.{head}"
        if head in module.definitions or module.imports.get(head, {inner}) != {inner}:
            return _in_module(module_name, module, rest)
        module_name, rest = inner, tail
    return []


def _in_module(module_name: str, module: _Module, dotted: str) -> list[tuple[str, str]]:
    head, dot, tail = dotted.partition(".")
    places = [(module_name, head)] if head in module.definitions else []
    return places + [place for origin in module.imports.get(head, ()) for place in _resolved(origin + dot + tail)]


@cache
def _module(name: str) -> _Module | None:
    """None for what is not a module of ours."""
    stem = _ROOT.joinpath(*name.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py") if name.partition(".")[0] in PACKAGES else ():
        if path.is_file():
            return _parsed(path)
    return None


def _parsed(path: Path) -> _Module:
    text = path.read_text(encoding="utf-8")
    tree, lines = ast.parse(text), text.split("\n")
    # A file that was edited since it may have been imported is not the code that runs, here or in any other process.
    is_stale = _STARTED < path.stat().st_mtime_ns <= time_ns()
    module = _Module(path, {_ALWAYS: str(_STARTED) if is_stale else ""}, {})
    for alias, origin in _imports(tree.body):
        module.imports.setdefault(alias, set()).add(origin)
    for node in tree.body:
        first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])
        for name in _defined(node):
            module.definitions[name] = "\n".join(
                [module.definitions.get(name, ""), *lines[first - 1 : node.end_lineno]]
            )
    for name in module.definitions.keys() - {_ALWAYS}:  # so that `from a import f` differs from `from b import f`
        aliases = {mention.partition(".")[0] for mention in _MENTION.findall(module.definitions[name])}
        module.definitions[name] += repr(sorted(sorted(module.imports[alias]) for alias in aliases & {*module.imports}))
    return module


def _defined(node: ast.stmt) -> list[str]:
    """The names whose meaning a top-level statement decides."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING")):
            return []
        case ast.FunctionDef(decorator_list=decorators) if any("overload(" in ast.unparse(d) for d in decorators):
            return [_ALWAYS]  # Numba's version of another function, which nothing calls by name
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign(targets):
            return [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]
        case ast.AnnAssign(ast.Name(name)) | ast.AugAssign(ast.Name(name)):
            return [name]
    return [_ALWAYS]


def _imports(statements: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Each imported name and what it stands for, those inside functions too."""
    for node in statements:
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (package, package)
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            yield from _imports(getattr(node, block, []))
