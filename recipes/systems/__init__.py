"""A system is a folder: `system.toml` and the model files that it names. The built-in ones are the folders here."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from recipes.layers import Layer, Overrides, combine, leaves, override_layer, read_layer
from recipes.settings import System
from recipes.settings.neural import Neural
from recipes.systems.seal import check_seal
from recognizer.confinement import check_inside
from scoring.files import InputError, StrPath

Chosen = TypeVar("Chosen", bound=System)
FILE = "system.toml"
DEFAULT = "classic"


def built_in() -> dict[str, Path]:
    return {file.parent.name: file for file in sorted(Path(__file__).parent.glob(f"*/{FILE}"))}


def system_file(system: StrPath) -> Path:
    """The settings of a built-in system by name, of a folder, or the file itself."""
    if isinstance(system, str) and system in built_in():
        return built_in()[system]
    if Path(system).is_file():
        return Path(system)
    if not (file := Path(system, FILE)).is_file():
        raise InputError(f"not a system: give {', '.join(built_in())}, or a folder that holds {FILE}", system)
    check_inside(file, file.parent)
    return file


def system_layer(system: StrPath | System) -> Layer:
    if isinstance(system, System):
        return Layer(system.model_dump(exclude_none=True))
    file = system_file(system)
    check_seal(file.parent)
    return read_layer(file)


def load_system(system: StrPath | System = DEFAULT, settings: Overrides = ()) -> System:
    """A built-in system by name, or a folder, with `settings` changed."""
    return combine_system(System, [system_layer(system), override_layer(settings)])


def combine_system(kind: type[Chosen], layers: Sequence[Layer]) -> Chosen:
    """`combine`, where a file cannot cause a download: the model that it names is the default, or is here already."""
    system = combine(kind, layers)
    neural, default = system.neural, Neural().model
    origins = {key: file for values, file in layers for key, _ in leaves(values)}
    file = origins.get(("neural", "model")) or origins.get(("neural", "revision"))
    if file is None or neural.folder or (neural.model, neural.revision) == (default, None):
        return system
    from recognizer.neural.checkpoint import PINNED, Published, local_copy

    model = Published(neural.model, neural.revision or PINNED.get(neural.model, "main"))
    if model != (default, PINNED[default]) and local_copy(model) is None:
        given = f"--set neural.model={model.name} --set neural.revision={model.revision}"
        raise InputError(f"names a model that is not on this machine; to download it, give {given}", file)
    return system
