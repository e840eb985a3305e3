"""What an outside program printed or wrote about its WAV files."""

import re
from collections.abc import Sequence
from pathlib import Path

from scoring.files import InputError
from scoring.formats.captions import looks_like_subrip, looks_like_webvtt
from scoring.formats.fields import rows
from scoring.formats.passages import Passage
from scoring.inputs import parse
from scoring.names import name_finder

# The channel, start, duration and word of a CTM. It is strict, as "on may 5 1996 we" must be taken for speech.
_CTM_FIELDS = re.compile(r"[A-Z0-9]{1,2} (?=\S*\.|\S+ \S*\.)-?[\d.]+ [\d.]+ \S+( \S+){0,3}")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
_TIMES_IN_FRONT = re.compile(r"^\s*\[[\d:.,]+ *--?> *[\d:.,]+\]", re.MULTILINE)  # as Whisper's programs print them


def format_printed(text: str, plain: str) -> str:
    """The format that some output is in: `plain`, unless it is clearly another."""
    lines = [" ".join(fields[1:]) for _, fields in rows(text)]
    if lines and all(map(_CTM_FIELDS.fullmatch, lines)):
        return "ctm"
    if _JSON.match(text):
        return "nemo" if plain == "kaldi" and '"audio_filepath"' in text else "json"
    return "vtt" if looks_like_webvtt(text) else "srt" if looks_like_subrip(text) else plain


def about_one(text: str, format: str | None) -> list[Passage]:
    format = format or format_printed(text, "text")
    text = _TIMES_IN_FRONT.sub("", text) if format == "text" else text
    return _passages(text, format)


def about_many(text: str, format: str | None, files: Sequence[Path]) -> dict[str, list[Passage]]:
    """What is said of each file that the text names, under the file's stem and in the text's order."""
    find, said = name_finder([file.stem for file in files]), dict[str, list[Passage]]()
    for passage in _passages(text, format or format_printed(text, "kaldi")):
        if (stem := find(passage.recording)) is None:
            raise InputError(f"each line must begin with a WAV file's name, not {passage.recording!r}", "its output")
        said.setdefault(stem, []).append(passage)
    return said


def _passages(text: str, format: str) -> list[Passage]:
    return parse(text, "its output", format, is_hypothesis=True).as_passages() if text.strip() else []
