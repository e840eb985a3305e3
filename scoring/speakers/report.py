"""Diarisation errors as text and as JSON, laid out as word errors are."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any

from scoring.report import JSON_VERSION, aligned_table, first_few, percent
from scoring.speakers.diarisation import Diarisation, Times

_COLUMNS = ["Seconds", "Missed", "False alarm", "Confused", "Err", "Err%"]


def _cells(times: Times) -> list[str]:
    seconds = (times.seconds, times.missed, times.false_alarm, times.confused, times.errors)
    return [*(f"{value:.2f}" for value in seconds), percent(times.rate)]


def _headline(result: Diarisation) -> Iterator[str]:
    total = result.total
    rate = "undefined" if total.rate is None else f"{100 * total.rate:.2f}%"
    how = f"collar {result.collar:g} s, overlap {'scored' if result.overlap else 'left out'}"
    yield f"{result.name}: diarisation error rate {rate} (errors {total.errors:.2f} s of {total.seconds:.2f} s; {how})"
    if result.missing:
        yield f"Not in the hypothesis, so counted as missed: {first_few(result.missing)}"
    if result.unknown:
        yield f"Not in the reference, so not scored: {first_few(result.unknown)}"
    if result.without_regions:
        yield f"Not in the UEM, so scored from the first span to the last: {first_few(result.without_regions)}"
    if round(result.outside, 2):
        place = "before the reference's first span or after its last"
        yield f"{result.outside:.2f} s of the hypothesis lie {place}; as in md-eval, only a UEM has them scored."


def _system(result: Diarisation, by: Collection[str] | None) -> Iterator[str]:
    yield "\n".join(_headline(result))
    yield aligned_table([["", *_COLUMNS], ["All", *_cells(result.total)]])
    recordings = sorted(result.by_recording)
    if len(recordings) > 1 if by is None else "recording" in by:
        rows = [[name, *_cells(result.by_recording[name])] for name in recordings]
        yield aligned_table([["Recording", *_COLUMNS], *rows])
    if by and "speaker" in by:
        rows = [[name, *pair] for name in recordings for pair in result.matches[name].items()]
        yield aligned_table([["Recording", "Speaker", "Matched with"], *rows], left=3)


def as_text(*results: Diarisation, by: Collection[str] | None = None) -> str:
    """The report on one system or several. `by` asks for the tables by "recording" and by "speaker"."""
    return "\n\n".join(block for result in results for block in _system(result, by)) + "\n"


def _times(times: Times) -> dict[str, Any]:
    return asdict(times) | {"errors": times.errors, "rate": times.rate}


def as_json(*results: Diarisation) -> dict[str, Any]:
    """Everything, as values that `json.dump` takes. Rates are fractions; what is undefined is None."""
    systems = [
        asdict(result)
        | {"unit": "second", "total": _times(result.total)}
        | {"by_recording": {name: _times(times) for name, times in result.by_recording.items()}}
        for result in results
    ]
    return {"version": JSON_VERSION, "systems": systems, "comparisons": []}
