"""Run one fixed system over several test sets, and say how they differ."""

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
from scoring.calibration.comparison import Measured, Other, compare
from scoring.calibration.report import as_text, sections
from scoring.files import InputError, StrPath, real
from scoring.formats.ctm import format_ctm
from scoring.guard import guarded
from scoring.report import preamble
from scoring.results import Result

TABLE = "calibration.json"


@dataclass(frozen=True)
class Calibration:
    table: dict[str, Any] = field(repr=False)  # what calibration.json holds
    summary: str = field(repr=False)  # what the command prints
    outcomes: dict[str, Outcome] = field(repr=False)  # of each set

    @property
    def ranking(self) -> list[str]:
        """The sets, easiest first."""
        return [found["name"] for found in sorted(self.table["sets"], key=lambda found: found["rank"])]


@guarded()
def calibrate(
    system: StrPath,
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

    `training` is the corpora, or their STM files, in which a test speaker counts as seen. Words are normalised
    where a side is written text, unless `normalise` is false.
    """
    seal, trained, chosen = seal_of(system), training_minutes(training), load_system(system)
    common: dict[str, Any] = {
        "system": system if isinstance(system, str) else Path(system).absolute(),
        "turns": turns,
        "glm": glm,
    }
    common |= {"normalise": normalise, "language": language}
    sets = {name: evaluations([Layer(common | {"corpus": path})])[BASELINE] for name, path in _named(corpora).items()}
    read = {name: _checked(settings) for name, settings in sets.items()}
    others = _scored(results, sets)
    if any(result.normalisation for result in _results_of(others)):  # or the normaliser would count as a gain
        others = _scored(results, sets, as_written=True)
    if out is not None:
        will_write_folder(
            Path(out), [TABLE, *(f"{stem}.ctm" for stem in file_stems(sets).values())], "calibrate", report
        )
    record = provenance(sets.values(), __name__)
    with workers or Workers(cache=default_folder()) as pool:
        verdict = seal and verify(system, workers=pool)
        outcomes = {name: evaluate(settings, pool, name) for name, settings in sets.items()}
        measured = {
            name: Measured(corpus.spoken_turns, outcomes[name].result, measure_speakers(corpus, chosen, trained, pool))
            for name, corpus in read.items()
        }
        fixed = {"name": str(system), "id": seal and seal.id, "verified": verdict and verdict.ok}
        table = {"format": 1, "system": fixed} | compare(measured, others)
        scored = [outcome.result for outcome in outcomes.values()] + _results_of(others)
        done = Calibration(table, preamble(scored) + as_text(table), outcomes)
        if out is not None:
            record |= work_done(sets, {name: outcome.times for name, outcome in outcomes.items()}, pool)
            _write(Path(out), done, record, pool, report)
    return done


def _write(folder: Path, done: Calibration, record: Mapping[str, Any], workers: Workers, report: bool) -> None:
    files = {TABLE: json_text(done.table), SUMMARY: done.summary}
    for name, stem in file_stems(done.outcomes).items():
        files[f"{stem}.ctm"] = format_ctm(done.outcomes[name].transcript.words)
    write_folder(folder, files, record, "calibrate", report)
    if report:
        from recipes.reporting import Table, write_report  # here, as it loads matplotlib

        results, audio = [one.result for one in done.outcomes.values()], [one.sources for one in done.outcomes.values()]
        extra = [Table(*section) for section in sections(done.table)]
        write_report(folder / REPORT, results, audio, title="Calibration", extra=extra, workers=workers)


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
    found: list[Other] = []
    for given, result in results:
        fitting = [name for name, own in sets.items() if real(own.corpus_folder) == real(given)]
        name = str(given) if given in sets else next(iter(fitting), None)
        if name is None:
            raise InputError(f"a result is for {given}, but the test sets are {', '.join(sets)}")
        if not isinstance(result, int | float):
            scores = score_words(sets[name], read_corpus(sets[name].corpus_folder), Path(result), as_written=as_written)
            if not any(turn.edits.strip("D") for turn in scores.turns):
                raise InputError(f"has no word for the test set {name}", result)
            found.append(Other(Path(result).stem, name, scores))
        elif 0 < result < math.inf:
            found.append(Other(f"{100 * result:g}%", name, float(result)))
        else:
            raise InputError(f"an error rate is above 0, not {100 * result:g}%")
    return found
