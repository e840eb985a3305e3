"""An ablation's one table, variant by condition, as JSON and as rows of text.

Stars and intervals come from the same jackknife over speakers, and both are corrected for the number of changes in the
table by Bonferroni's rule. So a change has a star if and only if its interval leaves out 0.
"""

from collections.abc import Mapping
from typing import Any

from scoring.labels import is_focus_condition
from scoring.report import percent
from scoring.results import Result, half_up
from scoring.significance.intervals import difference, interval
from scoring.significance.jackknife import LEVEL, Uncertain
from scoring.significance.mapsswe import mapsswe
from scoring.significance.outcome import stars

NOTE = (
    "Word error in %. Under each variant, its change from the baseline: * for p < 0.05, ** 0.01, *** 0.001.\n"
    "Stars and 95% intervals come from a jackknife over speakers, so a column with one speaker has neither.\n"
    "Those of the changes are corrected for their number (Bonferroni); a star means that the interval leaves out 0.\n"
    "Speed is times real time on one core, with nothing cached."
)
_MOST_LABELS = 10  # columns, for a reference that has other labels than focus conditions


def compare_variants(results: Mapping[str, Result]) -> list[dict[str, Any]]:
    """Each variant's figures by condition. The first is the baseline. Rates are fractions."""
    baseline, *others = results.values()
    whole = baseline.total.turns
    labels = [name for name, counts in baseline.by_label.items() if counts.words and counts.turns < whole]
    labels = [label for label in labels if is_focus_condition(label)] or labels[:_MOST_LABELS]
    tests = len(others) * sum(interval(baseline, None, label) is not None for label in [*labels, None])

    def cell(result: Result, label: str | None, is_baseline: bool) -> dict[str, Any]:
        after, before = result.only(label), baseline.only(label)
        counts, bounds = after.total, interval(after, None if is_baseline else before)
        figures: dict[str, Any] = {"words": counts.words, "errors": counts.errors, "rate": counts.rate}
        figures |= {
            "speakers": sum(spoken.words > 0 for spoken in after.by_speaker.values()),
            "interval": bounds and [bounds.low, bounds.high],
        }
        if is_baseline:
            return figures
        change = None if counts.rate is None or before.total.rate is None else counts.rate - before.total.rate
        return (
            figures | {"change": change, "p": mapsswe(after, before).p} | _corrected(difference(after, before), tests)
        )

    return [
        {
            "name": name,
            "conditions": {label: cell(result, label, number == 0) for label in labels},
            "all": cell(result, None, number == 0),
        }
        for number, (name, result) in enumerate(results.items())
    ]


def _corrected(change: Uncertain | None, tests: int) -> dict[str, Any]:
    if change is None:
        return {"corrected_interval": None, "corrected_p": None, "stars": ""}
    margin, p = change.margin(1 - (1 - LEVEL) / tests), min(change.p * tests, 1.0)
    return {"corrected_interval": [change.value - margin, change.value + margin], "corrected_p": p, "stars": stars(p)}


def _signed(fraction: float | None) -> str:
    return "-" if fraction is None else f"{half_up(100 * fraction, 1) + 0.0:+.1f}"


def _bound(fraction: float | None) -> str:
    """A bound that rounds to 0 keeps its sign, which tells whether the interval leaves 0 out."""
    return "-" if fraction is None else f"{100 * fraction:+.1f}"


def _remark(variant: Mapping[str, Any]) -> str:
    if variant.get("pruned_away"):
        return "the search lost its way"
    if seconds := variant["lost_seconds"]:
        return f"the search lost its way for {seconds:.0f} s"
    return "same words as the baseline" if variant["same_words"] else ""


def as_rows(table: Mapping[str, Any]) -> list[list[str]]:
    """From what ablation.json holds. The headings come first."""
    baseline = table["variants"][0]
    columns = [*baseline["conditions"].values(), baseline["all"]]
    rows = [["Variant", *baseline["conditions"], "All", "Interval", "Speed", "Remark"]]
    rows += [[f"({size})", *(str(cell[size]) for cell in columns), "", "", ""] for size in ("words", "speakers")]
    for variant in table["variants"]:
        cells, total = [*variant["conditions"].values(), variant["all"]], variant["all"]
        span = " to ".join(map(percent, total["interval"] or [None])) if variant is baseline else ""
        speed = "-" if variant["speed"] is None else f"{variant['speed']:.1f}x"
        rates = [percent(cell["rate"]) for cell in cells]
        rows.append([variant["name"], *rates, span, speed, _remark(variant)])
        if variant is not baseline:
            span = " to ".join(map(_bound, total["corrected_interval"] or [None]))
            rows.append(["", *(_signed(cell["change"]) + cell["stars"] for cell in cells), span, "", ""])
    return rows if any(map(_remark, table["variants"])) else [row[:-1] for row in rows]
