"""A run's folder: each variant's words and scores, the ablation's table, and a record of what was done."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import scoring
from recipes.engine.code import code_hash, shipped_files, versions
from recipes.engine.fingerprints import file_hash
from recipes.engine.workers import StageTime, Workers
from recipes.experiments import crossed, tables
from recipes.experiments.crossed import Crossing
from recipes.experiments.evaluation import Outcome
from recipes.experiments.recipe import BASELINE, Evaluation
from recipes.settings.paths import named_paths
from recognizer.data.corpus import REFERENCE, read_corpus
from scoring.files import replacing
from scoring.formats.ctm import format_ctm
from scoring.guard import WRITTEN, guarded, leftovers, will_write_in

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


def result_names(variants: Collection[str], crossing: Crossing | None = None) -> list[str]:
    """The files that `result_files` will give, but for the summary."""
    names = [f"{stem}.{ending}" for stem in file_stems(variants).values() for ending in ("ctm", "scores.json")]
    names += crossed.NAMES if crossing else ()
    return [*names, TABLE, "ablation.md", "ablation.tex"] if len(variants) > 1 else names


def crossed_table(outcomes: Mapping[str, Outcome], crossing: Crossing) -> dict[str, Any]:
    return crossed.as_json(crossing, {name: outcome.result for name, outcome in outcomes.items()})


def result_files(outcomes: Mapping[str, Outcome], crossing: Crossing | None = None) -> dict[str, str]:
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
    if crossing:
        table = crossed_table(outcomes, crossing)
        files[SUMMARY] += "\n" + crossed.as_text(table)
        files |= {"crossed.json": json_text(table), **crossed.texts(crossing, table)}
    return files


def write_page(
    folder: Path, title: str, outcomes: Mapping[str, Outcome], workers: Workers, crossing: Crossing | None = None
) -> None:
    from recipes.reporting import Table, write_report  # here, as it loads matplotlib

    first, results = outcomes[BASELINE], [outcome.result for outcome in outcomes.values()]
    extra = [Table("Ablation", tables.as_rows(tables.as_json(outcomes)), tables.NOTE)] if len(outcomes) > 1 else []
    if crossing:
        table = crossed_table(outcomes, crossing)
        extra.insert(0, Table("Crossed sweep", crossed.as_rows(table), crossed.note(table)))
    segmented = first.transcript if first.settings.turns == "automatic" else None
    write_report(
        folder / REPORT, results, first.sources, title=title, extra=extra, transcript=segmented, workers=workers
    )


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


def will_write_folder(folder: Path, names: Iterable[str], command: str, has_page: bool) -> None:
    """Refuse a folder that cannot take these files beside its record, its summary and any page."""
    will_write_in(folder, [RECORD, SUMMARY, *names], command)
    if has_page:
        from recipes.reporting import will_write_report  # here, as it loads matplotlib

        will_write_in(folder, [REPORT], command)
        will_write_report(folder / REPORT)


@guarded()
def write_folder(
    folder: Path, files: Mapping[str, str], record: Mapping[str, Any], command: str = "evaluate", has_page: bool = False
) -> None:
    """Write the files and their record, which lists the page too. Nothing is replaced until all are on the disk.

    The files that an earlier record lists are then removed if they were not written again, and no others.
    """
    will_write_folder(folder, files, command, has_page)
    names, stale = sorted([WRITTEN, *files, *([REPORT] if has_page else [])]), []
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = set(json.loads((folder / RECORD).read_bytes())["files"]) & {path.name for path in folder.iterdir()}
        stale = leftovers(folder, listed - {RECORD, *names}, command)
    texts = {RECORD: json_text({"format": 1, **record, "files": names}), **files}
    with ExitStack() as stack:  # it ends in reverse, so the record appears last
        for file, text in texts.items():
            stack.enter_context(replacing(folder / file)).write_text(text, encoding="utf-8", newline="\n")
    for path in stale:
        path.unlink()
