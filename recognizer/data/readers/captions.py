"""SubRip and WebVTT. A caption's times are rough, so those that follow closely in one voice are joined into a turn."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from recognizer.data.readers.annotations import Annotation, Request, Sentence, labels
from scoring.formats.captions import parse_captions
from scoring.formats.passages import Passage, joined
from scoring.formats.stm import Turn
from scoring.names import without_language
from scoring.text.conventions import from_writing

_BLANK_SCREEN = 1.0  # seconds, in which something may have been said
_SUNG = re.compile(r"[♪♫]+[^♪♫]*[♪♫]+|^\s*[♪♫][^♪♫]*$")


def read_captions(request: Request, suffix: str) -> Iterator[Annotation]:
    for file in request.files(suffix):
        passages = _without_lyrics(parse_captions(request.text(file), file))
        turns = [_turn(passage, file, request.language) for passage in joined(passages, overlaps=True)]
        sentences = [
            _sentence(passage, before, request.language) for before, passage in pairwise([None, *passages]) if passage
        ]
        yield Annotation(file, turns, aliases=(without_language(file.stem),), sentences=sentences)


def _sentence(passage: Passage, before: Passage | None, language: str) -> Sentence:
    start, end = passage.start or 0.0, passage.end or 0.0
    opens = not before or before.speaker != passage.speaker or start - (before.end or 0.0) >= _BLANK_SCREEN
    return Sentence(from_writing(passage.text, language), passage.speaker, opens, (start, end))


def _without_lyrics(passages: Iterable[Passage]) -> list[Passage]:
    spoken = (passage._replace(text=_SUNG.sub(" ", passage.text)) for passage in passages)
    return [passage for passage in spoken if passage.text.strip()]


def _turn(passage: Passage, file: Path, language: str) -> Turn:
    speaker = f"{file.stem}_{passage.speaker.lower()}" if passage.speaker else file.stem
    start, end, text = passage.start or 0.0, passage.end or 0.0, from_writing(passage.text, language)
    return Turn(file.stem, "1", speaker, start, end, labels(), text, passage.line)
