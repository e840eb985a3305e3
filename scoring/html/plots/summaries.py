"""Error rates side by side, energy histograms, and how far confidences can be trusted."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy import ndarray

from scoring.diagnostics.acoustics import FLOOR, frames_of
from scoring.diagnostics.labels import condition_names, conditions_of, headings
from scoring.html.contents import Scored, span_of
from scoring.html.plots.style import BLUE, COLUMN, EDIT_COLOURS, INK, MUTED, WIDTH, short
from scoring.report import percent
from scoring.results import Result, confidences
from scoring.significance.intervals import interval

MOST_BARS, _MOST_PANELS = 30, 12
_EDGES = np.arange(FLOOR, 1.0)  # of the energy bins, dB
_FARTHEST = 2.0  # times the longest bar: a whisker of two or three speakers would squash the rest
_BINS = 10  # of confidence


def error_bars(parts: Sequence[tuple[str, Result]], kind: str = "Condition", *, width: float = WIDTH) -> Figure:
    """A bar for each part, split by kind of error, with its 95% interval. `kind` says what the parts are."""
    parts = [(name, part) for name, part in parts if part.total.words][:MOST_BARS]
    figure = Figure((width, 0.95 + (0.29 if width > COLUMN else 0.22) * len(parts)), layout="constrained")
    axes, ends = figure.subplots(), np.zeros(len(parts))
    for edit, colour in EDIT_COLOURS.items():
        rates = [100 * getattr(part.total, edit) / part.total.words for _, part in parts]
        axes.barh(range(len(parts)), rates, 0.66, ends, color=colour, label=edit)
        ends = ends + rates
    reach = 1.0
    for row, (_, part) in enumerate(parts):
        right = ends[row]
        if bounds := interval(part):
            right = max(right, 100 * bounds.high)
            axes.plot([100 * bounds.low, right], [row, row], "|-", color=INK, linewidth=0.9, markersize=5)
        reach = max(reach, right)
        rate = percent(part.total.rate)
        axes.annotate(rate, (0, row), (-3, 0), textcoords="offset points", ha="right", va="center", weight="bold")
    axes.set_yticks(range(len(parts)), [short(name, 36 if width > COLUMN else 15) for name, _ in parts], color=INK)
    axes.set(
        xlim=(0, 1.03 * min(reach, _FARTHEST * ends.max(initial=1))),
        ylim=(len(parts) - 0.4, -0.6),
        xlabel="Error (%)",
        ylabel=kind,
    )
    axes.tick_params(axis="y", length=0, pad=36)
    axes.grid(axis="x")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def panels(
    count: int, columns: int, height: float, width: float, in_column: int = 1, titled: bool = True
) -> tuple[Figure, list[Axes]]:
    """Small plots, each `height` inches high, in rows of at most `columns`, or of `in_column` in a narrow figure."""
    rows = -(-count // (columns if width > COLUMN else in_column))
    columns = max(-(-count // rows), 2 if width > COLUMN else 1)
    left, right, top, bottom = 0.56, 0.12, 0.26 if titled else 0.06, 0.46  # inches around each plot, for its labels
    cell, whole = width / columns, rows * height + 0.26 - top  # the top row has room for a title or a legend
    figure = Figure((width, whole))

    def axes(row: int, column: int) -> Axes:
        corner = (column * cell + left) / width, ((rows - 1 - row) * height + bottom) / whole
        return figure.add_axes((*corner, (cell - left - right) / width, (height - top - bottom) / whole))

    return figure, [axes(*divmod(number, columns)) for number in range(count)]


def energy_histograms(system: Scored) -> dict[str, ndarray]:
    """How many frames have each level: in the whole recordings, then in the turns of each condition."""

    def histogram(levels: ndarray) -> ndarray:
        return np.bincount((levels - FLOOR).clip(0, len(_EDGES) - 2).astype(int), minlength=len(_EDGES) - 1)

    result, levels = system.result, system.material.levels
    if not levels:
        return {}
    counts = {name: np.zeros(len(_EDGES) - 1, int) for name in condition_names(result)}
    for turn, condition in zip(result.turns, conditions_of(result), strict=True):
        if condition and (span := span_of(turn)) and (turn.recording, turn.channel) in levels:
            counts[condition] += histogram(levels[turn.recording, turn.channel][frames_of(*span)])
    called = headings(result)
    named = {"Whole recordings": np.sum([histogram(frames) for frames in levels.values()], axis=0)}
    named |= {f"{name} {called[name]}".strip(): frames for name, frames in counts.items()}
    return {name: frames for name, frames in named.items() if frames.any()}


def energy(histograms: Mapping[str, ndarray], *, width: float = WIDTH) -> Figure:
    """As Figure 1 of the 1995 report. Studio speech has a noise peak far below its own; a broadcast may not."""
    shown = list(histograms.items())[:_MOST_PANELS]
    figure, grid = panels(len(shown), 4, 2.0 if width > COLUMN else 1.4, width, in_column=2)
    marks = [_EDGES[np.searchsorted(counts.cumsum(), np.array([0.05, 0.95]) * counts.sum())] for _, counts in shown]
    quietest = max(FLOOR, min(low for low, _ in marks) - 10)
    for axes, (name, counts), (low, high) in zip(grid, shown, marks, strict=True):
        shares = 100 * counts / counts.sum()
        axes.stairs(shares, _EDGES, fill=True, color=BLUE, alpha=0.8)
        top = 1.3 * max(shares[1:].max(), 1.0)  # digital silence, in the first bin, would dwarf the rest
        axes.plot([low, high], [0.84 * top] * 2, "|-", color=MUTED, linewidth=0.8, markersize=5)
        axes.text((low + high) / 2, 0.91 * top, f"{high - low:.0f} dB", ha="center", size=8, color=MUTED)
        axes.set(xlim=(quietest, 0), ylim=(0, top), xlabel="Level (dBFS)", ylabel="Frames (%)")
        axes.set_title(short(name, 30 if width > COLUMN else 16))
        axes.locator_params(nbins=4 if width > COLUMN else 3, integer=True)
    return figure


def reliability(result: Result, *, width: float = WIDTH) -> Figure | None:
    """The share of words that are right, against their confidence. None unless the confidences are probabilities."""
    scores = np.array([(p, right) for p, right in confidences(result.turns) if p is not None]).reshape(-1, 2)
    sure, right = scores.T
    if not len(sure) or sure.min() < 0 or sure.max() > 1:
        return None
    bins = np.minimum((sure * _BINS).astype(int), _BINS - 1)
    words, stated, correct = (np.bincount(bins, weights, _BINS) for weights in (None, sure, right))
    used, centres = words > 0, (np.arange(_BINS) + 0.5) / _BINS
    figure, (curve, spread) = panels(2, 2, 3.4 if width > COLUMN else 2.0, width)
    curve.plot([0, 1], [0, 100], "--", color=MUTED, linewidth=0.8)
    points = stated[used] / words[used], 100 * correct[used] / words[used]
    curve.plot(*points, "o-", color=BLUE, markersize=5, clip_on=False)
    title = f"Off the diagonal by {100 * np.abs(stated - correct).sum() / len(sure):.1f} on average"
    curve.set(xlim=(0, 1), ylim=(0, 100), xlabel="Confidence", ylabel="Words right (%)", title=title)
    curve.grid()
    spread.bar(centres, correct, 0.09, color=BLUE, label="right")
    spread.bar(centres, words - correct, 0.09, correct, color=EDIT_COLOURS["deleted"], label="wrong")
    spread.set(xlim=(0, 1), ylim=(0, 1.15 * words.max()))
    spread.set(xlabel="Confidence", ylabel="Words", title="Words at each confidence")
    spread.legend(loc="upper center", ncols=2)
    spread.yaxis.set_major_formatter(EngFormatter(sep=""))
    spread.locator_params(axis="y", nbins=5, integer=True)
    spread.grid(axis="y")
    return figure
