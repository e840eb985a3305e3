"""Error rates side by side, energy histograms, and how far confidences can be trusted."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy import ndarray

from scoring.diagnostics.acoustics import FLOOR, frames_of
from scoring.diagnostics.labels import condition_names, conditions_of, headings
from scoring.html.contents import Scored, span_of
from scoring.html.plots.style import BLUE, EDIT_COLOURS, INK, MUTED, WIDTH, short
from scoring.report import percent
from scoring.results import Result, confidences
from scoring.significance.intervals import interval

MOST_BARS, _MOST_PANELS = 30, 12
_EDGES = np.arange(FLOOR, 1.0)  # of the energy bins, dB
_BINS = 10  # of confidence


def error_bars(parts: Sequence[tuple[str, Result]]) -> Figure:
    """A bar for each part, split by kind of error, with its 95% interval."""
    parts = [(name, part) for name, part in parts if part.total.words][:MOST_BARS]
    figure = Figure((WIDTH, 0.95 + 0.29 * len(parts)), layout="constrained")
    axes, ends = figure.subplots(), np.zeros(len(parts))
    for kind, colour in EDIT_COLOURS.items():
        rates = [100 * getattr(part.total, kind) / part.total.words for _, part in parts]
        axes.barh(range(len(parts)), rates, 0.66, ends, color=colour, label=kind)
        ends = ends + rates
    reach, margin = 1.0, axes.get_yaxis_transform()
    for row, (_, part) in enumerate(parts):
        right = ends[row]
        if bounds := interval(part):
            right = max(right, 100 * bounds.high)
            axes.plot([100 * bounds.low, right], [row, row], "|-", color=INK, linewidth=0.9, markersize=5)
        reach = max(reach, right)
        axes.text(-0.01, row, percent(part.total.rate), transform=margin, ha="right", va="center", weight="bold")
    axes.set_yticks(range(len(parts)), [short(name, 36) for name, _ in parts], color=INK)
    axes.set(xlim=(0, 1.03 * reach), ylim=(len(parts) - 0.4, -0.6), xlabel="Error (%)")
    axes.tick_params(axis="y", length=0, pad=44)
    axes.grid(axis="x")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """Small plots in rows of at most `columns`, each `height` inches high."""
    rows = -(-count // columns)
    columns = max(-(-count // rows), 2)
    figure = Figure((WIDTH, rows * height))
    top, bottom = 1 - 0.32 / (rows * height), 0.5 / (rows * height)
    grid = figure.add_gridspec(rows, columns, left=0.06, right=0.985, top=top, bottom=bottom)
    grid.update(wspace=0.22, hspace=0.9 / (height - 0.85))
    return figure, [figure.add_subplot(grid[number]) for number in range(count)]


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
    named |= {f"{name} {called[name]}".strip(): found for name, found in counts.items()}
    return {name: found for name, found in named.items() if found.any()}


def energy(histograms: Mapping[str, ndarray]) -> Figure:
    """As Figure 1 of the 1995 report. Studio speech has a noise peak far below its own; a broadcast may not."""
    shown = list(histograms.items())[:_MOST_PANELS]
    figure, grid = panels(len(shown), 4, 2.0)
    marks = [_EDGES[np.searchsorted(counts.cumsum(), np.array([0.05, 0.95]) * counts.sum())] for _, counts in shown]
    quietest = max(FLOOR, min(low for low, _ in marks) - 10)
    for axes, (name, counts), (low, high) in zip(grid, shown, marks, strict=True):
        shares = 100 * counts / counts.sum()
        axes.stairs(shares, _EDGES, fill=True, color=BLUE, alpha=0.8)
        top = 1.3 * max(shares[1:].max(), 1.0)  # digital silence, in the first bin, would dwarf the rest
        axes.plot([low, high], [0.85 * top] * 2, "|-", color=MUTED, linewidth=0.8, markersize=5)
        axes.text((low + high) / 2, 0.89 * top, f"{high - low:.0f} dB", ha="center", size=8, color=MUTED)
        axes.set(xlim=(quietest, 0), ylim=(0, top), title=short(name, 30), xlabel="Level (dBFS)")
        axes.locator_params(nbins=4)
    grid[0].set_ylabel("Frames (%)")
    return figure


def reliability(result: Result) -> Figure | None:
    """The share of words that are right, against their confidence. None unless the confidences are probabilities."""
    scores = np.array([(p, right) for p, right in confidences(result.turns) if p is not None]).reshape(-1, 2)
    sure, right = scores.T
    if not len(sure) or sure.min() < 0 or sure.max() > 1:
        return None
    bins = np.minimum((sure * _BINS).astype(int), _BINS - 1)
    words, stated, found = (np.bincount(bins, weights, _BINS) for weights in (None, sure, right))
    used, centres = words > 0, (np.arange(_BINS) + 0.5) / _BINS
    figure, (curve, spread) = panels(2, 2, 3.4)
    curve.plot([0, 1], [0, 100], "--", color=MUTED, linewidth=0.8)
    points = stated[used] / words[used], 100 * found[used] / words[used]
    curve.plot(*points, "o-", color=BLUE, markersize=5, clip_on=False)
    title = f"Mean distance from the diagonal: {100 * np.abs(stated - found).sum() / len(sure):.1f} points"
    curve.set(xlim=(0, 1), ylim=(0, 100), xlabel="Confidence", ylabel="Words right (%)", title=title)
    curve.grid()
    spread.bar(centres, found, 0.09, color=BLUE, label="right")
    spread.bar(centres, words - found, 0.09, found, color=EDIT_COLOURS["deleted"], label="wrong")
    spread.set(xlim=(0, 1), ylim=(0, 1.15 * words.max()))
    spread.set(xlabel="Confidence", ylabel="Words", title="Words at each confidence")
    spread.legend(loc="upper center", ncols=2)
    spread.grid(axis="y")
    return figure
