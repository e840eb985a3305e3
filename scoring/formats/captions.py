"""SubRip and WebVTT. Markup and speakers' labels are taken out, and a line that scrolls is read once.

1                                           WEBVTT
00:00:01,000 --> 00:00:03,500
ANN: <i>Good evening.</i> [applause]        00:01.000 --> 00:03.500 align:start
                                            <v Ann>Good evening.
"""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scoring.files import InputError, StrPath
from scoring.formats.passages import Passage
from scoring.formats.speaker_labels import VOICE, Speakers

CLOCK = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,:](\d{1,9}))?"
_TIMES = re.compile(rf"{CLOCK}\s*-->\s*{CLOCK}(?:\s.*)?")
_LIKE_TIMES = re.compile(r".*-->|\d+:\d+:\d+[.,]\d+\s.*\d:\d")
_NOT_A_CAPTION = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
_MARKUP = re.compile(r"<rt\b[^<>]*>[^<>]*|<(?!v[.\s])/?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")  # `<rt>` repeats a word
_TIMED_WORD = re.compile(r"<\d+:\d\d[\d:.]*><c>")
_SCROLL_GAP = 1.0  # seconds; after a longer blank screen, the same line is said again


class _Cue(NamedTuple):
    line: int
    start: float
    end: float
    marked: list[str]  # the lines of its text
    lines: list[str]  # those without markup


def looks_like_webvtt(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT")


def looks_like_subrip(text: str) -> bool:
    return any(_TIMES.fullmatch(line.strip()) for line in text.lstrip().split("\n", 2)[:2])


def parse_captions(text: str, path: StrPath | None = None) -> list[Passage]:
    """A passage for each speaker of each caption, in order of time. Sounds, in either bracket, become `[sound]`."""
    cues = sorted(_cues(text, path), key=lambda cue: cue.start)
    blocks = _without_repeats(cues) if _TIMED_WORD.search(text) or _scrolls(cues) else [cue.lines for cue in cues]
    speakers, passages = Speakers(blocks), []
    for cue, lines in zip(cues, blocks, strict=True):
        voices = [(speaker, words) for speaker, words in speakers.split(lines) if re.search(r"\w", words)]
        start, letters = cue.start, sum(len(words) for _, words in voices)
        for speaker, words in voices:
            end = round(min(start + (cue.end - cue.start) * len(words) / letters, cue.end), 3)
            sounds_marked = re.sub(r"(?<!\w)\(([^()]*)\)", r"[\1]", words)
            passages.append(Passage(sounds_marked, start, end, speaker=speaker, line=cue.line))
            start = end
    return passages


def _shown(lines: Sequence[str]) -> list[str]:
    return [VOICE.sub("", line).strip() for line in lines]


def _repeated(earlier: _Cue, cue: _Cue) -> int:
    """How many of a caption's first lines were the last of the one before."""
    if cue.start - earlier.end > _SCROLL_GAP:
        return 0
    most = min(len(earlier.lines), len(cue.lines), 4)  # no screen shows more
    return next((n for n in range(most, 0, -1) if _shown(earlier.lines[-n:]) == _shown(cue.lines[:n])), 0)


def _scrolls(cues: Sequence[_Cue]) -> bool:
    """Whether lines move up the screen, or stay while each word is lit in turn. Elsewhere a repeat was said twice."""
    tall = [(earlier, cue) for earlier, cue in pairwise(cues) if len(cue.lines) > 1]
    moved_up = sum(0 < _repeated(earlier, cue) < len(cue.lines) for earlier, cue in tall)
    lit = sum(earlier.lines == cue.lines and earlier.marked != cue.marked for earlier, cue in pairwise(cues))
    return moved_up >= max(1, len(tall) / 2) or lit > len(cues) / 3


def _without_repeats(cues: Sequence[_Cue]) -> list[list[str]]:
    return [cue.lines[_repeated(cues[number - 1], cue) if number else 0 :] for number, cue in enumerate(cues)]


def _cues(text: str, path: StrPath | None) -> Iterator[_Cue]:
    lines, is_webvtt = [line.strip() for line in text.replace("\ufeff", "").split("\n")], not looks_like_subrip(text)
    cues: list[_Cue] = []
    is_comment, last_line = False, text.rstrip().count("\n") + 1
    for number, (before, line, after) in enumerate(zip(["", *lines], lines, [*lines[1:], ""], strict=False), 1):
        is_comment = bool(line) and (is_comment if before else is_webvtt and bool(_NOT_A_CAPTION.match(line)))
        if times := _TIMES.fullmatch(line):
            start, end = clock_seconds(*times.groups()[:4]), clock_seconds(*times.groups()[4:])
            if end < start:
                raise InputError("the caption ends before it starts", path, number)
            cues.append(_Cue(number, start, end, [], []))
            is_comment = False
        elif not line or is_comment or (_LIKE_TIMES.match(after) and (not before or line.isdigit())):
            continue
        elif not before and line.isdigit() and number >= last_line:  # the file was cut short after a number
            break
        elif _LIKE_TIMES.match(line) or not cues or (not before and line.isdigit() and after):
            raise InputError(f"expected times like `00:00:01,000 --> 00:00:03,500` here: {line[:40]}", path, number)
        else:
            cues[-1].marked.append(line)
    for cue in cues:
        shown = html.unescape(_MARKUP.sub("", "\n".join(cue.marked)))
        yield cue._replace(lines=[" ".join(words) for words in map(str.split, shown.split("\n")) if words])


def clock_seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    """The time that the groups of CLOCK give."""
    return round(3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}"), 3)
