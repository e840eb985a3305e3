"""An ablation's table, with what each run adds to the scores, for the terminal, Markdown, LaTeX and JSON."""

from collections.abc import Mapping
from typing import Any

from recipes.experiments.evaluation import Outcome
from scoring.markup import latex_table, markdown_table
from scoring.report import aligned_table
from scoring.significance.ablation import NOTE, as_rows, compare_variants

_PRUNING = {"beam", "word_beam", "graph_beam", "most_active"}
_KEPT = 2 / 3  # of the baseline's right words, by a search that has not lost its way


def as_json(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    """The first outcome is the baseline. Rates are fractions."""
    first = next(iter(outcomes.values()))
    variants = compare_variants({name: outcome.result for name, outcome in outcomes.items()})
    for variant, outcome in zip(variants, outcomes.values(), strict=True):
        variant["speed"] = None if outcome.settings.recogniser == "stored" else outcome.speed
        variant["same_words"] = outcome is not first and outcome.transcript.text == first.transcript.text
        variant["lost_seconds"] = round(outcome.transcript.lost, 2)
        variant["pruned_away"] = _is_pruned_away(outcome, first)
    return {"format": 2, "variants": variants}


def _is_pruned_away(variant: Outcome, baseline: Outcome) -> bool:
    """Whether narrower pruning alone lost many right words. Such a search wanders on, and may never leave a gap."""
    search, wider = variant.settings.search, baseline.settings.search
    is_narrower = any(getattr(search, name) < getattr(wider, name) for name in _PRUNING)
    restored = search.model_copy(update=wider.model_dump(include=_PRUNING))
    is_alone = variant.settings.model_copy(update={"search": restored}) == baseline.settings
    return is_narrower and is_alone and variant.result.total.correct < _KEPT * baseline.result.total.correct


def as_text(table: dict[str, Any]) -> str:
    return f"{aligned_table(as_rows(table))}\n\n{NOTE}\n"


def as_markdown(table: dict[str, Any]) -> str:
    return markdown_table(as_rows(table), NOTE)


def as_latex(table: dict[str, Any]) -> str:
    return latex_table(as_rows(table), NOTE)
