"""The report's tables, with the figures that `hub4 score` prints."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from scoring.diagnostics.labels import condition_names, headings
from scoring.report import COLUMNS, TITLES, cells, percent, rate_range, subsets
from scoring.results import Counts, Result
from scoring.significance.intervals import interval
from scoring.significance.outcome import Outcome
from scoring.significance.paired import compare

MOST_ROWS, MOST_COMPARED, _MOST_COLUMNS, _COMMONEST = 300, 12, 12, 12


class Cell(NamedTuple):
    text: str
    aside: str = ""  # smaller, beside the text
    style: str = ""  # a CSS class
    filter: tuple[str, str] | None = None  # the control and the value that a click gives the alignments


class Grid(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    foot: Sequence[Sequence[Cell]] = ()
    left_out: int = 0


def _rate(counts: Counts | None) -> Cell:
    """As in NIST's 1995 tables, a rate comes with its number of words."""
    if counts is None:
        return Cell("")
    if counts.rate is None:
        return Cell("", f"{counts.errors} ins")
    return Cell(percent(counts.rate), f"({counts.words})", f"heat{min(int(counts.rate * 8), 6)}")


def by_condition(result: Result) -> Grid:
    called, (whole, *parts) = headings(result), subsets(result)

    def row(name: Cell, part: Result) -> list[Cell]:
        *counts, rate, turn_rate = cells(part.total)
        return [name, Cell(rate, style="key"), *map(Cell, [rate_range(interval(part)), *counts, turn_rate])]

    rows = [row(Cell(name, called[name], filter=("condition", name)), part) for name, part in parts[:MOST_ROWS]]
    *counted, rate, turn_rate = COLUMNS
    head = ["Condition", rate, "95% interval", *counted, turn_rate]  # the rate comes first, for a narrow screen
    return Grid(head, rows, [row(Cell("All"), whole[1])], len(parts) - len(rows))


def _across_conditions(result: Result) -> list[tuple[str, Result]]:
    return [("All", result), *((name, result.only(name)) for name in condition_names(result)[:_MOST_COLUMNS])]


def by_speaker(result: Result) -> Grid:
    """Speakers by condition, those with the most errors first."""
    names, parts = zip(*_across_conditions(result), strict=True)
    ranked = sorted(result.by_speaker.items(), key=lambda item: (-item[1].errors, item[0]))
    rows = [
        [
            Cell(speaker, filter=("speaker", speaker)),
            *(Cell(str(n)) for n in (counts.substituted, counts.deleted, counts.inserted)),
            *(_rate(part.by_speaker.get(speaker)) for part in parts),
        ]
        for speaker, counts in ranked[:MOST_ROWS]
    ]
    total, spreads = result.total, [part.over_speakers or (None, None, None) for part in parts]
    kinds = [Cell(str(n)) for n in (total.substituted, total.deleted, total.inserted)]
    foot = [[Cell("Pooled"), *kinds, *(_rate(part.total) for part in parts)]]
    for name, *values in zip(("Mean", "S.D.", "Median"), *spreads, strict=True):
        foot.append([Cell(name), *[Cell("")] * 3, *(Cell(percent(value)) for value in values)])
    return Grid(["Speaker", "Sub", "Del", "Ins", *names], rows, foot, len(ranked) - len(rows))


def side_by_side(results: Sequence[Result]) -> Grid:
    names = list(dict.fromkeys(name for result in results for name in condition_names(result)))[:_MOST_COLUMNS]
    rows = [
        [Cell(r.name), _rate(r.total), Cell(rate_range(interval(r))), *(_rate(r.by_label.get(name)) for name in names)]
        for r in results
    ]
    return Grid(["", "All", "95% interval", *names], rows)


def significance(results: Sequence[Result]) -> dict[str, Grid]:
    """A matrix for each test. A cell says how its row's system did against its column's."""

    def verdict(outcome: Outcome, sign: int) -> Cell:
        p = "p < 0.001" if outcome.p < 0.001 else f"p = {outcome.p:.3f}"
        word = "same" if not outcome.stars else "better" if outcome.lean * sign < 0 else "worse"
        return Cell(f"{word} {outcome.stars}" if outcome.stars else "~", p, word)

    shown = results[:MOST_COMPARED]
    matrices = {
        test: [[Cell(result.name)] + [Cell("", style="void")] * len(shown) for result in shown] for test in TITLES
    }
    for first, second in combinations(range(len(shown)), 2):
        for test, outcome in compare(shown[first], shown[second]).items():
            matrices[test][first][second + 1] = verdict(outcome, 1)
            matrices[test][second][first + 1] = verdict(outcome, -1)
    head = ["", *(result.name for result in shown)]
    return {TITLES[test]: Grid(head, rows, left_out=len(results) - len(shown)) for test, rows in matrices.items()}


def commonest_errors(result: Result) -> list[Grid]:
    def row(said: str, heard: str, times: int) -> list[Cell]:
        name = Cell(" → ".join(filter(None, (said, heard))), filter=("word", f"{said or '*'} {heard or '*'}"))
        return [name, Cell(str(times))]

    kinds = result.commonest_errors(_COMMONEST)
    return [Grid([kind, "Times"], [row(*pair, times) for pair, times in ranked]) for kind, ranked in kinds.items()]
