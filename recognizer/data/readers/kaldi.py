"""A Kaldi data folder: `wav.scp` and `text`, and where they exist `segments`, `utt2spk` and `spk2gender`.

wav.scp     call-A sph2pipe -f wav -p -c 1 call.sph |
segments    ann-001 call-A 0.50 2.75
text        ann-001 good evening [noise]
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from recognizer.data.readers.annotations import END, Annotation, Request, by_recording, labels, spans_of
from recognizer.data.readers.pipes import behind_command, located
from scoring.files import InputError
from scoring.formats.fields import interval, wrong_layout
from scoring.formats.kaldi import parse_kaldi
from scoring.formats.stm import Turn
from scoring.formats.trn import Utterance
from scoring.text.conventions import with_noises


def read(request: Request) -> Iterator[Annotation]:
    folder = request.source
    if not (folder / "wav.scp").is_file() or not (folder / "text").is_file():
        raise InputError("a Kaldi data folder holds wav.scp and text", folder)
    audio, texts, segments, speakers, sexes = (
        _table(request, folder / name) for name in ("wav.scp", "text", "segments", "utt2spk", "spk2gender")
    )
    turns, timed_in = [], folder / ("segments" if segments else "text")
    for name, text, line in texts.values():
        for table, file in ((segments, "segments"), (speakers, "utt2spk")):
            if table and name not in table:
                raise InputError(f"{name} has no line in {file}", folder / "text", line)
        recording, start, end = _segment(segments[name], timed_in) if segments else (name, 0.0, END)
        line = segments[name].line if segments else line
        if recording not in audio:
            raise InputError(f"{recording} has no line in wav.scp", timed_in, line)
        speaker = speakers[name].text if speakers else name
        described = labels(sex=sexes[speaker].text if speaker in sexes else None)
        turns.append(Turn(recording, "1", speaker, start, end, described, with_noises(text), line))
    if untranscribed := [name for name in segments or audio if name not in texts]:
        request.notes.append(f"{len(untranscribed)} utterances, such as {untranscribed[0]}, have no text: left out.")
    for own in by_recording(turns):
        _, entry, line = audio[own[0].recording]
        name, channel = behind_command(entry, folder / "wav.scp", line) if entry.endswith("|") else (entry, None)
        if channel is not None:  # the two sides of a call become one recording again
            own = [replace(turn, recording=Path(name).stem, channel="AB"[channel]) for turn in own]
        yield Annotation(timed_in, own, located(name, folder / "wav.scp"), (Path(name).stem,), spans_of(own))


def _table(request: Request, file: Path) -> dict[str, Utterance]:
    table: dict[str, Utterance] = {}
    for row in parse_kaldi(request.text(file), file) if file.is_file() else ():
        if table.setdefault(row.id, row) is not row:
            raise InputError(f"{row.id} is on line {table[row.id].line} too", file, row.line)
        if not row.text and file.name != "text":
            raise InputError(f"nothing follows {row.id}", file, row.line)
    if file.is_file() and not table:
        raise InputError("the file is empty", file)
    return table


def _segment(row: Utterance, file: Path) -> tuple[str, float, float]:
    fields, line = row.text.split(), row.line or 0
    if len(fields) != 3:
        raise wrong_layout("utterance recording start end", [row.id, *fields], file, line)
    recording, start, end = fields
    if end.rstrip("0").rstrip(".") == "-1":
        return recording, interval(start, start, file, line)[0], END
    return recording, *interval(start, end, file, line)
