"""A fixed system, such as NIST asked to be kept at hand after its 2000 evaluation: frozen once, then verified."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import lm
from recipes.components import Component
from recipes.consent import allow_commands
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.pipeline import transcribe
from recipes.registry import System
from recipes.settings.layers import Overrides, leaves, override_layer, read_layer
from recipes.settings.paths import named_paths
from recipes.settings.toml import NONE, format_toml
from recipes.systems import FILE, load_system, system_file, system_to_run
from recipes.systems.environment import Environment, code_changes, differences, environment
from recipes.systems.rebuilding import rebuild_command, store_environment
from recipes.systems.saving import save_system
from recipes.systems.seal import SEAL, Seal, check_seal, write_seal
from recognizer.acoustics.hmms import save_model
from recognizer.data.audio import duration
from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.ctm import Word, format_ctm, parse_ctm
from scoring.guard import building
from scoring.report import first_few
from segmenter.model import SHIPPED

PROBE_WORDS = "probe.ctm"


@dataclass(frozen=True)
class Verdict:
    seal: Seal
    words: int  # of the probe, when it was frozen
    moved: list[str]  # a line for each place where its words differ now
    identical: bool  # its times and confidences too
    changes: list[str]  # a line for each thing that is not as it was at freezing
    notes: list[str]  # what cannot be promised, and what to do

    @property
    def ok(self) -> bool:
        return not self.moved

    def __str__(self) -> str:
        head = f"the same {self.words} words on its probe" if self.ok else "OTHER WORDS on its probe than when frozen"
        times = ", with other times or confidences" if self.ok and not self.identical else ""
        lines = [f"System {self.seal.id}: its {len(self.seal.files)} files are whole, and it gives {head}{times}."]
        lines += [f"  {line}" for line in self.moved]
        if self.changes:
            lines += ["Since it was frozen:", *(f"  {line}" for line in self.changes)]
        return "\n".join([*lines, *self.notes])


def freeze(
    system: StrPath | System,
    out: StrPath,
    settings: Overrides = (),
    *,
    probe: StrPath | None = None,
    workers: Workers | None = None,
) -> Seal:
    """Write all that decides a system's words into a new folder, with its words for `probe`, or the demo show.

    It fails unless the copy gives the probe the same words as the original does.
    """
    original, probe, workers = system_to_run(system, settings), Path(probe or DEMO / "demo.opus"), workers or Workers()
    original.check_ready()
    duration(probe)  # so that a fault names this file, and not its copy
    with building(out) as folder:
        probe_copy = shutil.copyfile(probe, folder / f"probe{probe.suffix}")
        if not (wanted := _hear(probe_copy, original, workers)):
            raise InputError("the system hears no word in this probe, so it would prove nothing", probe)
        resolved = original.resolved(workers.device)
        with allow_commands():  # the copy names only what the original did
            _save_whole(resolved, folder, workers.device)
            words = _hear(probe_copy, load_system(folder), workers)
        if moved := list(_moved(wanted, words)):
            raise InputError(f"nothing is frozen, as the copy would give other words: {first_few(moved)}", probe)
        write_text(folder / PROBE_WORDS, format_ctm(words))
        store_environment(folder)
        caveats = resolved.caveats(workers.device)
        return write_seal(folder, probe_copy.name, environment(workers.device), caveats)


def verify(folder: StrPath, *, workers: Workers | None = None) -> Verdict:
    """Refuse a changed file; then transcribe the probe again, with no cache of stages, and compare."""
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    if (seal := check_seal(folder)) is None:
        raise InputError(f"not a frozen system: it has no {SEAL}; make one with `hub4 freeze`", folder)
    if PROBE_WORDS not in seal.files:
        raise InputError(f"does not list {PROBE_WORDS}", folder / SEAL)
    system, workers = load_system(folder), workers or Workers()
    then, now = read_text(folder / PROBE_WORDS), format_ctm(_hear(folder / seal.probe, system, workers))
    moved, here = list(_moved(parse_ctm(then), parse_ctm(now))), environment(workers.device)
    changes = _changes(seal, here, type(system.recogniser_in_use).__module__ if moved else None)
    caveats = system.caveats(workers.device)
    if differences(seal.environment.machine, here.machine):
        caveats.append("it was frozen on another kind of machine")
    notes = [f"Its words cannot be promised: {caveat}." for caveat in caveats]
    notes += _advice(folder, seal, system, bool(moved))
    return Verdict(seal, len(parse_ctm(then)), moved, then == now, list(changes), notes)


def seal_of(system: StrPath | System) -> Seal | None:
    """The checked seal of a frozen system; None for any other."""
    return None if isinstance(system, System) else check_seal(system_file(system).parent)


def _save_whole(system: System, folder: Path, device: str) -> None:
    """With every model that it uses, and each of its members in a folder of its own."""
    members = {folder / f"member-{number}": member for number, member in enumerate(system.members(), 1)}
    for place, member in members.items():
        place.mkdir()
        _save_whole(member.resolved(device), place, device)
    changes = {"combined.members": list(members)} if members else {}
    passed_on = {name: System.model_fields[name].default for name in system.named_members()}  # the members have these
    system = system.model_copy(update=passed_on)
    save_system(folder, load_system(system, {**_files_to_copy(system, folder), **changes}))
    _spell_out(folder)


def _files_to_copy(system: System, folder: Path) -> dict[str, Path]:
    """The settings that put a file in the place of each model that is known by a name."""
    parts = system.components_in_use
    downloaded = {f"{name}.{key}": path for name in parts for key, path in parts[name].files_to_freeze().items()}
    unused = set(system.registered(Component)) - parts.keys()
    words = [(key, word) for key, word in _built_in_models(system) if key.partition(".")[0] not in unused]
    return {key: _shipped(key, word, folder) for key, word in words if key not in downloaded} | downloaded


def _built_in_models(settings: BaseModel, above: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that could be a path, and is a word such as `seed`."""
    for name, value in settings:
        if isinstance(value, BaseModel):
            yield from _built_in_models(value, f"{above}{name}.")
        elif isinstance(value, str) and Path in get_args(type(settings).model_fields[name].annotation):
            yield above + name, value


def _shipped(key: str, word: str, folder: Path) -> Path:
    """The file or folder that a word stands for."""
    if key == "segmenter.model":
        return SHIPPED / word
    if key == "models.lexicon":
        return pronouncing.lexicon_path("seed")
    if key == "models.acoustic":  # Sphinx's files, as they are read
        save_model(folder / "acoustic.safetensors", acoustic_model("seed"))
        return folder / "acoustic.safetensors"
    if word == "seed":
        return lm.seed_path()
    raise InputError(f"{key} is {word!r}, which cannot be frozen; give the path of its files")


def _spell_out(folder: Path) -> None:
    """Write the settings that are off too, since a later release could turn one on by default."""
    off = {".".join(key): NONE for key, value in leaves(load_system(folder).model_dump()) if value is None}
    write_text(folder / FILE, format_toml(override_layer({**read_layer(folder / FILE).values, **off}).values))
    for key, path in named_paths(load_system(folder)):
        if not path.is_relative_to(folder):
            raise InputError(f"the setting {key} could not be copied into the system", path)


def _hear(probe: Path, system: System, workers: Workers) -> list[Word]:
    cache, workers.cache = workers.cache, None
    try:
        return transcribe(probe, system, workers=workers).words
    finally:
        workers.cache = cache


def _changes(seal: Seal, now: Environment, recogniser: str | None) -> Iterator[str]:
    then = seal.environment
    for old, new in ((then.versions, now.versions), (then.precision, now.precision), (then.machine, now.machine)):
        yield from differences(old, new)
    if seal.format == 1:  # its hashes are of whole files, nearly all of which have changed
        yield "the code was that of release 0.1.0"
    else:
        yield from code_changes(then.algorithms, now.algorithms, recogniser)


def _advice(folder: Path, seal: Seal, system: System, has_moved: bool) -> Iterator[str]:
    if has_moved:
        source = ", where SOURCE is a checkout of release 0.1.0" if seal.format == 1 else ", if you trust its code"
        yield f"For the old words, run this{source}:\n  {rebuild_command(folder, seal)}"
    if seal.format == 1 and system.models.mixed_in:
        yield "Its models.mixed_in has never been used, as 0.1.0 mixed nothing into a frozen system."


def _moved(then: list[Word], now: list[Word]) -> Iterator[str]:
    old, new = [word.text for word in then], [word.text for word in now]
    for edit, first, last, low, high in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if edit != "equal":
            start = then[first].start if first < last else now[low].start
            yield f'at {start:.2f} s, "{" ".join(old[first:last])}" is now "{" ".join(new[low:high])}"'
