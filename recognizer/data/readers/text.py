"""Audio beside text files of the same names. Until it is timed, a recording is one turn."""

import re
from collections.abc import Iterator

from recognizer.data.readers.annotations import END, Annotation, Request, Sentence, labels
from scoring.formats.plain import parse_script
from scoring.formats.stm import Turn
from scoring.inputs import NOT_TRANSCRIPTS
from scoring.text.conventions import from_writing

_SENTENCE_END = re.compile(r"(?:(?<=[a-z]{4}\.)|(?<=[?!]))\s+(?=[^\W\d_a-z])")  # never after `Dr.` or `U.S.`


def read(request: Request) -> Iterator[Annotation]:
    for file in request.files(".txt", ".lab"):
        if file == request.source or file.stem.lower() not in NOT_TRANSCRIPTS:
            sentences = [
                Sentence(from_writing(text, request.language), paragraph.speaker, opens_paragraph=not number)
                for paragraph in parse_script(request.text(file))
                for number, text in enumerate(_SENTENCE_END.split(paragraph.text))
            ]
            words = " ".join(sentence.text for sentence in sentences if sentence.text)
            yield Annotation(file, [Turn(file.stem, "1", file.stem, 0.0, END, labels(), words, 1)], sentences=sentences)
