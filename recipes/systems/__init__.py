"""A system is a folder: `system.toml` and the model files that it names. The built-in ones are the folders here."""

from collections.abc import Sequence
from pathlib import Path

from recipes.components import Component
from recipes.recognisers.protocol import Recogniser
from recipes.registry import System
from recipes.settings.layers import Layer, Overrides, combine, leaves, override_layer, read_layer
from recipes.settings.paths import located
from recipes.settings.toml import NONE
from recipes.systems.idle import check_changes, values_before
from recipes.systems.migration import migrated
from recipes.systems.seal import check_seal
from recognizer.confinement import file_in
from recognizer.outside.plugged import plugged_in
from scoring.files import InputError, StrPath

FILE = "system.toml"
DEFAULT = "classic"


def built_in() -> dict[str, Path]:
    return {file.parent.name: file for file in sorted(Path(__file__).parent.glob(f"*/{FILE}"))}


def system_file(system: StrPath) -> Path:
    """The settings of a built-in system by name, of a folder, or the file itself."""
    if isinstance(system, str) and system in built_in():
        return built_in()[system]
    if system in plugged_in():
        return built_in()["python"]
    if Path(system).is_file():
        return Path(system)
    if not Path(system, FILE).is_file():
        raise InputError(
            f"not a system: give {', '.join([*built_in(), *plugged_in()])}, or a folder that holds {FILE}", system
        )
    return file_in(system, FILE)


def system_layer(system: StrPath | System) -> Layer:
    if isinstance(system, System):
        return Layer(system.model_dump(exclude_none=True))
    file = system_file(system)
    if file == built_in()["python"] and system in plugged_in():
        return Layer({**read_layer(file).values, "python": {"object": system}}, file)
    is_frozen = check_seal(file.parent) is not None
    return migrated(read_layer(file), is_frozen)


def load_system(system: StrPath | System = DEFAULT, settings: Overrides = ()) -> System:
    """A built-in system by name, or a folder, with `settings` changed."""
    kind = type(system) if isinstance(system, System) else System
    return combine_system(kind, [system_layer(system), override_layer(settings)])


def system_to_run(system: StrPath | System, settings: Overrides) -> System:
    """`load_system` for recognition, where each change has to be able to act."""
    kind = type(system) if isinstance(system, System) else System
    return checked_system(kind, [system_layer(system), override_layer(settings)])


def checked_system[AnySystem: System](kind: type[AnySystem], layers: Sequence[Layer]) -> AnySystem:
    system = combine_system(kind, layers)
    check_changes(layers[1:], values_before(system, layers[0]), [system])
    return system


def combine_system[AnySystem: System](kind: type[AnySystem], layers: Sequence[Layer]) -> AnySystem:
    """`combine` a system's layer and later ones, over the recogniser's own defaults.

    A recogniser or a knowledge source may refuse what a stranger's file asks of it.
    """
    layers = [_keeping_own_mixture(*layers), *layers[1:]]
    recognisers = kind.registered(Recogniser)
    named = [values["recogniser"] for values, _ in layers if "recogniser" in values]
    defaults = kind.model_fields[named[-1]].default.defaults if named and named[-1] in recognisers else {}
    system = combine(kind, [override_layer(defaults), *layers])
    origins = {key: file for values, file in layers for key, _ in leaves(values)}
    for name in kind.registered(Component):
        files = {key[1]: file for key, file in origins.items() if file and key[0] == name and key[1:]}
        getattr(system, name).check_origins(files)
    return system


def _keeping_own_mixture(system: Layer, *later: Layer) -> Layer:
    """The system's layer, its `models.mixed_in` moved to `models.mixed_earlier` if a later layer gives another."""
    values = dict(leaves(system.values))
    earlier = values.get(("models", "mixed_in"), NONE)
    given = [(value, file) for layer, file in later for key, value in leaves(layer) if key == ("models", "mixed_in")]
    added, file = given[-1] if given else (NONE, None)
    if {str(earlier), str(added)} & {NONE, "None"} or located(str(added), file) == located(str(earlier), system.file):
        return system
    number = 1 + len({key[2] for key in values if key[:2] == ("models", "mixed_earlier") and len(key) > 2})
    for name, field in {"mixed_in": "model", "mixed_share": "share", "mixed_into": "into"}.items():
        if ("models", name) in values:
            values["models", "mixed_earlier", str(number), field] = values.pop(("models", name))
    return Layer(override_layer({".".join(key): value for key, value in values.items()}).values, system.file)
