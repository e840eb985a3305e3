"""NIST's STM files, such as those of its test sets. Their words and labels are kept as they are."""

from collections.abc import Iterator

from recognizer.data.readers.annotations import Annotation, Request, by_recording
from scoring.formats.stm import parse_stm


def read(request: Request) -> Iterator[Annotation]:
    for file in request.files(".stm"):
        stm = parse_stm(request.text(file), file)
        yield from (Annotation(file, turns, declared=stm) for turns in by_recording(stm.turns))
