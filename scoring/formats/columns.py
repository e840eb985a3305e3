"""Passages from rows with named columns, which CSV, TSV and JSON lines all are.

Names are compared without letter case, blanks, hyphens or underscores. Of several that fit, the first listed is used.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from scoring.files import InputError, StrPath
from scoring.formats.captions import CLOCK, clock_seconds
from scoring.formats.fields import seconds
from scoring.formats.passages import Passage

_RECORDINGS = ("audiofilepath", "recording", "recordingid", "sessionid")
_AUDIO = ("audiopath", "audio", "audiofile", "wav", "wavfilename")
_FILES = (*_RECORDINGS, "file", "fileid", "filename", "filepath", "path", *_AUDIO)
_IDS = ("audiofilepath", "id", "uttid", "utt", "utteranceid", "key")
_REFERENCES = ("reference", "ref", "reftext", "groundtruth", "truth", "target")
_HYPOTHESES = ("predtext", "hypothesis", "hyp", "hyptext", "prediction", "predicted", "pred")
_WORDS = ("word", "token")
_TEXTS = ("text", "transcript", "transcription", "sentence", "wrd", *_WORDS, "words")
_STARTS = ("start", "starttime", "begin", "beg", "offset", "ts")
_ENDS = ("end", "endtime", "stop", "endts")
_SPEAKERS = ("speaker", "speakerid", "spk", "spkid", "clientid")
_CLOCK = re.compile(CLOCK)


class Row(NamedTuple):
    line: int | None
    cells: Mapping[str, object]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _column(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    by_key = {_key(name): name for name in names}
    return next((by_key[key] for key in wanted if key in by_key), None)


def text_column(names: Collection[str], is_hypothesis: bool = False) -> str | None:
    """The column with this side's words. A file may hold both sides, as NeMo's `text` and `pred_text` are."""
    return _column(names, _HYPOTHESES + _TEXTS + _REFERENCES if is_hypothesis else _REFERENCES + _TEXTS + _HYPOTHESES)


def is_header(names: Collection[str]) -> bool:
    """Whether these name the words and one thing more, as no row of data would."""
    others = _FILES + _IDS + _STARTS + _SPEAKERS
    both_sides = text_column(names) != text_column(names, is_hypothesis=True)
    return bool(text_column(names) and (_column(names, others) or both_sides))


def _cells(rows: Sequence[Row], column: str | None, path: StrPath | None) -> list[str]:
    """A column as text, empty where a row lacks it."""

    def as_text(value: object, line: int | None) -> str:
        if isinstance(value, list | dict):
            raise InputError(f"`{column}` should be text or a number, not a list or an object", path, line)
        return "" if value is None else str(value)

    if column is None:
        return [""] * len(rows)
    values = ((cells.get(column), line) for line, cells in rows)
    return [value.strip() if isinstance(value, str) else as_text(value, line) for value, line in values]


def _times(rows: Sequence[Row], column: str | None, path: StrPath | None) -> list[float | None]:
    def in_seconds(cell: str, line: int | None) -> float:
        if ":" in cell and (clock := _CLOCK.fullmatch(cell)):
            return clock_seconds(*clock.groups())
        return seconds(cell.replace(",", "."), "time", path, line)

    cells = _cells(rows, column, path)
    return [in_seconds(cell, row.line) if cell else None for cell, row in zip(cells, rows, strict=True)]


def passages_of(rows: Sequence[Row], path: StrPath | None, is_hypothesis: bool = False) -> list[Passage]:
    """A passage for each row."""
    if not rows:
        return []
    names = dict.fromkeys(chain.from_iterable(row.cells for row in rows))
    if (text := text_column(names, is_hypothesis)) is None:
        cause = f"nothing here is named for its words, as `text` is; the names are {', '.join(list(names)[:10])}"
        raise InputError(cause, path, rows[0].line)
    starts = _times(rows, _column(names, _STARTS), path)
    timed = any(start is not None for start in starts)
    recording = _column(names, _FILES + _IDS if timed else _IDS + _FILES)
    recordings = _cells(rows, recording, path)
    if timed and _are_row_numbers(recordings, starts):
        recording, recordings = None, [""] * len(rows)
    for row, name in zip(rows, recordings, strict=True):
        if text not in row.cells or (recording and not name):
            raise InputError(f"this row has no `{recording if text in row.cells else text}`", path, row.line)
    ends = starts
    if timed:  # without starts, nothing uses these columns
        ends, durations = (_times(rows, _column(names, wanted), path) for wanted in (_ENDS, ("duration",)))
        _fill_in(starts, ends, durations, recordings)
    channels, speakers, punctuation = (
        _cells(rows, _column(names, wanted), path) for wanted in (("channel",), _SPEAKERS, ("punctuation",))
    )
    texts = map(str.__add__, _cells(rows, text, path), punctuation, strict=True)
    lines = (row.line for row in rows)
    passages = list(map(Passage, texts, starts, ends, recordings, channels, speakers, lines, strict=True))
    if recording and not timed and _key(text) not in _WORDS:
        _check_distinct(passages, path)
    return passages


def _are_row_numbers(ids: list[str], starts: list[float | None]) -> bool:
    """Whether the ids only count the segments of one recording, as Whisper's do."""
    counts_up = any(ids == list(map(str, range(first, first + len(ids)))) for first in (0, 1))
    return counts_up and all((earlier or 0) < (later or 0) for earlier, later in pairwise(starts))


def _fill_in(
    starts: list[float | None], ends: list[float | None], durations: list[float | None], recordings: list[str]
) -> None:
    """Give every row both times. One with no start, as a numeral may be in an aligner's output, follows the last."""
    reached, last = 0.0, None
    for number, name in enumerate(recordings):
        if (start := starts[number]) is None:
            start = starts[number] = reached if name == last else 0.0
        reached = ends[number] = max(ends[number] or start + (durations[number] or 0.0), start)
        last = name


def _check_distinct(passages: Iterable[Passage], path: StrPath | None) -> None:
    lines: dict[tuple[str, str], int | None] = {}
    for passage in passages:
        if (key := (passage.recording, passage.channel)) in lines:
            earlier = f", first on line {lines[key]}" if lines[key] else ""
            raise InputError(f"the utterance {passage.recording!r} is given twice{earlier}", path, passage.line)
        lines[key] = passage.line
