"""A part of LibriSpeech, such as `test-clean`. Each utterance is a recording.

19/198/19-198.trans.txt     19-198-0000 NORTHANGER ABBEY
SPEAKERS.TXT                19   | F | train-clean-100  | 25.19 | A reader
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from recognizer.data.readers.annotations import END, Annotation, Request, labels
from scoring.files import InputError
from scoring.formats.kaldi import parse_kaldi
from scoring.formats.stm import Turn


def read(request: Request) -> Iterator[Annotation]:
    sexes = dict(re.findall(r"^[ \t]*(\d+)\s*\|\s*([FM])", _speaker_list(request), re.MULTILINE))
    for file in request.files(".trans.txt"):
        for name, text, line in parse_kaldi(request.text(file), file):
            if not re.fullmatch(r"\d+-\d+-\d+", name):
                raise InputError(f"a line starts with an id such as 19-198-0000, not {name!r}", file, line)
            speaker = name.partition("-")[0]
            turn = Turn(name, "1", speaker, 0.0, END, labels(sex=sexes.get(speaker)), text.lower(), line)
            yield Annotation(file, [turn])


def _speaker_list(request: Request) -> str:
    """As given, or else from above the part, where LibriSpeech keeps it."""
    source = request.source.absolute()
    above = (folder / "SPEAKERS.TXT" for folder in (source, *source.parents[:4]))
    file = request.speakers or next((file for file in above if file.is_file() and not file.is_symlink()), None)
    return replace(request, speakers=file).text(file) if file else ""
