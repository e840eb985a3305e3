"""What a reference's labels say of a turn: its condition, and its speaker's dialect."""

import re
from itertools import chain

from scoring.labels import SEX_LABELS, is_focus_condition
from scoring.results import Result


def conditions_of(result: Result) -> list[str]:
    """Each turn's label in one place of the list: that of F0 to FX, or else the first that varies and is not a sex."""
    spelling = {name.casefold(): name for name in result.by_label}
    places = [
        [spelling.get("".join(turn.labels[place : place + 1]).casefold(), "") for turn in result.turns]
        for place in range(max((len(turn.labels) for turn in result.turns), default=0))
    ]
    focus = (names for names in places if any(map(is_focus_condition, set(names))))
    not_sexes = (names for names in places if SEX_LABELS.keys().isdisjoint(map(str.casefold, names)))
    varied = (names for names in not_sexes if len(set(names)) > 1)
    return next(chain(focus, varied), [""] * len(result.turns))


def condition_names(result: Result) -> list[str]:
    """The conditions, in the order in which the reference declares them."""
    used = set(conditions_of(result))
    return [name for name in result.by_label if name in used]


def headings(result: Result) -> dict[str, str]:
    """What the reference calls each label, where that says more than the label itself."""
    declared = {label.id.casefold(): " ".join(label.heading.replace("//", " ").split()) for label in result.labels}
    by_label = {name: declared.get(name.casefold(), "") for name in result.by_label}
    return {name: "" if heading.casefold() == name.casefold() else heading for name, heading in by_label.items()}


def dialect_labels(result: Result) -> set[str]:
    """The labels, in folded case, of the categories whose titles speak of dialect, accent or region."""
    categories = {c.id for c in result.categories if re.search("dialect|accent|region", c.title, re.IGNORECASE)}
    return {label.id.casefold() for label in result.labels if label.category in categories}
