"""One look for every figure, and the same bytes each time it is saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from scoring.files import replacing

INK, MUTED, FAINT, BLUE = "#1c2430", "#5b6675", "#dfe3e8", "#2f6fb7"
EDIT_COLOURS = {"substituted": "#e0962b", "deleted": "#c8453f", "inserted": "#7a5bb5"}
PALETTE = [BLUE, "#e0962b", "#2f9c77", "#c8453f", "#7a5bb5", "#39a9c9", "#d273a8", "#8b9a2e", "#8a5f45", "#31456b"]
PALETTE += ["#9dbfe6", "#f2cc8f", "#98d4b9", "#eba39e", "#c2b1e3", "#a9e0e8", "#f0c0dc", "#cfd889", "#c9ab95"]
WIDTH, COLUMN = 11.0, 3.3  # inches, of a figure that spans the page, and of one for a paper's column
SMALLEST = 7.0  # points, of any text

_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3af",
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # or matplotlib measures every tick label to place it
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "grid.color": "#e9ecf0",
    "legend.columnspacing": 1.0,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 1.0,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 400,
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "hub4",
    "text.color": INK,
    "text.parse_math": False,  # a word may hold dollar signs
    "xtick.color": "#9aa3af",
    "xtick.labelcolor": MUTED,
    "ytick.color": "#9aa3af",
    "ytick.labelcolor": MUTED,
}


@contextmanager
def paper_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # a browser has it
        yield


def short(name: str, letters: int = 24) -> str:
    """A user's name for something, fit to be a label."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= letters else f"{name[: letters // 2 - 1]}…{name[-(letters // 2) :]}"


def as_svg(figure: Figure) -> str:
    """The `<svg>` element alone, which is both a file and a part of a page."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def save_png(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", metadata={"Software": None})
