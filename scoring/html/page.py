"""Put the page together: one file that holds its style, script, figures and alignments."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import jinja2
from matplotlib.figure import Figure

from scoring.diagnostics.confusions import word_confusions
from scoring.diagnostics.labels import condition_names, headings
from scoring.diagnostics.phones import MANNERS
from scoring.files import InputError, StrPath, read_text, write_text
from scoring.guard import guarded, will_write_in
from scoring.html import tables
from scoring.html.contents import Material, Scored, Table, span_of
from scoring.html.plots import errors, summaries, timeline
from scoring.html.plots.style import as_svg, paper_style, save_png
from scoring.report import percent, rate_range
from scoring.results import Alignment, Result
from scoring.significance.intervals import interval

if TYPE_CHECKING:
    from scoring.diagnostics import Diagnosis

_ASSETS = Path(__file__).with_name("assets")
# The names of the figures' files, less their extensions, for a check before anything is drawn.
FIGURES = (
    "timeline-*",
    "energy*",
    "overview",
    "conditions*",
    "*-confusions*",
    "reliability*",
    "factors",
)


class Plot(NamedTuple):
    name: str  # of its files
    svg: str


@dataclass
class _Gallery:
    """Draws each figure for the page and, given a folder, saves it there too."""

    folder: Path | None
    names: set[str] = field(default_factory=set)

    def add(self, title: str, figure: Figure | None) -> Plot | None:
        if figure is None:
            return None
        name = re.sub(r"\W+", "-", title).strip("-").lower()[:60]
        while name in self.names:
            name += "+"
        self.names.add(name)
        svg = as_svg(figure)
        if self.folder:
            will_write_in(self.folder, [f"{name}.svg", f"{name}.png"], "report")
            write_text(self.folder / f"{name}.svg", re.sub(r'<a xlink:href="#turn-[^>]*>|</a>', "", svg))
            save_png(figure, self.folder / f"{name}.png")
        return Plot(name, svg)


@guarded()
def write_report(
    path: StrPath,
    results: Result | Sequence[Result],
    material: Material | Sequence[Material] | None = None,
    *,
    title: str | None = None,
    extra: Sequence[Table] = (),
    diagnosis: Diagnosis | None = None,
    plots: StrPath | None = None,
) -> None:
    """Write the report on one result or several.

    material: the audio, levels and segments of the test set. A list, one for each result, says that the results are
        on different test sets, which are then not tested against each other.
    extra: tables to show first.
    diagnosis: of the first result.
    plots: a folder in which to save every figure as SVG and PNG.
    """
    results = _named([results] if isinstance(results, Result) else results)
    if not results:
        raise InputError("a report needs at least one result")
    one_set = material is None or isinstance(material, Material)
    materials = material if isinstance(material, Sequence) else [material or Material()] * len(results)
    systems = [Scored(number, *pair) for number, pair in enumerate(zip(results, materials, strict=True))]
    gallery, script = _Gallery(None if plots is None else Path(plots)), read_text(_ASSETS / "report.js")
    with paper_style():
        parts = _shared_parts(systems, one_set, gallery) | {
            "systems": [_own_parts(system, gallery, several=len(systems) > 1) for system in systems],
            "diagnosis": diagnosis,
            "findings": diagnosis and _diagnosis_plots(diagnosis, gallery),
        }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"percent": percent, "grouped": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("report.html").render(
        parts,
        title=title or (results[0].name if len(results) == 1 else f"{len(results)} systems") or "Scores",
        kind="System" if one_set else "Test set",
        extra=[(table, _grid(table)) for table in extra],
        alignments=[_alignments(system, Path(path).resolve().parent) for system in systems],
        style=read_text(_ASSETS / "report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)


def _named(results: Sequence[Result]) -> list[Result]:
    distinct = len({result.name for result in results}) == len(results)
    return list(results) if distinct else [replace(r, name=f"{r.name} ({n})") for n, r in enumerate(results, 1)]


def _grid(table: Table) -> tables.Grid:
    return tables.Grid(table.rows[0], [list(map(tables.Cell, row)) for row in table.rows[1:]])


def _shared_parts(systems: Sequence[Scored], one_set: bool, gallery: _Gallery) -> dict[str, Any]:
    results = [system.result for system in systems]
    timelines, energies = [], []
    for group in [systems] if one_set else [[system] for system in systems]:
        owner, prefix = (None, "") if one_set else (group[0].number, group[0].result.name)
        drawn = timeline.timelines(group)
        timelines.append((owner, [(name, gallery.add(f"timeline {prefix} {name}", f)) for name, f in drawn]))
        if histograms := summaries.energy_histograms(group[0]):
            energies.append((owner, gallery.add(f"energy {prefix}", summaries.energy(histograms))))
    several = len(results) > 1
    return {
        "overview": several and tables.side_by_side(results),
        "overview_plot": several and gallery.add("overview", summaries.error_bars([(r.name, r) for r in results])),
        "significance": tables.significance(results) if several and one_set else {},
        "timelines": [(owner, sheets) for owner, sheets in timelines if sheets],
        "timelines_omit": one_set and len(results) > timeline.MOST_SYSTEMS and timeline.MOST_SYSTEMS,
        "energies": energies,
    }


def _own_parts(system: Scored, gallery: _Gallery, several: bool) -> dict[str, Any]:
    result = system.result
    suffix, called = result.name if several else "", headings(result)
    conditions = [(f"{name} {called[name]}".strip(), result.only(name)) for name in condition_names(result)]
    bars = summaries.error_bars([*conditions, ("All", result)]) if conditions and result.total.words else None
    words = word_confusions(result)
    return {
        "result": result,
        "interval": (bounds := interval(result)) and rate_range(bounds),
        "seconds": sum(span[1] - span[0] for turn in result.turns if (span := span_of(turn))),
        "conditions": tables.by_condition(result),
        "conditions_plot": gallery.add(f"conditions {suffix}", bars),
        "speakers": tables.by_speaker(result),
        "errors": tables.commonest_errors(result),
        "words_plot": gallery.add(f"word confusions {suffix}", words and errors.confusion_matrix(words, shares=False)),
        "reliability": gallery.add(f"reliability {suffix}", summaries.reliability(result)),
    }


def _diagnosis_plots(diagnosis: Diagnosis, gallery: _Gallery) -> dict[str, Any]:
    plots = {"factors": gallery.add("factors", errors.factor_rates(diagnosis.factors) if diagnosis.factors else None)}
    for name, matrix in diagnosis.confusions.items():
        groups = [len(phones) for phones in MANNERS.values()] if name == "phone" else []
        plots[name] = gallery.add(f"{name} confusions", errors.confusion_matrix(matrix, groups))
    return plots


def _alignments(system: Scored, folder: Path) -> Mapping[str, Any]:
    """What the page's script needs. Words are joined by blanks, which no word holds, and times are in centiseconds."""
    result = system.result
    channels = {key: n for n, key in enumerate(dict.fromkeys((t.recording, t.channel) for t in result.turns))}
    spelling = {name.casefold(): name for name, counts in result.by_label.items() if counts.turns < result.total.turns}

    def record(turn: Alignment) -> dict[str, Any]:
        words = turn.hypothesis_words or [None] * len(turn.edits)
        timed = [heard or said for heard, said in zip(words, turn.reference_words or words, strict=True)]
        return {
            "id": turn.id,
            "speaker": turn.speaker,
            "channel": channels[turn.recording, turn.channel],
            "span": (span := span_of(turn)) and [round(time, 2) for time in span],
            "labels": [spelling[name.casefold()] for name in turn.labels if name.casefold() in spelling],
            "edits": turn.edits,
            "said": " ".join(turn.reference),
            "heard": " ".join(turn.hypothesis),
            "starts": [word and round(100 * word.start) for word in timed] if span else [],
            "sure": [w and w.confidence and round(w.confidence, 2) for w in words] if confident else [],
        }

    audio, confident = system.material.audio, result.has_confidences
    return {
        "unit": result.unit,
        "channels": [[*key, _link(audio[key], folder) if key in audio else None] for key in channels],
        "labels": [[name, heading] for name, heading in headings(result).items() if name.casefold() in spelling],
        "turns": list(map(record, result.turns)),
    }


def _link(file: Path, folder: Path) -> str:
    """Relative, so that the report and the audio can move together."""
    file = file.resolve()
    if file.anchor != folder.anchor:
        return file.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(file, folder)).as_posix()))
