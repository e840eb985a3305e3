"""RTTM: typed spans of time. Diarisation uses the SPEAKER type.

SPEAKER show1 1 14.08 23.76 <NA> <NA> anchor <NA> <NA>
type recording channel start duration word subtype name [confidence [look-ahead]]
"""

from collections.abc import Iterable
from typing import NamedTuple

from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.fields import decimal, line_of, number, rows, seconds, wrong_layout

_ABSENT = "<NA>"
_KINDS = {"SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP", "SU"}
_KINDS |= {"CB", "A/P", "SPEAKER", "SPKR-INFO"}


class Span(NamedTuple):
    """Times are in seconds. A string that the file gives as `<NA>` is empty."""

    recording: str
    channel: str
    start: float
    duration: float
    name: str
    kind: str = "SPEAKER"
    word: str = ""
    subtype: str = ""
    confidence: float | None = None

    @property
    def end(self) -> float:
        return self.start + self.duration


def _span(fields: list[str], path: StrPath | None, line: int) -> Span:
    if not 8 <= len(fields) <= 10:
        raise wrong_layout("type recording channel start duration word subtype name confidence", fields, path, line)
    kind = fields[0].upper()
    if kind not in _KINDS:
        raise InputError(f"{fields[0]!r} is not an RTTM type, such as SPEAKER or LEXEME", path, line)
    start, duration, word, subtype, name, confidence = ["" if f.upper() == _ABSENT else f for f in [*fields, ""][3:9]]
    start, duration = start.rstrip("*"), duration.rstrip("*")  # a star marks a time as a guess
    if kind in ("SPKR-INFO", "IP", "CB"):  # types without a time or without a duration
        start, duration = start or "0", duration or "0"
    times = seconds(start or _ABSENT, "start time", path, line), seconds(duration or _ABSENT, "duration", path, line)
    score = number(confidence, "confidence", path, line) if confidence else None
    return Span(fields[1], fields[2], *times, name, kind, word, subtype, score)


def parse_rttm(text: str, path: StrPath | None = None, kind: str | None = "SPEAKER") -> list[Span]:
    spans = (_span(fields, path, line) for line, fields in rows(text) if fields[0][0] not in "#;")
    return [span for span in spans if kind in (None, span.kind)]


def read_rttm(path: StrPath, kind: str | None = "SPEAKER") -> list[Span]:
    """The spans of one type, or with `kind=None` of every type, in the file's order."""
    return parse_rttm(read_text(path), path, kind)


def speaker_info(recording: str, channel: str, name: str, sex: str | None = None) -> Span:
    """The line that declares a speaker, without which NIST's validator refuses the speaker's spans."""
    subtype = f"adult_{sex}" if sex in ("female", "male") else "unknown"
    return Span(recording, channel, 0.0, 0.0, name, "SPKR-INFO", subtype=subtype)


def _format(span: Span) -> str:
    start = "" if span.kind == "SPKR-INFO" else decimal(span.start)
    duration = "" if span.kind in ("SPKR-INFO", "IP", "CB") else decimal(span.duration)
    confidence = "" if span.confidence is None else decimal(span.confidence)
    rest = (field or _ABSENT for field in (start, duration, span.word, span.subtype, span.name, confidence, ""))
    return line_of(span.kind, span.recording, span.channel, *rest)


def format_rttm(spans: Iterable[Span]) -> str:
    return "".join(map(_format, spans))


def write_rttm(path: StrPath, spans: Iterable[Span]) -> None:
    write_text(path, format_rttm(spans))
