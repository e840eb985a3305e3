"""A calibration's tables, for the terminal and the HTML report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scoring.calibration.factors import FACTORS
from scoring.report import aligned_table, percent
from scoring.significance.outcome import Outcome


class Section(NamedTuple):
    title: str
    rows: list[list[str]]  # the headings first
    note: str


def sections(table: Mapping[str, Any]) -> list[Section]:
    every_section = [_difficulty(table), _factors(table), _sides(table["sets"]), _gains(table["gains"])]
    return [section for section in every_section if len(section.rows) > 1]


def as_text(table: Mapping[str, Any]) -> str:
    return "\n".join(f"{title}\n\n{aligned_table(rows)}\n\n{note}\n" for title, rows, note in sections(table))


def _number(value: float | None, places: int = 1) -> str:
    return "-" if value is None else f"{round(value, places) + 0.0:.{places}f}"


def _stars(p: float | None) -> str:
    return "" if p is None else Outcome(0, p, 0, 0).stars


def _span(estimate: Mapping[str, float | None], scale: int = 100, places: int = 1) -> str:
    low, high = (_number(bound and scale * bound, places) for bound in (estimate["low"], estimate["high"]))
    return "-" if low == high == "-" else f"{low} to {high}"


def _system(system: Mapping[str, Any]) -> str:
    if system["id"] is None:
        return f"{system['name']} is not frozen, so these figures compare only with each other; see `hub4 freeze`."
    if not system["verified"]:
        return f"System {system['id']} NO LONGER GIVES ITS FROZEN WORDS, so these figures compare only with each other."
    return f"System {system['id']}, frozen in {system['name']}, still gives the same words on its probe."


def _difficulty(table: Mapping[str, Any]) -> Section:
    rows = [["Set", "Rank", "Words", "Speakers", "Err%", "Interval", "Difficulty", "Interval", "Verdict"]]
    for test_set in table["sets"]:
        counts = map(str, (test_set["rank"], test_set["words"], len(test_set["speakers"])))
        rate = percent(test_set["rate"]["value"]), _span(test_set["rate"])
        difficulty = _number(test_set["difficulty"]["value"], 2), _span(test_set["difficulty"], 1, 2)
        rows.append([test_set["name"], *counts, *rate, *difficulty, test_set["verdict"]])
    note = "Difficulty is a set's error rate over the first set's. Intervals are 95%, from a bootstrap over speakers."
    return Section("Difficulty", rows, f"{note}\n{_system(table['system'])}")


def _factors(table: Mapping[str, Any]) -> Section:
    rows = [["Factor", *(test_set["name"] for test_set in table["sets"]), "r with error", "Slope", "Speakers"]]
    for factor, title in FACTORS.items():
        cells, relation = [test_set["factors"][factor] for test_set in table["sets"]], table["relations"][factor]
        if any(cell["value"] is not None for cell in cells):
            values = [_number(cell["value"]) + _stars(cell["p"]) for cell in cells]
            fit = _number(relation["r"], 2) + _stars(relation["p"]), _number(relation["slope"], 3), str(relation["n"])
            rows.append([title, *values, *fit])
    note = (
        "Stars on a set's factor compare its speakers with the first set's (Mann-Whitney): * for p < 0.05, ** 0.01,\n"
        "*** 0.001. r is Pearson's, over the speakers of all sets. The slope is points of error for each unit."
    )
    return Section("Factors", rows, note)


def _sides(sets: list[Any]) -> Section:
    rows = [["Set", "Calls", "Err% A", "Err% B", "Disfluencies A", "Disfluencies B", "R squared"]]
    for test_set in sets:
        if calls := test_set["sides"]:
            rates = [percent(calls[side]["rate"]) for side in "AB"]
            disfluent = [_number(calls[side]["disfluencies"]) for side in "AB"]
            together = _number(calls["r_squared"], 2) + _stars(calls["p"])
            rows.append([test_set["name"], str(calls["calls"]), *rates, *disfluent, together])
    return Section("The two sides of a call", rows, "R squared is of side A's error rate with side B's, call by call.")


def _gains(gains: list[Any]) -> Section:
    rows = [["From", "To", "Apparent gain", "The set's", "The system's", "Interval", "System's share"]]
    for gain in gains:
        ends = [f"{gain[end]['result']} on {gain[end]['set']}" for end in ("from", "to")]
        parts = [percent(gain[part]["value"]) for part in ("apparent", "test_set", "system")]
        rows.append([*ends, *parts, _span(gain["system"]), percent(gain["system_share"])])
    note = "Gains are relative falls in error, in %. They multiply: 1 - apparent = (1 - set's) (1 - system's)."
    return Section("Other systems' gains", rows, note)
