"""A fixed system, such as NIST asked to be kept at hand after its 2000 evaluation: frozen once, then verified."""

import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, get_args

import torch
from pydantic import BaseModel

import lm
from recipes.engine.code import source_hashes, versions
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.pipeline import transcribe
from recipes.registry import System
from recipes.settings.layers import Overrides, leaves, override_layer, read_layer
from recipes.settings.paths import check_paths, named_paths
from recipes.settings.toml import NONE, format_toml
from recipes.systems import FILE, load_system, system_file
from recipes.systems.saving import save_system
from recipes.systems.seal import SEAL, Environment, Seal, check_seal, write_seal
from recognizer.acoustics.hmms import save_model
from recognizer.audio import duration
from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.ctm import Word, format_ctm, parse_ctm
from scoring.guard import building
from segmenter.model import SHIPPED

PROBE_WORDS = "probe.ctm"


@dataclass(frozen=True)
class Verdict:
    seal: Seal
    words: int  # of the probe, when it was frozen
    moved: list[str]  # a line for each place where its words differ now
    identical: bool  # its times and confidences too
    changes: list[str]  # a line for each thing that is not as it was at freezing

    @property
    def ok(self) -> bool:
        return not self.moved

    def __str__(self) -> str:
        head = f"the same {self.words} words on its probe" if self.ok else "OTHER WORDS on its probe than when frozen"
        times = ", with other times or confidences" if self.ok and not self.identical else ""
        lines = [f"System {self.seal.id}: its {len(self.seal.files)} files are whole, and it gives {head}{times}."]
        lines += [f"  {line}" for line in self.moved]
        lines += ["Since it was frozen:"] * bool(self.changes) + [f"  {line}" for line in self.changes]
        return "\n".join(lines)


def freeze(
    system: StrPath | System,
    out: StrPath,
    settings: Overrides = (),
    *,
    probe: StrPath | None = None,
    workers: Workers | None = None,
) -> Seal:
    """Write all that decides a system's words into a new folder, with its words for `probe`, or the demo show."""
    seal_of(system)  # a frozen system that has changed is not sealed anew
    chosen, probe, workers = load_system(system, settings), Path(probe or DEMO / "demo.opus"), workers or Workers()
    check_paths(chosen)
    duration(probe)  # so that a fault names this file, and not its copy
    with building(out) as folder:
        name = shutil.copyfile(probe, folder / f"probe{probe.suffix}").name
        chosen = chosen.resolved(workers.device)
        files = {key: _shipped(key, word, folder) for key, word in _built_in_models(chosen)} | _downloaded(chosen)
        save_system(folder, load_system(chosen, files))
        _spell_out(folder)
        words = _hear(folder, name, workers)
        if not words:
            raise InputError("the system hears no word in this probe, so it would prove nothing", probe)
        write_text(folder / PROBE_WORDS, format_ctm(words))
        return write_seal(folder, name, _environment(workers.device))


def verify(folder: StrPath, *, workers: Workers | None = None) -> Verdict:
    """Refuse a changed file; then transcribe the probe again, with no cache of stages, and compare."""
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    if (seal := check_seal(folder)) is None:
        raise InputError(f"not a frozen system: it has no {SEAL}; make one with `hub4 freeze`", folder)
    if PROBE_WORDS not in seal.files:
        raise InputError(f"does not list {PROBE_WORDS}", folder / SEAL)
    workers = workers or Workers()
    then, now = read_text(folder / PROBE_WORDS), format_ctm(_hear(folder, seal.probe, workers))
    changes = list(_changes(seal.environment, _environment(workers.device)))
    if unfixed := _unwritten_settings(folder):
        changes.append(f"new settings, which take this release's defaults: {', '.join(unfixed)}")
    return Verdict(seal, len(parse_ctm(then)), list(_moved(parse_ctm(then), parse_ctm(now))), then == now, changes)


def seal_of(system: StrPath | System) -> Seal | None:
    """The checked seal of a frozen system; None for any other."""
    return None if isinstance(system, System) else check_seal(system_file(system).parent)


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


def _downloaded(system: System) -> dict[str, Path]:
    """The setting that makes a pretrained model's files, which are known by a name and a commit, the system's own."""
    return {f"{system.recogniser}.{key}": path for key, path in system.recogniser_in_use.files_to_freeze().items()}


def _unwritten_settings(folder: Path) -> dict[str, Any]:
    written = dict(leaves(read_layer(folder / FILE).values))
    every = leaves(load_system(folder).model_dump(mode="json"))
    return {".".join(key): value for key, value in every if key not in written}


def _spell_out(folder: Path) -> None:
    """Write the settings that are off too, since a later release could turn one on by default."""
    off = dict.fromkeys(_unwritten_settings(folder), NONE)
    write_text(folder / FILE, format_toml(override_layer({**read_layer(folder / FILE).values, **off}).values))
    for key, path in named_paths(load_system(folder)):
        if not path.is_relative_to(folder):
            raise InputError(f"the setting {key} could not be copied into the system", path)


def _hear(folder: Path, probe: str, workers: Workers) -> list[Word]:
    cache, workers.cache = workers.cache, None
    try:
        return transcribe(folder / probe, folder, workers=workers).words
    finally:
        workers.cache = cache


def _environment(device: str) -> Environment:
    precision = {"arithmetic": str(torch.get_default_dtype()), "matrix products": torch.get_float32_matmul_precision()}
    machine = {"device": device, "processor": f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"}
    if device == "cuda" and torch.cuda.is_available():
        precision["convolutions"] = "tf32" if torch.backends.cudnn.allow_tf32 else "float32"
        machine["GPU"] = torch.cuda.get_device_name()
    algorithms = {name: digest[:16] for name, digest in source_hashes(transcribe.__module__).items()}
    return Environment(versions=versions(), precision=precision, machine=machine, algorithms=algorithms)


def _changes(then: Environment, now: Environment) -> Iterator[str]:
    for (part, old), (_, new) in zip(then, now, strict=True):
        names = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
        if part != "algorithms":
            yield from (f"{name} was {old.get(name, 'absent')} and is {new.get(name, 'absent')}" for name in names)
        elif names:
            yield f"the code of these modules changed: {', '.join(names)}"


def _moved(then: list[Word], now: list[Word]) -> Iterator[str]:
    old, new = [word.text for word in then], [word.text for word in now]
    for edit, first, last, low, high in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if edit != "equal":
            start = then[first].start if first < last else now[low].start
            yield f'at {start:.2f} s, "{" ".join(old[first:last])}" is now "{" ".join(new[low:high])}"'
