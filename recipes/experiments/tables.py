"""An ablation's one table, variant by condition, for the terminal, Markdown, LaTeX and JSON."""

from collections.abc import Mapping
from typing import Any

import scoring
from recipes.experiments.evaluation import Outcome
from scoring.labels import is_focus_condition
from scoring.markup import latex_table, markdown_table
from scoring.report import aligned_table, percent
from scoring.results import half_up

NOTE = (
    "Word error in %. Under each variant, its change from the baseline: * for p < 0.05, ** 0.01, *** 0.001 (MAPSSWE).\n"
    "Intervals are 95%, from a bootstrap over speakers. Speed is times real time on one core, with nothing cached."
)
_MOST_LABELS = 10  # columns, for a reference that has other labels than focus conditions


def as_json(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    """The first outcome is the baseline. Rates are fractions."""
    first = next(iter(outcomes.values()))
    baseline = first.result
    labels = [
        name for name, counts in baseline.by_label.items() if counts.words and counts.turns < baseline.total.turns
    ]
    labels = [label for label in labels if is_focus_condition(label)] or labels[:_MOST_LABELS]

    def cell(result: scoring.Result, label: str | None) -> dict[str, Any]:
        bounds = scoring.bootstrap(result, None if result is baseline else baseline, label)
        counts = result.only(label).total
        figures: dict[str, Any] = {"words": counts.words, "errors": counts.errors, "rate": counts.rate}
        figures["interval"] = bounds and [bounds.low, bounds.high]
        if result is baseline:
            return figures
        test, before = scoring.mapsswe(result, baseline, label), baseline.only(label).total.rate
        change = None if counts.rate is None or before is None else counts.rate - before
        return figures | {"change": change, "p": test.p, "stars": test.stars}

    variants = [
        {
            "name": name,
            "speed": outcome.speed,
            "same_words": outcome is not first and outcome.transcript.text == first.transcript.text,
            "lost_seconds": round(outcome.transcript.lost, 2),
            "conditions": {label: cell(outcome.result, label) for label in labels},
            "all": cell(outcome.result, None),
        }
        for name, outcome in outcomes.items()
    ]
    return {"format": 1, "variants": variants}


def _signed(fraction: float | None) -> str:
    return "-" if fraction is None else f"{half_up(100 * fraction, 1) + 0.0:+.1f}"


def _remark(variant: dict[str, Any]) -> str:
    if seconds := variant["lost_seconds"]:
        return f"the search lost its way for {seconds:.0f} s"
    return "same words as the baseline" if variant["same_words"] else ""


def as_rows(table: dict[str, Any]) -> list[list[str]]:
    rows = [["Variant", *table["variants"][0]["conditions"], "All", "Interval", "Speed", "Remark"]]
    for variant in table["variants"]:
        cells, changed = [*variant["conditions"].values(), variant["all"]], "change" in variant["all"]
        span = " to ".join(map(_signed if changed else percent, variant["all"]["interval"] or [None]))
        rates = [percent(cell["rate"]) for cell in cells]
        rows.append([variant["name"], *rates, "" if changed else span, f"{variant['speed']:.1f}x", _remark(variant)])
        if changed:
            rows.append(["", *(_signed(cell["change"]) + cell["stars"] for cell in cells), span, "", ""])
    return rows if any(map(_remark, table["variants"])) else [row[:-1] for row in rows]


def as_text(table: dict[str, Any]) -> str:
    return f"{aligned_table(as_rows(table))}\n\n{NOTE}\n"


def as_markdown(table: dict[str, Any]) -> str:
    return markdown_table(as_rows(table), NOTE)


def as_latex(table: dict[str, Any]) -> str:
    return latex_table(as_rows(table), NOTE)
