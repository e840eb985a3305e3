"""References and hypotheses from files, folders or memory, with each file's format worked out."""

import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from scoring.files import InputError, StrPath, read_text
from scoring.formats.ctm import Word
from scoring.formats.fields import lines, rows
from scoring.formats.marks import check_transcript
from scoring.formats.passages import Passage
from scoring.formats.registry import FORMATS, Format, Records, format_of, other_kind
from scoring.formats.rttm import Span
from scoring.formats.spreadsheets import unquoted
from scoring.formats.stm import Stm, Turn
from scoring.formats.trn import Utterance
from scoring.spelling import caseless

Record = Turn | Word | Utterance | Passage | Span
Source = StrPath | Stm | Mapping[str, str] | Iterable[Record]

NOT_TRANSCRIPTS = ("readme", "license", "licence", "credits", "notes")  # names of files that lie among transcripts
_PLAIN_ENDINGS = (".txt", ".lab")
_LINE_FORMATS = ("stm", "ctm", "trn", "kaldi")
_KINDS = {Word: "ctm", Utterance: "trn", Passage: "text", Span: "rttm"}


@dataclass
class Transcripts:
    """What one input holds. `format` is None if nothing. Passages whose words have exact times fill `words` too."""

    format: str | None
    path: StrPath | None = None
    stm: Stm = field(default_factory=lambda: Stm([]))
    words: list[Word] = field(default_factory=list)
    utterances: list[Utterance] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    text: str = ""  # of a single file
    named_by_file: bool = False  # a single file that does not say what recording it is of
    files: dict[str, Path] = field(default_factory=dict)  # each recording's, in a folder
    passed_over: list[Path] = field(default_factory=list)  # a folder's files of other recordings

    def first_line(self, channel: tuple[str, ...]) -> int | None:
        """Where a channel, or a recording, begins, for an error message."""
        listed = (passage.line for passage in self.passages if passage.recording == channel[0])
        in_text = (line for line, fields in rows(self.text) if tuple(fields[: len(channel)]) == channel)
        return next(listed if self.passages else in_text, None)

    def texts(self) -> list[Turn | Utterance]:
        """The records whose text may hold NIST's marks."""
        return [*self.stm.turns, *self.utterances]

    def names(self) -> list[str]:
        """Of the recordings or utterances, in order."""
        records: list[Turn | Word | Passage | Span] = [*self.stm.turns, *(self.passages or self.words), *self.spans]
        return list(dict.fromkeys([*(record.recording for record in records), *(u.id for u in self.utterances)]))

    def as_passages(self) -> list[Passage]:
        """All of it in the one record that every format fits."""
        if self.passages:
            return self.passages
        turns = (turn for turn in self.stm.turns if not turn.ignored)
        return [
            *(Passage(t.text, t.start, t.end, t.recording, t.channel, t.speaker, line=t.line) for t in turns),
            *(Passage(w.text, w.start, w.end, w.recording, w.channel, words=(w,)) for w in self.words),
            *(Passage(u.text, recording=u.id, line=u.line) for u in self.utterances),
        ]


def _holding(records: Records | list, format: str | None, path: StrPath | None = None) -> Transcripts:
    side = Transcripts(format, path)
    if isinstance(records, Stm):
        side.stm = records
    elif records:
        place = {Word: "words", Utterance: "utterances", Passage: "passages", Span: "spans"}[type(records[0])]
        setattr(side, place, records)
    if all(passage.words or not passage.text for passage in side.passages):
        side.words = side.words or [word for passage in side.passages for word in passage.words]
    for record in side.texts():
        check_transcript(record.text, path, record.line)
    seen: dict[str, Utterance] = {}
    for utterance in side.utterances:
        if utterance.id in seen:
            earlier = f", first on line {seen[utterance.id].line}" if utterance.line else ""
            raise InputError(f"the utterance {utterance.id!r} is given twice{earlier}", path, utterance.line)
        seen[utterance.id] = utterance
    return side


def parse(
    text: str, path: StrPath | None = None, format: str | None = None, is_hypothesis: bool = False
) -> Transcripts:
    """The text of one file, in the format that is given or else in the one that it looks like."""
    format = format or format_of(text, path)
    if format not in FORMATS:
        raise InputError(f"the format {format!r} is not one of {', '.join(FORMATS)}", path)
    reader = FORMATS[format]
    records = reader.parse(text, path, is_hypothesis) if reader.both_sides else reader.parse(text, path)
    side = _holding(records, format, path)
    side.text = text
    if side.passages and not side.passages[0].recording:
        stem = Path(path or "").stem
        side.passages = [passage._replace(recording=stem) for passage in side.passages]
        side.named_by_file = True
    return side


@dataclass(frozen=True)
class _Loader:
    format: str | None
    is_hypothesis: bool
    formats: Mapping[str, Format]

    def file(self, path: StrPath) -> Transcripts:
        try:
            text = read_text(path)
        except InputError as error:
            kind, compression = mimetypes.guess_type(path)
            if compression or (kind and not kind.startswith("text/") and not str(path).endswith(self._endings())):
                raise InputError(f"this looks like {compression or kind}, not a transcript", path) from error
            raise
        if not self.format and (kind := other_kind(text, path)):
            raise InputError(f"this looks like {kind}; the formats that can be scored are {', '.join(FORMATS)}", path)
        if not text.strip() and not self.format and not str(path).endswith(_PLAIN_ENDINGS):
            return Transcripts(None, path)
        format = self.format or format_of(text, path, self.formats)
        if (cells := unquoted(text)) is not text and (self.format or format_of(cells, path)) in _LINE_FORMATS:
            text, format = cells, self.format or format_of(cells, path)
        try:
            return parse(text, path, format, self.is_hypothesis)
        except InputError as error:
            if format in FORMATS and (likeness := format_of(text, None)) not in (format, "kaldi", "script", "text"):
                hint = (
                    f"the file looks like {FORMATS[likeness].description}, so rename it or give the format {likeness}"
                )
                raise InputError(f"{error}; {hint}") from None
            raise

    def _endings(self) -> tuple[str, ...]:
        return (*(ending for format in self.formats.values() for ending in format.endings), *_PLAIN_ENDINGS)

    def _files_in(self, folder: Path) -> Iterator[Path]:
        """The transcripts. Of one recording's `a.json`, `a.srt` and `a.txt`, the one with the most in it."""
        endings = FORMATS[self.format].endings or _PLAIN_ENDINGS if self.format in FORMATS else self._endings()
        ranked = [ending for ending in (".json", ".ctm", ".srt", ".vtt") if ending in endings] + list(endings)
        by_stem: dict[Path, list[Path]] = {}
        for path in sorted(folder.rglob("*")):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.suffix.lower() in endings and not hidden and path.stem.lower() not in NOT_TRANSCRIPTS:
                by_stem.setdefault(path.with_suffix(""), []).append(path)
        last = {".rttm": len(ranked)}
        for paths in by_stem.values():
            yield min(paths, key=lambda path: last.get(path.suffix.lower(), ranked.index(path.suffix.lower())))

    def folder(self, folder: Path, wanted: Callable[[str], object]) -> Transcripts:
        """Its files, less those that hold no recording that is `wanted`, unless that would be all."""
        files = list(self._files_in(folder))
        stms = [file for file in files if file.suffix.lower() == ".stm"]
        rttms = [file for file in files if file.suffix.lower() == ".rttm"]
        others = [file for file in files if file.suffix.lower() not in (".stm", ".rttm")]
        transcripts = (others or stms) if self.is_hypothesis else (stms or others)
        if not (files := transcripts or rttms):
            raise InputError(f"no file in this folder ends in {', '.join(dict.fromkeys(self._endings()))}", folder)
        everything = {file: self._one_of_many(file) for file in files}
        parts = {file: part for file, part in everything.items() if any(map(wanted, part.names()))} or everything
        format = next((part.format for part in parts.values() if part.format), None)
        origins: dict[str, Path] = {}
        for file, part in parts.items():
            for name in part.names():
                if origins.setdefault(name, file) != file:
                    raise InputError(f"{name!r} is in {origins[name]} too", file)
        side = _holding(_merged(list(parts.values())), format, folder)
        side.files, side.passed_over = origins, [file for file in files if file not in parts]
        return side

    def _one_of_many(self, file: Path) -> Transcripts:
        part = self.file(file)
        if part.format == "text" and part.text.split(None, 1)[:1] == [file.stem] and not self.format:
            return parse(part.text, file, "kaldi")
        if not (part.passages or part.words or part.spans or part.texts()):  # nothing was heard, but it is not missing
            part.passages = [Passage("", recording=file.stem)]
        return part


def _merged(parts: list[Transcripts]) -> Records:
    if all(part.stm.turns for part in parts):
        labels = dict.fromkeys(label for part in parts for label in part.stm.labels)
        categories = dict.fromkeys(category for part in parts for category in part.stm.categories)
        return Stm([turn for part in parts for turn in part.stm.turns], list(labels), list(categories))
    if any(part.spans for part in parts):
        return [span for part in parts for span in part.spans]
    if all(part.utterances for part in parts):
        return [utterance for part in parts for utterance in part.utterances]
    if not any(part.passages or part.texts() for part in parts):
        return [word for part in parts for word in part.words]
    return [passage for part in parts for passage in part.as_passages()]


def load(
    source: Source,
    format: str | None = None,
    is_hypothesis: bool = False,
    formats: Mapping[str, Format] = FORMATS,
    wanted: Callable[[str], object] = bool,
) -> Transcripts:
    """A file or a folder; an Stm; a list of one kind of record; or a mapping from utterance ids to text.

    formats: those that a file is taken to be among, where no `format` is given.
    wanted: whether a recording is of interest. A folder's files of others are passed over.
    """
    if isinstance(source, str | os.PathLike):
        loader = _Loader(format, is_hypothesis, formats)
        return loader.folder(Path(source), wanted) if Path(source).is_dir() else loader.file(source)
    if isinstance(source, Stm):
        return _holding(source, "stm")
    records: list = [Utterance(*item) for item in source.items()] if isinstance(source, Mapping) else list(source)
    if not records:
        return Transcripts(None)
    if isinstance(records[0], Turn):
        return _holding(Stm(records), "stm")
    if (kind := type(records[0])) not in _KINDS:
        raise TypeError(
            f"expected a path, Turns, Words, Utterances, Passages or {{id: text}}, not {kind.__name__} items"
        )
    return _holding(records, _KINDS[kind])


def with_known_ids(side: Transcripts, known: Iterable[str]) -> Transcripts:
    """What was taken for plain text is Kaldi's, if most of its lines begin with names that the other side has."""
    if side.format not in ("text", "script") or not side.named_by_file:
        return side
    names, firsts = set(map(caseless, known)), [caseless(line.split(None, 1)[0]) for _, line in lines(side.text)]
    return parse(side.text, side.path, "kaldi") if 2 * len(names.intersection(firsts)) > len(firsts) else side


def check_comparable(reference: Transcripts, hypothesis: Transcripts) -> None:
    """Refuse what NIST's programs cannot pair."""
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
