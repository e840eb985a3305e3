"""A calibration's tables, for the terminal, Markdown, LaTeX and the HTML report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scoring.calibration.difficulty import NEGLIGIBLE, POWER
from scoring.calibration.factors import FACTORS
from scoring.markup import latex_table, markdown_table
from scoring.report import aligned_table, percent
from scoring.significance.outcome import stars

_AGREEMENTS = {
    "agree": "the yardsticks agree",
    "differ in size": "the yardsticks point the same way, but differ in how far",
    "disagree": "the yardsticks disagree, so its difficulty depends on the system",
    "inconclusive": "there is too little speech to tell whether the yardsticks agree",
}


class Section(NamedTuple):
    title: str
    rows: list[list[str]]  # the headings first
    note: str


def sections(table: Mapping[str, Any]) -> list[Section]:
    sets = table["sets"]
    every_section = [_difficulty(table), _mix(sets), _conditions(sets), _yardsticks(table)]
    every_section += [_factors(table), _sides(sets), _gains(table["gains"])]
    return [section for section in every_section if len(section.rows) > 1]


def as_text(table: Mapping[str, Any]) -> str:
    return "\n".join(f"{title}\n\n{aligned_table(rows)}\n\n{note}\n" for title, rows, note in sections(table))


def as_markdown(table: Mapping[str, Any]) -> str:
    return "\n".join(f"## {title}\n\n{markdown_table(rows, note)}" for title, rows, note in sections(table))


def as_latex(table: Mapping[str, Any]) -> str:
    return "\n".join(latex_table(rows, f"{title}\n{note}") for title, rows, note in sections(table))


def _number(value: float | None, places: int = 1) -> str:
    return "-" if value is None else f"{round(value, places) + 0.0:.{places}f}"


def _span(estimate: Mapping[str, float | None], scale: int = 100, places: int = 1) -> str:
    low, high = (_number(bound and scale * bound, places) for bound in (estimate["low"], estimate["high"]))
    return "-" if low == high == "-" else f"{low} to {high}"


def _factor(estimate: Mapping[str, float | None]) -> list[str]:
    return [_number(estimate["value"], 2), _span(estimate, 1, 2)]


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
        rows.append([test_set["name"], *counts, *rate, *_factor(test_set["difficulty"]), test_set["verdict"]])
    note = "Difficulty is a set's error rate over the first set's. Intervals are 95%, from a jackknife over speakers."
    notes = [note, *(_unsettled(test_set, table["sets"][0]) for test_set in table["sets"]), _system(table["system"])]
    return Section("Difficulty", rows, "\n".join(filter(None, notes)))


def _unsettled(test_set: Mapping[str, Any], standard: Mapping[str, Any]) -> str:
    """What a verdict leaves open."""
    name, times = test_set["name"], test_set["times_the_speech"]
    if test_set["verdict"] == "no difference":
        return f"{name} is within {NEGLIGIBLE - 1:.0%} of {standard['name']}, which counts as no difference."
    if test_set["verdict"] != "inconclusive":
        return ""
    if times is None:
        return f"{name} is inconclusive: an interval needs errors from two speakers or more in each set."
    sizes = (
        f"{times * len(grown['speakers']):,.0f} speakers and {_duration(times * grown['seconds'])} of {grown['name']}"
        for grown in (standard, test_set)
    )
    return (
        f"{name} is inconclusive. If its ratio holds, {times:,.1f} times the speech, from new speakers, has an "
        f"{POWER:.0%} chance\nof settling it: in all {', and '.join(sizes)}."
    )


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _mix(sets: list[Any]) -> Section:
    rows = [["Set", "Difficulty", "Mix", "Interval", "Within", "Interval", "Err% at common mix", "Compared %"]]
    for test_set in sets if any(later["split"] for later in sets[1:]) else ():
        cells = ["-"] * 6
        if split := test_set["split"]:
            cells = [*_factor(split["mix"]), *_factor(split["within"])]
            cells += [percent(split["common_rate"]), percent(split["compared"])]
        rows.append([test_set["name"], _number(test_set["difficulty"]["value"], 2), *cells])
    note = (
        "Difficulty is mix times within. Mix is what comes of having more speech in the hard conditions. Within\n"
        "compares like with like, at the common mix, which is the first set's. It rests on the conditions that both\n"
        "sets have, whose share of the set's words is the last column."
    )
    return Section("Mix of conditions, and difficulty within them", rows, note)


def _conditions(sets: list[Any]) -> Section:
    names = sorted({name for test_set in sets for name in test_set["conditions"]})
    rows = [["Condition", *(f"{test_set['name']} {unit}" for test_set in sets for unit in ("words", "%", "Err%"))]]
    for name in names if any(names) else ():
        rows.append([name or "(none)"])
        for test_set in sets:
            cell = test_set["conditions"].get(name, {"words": 0, "rate": None})
            rows[-1] += [str(cell["words"]), percent(cell["words"] / test_set["words"]), percent(cell["rate"])]
    return Section("By condition", rows, "Each condition's words, their share of the set, and their error rate.")


def _yardsticks(table: Mapping[str, Any]) -> Section:
    rows = [["Set", "Yardstick", "Err%", "Difficulty", "Interval", "Mix", "Within", "Verdict"]]
    notes = []
    for number, (name, agreement) in enumerate(table["agreement"].items(), 1):
        for yardstick in table["yardsticks"]:
            ruled = yardstick["sets"][number]
            parts = [_number(ruled["split"] and ruled["split"][part]["value"], 2) for part in ("mix", "within")]
            figures = [percent(ruled["rate"]["value"]), *_factor(ruled["difficulty"]), *parts]
            rows.append([name, yardstick["system"]["name"], *figures, ruled["verdict"]])
        p = agreement["p"]
        test = "" if p is None else f" (equal ratios: p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})"
        notes.append(f"On {name}, {_AGREEMENTS[agreement['verdict']]}{test}.")
    notes += [_system(yardstick["system"]) for yardstick in table["yardsticks"][1:]]
    return Section("Yardsticks", rows, "\n".join(notes))


def _factors(table: Mapping[str, Any]) -> Section:
    rows = [["Factor", *(test_set["name"] for test_set in table["sets"]), "r with error", "Slope", "Speakers"]]
    for factor, title in FACTORS.items():
        cells, relation = [test_set["factors"][factor] for test_set in table["sets"]], table["relations"][factor]
        if any(cell["value"] is not None for cell in cells):
            values = [_number(cell["value"]) + stars(cell["p"]) for cell in cells]
            fit = _number(relation["r"], 2) + stars(relation["p"]), _number(relation["slope"], 3), str(relation["n"])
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
            together = _number(calls["r_squared"], 2) + stars(calls["p"])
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
