"""The one table of formats that can be scored. To add one, write a module that reads it, and add a line to FORMATS."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scoring.files import StrPath
from scoring.formats.captions import looks_like_subrip, looks_like_webvtt, parse_captions
from scoring.formats.ctm import Word, numbered_words, parse_ctm
from scoring.formats.fields import lines, rows
from scoring.formats.json_outputs import looks_like_json, looks_like_manifest, parse_json, parse_manifest
from scoring.formats.kaldi import parse_kaldi
from scoring.formats.passages import Passage
from scoring.formats.plain import looks_like_script, parse_script, parse_text
from scoring.formats.rttm import Span, parse_rttm
from scoring.formats.stm import Stm, parse_stm
from scoring.formats.tables import looks_like_table, parse_table
from scoring.formats.trn import Utterance, parse_trn

Records = Stm | list[Word] | list[Utterance] | list[Passage] | list[Span]

_SAMPLE = 200  # lines from which a format is told
_ENDS = 500  # characters at each end of a line, which show its format
_TIME = r"\s+[-+]?(?>[\d.,]*\d)[\d.]*+"
_STM = rf"\S+\s+\S+\s+\S+{_TIME}{_TIME}(?!\s+[-\d.]+$)(\s|$)"
_CTM = rf"\S+\s+\S+({_TIME}{_TIME}|\s+\*\s+\*)\s+\S+(\s+\S+){{0,3}}$"
_RTTM = r"(?i:SPEAKER|SPKR-INFO|LEXEME|SEGMENT)\s.*<NA>"
# Prose may end in brackets too. In a trn line they hold something like an id, or else the words are all in one case.
_BRACKETED_ID = r"\((?=[^()]*[\d_.-][^()]*\)$)(?![^()]* [a-z]+\W*$)[^()]+\)$"
_BRACKETED_END = r"\([^()]+\)$"
_TRN = rf".*{_BRACKETED_ID}|[^A-Z]*{_BRACKETED_END}|[^a-z]*{_BRACKETED_END}"
# Unlike the first word of a sentence, an id has an underscore, digits beside letters, a leading zero or many digits.
_ID = r"(?=\S*(?:_|[^\W\d][-./]?\d|\d-\d+-\d)|0\d|\d{5})\S*\w(?:\s|$)"


class Format(NamedTuple):
    """`parse` takes a file's text and its path, and if the file may hold `both_sides`, `is_hypothesis` too."""

    description: str
    endings: tuple[str, ...]  # of files' names
    looks_like: Callable[[str], bool]  # given a file's text
    parse: Callable[..., Records]
    both_sides: bool = False


def _first_lines(text: str) -> str:
    """The first lines, with the middle of a long one left out."""
    first = text.split("\n", _SAMPLE)[:_SAMPLE]
    return "\n".join(line if len(line) < 2 * _ENDS else line[:_ENDS] + line[-_ENDS:] for line in first)


def _most_lines(shape: str) -> Callable[[str], bool]:
    """A test that one bad line does not fail, so that it is an error and not another format."""

    def fits(text: str) -> bool:
        sample = [line for _, line in lines(_first_lines(text))]
        return 2 * sum(bool(re.match(shape, line)) for line in sample) >= max(len(sample), 1)

    return fits


def _looks_like_kaldi(text: str) -> bool:
    firsts = [fields[0] for _, fields in rows(_first_lines(text))]
    are_names = len(firsts) > 1 and all(re.fullmatch(r"\d+|\w+(?:-\w+)+", first) for first in firsts)
    return are_names or _most_lines(_ID)(text)


def _parse_ctm(text: str, path: StrPath | None) -> list[Word] | list[Passage]:
    """Words; or where the lines name their speakers, a passage for each."""
    if not any(len(fields) == 8 for _, fields in rows(_first_lines(text))):
        return parse_ctm(text, path)
    speakers = {line: fields[7] for line, fields in rows(text) if fields[7:] and fields[7].strip("<>") != "NA"}
    return [
        Passage(word.text, word.start, word.end, *word[:2], speakers.get(line, ""), line=line, words=(word,))
        for line, word in numbered_words(text, path)
    ]


# Where a file's ending allows several, or none, it is in the first that its text looks like.
FORMATS = {
    "nemo": Format("a NeMo manifest", (".jsonl", ".json"), looks_like_manifest, parse_manifest, both_sides=True),
    "json": Format("JSON", (".json",), looks_like_json, parse_json, both_sides=True),
    "rttm": Format("an RTTM", (".rttm",), _most_lines(_RTTM), partial(parse_rttm, kind=None)),
    "csv": Format("a table", (".csv", ".tsv", ".nlp"), looks_like_table, parse_table, both_sides=True),
    "stm": Format("an STM", (".stm", ".tsv"), _most_lines(_STM), parse_stm),
    "ctm": Format("a CTM", (".ctm", ".tsv"), _most_lines(_CTM), _parse_ctm),
    "vtt": Format("WebVTT captions", (".vtt",), looks_like_webvtt, parse_captions),
    "srt": Format("SubRip captions", (".srt",), looks_like_subrip, parse_captions),
    "trn": Format("a trn file", (".trn",), _most_lines(_TRN), parse_trn),
    "kaldi": Format("Kaldi's text", (".kaldi", ".tsv"), _looks_like_kaldi, parse_kaldi),
    "script": Format("a script", (), looks_like_script, parse_script),
    "text": Format("plain text", (), lambda text: True, parse_text),
}

# What people give by mistake, or hope is read: how its name ends, or how its text begins.
_OTHERS = {
    "a UEM, which has regions and no words": r"\.uem$|(?:\S+ +\S+ +\d+\.\d+ +\d+\.\d+ *(?:\n|\Z))+\Z",
    "a PEM, which has turns and no words": r"\.pem$",
    "a GLM, which is for --glm": r"\.glm$|(?:;;.*\n)*\* *name ",
    "Praat's TextGrid": r'File type = "ooTextFile',
    "SubStation Alpha captions": r"\[Script Info\]",
    "Scenarist captions": r"Scenarist_SCC",
    "SubViewer captions": r"\d+:\d\d:\d\d\.\d+,\d+:\d\d:",
    "a language model": r"\\data\\",
    "a word processor's document": r"\{\\rtf|%PDF-",
    "a pointer of Git LFS, not the file itself": r"version https://git-lfs",
    "sclite's alignments, which are for `hub4 sclite -P`": r"<SYSTEM ",
    "a transcript in SGML, which is for `hub4 prepare`": r"(?i:<(?:episode|utf|broadcast)\b)",
    "HTML or XML": r"(?i:<(?:\?xml|!doctype|html|tt|sami)\b)",
}


def format_of(text: str, path: StrPath | None, formats: Mapping[str, Format] = FORMATS) -> str:
    """The name of a file's format."""
    name = Path(path or "").name.lower()
    allowed = [key for key, format in formats.items() if name.endswith(format.endings)]
    if len(allowed) == 1:
        return allowed[0]
    fitting = next((key for key in allowed or formats if formats[key].looks_like(text)), None)
    if fitting is None:  # its reader will say what is wrong
        return "json" if "json" in allowed else allowed[0]
    return "kaldi" if fitting in ("script", "text") and name.endswith("text") and not Path(name).suffix else fitting


def other_kind(text: str, path: StrPath | None) -> str | None:
    """What a file looks like, if it is of a known kind that cannot be scored."""
    starts = Path(path or "").suffix.lower(), text[: 1 << 12].lstrip()
    return next((kind for kind, shape in _OTHERS.items() if any(re.match(shape, start) for start in starts)), None)
