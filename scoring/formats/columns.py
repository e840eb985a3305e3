"""Passages from rows with named columns, which CSV, TSV and JSON lines all are.

Names are compared without letter case, blanks, hyphens or underscores. Of several that fit, the first listed is used.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from scoring.files import InputError, StrPath
from scoring.formats.captions import CLOCK, clock_seconds
from scoring.formats.fields import seconds
from scoring.formats.passages import Passage

_FILES = ("audiofilepath", "recording", "recordingid", "file", "fileid", "filename", "filepath", "path", "audiopath")
_FILES += ("audio", "audiofile", "wav", "wavfilename")
_IDS = ("audiofilepath", "id", "uttid", "utt", "utteranceid", "key")
_REFERENCES = ("reference", "ref", "reftext", "groundtruth", "truth", "target")
_HYPOTHESES = ("predtext", "hypothesis", "hyp", "hyptext", "prediction", "predicted", "pred")
_WORDS = ("word", "token")
_TEXTS = ("text", "transcript", "transcription", "sentence", "wrd", *_WORDS)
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


def _cell(row: Row, column: str | None, path: StrPath | None) -> str:
    value = row.cells.get(column) if column else None
    if isinstance(value, list | dict):
        raise InputError(f"`{column}` should be text or a number, not a list or an object", path, row.line)
    return "" if value is None else str(value).strip()


def _time(row: Row, column: str | None, path: StrPath | None) -> float | None:
    if not (cell := _cell(row, column, path)):
        return None
    if clock := _CLOCK.fullmatch(cell):
        return clock_seconds(*clock.groups())
    return seconds(cell.replace(",", "."), f"{column} time", path, row.line or 1)


def passages_of(rows: Sequence[Row], path: StrPath | None, is_hypothesis: bool = False) -> list[Passage]:
    """A passage for each row. A row with no time, among rows that have them, follows the one before."""
    names = dict.fromkeys(name for row in rows for name in row.cells)
    if (text := text_column(names, is_hypothesis)) is None and rows:
        cause = f"nothing here is named for its words, as `text` is; the names are {', '.join(list(names)[:10])}"
        raise InputError(cause, path, rows[0].line)
    start, end, duration = (_column(names, wanted) for wanted in (_STARTS, _ENDS, ("duration",)))
    speaker, channel, punctuation = (_column(names, wanted) for wanted in (_SPEAKERS, ("channel",), ("punctuation",)))
    timed = any(_cell(row, start, path) for row in rows)
    recording = _column(names, _FILES + _IDS if timed else _IDS + _FILES)
    passages, reached = [], 0.0
    for row in rows:
        name = _cell(row, recording, path)
        if text not in row.cells or (recording and not name):
            raise InputError(f"this row has no `{recording if text in row.cells else text}`", path, row.line)
        words = " ".join(_cell(row, text, path).split()) + _cell(row, punctuation, path)
        begins = ends = None
        if timed:
            given = _time(row, start, path)
            begins = given if given is not None else reached if passages and passages[-1].recording == name else 0.0
            reached = ends = max(_time(row, end, path) or begins + (_time(row, duration, path) or 0.0), begins)
        place = name, _cell(row, channel, path), _cell(row, speaker, path)
        passages.append(Passage(words, begins, ends, *place, line=row.line))
    if recording and not timed and _key(text or "") not in _WORDS:
        _check_distinct(passages, path)
    return passages


def _check_distinct(passages: Iterable[Passage], path: StrPath | None) -> None:
    lines: dict[tuple[str, str], int | None] = {}
    for passage in passages:
        if (key := (passage.recording, passage.channel)) in lines:
            earlier = f", first on line {lines[key]}" if lines[key] else ""
            raise InputError(f"the utterance {passage.recording!r} is given twice{earlier}", path, passage.line)
        lines[key] = passage.line
