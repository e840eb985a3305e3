"""Lhotse manifests in JSON or JSON lines, plain or gzipped: supervisions beside their recordings, or cuts.

recordings.jsonl.gz     {"id": "show1", "sources": [{"type": "file", "channels": [0], "source": "show1.wav"}], ...}
supervisions.jsonl.gz   {"id": "s1", "recording_id": "show1", "start": 0.5, "duration": 2, "channel": 0, "text": "Hi."}
"""

import json
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lm.streams import reading
from recognizer.data.readers.annotations import Annotation, Request, by_recording, labels, spans_of
from recognizer.data.readers.pipes import behind_command, located
from scoring.files import InputError, read_stream
from scoring.formats.stm import Turn
from scoring.text.conventions import from_writing, with_endings_joined
from scoring.validation import first_problem

_LISTS = ("supervisions", "segments")  # the second is what Lhotse's recipe for Broadcast News calls them


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str


class _Source(BaseModel):
    type: str
    channels: list[int]
    source: str


class _Recording(_Entry):
    sources: list[_Source] = Field(min_length=1)
    transforms: list[dict[str, Any]] | None = None


class _Supervision(_Entry):
    recording_id: str
    start: float
    duration: float = Field(ge=0)
    channel: int | list[int] = 0
    text: str | None = None
    speaker: str | None = None
    gender: str | None = None


class _Cut(_Entry):
    start: float
    recording: _Recording
    supervisions: list[_Supervision]  # timed from the cut's start


def read(request: Request) -> Iterator[Annotation]:
    files = request.files(".jsonl", ".jsonl.gz", ".json", ".json.gz")
    lists = next(filter(None, ([file for file in files if name in file.name] for name in (*_LISTS, "cuts"))), [])
    if len(lists) != 1:
        named = ", ".join(file.name for file in lists[:6]) or "none"
        cause = f"give one manifest with `supervisions`, `segments` or `cuts` in its name; found: {named}"
        raise InputError(cause, request.source)
    turns, audio, untranscribed = {}, {}, 0
    for line, supervision, recording, offset in _supervisions(request, file := request.claim(lists[0])):
        start, end = round(offset + supervision.start, 4), round(offset + supervision.start + supervision.duration, 4)
        if start < 0:
            raise InputError(f"{supervision.id} starts before its recording does", file, line)
        name, channel, path = _channel(recording, supervision.channel, file, line)
        audio[name], untranscribed = path, untranscribed + (supervision.text is None)
        if supervision.text is not None:  # a supervision that spans two cuts is listed in both
            text = from_writing(with_endings_joined(supervision.text), request.language)
            described = labels(sex=supervision.gender)
            turn = Turn(name, channel, supervision.speaker or name, start, end, described, text, line)
            turns[name, supervision.id, round(start, 2)] = turn
    if untranscribed:
        request.notes.append(f"{untranscribed} supervisions have no text: left out.")
    for whole in by_recording(turns.values()):
        for channel in sorted({turn.channel for turn in whole}):
            channel_turns, path = [turn for turn in whole if turn.channel == channel], audio[whole[0].recording]
            yield Annotation(file, channel_turns, located(path, file), (Path(path).stem,), spans_of(channel_turns))


def _supervisions(request: Request, file: Path) -> Iterator[tuple[int | None, _Supervision, _Recording, float]]:
    if not (listed := next((name for name in _LISTS if name in file.name), None)):
        for line, cut in _entries(file, _Cut):
            yield from ((line, supervision, cut.recording, cut.start) for supervision in cut.supervisions)
        return
    beside = request.claim(file.with_name(file.name.replace(listed, "recordings")))
    if not beside.is_file():
        raise InputError(f"its recordings should be listed in {beside.name}, beside it", file)
    recordings = {recording.id: recording for _, recording in _entries(beside, _Recording)}
    for line, supervision in _entries(file, _Supervision):
        if supervision.recording_id not in recordings:
            raise InputError(f"the recording {supervision.recording_id} is not in {beside.name}", file, line)
        yield line, supervision, recordings[supervision.recording_id], 0.0


def _entries[Entry: _Entry](file: Path, kind: type[Entry]) -> Iterator[tuple[int | None, Entry]]:
    with reading(file) as stream:
        text, line = read_stream(stream, file), None
    try:
        if text.lstrip().startswith("["):
            yield from ((None, kind.model_validate(entry)) for entry in json.loads(text))
            return
        for line, row in enumerate(text.split("\n"), 1):
            if row.strip():
                yield line, kind.model_validate(json.loads(row))
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", file, line or error.lineno) from None
    except RecursionError:
        raise InputError("nested too deeply to be a manifest", file, line) from None
    except ValidationError as error:
        raise InputError(first_problem(error), file, line) from None
    except ValueError as error:  # a number of thousands of digits
        raise InputError(f"not JSON: {error}", file, line) from None


def _channel(recording: _Recording, wanted: int | list[int], file: Path, line: int | None) -> tuple[str, str, str]:
    """Our recording and channel, and the audio's path. Several channels together are heard mixed."""
    numbers = [wanted] if isinstance(wanted, int) else wanted
    source = next((source for source in recording.sources if set(numbers[:1]) & set(source.channels)), None)
    if source is None:
        raise InputError(f"the recording {recording.id} has no channel {wanted}", file, line)
    if source.type not in ("file", "command") or any(t.get("name") != "Resample" for t in recording.transforms or ()):
        raise InputError(f"the recording {recording.id} is not a plain file; save its audio first", file, line)
    path, picked = behind_command(source.source, file, line) if source.type == "command" else (source.source, None)
    if len(numbers) == 1 and len(source.channels) > 1:
        picked = source.channels.index(numbers[0])
    if (picked or 0) >= len(ascii_uppercase):
        raise InputError(f"a reference can name only the first {len(ascii_uppercase)} channels of a file", file, line)
    name = recording.id if len(recording.sources) == 1 else f"{recording.id}-{source.channels[0]}"
    return name, "1" if picked is None else ascii_uppercase[picked], path
