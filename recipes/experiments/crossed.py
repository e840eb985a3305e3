"""A crossed sweep's table and plot: word error against the swept value, with a row and a line for each system."""

from collections.abc import Mapping
from typing import Any, NamedTuple

lazy from matplotlib.figure import Figure

import scoring
from scoring.markup import latex_table, markdown_table
from scoring.report import aligned_table, percent
lazy from scoring.html.plots.style import PALETTE, as_svg, paper_style, short

NAMES = ("crossed.json", "crossed.md", "crossed.tex", "crossed.svg")
_DASHES = ("-", "--", ":")  # for lines beyond the palette's colours


class Crossing(NamedTuple):
    key: str  # the setting along the axis
    values: list[Any]
    labels: list[str]  # of the values
    lines: dict[str, list[str]]  # the variant for each value, under the line's name


def as_json(crossing: Crossing, results: Mapping[str, scoring.Result]) -> dict[str, Any]:
    """Rates are fractions."""

    def point(variant: str) -> dict[str, Any]:
        counts = results[variant].total
        return {"variant": variant, "words": counts.words, "errors": counts.errors, "rate": counts.rate}

    lines = [{"name": name, "points": list(map(point, variants))} for name, variants in crossing.lines.items()]
    return {"format": 1, "key": crossing.key, "values": crossing.labels, "lines": lines}


def note(table: dict[str, Any]) -> str:
    return f"Word error in % for each value of {table['key']}."


def as_rows(table: dict[str, Any]) -> list[list[str]]:
    rows = [[line["name"], *(percent(point["rate"]) for point in line["points"])] for line in table["lines"]]
    return [[table["key"], *table["values"]], *rows]


def as_text(table: dict[str, Any]) -> str:
    return f"{aligned_table(as_rows(table))}\n\n{note(table)}\n"


def texts(crossing: Crossing, table: dict[str, Any]) -> dict[str, str]:
    """Of the files beside the JSON."""
    rows = as_rows(table)
    with paper_style():
        plot = as_svg(_plot(crossing, table))
    return {
        "crossed.md": markdown_table(rows, note(table)),
        "crossed.tex": latex_table(rows, note(table)),
        "crossed.svg": plot,
    }


def _plot(crossing: Crossing, table: dict[str, Any]) -> Figure:
    """Numbers lie to scale, and other values evenly."""
    are_numbers = all(type(value) in (int, float) for value in crossing.values)
    places = crossing.values if are_numbers else list(range(len(crossing.values)))
    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for number, line in enumerate(table["lines"]):
        points = sorted(
            (x, 100 * p["rate"]) for x, p in zip(places, line["points"], strict=True) if p["rate"] is not None
        )
        turn, colour = divmod(number, len(PALETTE))
        style = {"color": PALETTE[colour], "linestyle": _DASHES[turn % len(_DASHES)], "marker": "o", "clip_on": False}
        axes.plot([x for x, _ in points], [y for _, y in points], **style)  # type: ignore[arg-type]
    axes.set_xticks(places, [short(label, 14) for label in crossing.labels])
    axes.set(xlabel=crossing.key, ylabel="Word error, %", ylim=(0, None))
    axes.grid(axis="y")
    figure.legend(axes.lines, [short(name, 36) for name in crossing.lines], loc="outside right upper")
    return figure
