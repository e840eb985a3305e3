"""What `hub4 score` prints, and the same as JSON."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import combinations, zip_longest
from typing import Any

from scoring.results import Alignment, Counts, Normalisation, Result, Spread, half_up
from scoring.significance.intervals import Interval, interval
from scoring.significance.outcome import Outcome
from scoring.significance.paired import compare
lazy from scoring.speakers import report as diarisation_report

JSON_VERSION = 1
_LINE = 110  # columns
_LONG_TABLE = 30  # rows; a longer breakdown is printed only when asked for
_CONDITION = re.compile("F[0-5X]", re.IGNORECASE)  # a label that is shown even if every turn has it
COLUMNS = ["Turns", "Words", "Corr", "Sub", "Del", "Ins", "Err", "Err%", "S.Err%"]
TITLES = {
    "mapsswe": "Matched pairs (MAPSSWE), on segments",
    "sign": "Sign test, on speakers",
    "wilcoxon": "Wilcoxon signed ranks, on speakers",
    "mcnemar": "McNemar, on whole turns",
}


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned_table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns two spaces apart: the first `left` of them flush left, the others flush right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        blank = " " * (widths[column] - _width(cell))
        return cell + blank if column < left else blank + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{half_up(100 * fraction, 1):.1f}"


def first_few(names: Sequence[str], most: int = 10) -> str:
    """`a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def rate_range(bounds: Interval | None) -> str:
    return f"{percent(bounds.low)} to {percent(bounds.high)}" if bounds else "-"


def cells(counts: Counts) -> list[str]:
    """One for each of COLUMNS."""
    numbers = (counts.turns, counts.words, counts.correct, counts.substituted, counts.deleted, counts.inserted)
    sentence_rate = counts.wrong_turns / counts.turns if counts.turns else None
    return [*map(str, numbers), str(counts.errors), percent(counts.rate), percent(sentence_rate)]


def _spread_cells(values: Spread | None) -> list[str]:
    return [percent(value) for value in values or (None, None, None)]


def subsets(result: Result) -> list[tuple[str, Result]]:
    """The whole, then each label that does not cover the whole."""
    labels = [name for name, counts in result.by_label.items() if counts.turns < result.total.turns]
    return [("All", result), *((name, result.only(name)) for name in labels)]


def _rate_cell(counts: Counts | None) -> str:
    """As in the tables of NIST's 1995 report: the number of words, then the rate."""
    if counts is None:
        return ""
    return f"({counts.words}) {percent(counts.rate):>5}" if counts.words else f"{counts.errors} ins"


def _speakers_by_label(result: Result) -> str:
    names, parts = zip(*subsets(result), strict=True)
    rows = [["Speaker", *names]]
    rows += [[name, *(_rate_cell(part.by_speaker.get(name)) for part in parts)] for name in sorted(result.by_speaker)]
    rows.append(["Pooled", *(_rate_cell(part.total) for part in parts)])
    spreads = [_spread_cells(part.over_speakers) for part in parts]
    return aligned_table(rows + [list(row) for row in zip(("Mean", "S.D.", "Median"), *spreads, strict=True)])


def _how_normalised(result: Result) -> str:
    """What a report's first line says of normalising, if any was done."""
    if result.normalisation is None:
        return ""
    normaliser, language = result.normalisation
    if normaliser == "whisper":
        return "normalised by Whisper's normaliser, with unit costs"
    if normaliser == "whisper-original":
        return "normalised by Whisper's original rules, with unit costs"
    named = {"en": "English", "und": "text"}.get(language, f"text in `{language}`")
    return f"normalised as written {named}, which --no-normalise turns off"


def preamble(results: Iterable[Result]) -> str:
    """The lines that open a table of several results: how they were normalised, and what was assumed or left out."""
    listed = list(results)
    how = (f"The words were {said}." for said in map(_how_normalised, listed) if said)
    lines = dict.fromkeys([*how, *(note for result in listed for note in result.notes)])
    return "\n".join([*lines, "\n"]) if lines else ""


def _headline(result: Result) -> str:
    total = result.total
    rate = "undefined" if total.rate is None else f"{percent(total.rate)}%"
    first = f"{result.name}: {result.unit} error rate {rate} (errors {total.errors}, {result.unit}s {total.words})"
    lines = ["; ".join(filter(None, [first, _how_normalised(result)])), *result.notes]
    if result.attributed:
        counts = result.attributed.total
        size = f"errors {counts.errors}, {result.unit}s {counts.words}"
        lines.append(f"Speaker-attributed error rate (cpWER) {percent(counts.rate)}% ({size})")
    if result.has_confidences:
        lines.append(f"Confidences: NCE {'undefined' if result.nce is None else format(result.nce, '.3f')}")
    if result.missing:
        lines.append(f"Not in the hypothesis, so counted as deleted: {first_few(result.missing)}")
    return "\n".join(lines)


def _confusions(result: Result, limit: int) -> str:
    kinds = result.commonest_errors(limit)
    columns = [[f"{n:>4} {' -> '.join(filter(None, pair))}" for pair, n in errors] for errors in kinds.values()]
    return aligned_table([list(kinds), *zip_longest(*columns, fillvalue="")], left=3)


def _alignment(turn: Alignment) -> str:
    blocks: list[list[tuple[str, str, str]]] = []
    used = _LINE
    for said, heard, edit in zip(turn.reference, turn.hypothesis, turn.edits, strict=True):
        width = max(_width(said), _width(heard)) + 2
        if used + width > _LINE:
            blocks.append([("REF", "HYP", "")])
            used = 5
        blocks[-1].append((said or "*", heard or "*", edit.strip("C")))
        used += width
    place = f"  {turn.recording} {turn.channel} {turn.start:.2f}-{turn.end:.2f}" if turn.start is not None else ""
    return "\n".join([turn.id + place, *(aligned_table(list(zip(*b, strict=True)), len(b)).rstrip() for b in blocks)])


def _system(result: Result, by: Collection[str] | None, confusions: int, alignments: bool) -> Iterator[str]:
    yield _headline(result)
    parts = subsets(result)
    sole = [name for name, counts in result.by_label.items() if counts == result.total and _CONDITION.fullmatch(name)]
    parts[1:1] = [(name, result) for name in sole if name not in dict(parts)]
    shown = parts if (len(parts) <= _LONG_TABLE if by is None else "label" in by) else parts[:1]
    rows = [[name, *cells(p.total), rate_range(interval(p)), *_spread_cells(p.over_speakers)] for name, p in shown]
    yield aligned_table([["", *COLUMNS, "95% interval", "Spk mean", "S.D.", "Median"], *rows])
    for name, groups in (("recording", result.by_recording), ("speaker", result.by_speaker)):
        if groups and (1 < len(groups) <= _LONG_TABLE if by is None else name in by):
            yield aligned_table([[name.title(), *COLUMNS], *([key, *cells(groups[key])] for key in sorted(groups))])
        elif by is None and len(groups) > _LONG_TABLE:
            yield f"`--by {name}` lists the {len(groups)} {name}s."
    if by and "speaker-label" in by:
        yield _speakers_by_label(result)
    if confusions and result.total.errors:
        yield _confusions(result, confusions)
    if alignments:
        yield from map(_alignment, result.turns)


def verdict(outcome: Outcome, first: str, second: str) -> str:
    winner = f"{first if outcome.lean < 0 else second} {outcome.stars}" if outcome.stars else "~"
    return f"{winner} (p{'<0.001' if outcome.p < 0.001 else f'={outcome.p:.3f}'})"


def comparison(results: Sequence[Result]) -> str:
    """Every system's rates side by side, then each test as the matrix of NIST's 2000 report."""
    names = [name for name, _ in subsets(results[0])][:_LONG_TABLE]
    rows = [[r.name, *(_rate_cell(part.total) for _, part in subsets(r)[: len(names)])] for r in results]
    blocks = [aligned_table([["System", *names], *rows])]
    pairs = list(combinations(range(len(results)), 2))
    outcomes = {(i, j): compare(results[i], results[j]) for i, j in pairs}
    for test, title in TITLES.items():
        matrix = [["", *(result.name for result in results[1:])]]
        matrix += [[result.name] + [""] * (len(results) - 1) for result in results[:-1]]
        for i, j in pairs:
            matrix[i + 1][j] = verdict(outcomes[i, j][test], results[i].name, results[j].name)
        blocks.append(f"{title}\n{aligned_table(matrix, left=len(results))}")
    blocks.append("Each cell names the better system: * for p < 0.05, ** for 0.01, *** for 0.001; ~ if neither is.")
    differences = [["Difference", "Err%", "95% interval"]]
    for first, second in combinations(results, 2):
        if change := interval(second, first):
            differences.append([f"{second.name} - {first.name}", percent(change.estimate), rate_range(change)])
    return "\n\n".join(blocks + [aligned_table(differences)] * (len(differences) > 1))


def as_text(*results: Result, by: Collection[str] | None = None, confusions: int = 0, alignments: bool = False) -> str:
    """The report on one system or several.

    by: tables by "label", "recording", "speaker" or "speaker-label"; by default, the short ones.
    confusions: how many of the commonest errors of each kind to list.
    """
    if results and not isinstance(results[0], Result):
        return diarisation_report.as_text(*results, by=by)
    by = ["label"] if by is None and len(results) > 1 else by
    blocks = [block for result in results for block in _system(result, by, confusions, alignments)]
    return "\n\n".join(blocks + ([comparison(results)] if len(results) > 1 else [])) + "\n"


def _counts(counts: Counts) -> dict[str, Any]:
    return {"words": counts.words, "errors": counts.errors, "rate": counts.rate, **asdict(counts)}


def _fields(record: Interval | Spread | Normalisation | None) -> dict[str, Any] | None:
    return None if record is None else record._asdict()


def _summary(result: Result) -> dict[str, Any]:
    extras = {"interval": _fields(interval(result)), "over_speakers": _fields(result.over_speakers), "nce": result.nce}
    return _counts(result.total) | extras


def _attributed(result: Result) -> dict[str, Any]:
    by_recording = {name: _counts(counts) for name, counts in result.by_recording.items()}
    return _counts(result.total) | {"by_recording": by_recording}


def _turn(turn: Alignment) -> dict[str, Any]:
    record = turn._asdict()
    for side in ("reference", "hypothesis"):
        if (words := record.pop(f"{side}_words")) is not None:
            record[f"{side}_times"] = [word and (round(word.start, 6), round(word.end, 6)) for word in words]
            record[f"{side}_confidences"] = [word and word.confidence for word in words]
    return record


def as_json(*results: Result, alignments: bool = True) -> dict[str, Any]:
    """Everything, as values that `json.dump` takes. Rates are fractions; what is undefined is None."""
    if results and not isinstance(results[0], Result):
        return diarisation_report.as_json(*results)
    systems = [
        {
            "name": result.name,
            "unit": result.unit,
            "total": _summary(result),
            "missing": result.missing,
            "normalisation": _fields(result.normalisation),
            "notes": result.notes,
            "cpwer": result.attributed and _attributed(result.attributed),
            "by_label": {label: _summary(result.only(label)) for label in result.by_label},
            "by_recording": {name: _counts(counts) for name, counts in result.by_recording.items()},
            "by_speaker": {name: _counts(counts) for name, counts in result.by_speaker.items()},
            "confusions": [[*pair, n] for pair, n in result.confusions.most_common()],
        }
        | ({"turns": list(map(_turn, result.turns))} if alignments else {})
        for result in results
    ]
    comparisons = [
        {"first": first.name, "second": second.name, "second_less_first": _fields(interval(second, first))}
        | {test: outcome._asdict() for test, outcome in compare(first, second).items()}
        for first, second in combinations(results, 2)
    ]
    return {"version": JSON_VERSION, "systems": systems, "comparisons": comparisons}
