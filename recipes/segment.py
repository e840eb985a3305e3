"""Segment files, and read and write segments as RTTM, PEM, Audacity labels and JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.recordings.sources import Source
from recipes.segmenters import GmmSegmenter, Segmenter, Segmenting
from recognizer.data.audio import Track, recordings
from scoring.dispatch import Format, write_result
from scoring.files import InputError, StrPath
from scoring.formats.pem import Partition, format_pem
from scoring.formats.rttm import Span, format_rttm, read_rttm, speaker_info
from scoring.formats.stm import read_stm
from scoring.labels import condition_of_class, sex_of
from segmenter import KINDS, Segment, Settings
from segmenter.evaluation import Segmentation
from segmenter.model import load_model
from segmenter.segments import Label, spans
from segmenter.speakers import speaker_finder

_CHANNEL = "1"


@dataclass
class Segmented:
    segments: dict[str, list[Segment]] = field(default_factory=dict)  # of each recording, in the order of their ids
    failures: dict[str, Exception] = field(default_factory=dict)


def segment_files(
    audio: StrPath | Iterable[StrPath],
    settings: Settings | Segmenter | None = None,
    *,
    track: Track = None,
    workers: Workers | None = None,
    keep_going: bool = False,
) -> Segmented:
    """With `keep_going`, a bad file is listed in `failures` and the others finish. A truncated one has segments too."""
    files, settings = recordings(audio), settings or Settings()
    if isinstance(settings, Settings):
        speaker_finder(load_model(settings.model), settings)  # a wrong model is one error, and not one for each file
        settings = GmmSegmenter(**dict(settings))
    done = Segmented()
    with workers or Workers() as pool:
        tasks = [Segmenting(Source(path, track=track), settings, pool.device) for path in files.values()]
        for (name, path), result in zip(files.items(), pool.run("segment", tasks, keep_going), strict=True):
            if isinstance(result, Exception):
                done.failures[name] = result
                continue
            done.segments[name] = result.segments
            result.report.log(path)
            if error := result.report.error(path):
                if not keep_going:
                    raise error
                done.failures[name] = error
    return done


def read_classes(path: StrPath) -> dict[str, list[Segment]]:
    """Each recording's spans in an RTTM file whose name field holds the class."""
    by_recording: dict[str, list[Segment]] = {}
    for span in read_rttm(path):
        if span.name.lower() not in KINDS:
            cause = f"{span.recording} at {span.start:g} s: the class is one of {', '.join(KINDS)}, not {span.name!r}"
            raise InputError(cause, path)
        by_recording.setdefault(span.recording, []).append(Segment(span.start, span.end, span.name.lower()))
    if not by_recording:
        raise InputError("holds no SPEAKER lines", path)
    return by_recording


def read_speakers(path: StrPath) -> dict[str, list[Segment]]:
    """Each recording's turns with words in an STM file, all as `speech`, with their speaker and sex."""
    by_recording: dict[str, list[Segment]] = {}
    for turn in read_stm(path).turns:
        spoken = by_recording.setdefault(turn.recording, [])
        if turn.text.strip() and not turn.ignored:
            spoken.append(Segment(turn.start, turn.end, "speech", turn.speaker, sex_of(turn)))
    return by_recording


def _rttm(segmentation: Segmentation, label: Label) -> str:
    sexes = {
        (recording, s.speaker): s.sex for recording, segments in segmentation.items() for s in segments if s.speaker
    }
    speakers = (speaker_info(recording, _CHANNEL, name, sex) for (recording, name), sex in sexes.items())
    return format_rttm(speakers if label == "speaker" else ()) + format_rttm(
        Span(recording, _CHANNEL, start, round(end - start, 2), name)
        for recording, segments in segmentation.items()
        for start, end, name in spans(segments, label)
    )


def _audacity(segmentation: Segmentation, label: Label) -> str:
    return "".join(
        f"{start:.2f}\t{end:.2f}\t{name}\n"
        for segments in segmentation.values()
        for start, end, name in spans(segments, label)
    )


def _pem(segmentation: Segmentation) -> str:
    return format_pem(
        Partition(recording, _CHANNEL, s.speaker or "unknown", s.start, s.end, condition_of_class(s.kind))
        for recording, segments in segmentation.items()
        for s in segments
        if s.is_speech
    )


def _json(segmentation: Segmentation) -> str:
    def described(s: Segment) -> dict[str, object]:
        return {"start": s.start, "end": s.end, "class": s.kind, "speaker": s.speaker, "sex": s.sex}

    listed = [
        {"id": name, "channel": _CHANNEL, "segments": list(map(described, segments))}
        for name, segments in segmentation.items()
    ]
    return json.dumps({"format": 1, "recordings": listed}, ensure_ascii=False, indent=1) + "\n"


def formats(label: Label = "kind") -> dict[str, Format[Segmentation]]:
    return {
        ".rttm": Format(partial(_rttm, label=label), holds_several=True),
        ".pem": Format(_pem, holds_several=True),
        ".txt": Format(partial(_audacity, label=label), holds_several=False),
        ".json": Format(_json, holds_several=True),
    }


def write_segments(path: StrPath, done: Segmented, label: Label = "kind") -> list[Path]:
    """The format follows the extension, and the files written are returned."""
    by_recording: dict[str, Segmentation] = {name: {name: segments} for name, segments in done.segments.items()}
    return write_result(path, formats(label), done.segments, by_recording, done.failures)
