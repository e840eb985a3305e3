"""A run's folder: each variant's words and scores, the ablation's table, and a record of what was done."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import scoring
from recipes.engine.code import code_hash, shipped_files, versions
from recipes.engine.fingerprints import file_hash
from recipes.engine.workers import StageTime, Workers
from recipes.experiments import tables
from recipes.experiments.evaluation import Outcome
from recipes.experiments.recipe import BASELINE, Evaluation
from recipes.settings.paths import named_paths
from recognizer.confinement import check_folder, check_inside
from recognizer.corpus import REFERENCE, read_corpus
from scoring.files import read_text, replacing
from scoring.formats.ctm import format_ctm

RECORD, SUMMARY, TABLE, REPORT = "run.json", "summary.txt", "ablation.json", "report.html"


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A different file name for each name, on a file system that ignores case too."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w=+-]+", "-", name).strip("-").lower()[:60] or "unnamed"
        while stem in stems.values():
            stem += "+"
        stems[name] = stem
    return stems


def result_files(outcomes: Mapping[str, Outcome]) -> dict[str, str]:
    """The text of each file."""
    files = {SUMMARY: scoring.as_text(outcomes[BASELINE].result)}
    for name, stem in file_stems(outcomes).items():
        files[f"{stem}.ctm"] = format_ctm(outcomes[name].transcript.words)
        files[f"{stem}.scores.json"] = json_text(scoring.as_json(outcomes[name].result, alignments=False))
    if len(outcomes) > 1:
        table = tables.as_json(outcomes)
        files[SUMMARY] += "\n" + tables.as_text(table)
        files |= {TABLE: json_text(table), "ablation.md": tables.as_markdown(table)}
        files["ablation.tex"] = tables.as_latex(table)
    return files


def write_page(folder: Path, title: str, outcomes: Mapping[str, Outcome], workers: Workers) -> None:
    from recipes.reporting import Table, write_report  # here, as it loads matplotlib

    first, results = outcomes[BASELINE], [outcome.result for outcome in outcomes.values()]
    extra = [Table("Ablation", tables.as_rows(tables.as_json(outcomes)), tables.NOTE)] if len(outcomes) > 1 else []
    found = first.transcript if first.settings.turns == "automatic" else None
    write_report(folder / REPORT, results, first.sources, title=title, extra=extra, transcript=found, workers=workers)


def provenance(variants: Iterable[BaseModel], module: str) -> dict[str, Any]:
    """What a run starts from. `module` is the one that does the work."""
    named = {path for settings in variants for path in _named(settings)}
    inputs = sorted({file for path in named for file in _corpus_or_itself(path)} | set(shipped_files(module)))
    hashes = {str(path): file_hash(path) for path in inputs if path.exists()}
    return {"versions": versions(), "code": code_hash(module), "inputs": hashes}


def _named(settings: BaseModel) -> Iterator[Path]:
    yield from (path for _, path in named_paths(settings))
    if isinstance(settings, Evaluation):
        yield settings.corpus_folder


def _corpus_or_itself(path: Path) -> list[Path]:
    """A recording that is missing is left for the task to report."""
    if (path / REFERENCE).is_file():
        return [path / REFERENCE, *read_corpus(path, faults=[]).audio.values()]
    if path.is_dir():
        check_folder(path)
    return [path]


def work_done(
    variants: Mapping[str, BaseModel], times: Mapping[str, Mapping[str, StageTime]], workers: Workers
) -> dict[str, Any]:
    described = {
        name: {
            "stem": stem,
            "settings": variants[name].model_dump(mode="json"),
            "stages": {stage: asdict(spent) for stage, spent in times[name].items()},
        }
        for name, stem in file_stems(variants).items()
    }
    return {"device": workers.device, "jobs": workers.jobs, "scheduler": workers.scheduler, "variants": described}


def write_folder(
    folder: Path, files: Mapping[str, str], record: Mapping[str, Any], to_come: Iterable[str] = ()
) -> None:
    """Write the files and their record. Nothing is replaced until all are on the disk.

    The files that an earlier record lists are then removed if they were not written again, and no others.
    `to_come` are files that the caller writes next, which the record lists too.
    """
    names = sorted([*files, *to_come])
    for name in (RECORD, *names):
        check_inside(folder / name, folder)
    earlier: set[str] = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = set(json.loads(read_text(folder / RECORD))["files"])
    texts = {RECORD: json_text({"format": 1, **record, "files": names}), **files}
    with ExitStack() as stack:  # it ends in reverse, so the record appears last
        for file, text in texts.items():
            stack.enter_context(replacing(folder / file)).write_text(text, encoding="utf-8", newline="\n")
    for path in folder.iterdir():
        if path.name in earlier - {RECORD, *files}:
            path.unlink()
