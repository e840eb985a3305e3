"""Put the page together: one file that holds its style, script, figures and alignments."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from scoring.diagnostics import Diagnosis
from scoring.diagnostics.confusions import word_confusions
from scoring.diagnostics.findings import findings, glossary
from scoring.diagnostics.labels import condition_names, headings
from scoring.diagnostics.phones import MANNERS
from scoring.files import InputError, StrPath, read_text, write_text
from scoring.guard import guarded, will_write_in
from scoring.html import tables
from scoring.html.contents import PLAYABLE, Material, Scored, Table, span_of
from scoring.html.plots import errors, summaries, timeline
from scoring.html.plots.style import COLUMN, WIDTH, as_svg, paper_style, save_png
from scoring.html.turns import alignments, phone_examples
from scoring.report import percent, rate_range
from scoring.results import Result
from scoring.significance.intervals import interval
from scoring.text.non_words import HESITATIONS

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("common", "columns", "alignments", "player", "figures", "address")  # each uses those before it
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
    wide: str  # SVG that spans the page
    column: str  # SVG for a paper's column, or a narrow screen


@dataclass
class _Gallery:
    """Draws each figure at both widths and, given a folder, saves the one for a column there too."""

    folder: Path | None
    names: set[str] = field(default_factory=set)

    def draw(self, title: str, plot: Callable[..., Figure | None], *arguments: Any, **options: Any) -> Plot | None:
        wide, column = (plot(*arguments, **options, width=width) for width in (WIDTH, COLUMN))
        return self.add(title, wide, column) if wide and column else None

    def add(self, title: str, wide: Figure, column: Figure) -> Plot:
        name = re.sub(r"\W+", "-", title).strip("-").lower()[:60]
        while name in self.names:
            name += "+"
        self.names.add(name)
        plot = Plot(name, as_svg(wide), as_svg(column))
        if self.folder:
            will_write_in(self.folder, [f"{name}.svg", f"{name}.png"], "report")
            write_text(self.folder / f"{name}.svg", re.sub(r"<a [^>]*>|</a>", "", plot.column))
            save_png(column, self.folder / f"{name}.png")
        return plot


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
    gallery = _Gallery(None if plots is None else Path(plots))
    script = "\n".join(read_text(_ASSETS / "scripts" / f"{name}.js") for name in _SCRIPTS)
    with paper_style():
        parts = _shared_parts(systems, one_set, gallery) | {
            "systems": [_system_parts(system, gallery, several=len(systems) > 1) for system in systems],
            "diagnosis": diagnosis,
            "why": diagnosis and _diagnosis_parts(diagnosis, gallery),
        }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"percent": percent, "grouped": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("report.html").render(
        parts,
        title=title or (results[0].name if len(results) == 1 else f"{len(results)} systems") or "Scores",
        kind=_kind(one_set),
        comparable=one_set and len(results) > 1 and len({tuple(turn.id for turn in r.turns) for r in results}) == 1,
        playable=PLAYABLE,
        shared={"hesitations": HESITATIONS, "phones": phone_examples(diagnosis) if diagnosis else {}},
        extra=[(table, _grid(table)) for table in extra],
        alignments=[alignments(system, Path(path).resolve().parent) for system in systems],
        style=read_text(_ASSETS / "report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)


def _kind(one_set: bool) -> str:
    return "System" if one_set else "Test set"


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
        drawn = zip(timeline.timelines(group), timeline.timelines(group, COLUMN), strict=True)
        sheets = [(name, gallery.add(f"timeline {prefix} {name}", wide, column)) for (name, wide), (_, column) in drawn]
        timelines.append((owner, sheets))
        if histograms := summaries.energy_histograms(group[0]):
            energies.append((owner, gallery.draw(f"energy {prefix}", summaries.energy, histograms)))
    several, named = len(results) > 1, [(result.name, result) for result in results]
    return {
        "overview": several and tables.side_by_side(results),
        "overview_plot": several and gallery.draw("overview", summaries.error_bars, named, _kind(one_set)),
        "significance": tables.significance(results) if several and one_set else {},
        "timelines": [(owner, sheets) for owner, sheets in timelines if sheets],
        "timelines_omit": one_set and len(results) > timeline.MOST_SYSTEMS and timeline.MOST_SYSTEMS,
        "energies": energies,
    }


def _system_parts(system: Scored, gallery: _Gallery, several: bool) -> dict[str, Any]:
    result = system.result
    suffix, called = result.name if several else "", headings(result)
    conditions = [(f"{name} {called[name]}".strip(), result.only(name)) for name in condition_names(result)]
    bars = [*conditions, ("All", result)] if conditions and result.total.words else None
    words = word_confusions(result)
    return {
        "result": result,
        "interval": (bounds := interval(result)) and rate_range(bounds),
        "seconds": sum(span[1] - span[0] for turn in result.turns if (span := span_of(turn))),
        "conditions": tables.by_condition(result),
        "conditions_plot": bars and gallery.draw(f"conditions {suffix}", summaries.error_bars, bars),
        "speakers": tables.by_speaker(result),
        "errors": tables.commonest_errors(result),
        "words_plot": words and gallery.draw(f"word confusions {suffix}", errors.confusion_matrix, words, shares=False),
        "reliability": gallery.draw(f"reliability {suffix}", summaries.reliability, result),
    }


def _diagnosis_parts(diagnosis: Diagnosis, gallery: _Gallery) -> dict[str, Any]:
    parts: dict[str, Any] = {"findings": findings(diagnosis), "glossary": glossary(diagnosis)}
    parts["factors"] = diagnosis.factors and gallery.draw("factors", errors.factor_rates, diagnosis.factors)
    for name, matrix in diagnosis.confusions.items():
        groups = [len(phones) for phones in MANNERS.values()] if name == "phone" else []
        parts[name] = gallery.draw(
            f"{name} confusions", errors.confusion_matrix, matrix, groups, linked=name == "phone"
        )
    return parts
