"""sclite's tables: `sum` and `rsum` by speaker, and `lur` by speaker and label."""

from collections.abc import Sequence

from scoring.files import InputError
from scoring.nist.boxes import PAGE, Row, box, centred
from scoring.results import Alignment, Counts, Result, confidences, half_up, normalised_cross_entropy, spread

_NO_WORDS_NOTE = """
* No Reference words for this/these speaker(s).  Word counts supplied
  rather than percents.
# No Reference words for this/these speaker(s).  NCE not computable.
+ Speaker(s) with no reference data is ignored
"""


def percent(part: int, whole: int) -> float:
    return part / whole * 100 if whole else 0.0


def _figure(value: float, places: int, mark: str = " ") -> str:
    return f"{half_up(value, places):5.{places}f}{mark}"


def _nce_figure(value: float | None, mark: str = " ") -> str:
    return "  UNDEF " if value is None else f"{half_up(value, 3):7.3f}{mark}"


def _nce(turns: Sequence[Alignment], counts: Counts) -> float | None:
    scores = confidences(turns)
    return normalised_cross_entropy(scores, counts) if scores else 0.0


def _values(counts: Counts, raw: bool) -> list[float]:
    """Corr, Sub, Del, Ins, Err and S.Err. Without reference words the first five stay counts."""
    words = [counts.correct, counts.substituted, counts.deleted, counts.inserted, counts.errors]
    if raw:
        return [*words, counts.wrong_turns]
    rates = [percent(n, counts.words) if counts.words else n for n in words]
    return [*rates, percent(counts.wrong_turns, counts.turns)]


def _summary_cells(name: str, counts: Counts, raw: bool) -> list[str]:
    *words, sentences = _values(counts, raw)
    places = 0 if raw else 1
    cells = [_figure(value, places) if raw or counts.words else _figure(value, 0, "*") for value in words]
    return [name, f"{counts.turns:5}", f"{counts.words:5}", *cells, _figure(sentences, places)]


def summary(result: Result, raw: bool) -> str:
    """The `sum` report, or with `raw` the `rsum` report."""
    speakers, sure = result.by_speaker, result.has_confidences
    nce = {name: _nce(result.speakers[name], counts) for name, counts in speakers.items() if sure and counts.words}
    columns = "|cc|cccccc|c" if sure else "|cc|cccccc"
    unit = "# Chr" if result.unit == "character" else "# Wrd"
    heading = [" SPKR", " # Snt", unit, "Corr", " Sub", " Del", " Ins", " Err", "S.Err", "NCE"]
    rows = [Row("c", [result.name]), Row("l" + columns, heading, "-")]
    for name, counts in speakers.items():
        last = _nce_figure(nce[name]) if name in nce else "# "
        rows.append(Row("l" + columns, [*_summary_cells(f" {name} ", counts, raw), last], "-"))
    pooled = _summary_cells(" Sum" if raw else " Sum/Avg", result.total, raw)
    rows.append(Row("l" + columns, [*pooled, _nce_figure(_nce(result.turns, result.total) if sure else None)], "="))

    everyone = [[counts.turns, counts.words, *_values(counts, raw)] for counts in speakers.values()]
    with_rates = [row for row in everyone if raw or row[1]]
    left_out = len(with_rates) < len(everyone)
    spreads = [spread([row[n] for row in (with_rates if 2 <= n < 7 else everyone)]) for n in range(8)]
    marks = "  " + ("+" if left_out else " ") * 5 + " "
    of_nce = spread([value for value in nce.values() if value is not None])
    for n, name in enumerate((" Mean ", " S.D. ", "Median")):
        cells = [_figure(values[n] if values else 0, 1, mark) for values, mark in zip(spreads, marks, strict=True)]
        last = _nce_figure(of_nce[n] if of_nce else None, "#" if left_out else " ")
        rows.append(Row("c" + columns, [name, *cells, last], "=" * (n == 0)))
    title = centred("SYSTEM SUMMARY PERCENTAGES by SPEAKER", PAGE)
    return f"\n\n\n{title}\n\n{box(rows, 0, centre=True)}{_NO_WORDS_NOTE * left_out}"


def _positions(result: Result) -> list[int | None]:
    """Where each declared label stands within `<...>`."""
    positions: dict[str, int | None] = {label.id.casefold(): None for label in result.labels}
    for turn in result.turns:
        for position, name in enumerate(turn.labels):
            if name and name.casefold() not in positions:
                raise InputError(f"the lur report needs a `;; LABEL` line in the reference for {name!r} of {turn.id}")
            positions[name.casefold()] = position
    return [positions[label.id.casefold()] for label in result.labels]


def _label_cells(counts: Counts | None) -> list[str]:
    if counts and counts.words:
        return [f"[{counts.words}]", _figure(percent(counts.errors, counts.words), 1).strip()]
    return ["0", f"* {counts.errors} *"] if counts and counts.errors else ["", ""]


def _label_statistics(part: Result) -> list[list[str]]:
    """The words and the error rate: pooled, then their mean, deviation and median over speakers."""
    speakers = [counts for counts in part.by_speaker.values() if counts.words]
    words = part.total.words, *(spread([counts.words for counts in speakers]) or (0, 0, 0))
    rates = spread([percent(counts.errors, counts.words) for counts in speakers]) or (0, 0, 0)
    pairs = zip(words, (percent(part.total.errors, part.total.words), *rates), strict=True)
    return [[f"[{int(n)}]", _figure(rate, 1).strip()] for n, rate in pairs]


def by_label(result: Result, centre: bool) -> str:
    """The `lur` report. sclite centres it on the page only after a `sum` or an `rsum`."""
    labels, positions = result.labels, _positions(result)
    dividers = ["=" if n and position != positions[n - 1] else "|" for n, position in enumerate(positions)]
    headings, figures = ("c" + "".join(divider + pair for divider in dividers) for pair in ("ca", "rr"))
    rows = [Row("c", [f"System: {result.name}"])]
    legend = [[label.heading.replace("//", " "), "->", label.description] for label in labels]
    rows += [Row("ccc", cells) for cells in ([], *legend, [], [])]
    if result.categories:
        groups = "c" + "".join(d + ("ca" if d == "=" or n == 0 else "aa") for n, d in enumerate(dividers))
        rows.append(Row(groups, ["", *(category.title for category in result.categories)], "-"))
    rows.append(Row(headings, ["SPKR", *(label.heading for label in labels)], "-"))
    rows.append(Row(headings, ["", *[" #Wrd %WE"] * len(labels)]))

    parts = [result.only(label.id) for label in labels]
    for name in result.by_speaker:
        rows.append(Row(figures, [name, *(c for part in parts for c in _label_cells(part.by_speaker.get(name)))], "-"))
    left_out = any(counts.errors and not counts.words for part in parts for counts in part.by_speaker.values())
    statistics = list(map(_label_statistics, parts))
    footnote = " +" if left_out else ""
    names = ("Set Sum/Avg", f"Mean{footnote}", f"StdDev{footnote}", "Median")
    for n, (name, rule) in enumerate(zip(names, ("=", "-", "", " "), strict=True)):
        rows.append(Row(figures, [name, *(cell for column in statistics for cell in column[n])], rule))
    if left_out:
        note = "Note:  * Speaker Has no reference word tokens.  Number of incorrect words presented"
        rows.append(Row("l", [note], "-"))
        rows.append(Row("l", ["       + Speakers with no reference words ignored"]))
    return box(rows, 1, centre)
