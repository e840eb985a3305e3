"""A segmentation of your own as a recipe's turns: a PEM, or a diariser's RTTM."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from recognizer.data.corpus import Corpus
from scoring.files import InputError, read_text
from scoring.formats.pem import Partition, parse_pem
from scoring.formats.registry import FORMATS
from scoring.formats.rttm import parse_rttm
from scoring.names import name_finder
from segmenter.segments import KINDS, SPEECH_KINDS

_PAUSE = 0.5  # seconds: one speaker's spans that lie closer than this are one turn


def read_turns(path: Path, corpus: Corpus) -> list[Partition]:
    """The turns in a file, or in a folder's files, under the corpus's names. Other recordings' are passed over."""
    files = sorted([*path.glob("*.rttm"), *path.glob("*.pem")]) if path.is_dir() else [path]
    channels: dict[str, set[str]] = {}
    for said in corpus.reference.turns:
        channels.setdefault(said.recording, set()).add(said.channel)
    find, turns = name_finder(channels), []
    for file in files:
        for turn in _turns_in(file):
            if name := find(turn.recording):  # a diariser calls every channel 1
                channel = min(channels[name]) if len(channels[name]) == 1 else turn.channel
                turns.append(replace(turn, recording=name, channel=channel))
    if not turns:
        raise InputError(f"no turn is in a recording of the corpus, such as {next(iter(channels))}", path)
    return turns


def _turns_in(file: Path) -> list[Partition]:
    text = read_text(file)
    if file.suffix.lower() != ".rttm" and not FORMATS["rttm"].looks_like(text):
        return parse_pem(text, file)
    silent = set(KINDS) - set(SPEECH_KINDS)  # the classes, as `hub4 segment` names them
    spans = sorted((span for span in parse_rttm(text, file) if span.name not in silent), key=lambda span: span[:3])
    return [
        turn
        for _, channel in groupby(spans, lambda span: span[:2])
        for turn in _without_overlaps([Partition(*span[:2], span.name, span.start, span.end) for span in channel])
    ]


def _without_overlaps(spans: Sequence[Partition]) -> Iterator[Partition]:
    """Where speakers overlap, the time is that of the one who began first, or its words would be written twice."""
    current = spans[0]
    for span in spans[1:]:
        if span.speaker == current.speaker and span.start < current.end + _PAUSE:
            current = replace(current, end=max(current.end, span.end))
        elif span.end > current.end:
            yield current
            current = replace(span, start=max(span.start, current.end))
    yield current
