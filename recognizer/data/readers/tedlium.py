"""One part of TED-LIUM, of any release: a folder with `stm/` and `sph/`.

AnnLee_2010 1 AnnLee_2010 15.84 19.02 <o,f0,female> {NOISE} it 's the(2) <sil> news (AnnLee_2010-15.84-19.02-F0_F-S12)
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from recognizer.data.readers.annotations import Annotation, Request, by_recording, labels, spans_of
from scoring.formats.stm import Turn, parse_stm
from scoring.text.conventions import with_endings_joined, with_noises


def read(request: Request) -> Iterator[Annotation]:
    for file in request.files(".stm"):
        for turns in by_recording(map(_cleaned, parse_stm(request.text(file), file).turns)):
            yield Annotation(file, turns, aliases=(file.stem,), covered=spans_of(turns))


def _cleaned(turn: Turn) -> Turn:
    text = re.sub(r"\(\d+\)|<sil>|(?<!\S)\(\S+-[\d.]+-[\d.]+\S*\)$", "", turn.text)
    marks = re.split("[,_]", ",".join(turn.labels).lower())
    described = labels(next((mark for mark in marks if re.fullmatch("f[0-5x]", mark)), ""), marks[-1])
    speaker = f"{turn.recording}_{turn.speaker}" if re.fullmatch(r"S\d+", turn.speaker) else turn.speaker
    return replace(turn, channel="1", speaker=speaker, labels=described, text=with_noises(with_endings_joined(text)))
