"""Audio beside text files of the same names. A recording is one turn, and is taken for one speaker's."""

from collections.abc import Iterator

from recognizer.data.readers.annotations import END, Annotation, Request, labels
from scoring.formats.plain import looks_like_script, parse_script, parse_text
from scoring.formats.stm import Turn
from scoring.inputs import NOT_TRANSCRIPTS
from scoring.text.conventions import from_writing


def read(request: Request) -> Iterator[Annotation]:
    for file in request.files(".txt", ".lab"):
        if file == request.source or file.stem.lower() not in NOT_TRANSCRIPTS:
            passages = (parse_script if looks_like_script(text := request.text(file)) else parse_text)(text)
            words = from_writing(" ".join(passage.text for passage in passages), request.language)
            turn = Turn(file.stem, "1", file.stem, 0.0, END, labels(), words, 1)
            yield Annotation(file, [turn])
