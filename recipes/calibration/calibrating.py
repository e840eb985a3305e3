"""Run a fixed system, or a few, over several test sets, and say how they differ."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from recipes.calibration.factors import measure_speakers, training_minutes
from recipes.calibration.gains import OtherResult
from recipes.engine.cache import default_folder
from recipes.engine.workers import Workers
from recipes.experiments.evaluation import Outcome, evaluate, rehearse, score_words
from recipes.experiments.folders import (
    REPORT,
    SUMMARY,
    file_stems,
    json_text,
    provenance,
    will_write_folder,
    work_done,
    write_folder,
)
from recipes.experiments.recipe import BASELINE, Evaluation, evaluations
from recipes.freezing import seal_of, verify
from recipes.settings.layers import Layer
from recipes.systems import load_system
from recognizer.data.corpus import Corpus, read_corpus
from scoring.calibration.comparison import Measured, Other, Yardstick, compare
from scoring.calibration.report import as_latex, as_markdown, as_text, sections
from scoring.files import InputError, StrPath, real
from scoring.formats.ctm import format_ctm
from scoring.guard import guarded
from scoring.report import preamble
from scoring.results import Result
lazy from recipes.reporting import Table, write_report

_TABLES = {"calibration.json": json_text, "calibration.md": as_markdown, "calibration.tex": as_latex}


@dataclass(frozen=True)
class Calibration:
    table: dict[str, Any] = field(repr=False)  # what calibration.json holds
    summary: str = field(repr=False)  # what the command prints
    outcomes: dict[str, Outcome] = field(repr=False)  # of each set, with the first yardstick

    @property
    def ranking(self) -> list[str]:
        """The sets, easiest first."""
        return [test_set["name"] for test_set in sorted(self.table["sets"], key=lambda test_set: test_set["rank"])]


@guarded()
def calibrate(
    system: StrPath | Sequence[StrPath],
    corpora: Sequence[StrPath],
    out: StrPath | None = None,
    *,
    results: Sequence[OtherResult] = (),
    training: Iterable[StrPath] = (),
    turns: str = "automatic",
    glm: StrPath = "english",
    normalise: bool = True,
    language: str | None = None,
    workers: Workers | None = None,
    report: bool = True,
) -> Calibration:
    """Each set is compared with the first, and each of other systems' `results` with the first of those.

    `system` is the yardstick, or a list of them, of which the first measures the factors and splits the gains.
    `training` is the corpora, or their STM files, in which a test speaker counts as seen. Words are normalised
    where a side is written text, unless `normalise` is false.
    """
    systems = [system] if isinstance(system, str | PathLike) else list(dict.fromkeys(system))
    if not systems:
        raise InputError("give a system to measure with")
    seals, trained, first = list(map(seal_of, systems)), training_minutes(training), load_system(systems[0])
    common = {"turns": turns, "glm": glm, "normalise": normalise, "language": language}
    plans = [{name: _evaluation(each, path, common) for name, path in _named(corpora).items()} for each in systems]
    read, *_ = [{name: _checked(settings) for name, settings in plan.items()} for plan in plans]
    others = _scored(results, plans[0])
    if any(result.normalisation for result in _results_of(others)):  # or the normaliser would count as a gain
        others = _scored(results, plans[0], as_written=True)
    settings = _by_run(plans)
    ctm_files = {run: f"{stem}.ctm" for run, stem in file_stems(settings).items()}
    if out is not None:
        will_write_folder(Path(out), [*_TABLES, *ctm_files.values()], "calibrate", report)
    record = provenance(settings.values(), __name__)
    with workers or Workers(cache=default_folder()) as pool:
        yardsticks, outcomes = [], []
        for each, seal, plan in zip(systems, seals, plans, strict=True):
            verified = verify(each, workers=pool).ok if seal else None
            outcomes.append({name: evaluate(plan[name], pool, name) for name in plan})
            scores = {name: outcome.result for name, outcome in outcomes[-1].items()}
            yardsticks.append(Yardstick(str(each), scores, seal.id if seal else None, verified))
        measured = {
            name: Measured(
                corpus.spoken_turns, outcomes[0][name].result, measure_speakers(corpus, first, trained, pool)
            )
            for name, corpus in read.items()
        }
        table, runs = compare(measured, yardsticks, others), _by_run(outcomes)
        scored = [outcome.result for outcome in runs.values()] + _results_of(others)
        done = Calibration(table, preamble(scored) + as_text(table), outcomes[0])
        if out is not None:
            record |= work_done(settings, {run: outcome.times for run, outcome in runs.items()}, pool)
            files = {name: write(table) for name, write in _TABLES.items()} | {SUMMARY: done.summary}
            files |= {ctm_files[run]: format_ctm(outcome.transcript.words) for run, outcome in runs.items()}
            write_folder(Path(out), files, record, "calibrate", report)
            if report:
                _write_page(Path(out, REPORT), done, pool)
    return done


def _write_page(path: Path, done: Calibration, workers: Workers) -> None:
    results, audio = [run.result for run in done.outcomes.values()], [run.sources for run in done.outcomes.values()]
    extra = [Table(*section) for section in sections(done.table)]
    write_report(path, results, audio, title="Calibration", extra=extra, workers=workers)


def _evaluation(system: StrPath, corpus: Path, common: Mapping[str, Any]) -> Evaluation:
    located = system if isinstance(system, str) else Path(system).absolute()
    return evaluations([Layer({**common, "system": located, "corpus": corpus})])[BASELINE]


def _by_run[T](by_set: Sequence[Mapping[str, T]]) -> dict[str, T]:
    """The first yardstick's under the set's name, and the others' under that and the yardstick's number."""
    runs = dict(by_set[0])
    for number, values in enumerate(by_set[1:], 2):
        runs |= {f"{name}/yardstick {number}": value for name, value in values.items()}
    return runs


def _named(corpora: Sequence[StrPath]) -> dict[str, Path]:
    """Each set under its folder's name, or where two folders share that, under its path as given."""
    if not corpora or isinstance(corpora, str | PathLike):
        raise InputError("give a list of test sets")
    homes = Counter(path.name for path in set(map(real, corpora)))
    named: dict[str, Path] = {}
    for path in map(Path, corpora):
        name = real(path).name if homes[real(path).name] == 1 else str(path)
        while name in named:
            name += " again"
        named[name] = path
    return named


def _checked(settings: Evaluation) -> Corpus:
    corpus, _, unheard = rehearse(settings)
    if not unheard.total.words:
        raise InputError("the reference has no words to score", corpus.folder)
    return corpus


def _results_of(others: Sequence[Other]) -> list[Result]:
    return [other.result for other in others if isinstance(other.result, Result)]


def _scored(results: Sequence[OtherResult], sets: Mapping[str, Evaluation], as_written: bool = False) -> list[Other]:
    if len(results) == 1:
        raise InputError("a gain needs two results: the earlier one, then the later one")
    others: list[Other] = []
    for given, result in results:
        fitting = [name for name, plan in sets.items() if real(plan.corpus_folder) == real(given)]
        name = str(given) if given in sets else next(iter(fitting), None)
        if name is None:
            raise InputError(f"a result is for {given}, but the test sets are {', '.join(sets)}")
        if not isinstance(result, int | float):
            scores = score_words(sets[name], read_corpus(sets[name].corpus_folder), Path(result), as_written=as_written)
            if not any(turn.edits.strip("D") for turn in scores.turns):
                raise InputError(f"has no word for the test set {name}", result)
            others.append(Other(Path(result).stem, name, scores))
        elif 0 < result < math.inf:
            others.append(Other(f"{100 * result:g}%", name, float(result)))
        else:
            raise InputError(f"an error rate is above 0, not {100 * result:g}%")
    return others
