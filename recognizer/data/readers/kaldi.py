"""A Kaldi data folder: `wav.scp` and `text`, and where they exist `segments`, `utt2spk` and `spk2gender`.

wav.scp     call-A sph2pipe -f wav -p -c 1 call.sph |
segments    ann-001 call-A 0.50 2.75
text        ann-001 good evening [noise]
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from recognizer.data.readers.annotations import END, Annotation, Request, by_recording, labels, spans_of
from recognizer.data.readers.pipes import behind_command, located
from scoring.files import InputError
from scoring.formats.fields import interval, wrong_layout
from scoring.formats.kaldi import parse_kaldi
from scoring.formats.stm import Turn
from scoring.formats.trn import Utterance
from scoring.text.conventions import with_noises

_CHANNELS = {name: letter for number, letter in enumerate(ascii_uppercase) for name in (str(number), letter)}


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
        recording, channel, start, end = _segment(segments[name], timed_in) if segments else (name, "1", 0.0, END)
        line = segments[name].line if segments else line
        if recording not in audio:
            raise InputError(f"{recording} has no line in wav.scp", timed_in, line)
        speaker = speakers[name].text if speakers else name
        described = labels(sex=sexes[speaker].text if speaker in sexes else None)
        turns.append(Turn(recording, channel, speaker, start, end, described, with_noises(text), line))
    if untranscribed := [name for name in segments or audio if name not in texts]:
        request.notes.append(f"{len(untranscribed)} utterances, such as {untranscribed[0]}, have no text: left out.")
    files = {name: _audio_file(audio[name], folder / "wav.scp") for name in {turn.recording for turn in turns}}
    listings = Counter(name for name, _ in files.values())
    for whole in by_recording(turns):
        name, picked = files[whole[0].recording]
        if picked is not None:  # the two sides of a call become one recording again
            recording = Path(name).stem if listings[name] > 1 else whole[0].recording
            whole = [replace(turn, recording=recording, channel=ascii_uppercase[picked]) for turn in whole]
        for channel in sorted({turn.channel for turn in whole}):
            side = [turn for turn in whole if turn.channel == channel]
            yield Annotation(timed_in, side, located(name, folder / "wav.scp"), (Path(name).stem,), spans_of(side))


def _audio_file(row: Utterance, file: Path) -> tuple[str, int | None]:
    """The file that a line of wav.scp stands for, and the channel that it picks."""
    return behind_command(row.text, file, row.line) if row.text.endswith("|") else (row.text, None)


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


def _segment(row: Utterance, file: Path) -> tuple[str, str, float, float]:
    """The recording, channel, start and end. A fifth field counts channels from 0, as `extract-segments` does."""
    fields, line = row.text.split(), row.line or 0
    if len(fields) not in (3, 4):
        raise wrong_layout("utterance recording start end [channel]", [row.id, *fields], file, line)
    recording, start, end, *picked = fields
    if picked and picked[0] not in _CHANNELS:
        raise InputError(f"a channel is a number from 0, or a letter, not {picked[0]!r}", file, line)
    channel = _CHANNELS[picked[0]] if picked else "1"
    if end.rstrip("0").rstrip(".") == "-1":
        return recording, channel, interval(start, start, file, line)[0], END
    return recording, channel, *interval(start, end, file, line)
