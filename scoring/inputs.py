"""References and hypotheses from files or from memory, with each file's format worked out."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from scoring.files import InputError, StrPath, read_text
from scoring.formats.ctm import Word, numbered_words, parse_ctm
from scoring.formats.fields import lines
from scoring.formats.kaldi import parse_kaldi
from scoring.formats.marks import check_transcript
from scoring.formats.stm import Stm, Turn, parse_stm
from scoring.formats.trn import Utterance, parse_trn

Source = StrPath | Stm | Mapping[str, str] | Iterable[Turn] | Iterable[Word] | Iterable[Utterance]
FORMATS = ("stm", "ctm", "trn", "kaldi")
_TIME = r"\s+[-+]?(?>[\d.,]*\d)[\d.]*+"
_SHAPES = {
    "stm": re.compile(rf"\S+\s+\S+\s+\S+{_TIME}{_TIME}(?!\s+[-\d.]+$)(\s|$)"),
    "ctm": re.compile(rf"\S+\s+\S+({_TIME}{_TIME}|\s+\*\s+\*)\s+\S+(\s+\S+){{0,3}}$"),
    "trn": re.compile(r".*\([^()]+\)$"),
    "kaldi": re.compile(""),
}


@dataclass
class Transcripts:
    """What one input holds: the turns of an STM, the words of a CTM, or utterances. `format` is None if nothing."""

    format: str | None
    path: StrPath | None = None
    stm: Stm = field(default_factory=lambda: Stm([]))
    words: list[Word] = field(default_factory=list)
    utterances: list[Utterance] = field(default_factory=list)
    ctm_text: str = ""

    def first_line(self, channel: tuple[str, str]) -> int | None:
        """Where a channel of a CTM begins, for an error message."""
        return next((line for line, word in numbered_words(self.ctm_text) if word[:2] == channel), None)

    def texts(self) -> list[Turn | Utterance]:
        return [*self.stm.turns, *self.utterances]


def _format(text: str, path: StrPath | None) -> str | None:
    """By the extension, or else the shape of most lines, so that one bad line is an error and not another format."""
    if path is not None and (extension := Path(path).suffix.lower()[1:]) in FORMATS:
        return extension
    sample = [line for _, line in islice(lines(text), 200)]
    votes = Counter(next(name for name, shape in _SHAPES.items() if shape.match(line)) for line in sample)
    return max(_SHAPES, key=votes.__getitem__) if votes else None


def parse(text: str, path: StrPath | None = None, format: str | None = None) -> Transcripts:
    found = Transcripts(format or _format(text, path), path)
    if found.format == "stm":
        found.stm = parse_stm(text, path)
    elif found.format == "ctm":
        found.words, found.ctm_text = parse_ctm(text, path), text
    elif found.format in ("trn", "kaldi"):
        found.utterances = (parse_trn if found.format == "trn" else parse_kaldi)(text, path)
    elif found.format is not None:
        raise InputError(f"the format {format!r} is not one of {', '.join(FORMATS)}", path)
    return _checked(found)


def _checked(found: Transcripts) -> Transcripts:
    for record in found.texts():
        check_transcript(record.text, found.path, record.line)
    seen: dict[str, Utterance] = {}
    for utterance in found.utterances:
        if utterance.id in seen:
            earlier = f", first on line {seen[utterance.id].line}" if utterance.line else ""
            raise InputError(f"the utterance {utterance.id!r} is given twice{earlier}", found.path, utterance.line)
        seen[utterance.id] = utterance
    return found


def load(source: Source, format: str | None = None) -> Transcripts:
    """A path; an Stm; a list of Turns, Words or Utterances; or a mapping from utterance ids to text."""
    if isinstance(source, str | os.PathLike):
        return parse(read_text(source), source, format)
    if isinstance(source, Stm):
        return _checked(Transcripts("stm", stm=source))
    records: list = [Utterance(*item) for item in source.items()] if isinstance(source, Mapping) else list(source)
    if not records:
        return Transcripts(None)
    if isinstance(records[0], Turn):
        return load(Stm(records))
    if isinstance(records[0], Word):
        return Transcripts("ctm", words=records)
    if isinstance(records[0], Utterance):
        return _checked(Transcripts("trn", utterances=records))
    raise TypeError(f"expected a path, Turns, Words, Utterances or {{id: text}}, not {type(records[0]).__name__} items")


def check_has_ids(found: Transcripts) -> None:
    """Refuse plain text. Taken for Kaldi's format, it would quietly lose the first word of each line."""
    named_so = found.path is not None and Path(found.path).name.lower().endswith(("text", ".kaldi"))
    if found.format == "kaldi" and not named_so and all(re.fullmatch(r"[^\d_-]+", u.id) for u in found.utterances):
        remedy = "write `words (id)`, or if each begins with its id, give the format kaldi"
        raise InputError(f"the lines seem to have no ids; {remedy}", found.path)


def check_comparable(reference: Transcripts, hypothesis: Transcripts) -> None:
    if not reference.words and not reference.texts():
        raise InputError("the reference is empty", reference.path)
    if not hypothesis.words and not hypothesis.texts():
        return
    wanted = ("ctm",) if reference.format in ("stm", "ctm") else ("trn", "kaldi")
    if hypothesis.format not in wanted:
        raise InputError(
            f"a reference in {reference.format} format needs a hypothesis in {' or '.join(wanted)} format, and this is "
            f"{hypothesis.format}; put the reference first, or give the formats",
            hypothesis.path,
        )
