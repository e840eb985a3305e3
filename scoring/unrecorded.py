"""Which command wrote a file that no record lists, as in the folders of release 0.1.0, told from what it wrote."""

import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

DIAGNOSIS_FILES = (
    *("words.csv", "phones.csv", "diagnosis.json", "summary.txt", "report.html"),
    *(f"{kind}_confusions.csv" for kind in ("phone", "manner", "place", "voicing")),
)
_TEXTGRID = rb'File type = "ooTextFile"\n.*\n\nxmin = 0\nxmax = \d+\.\d{3}\n(?:.*\n){5} +name = ".* - words"\n'
_EVERY_SECTION = {"models", "segmenter", "search", "adaptation", "rescoring", "neural"}


def writer_of(folder: Path, name: str) -> str | None:
    """The command, as `will_write_in` is given it. None for anybody else's file."""
    for recognise in (_by_content, _by_run_record, _by_diagnosis, _by_system):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if command := recognise(folder, name):
                return command
    return None


def _by_content(folder: Path, name: str) -> str | None:
    path = folder / name
    if path.suffix == ".slf" and path.read_bytes().startswith(f"VERSION=1.0\nUTTERANCE={path.stem}\n".encode()):
        return "transcribe"
    if path.suffix == ".TextGrid" and re.match(_TEXTGRID, path.read_bytes()):  # Praat ends these lines with a blank
        return "align"
    if path.suffix in (".svg", ".png"):  # matplotlib's own files begin with an XML declaration
        drawing = path.with_suffix(".svg").read_bytes()
        return "report" if drawing.startswith(b"<svg") and b'<g id="figure_1">' in drawing else None
    if path.suffix == ".flac":
        page = folder.with_name(f"{folder.name.removesuffix('-audio')}.html").read_bytes()
        return "report" if json.dumps(quote(f"{folder.name}/{name}")).encode() in page else None
    return None


def _by_run_record(folder: Path, name: str) -> str | None:
    record = json.loads((folder / "run.json").read_bytes())
    task = record["variants"]["baseline"]["settings"]["task"] if "recipe" in record else "calibrate"
    names = {"run.json", *record["files"]}
    if task == "segmenter":
        names.add("segmenter.safetensors")
    elif task in ("train", "sets") and name not in names:
        names |= {"skipped.txt", "guessed.txt"} if task == "train" else set()
        names |= _system_files(_settings(folder))
    return task if record["format"] == 1 and name.partition("/")[0] in names else None


def _by_diagnosis(folder: Path, name: str) -> str | None:
    is_diagnosis = name in DIAGNOSIS_FILES and "full_trees" in json.loads((folder / "diagnosis.json").read_bytes())
    return "diagnose" if is_diagnosis else None


def _by_system(folder: Path, name: str) -> str | None:
    """`adapt` and `tune` spell out every section, which a person does not. `adapt` leaves one set, or transforms."""
    settings = _settings(folder)
    if not settings.keys() >= _EVERY_SECTION or name.partition("/")[0] not in _system_files(settings):
        return None
    if "transforms" in settings["neural"]:
        return "adapt"
    if settings["models"].get("sets") != "sets.safetensors":
        return "tune"
    with (folder / "sets.safetensors").open("rb") as file:
        arrays = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 1 << 24)))
    return "adapt" if all(array.startswith(("M1.", "__metadata__")) for array in arrays) else "tune"


def _settings(folder: Path) -> dict:
    import tomllib  # here, so that scoring does not wait for it

    return tomllib.loads((folder / "system.toml").read_text(encoding="utf-8"))


def _system_files(settings: dict) -> set[str]:
    """Every string among the settings, and so each file and folder that they name."""
    names = {"system.toml"}
    for value in settings.values():
        if isinstance(value, dict):
            names |= _system_files(value)
        elif isinstance(value, str):
            names.add(value)
    return names
