"""Confusion matrices, and the error rate against each property of a word."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scoring.diagnostics.confusions import Confusions
from scoring.diagnostics.factors import Band
from scoring.html.plots.style import COLUMN, EDIT_COLOURS, FAINT, INK, MUTED, SMALLEST, WIDTH, short
from scoring.html.plots.summaries import panels

_SHADES = LinearSegmentedColormap.from_list("errors", ["#fff8ec", "#f3c57c", "#d9663f", "#7d1d2c"], N=32)
_CELL_IN_COLUMN = 0.17  # inches, which hold two digits
_AXIS_NAMES = {"mrate": "mrate (syllables a second, from audio)"}


def confusion_matrix(
    matrix: Confusions, groups: Sequence[int] = (), shares: bool = True, *, linked: bool = False, width: float = WIDTH
) -> Figure:
    """What was said down the side, what was heard along the top. `groups` are the sizes of classes to rule off.

    Errors are shaded by their share of the row, or else by their number. The diagonal gives the percentage right.
    A column holds only the most confused units. `linked` makes each error a link to its examples.
    """
    counts, names, is_column = matrix.counts, [*matrix.said, ""], width <= COLUMN
    same = np.equal.outer(names, [*matrix.heard, ""])
    totals = np.repeat(counts.sum(axis=1, keepdims=True), len(names), axis=1)
    totals[-1] = counts.sum(axis=0)  # insertions are a share of what was heard
    values = 100 * counts / np.maximum(totals, 1) if shares else counts
    margin = 0.3 + 0.075 * max(7, *(len(short(name, 14)) for name in names))  # inches, for labels
    room = int((width - margin - 0.05) / _CELL_IN_COLUMN)
    title = f"; the {room - 1} most confused" if len(names) > room else ""
    if title:
        mistakes = np.where(same, 0, counts)[:-1, :-1]
        kept = [*sorted(np.argsort(-mistakes.sum(0) - mistakes.sum(1), kind="stable")[: room - 1]), len(names) - 1]
        counts, values, same = (table[np.ix_(kept, kept)] for table in (counts, values, same))
        names, groups = [names[number] for number in kept], ()
    rows = columns = len(names)
    said, heard = ([*(short(name, 14) for name in names[:-1]), last] for last in ("(inserted)", "(deleted)"))
    cell = min((width - margin - 0.05) / columns, 0.225 if rows > 25 else 0.4 if is_column else 0.3)
    size, side, below = SMALLEST if cell < 0.3 else 8.0, cell * rows, 0.62  # points; inches
    width, height = width if is_column else max(margin + side + 0.1, COLUMN), margin + side + below
    figure = Figure((width, height))
    axes = figure.add_axes((margin / width, below / height, side / width, side / height))

    # A rare phone that is always wrong should not wash out the rest.
    solid = values[~same & (counts >= 3)]
    darkest = max(solid.max(initial=0), 2.0)
    scale = ScalarMappable(PowerNorm(0.7, 0, darkest, clip=True), _SHADES)
    cells = np.argwhere(counts)
    square = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)])
    colours = scale.to_rgba(values[counts > 0])
    colours[same[counts > 0]] = (0.86, 0.91, 0.96, 1)
    squares = PolyCollection(list(cells[:, None, ::-1] + square), facecolors=colours, edgecolors="white")
    if linked:
        squares.set_urls([f"#phones-{names[i]}-{names[j]}" if names[i] and i != j else None for i, j in cells])
    axes.add_collection(squares)
    for (row, column), colour in zip(cells, colours, strict=True):
        if values[row, column] >= 1.5 or rows <= 25:
            ink = "white" if colour[1] < 0.45 else INK
            text = f"{values[row, column]:.0f}" if values[row, column] >= 0.5 else "·"
            axes.text(column, row + 0.05, text, size=size, ha="center", va="center", color=ink)
    rules = [edge - 0.5 for edge in accumulate(groups)]
    axes.hlines([*rules, rows - 1.5], -0.5, columns - 0.5, colors="#b9c0ca", linewidths=0.6)
    axes.vlines([*rules, columns - 1.5], -0.5, rows - 0.5, colors="#b9c0ca", linewidths=0.6)

    axes.set_xticks(range(columns), heard, rotation=90, size=size + 0.5, color=INK)
    axes.set_yticks(range(rows), said, size=size + 0.5, color=INK)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.xaxis.set_label_position("top")
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xlabel="Heard", ylabel="Said")
    axes.spines[:].set(visible=True, color=FAINT)
    bar = figure.add_axes((margin / width, 0.44 / height, min(side - 0.1, 2.5) / width, 0.09 / height))
    key = figure.colorbar(scale, bar, orientation="horizontal", label=("Errors (%)" if shares else "Errors") + title)
    key.solids.set_rasterized(False)  # type: ignore[union-attr]
    key.set_ticks([tick for tick in MaxNLocator(4, integer=True).tick_values(0, darkest) if tick <= darkest])
    bar.spines[:].set_visible(False)
    return figure


def factor_rates(factors: Mapping[str, Sequence[Band]], *, width: float = WIDTH) -> Figure:
    """For each property, the share of the reference's words that were substituted or deleted, band by band."""
    figure, grid = panels(len(factors), 3, 1.8 if width > COLUMN else 1.05, width, titled=False)
    peaks = [max(100 * (band.counts.rate or 0) for band in bands) for bands in factors.values()]
    usual = sorted(peaks)[-2:][0]  # a scale for all the panels but the highest, which would flatten the rest
    for axes, (title, bands), peak in zip(grid, factors.items(), peaks, strict=True):
        places, bottoms = range(len(bands)), np.zeros(len(bands))
        for kind in ("substituted", "deleted"):
            rates = [100 * getattr(band.counts, kind) / band.counts.words for band in bands]
            axes.bar(places, rates, 0.72, bottoms, color=EDIT_COLOURS[kind], label=kind)
            bottoms = bottoms + rates
        for place, rate in zip(places, bottoms, strict=True):
            axes.annotate(f"{rate:.0f}", (place, rate), (0, 2), textcoords="offset points", ha="center", size=8)
        axes.set_xticks(places, [band.name for band in bands], size=SMALLEST, color=MUTED)
        axes.set(xlabel=_AXIS_NAMES.get(title, title), ylabel="Missed (%)", ylim=(0, 1.4 * max(peak, usual, 1)))
        axes.tick_params(axis="x", length=0)
        axes.locator_params(axis="y", nbins=4)
    grid[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    return figure
