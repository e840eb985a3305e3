"""A corpus is a folder of recordings with a `reference.stm`."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from recognizer.confinement import check_links, file_in
from recognizer.data.audio import recording_id, recordings
from scoring.files import InputError, StrPath
from scoring.formats.passages import Passage
from scoring.formats.pem import Partition
from scoring.formats.stm import Stm, Turn, read_stm
from scoring.formats.uem import Region
from scoring.labels import condition_of

REFERENCE = "reference.stm"
_NOT_AUDIO = {".stm", ".pem", ".uem", ".rttm", ".ctm", ".glm", ".trn", ".txt", ".md", ".csv", ".json", ".toml"}
_NOT_AUDIO |= {".srt", ".vtt", ".textgrid", ".lab", ".xml", ".sgml", ".sgm", ".utf", ".dtd", ".jsonl", ".scp", ".gz"}
_NOT_AUDIO |= {".doc", ".html", ".pdf", ".jpg", ".png", ".webp", ".bak"}
OVERRUN = 1.0  # seconds by which a turn may pass the end of its recording


@dataclass(frozen=True)
class Corpus:
    folder: Path
    reference: Stm
    audio: dict[str, Path]  # under the ids that the reference uses, in their order

    @property
    def spoken_turns(self) -> list[Turn]:
        """Those that have words and are scored."""
        return [turn for turn in self.reference.turns if turn.text.strip() and not turn.ignored]

    def partitions(self) -> list[Partition]:
        """The spoken turns without their words."""
        return [
            Partition(t.recording, t.channel, t.speaker, t.start, t.end, condition_of(t), t.line)
            for t in self.spoken_turns
        ]


def may_be_audio(path: Path) -> bool:
    return bool(path.suffix) and path.suffix.lower() not in _NOT_AUDIO


def visible_files(folder: StrPath) -> list[Path]:
    """The files in and under a folder, but for those in hidden folders and behind links to folders."""
    paths = []
    for above, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(above, name) for name in names if not name.startswith(".")]
    return sorted(filter(Path.is_file, paths))


def audio_files(folder: StrPath) -> list[Path]:
    """The visible files that are not of a kind of text or picture."""
    files = list(filter(may_be_audio, visible_files(folder)))
    check_links(files, Path(folder))
    return files


def read_corpus(folder: StrPath, faults: list[str] | None = None) -> Corpus:
    """Recordings are paired with the reference by id, and those that are missing are raised, or added to `faults`."""
    file = Path(folder, REFERENCE)
    if not file.is_file():
        raise InputError(f"not a corpus: a corpus is a folder of recordings with a {REFERENCE}", folder)
    reference = read_stm(file_in(folder, REFERENCE))
    if not reference.turns:
        raise InputError("there are no turns", file)
    first = {turn.recording.casefold(): turn for turn in reversed(reference.turns)}
    named = [path for path in visible_files(folder) if may_be_audio(path) and recording_id(path).casefold() in first]
    check_links(named, Path(folder))
    by_id: dict[str, Path] = {}
    for name, path in recordings(named).items():
        if by_id.setdefault(name.casefold(), path) != path:
            raise InputError(f"{by_id[name.casefold()]} and {path} would both be recording {name!r}; rename one")
    missing = sorted((turn.line, turn.recording) for key, turn in first.items() if key not in by_id)
    lines = [f"{file}:{line}: there is no audio file for {name}" for line, name in missing]
    if faults is not None:
        faults += lines
    elif lines:
        raise InputError("\n".join(lines))
    audio = {turn.recording: by_id[key] for key, turn in first.items() if key in by_id}
    return Corpus(Path(folder), reference, dict(sorted(audio.items())))


def channel_numbers(
    lines: Iterable[Turn | Partition | Region | Passage], path: StrPath | None
) -> dict[str, int | None]:
    """The audio channel, from 0, that each of one recording's channel names stands for, the names in upper case.

    A, B, ... and 1, 2, ... are separate channels. A recording that has only `1` (or `0`) is heard mixed, as None.
    """
    named = {line.channel.upper(): line.line for line in lines}
    if len(named) <= 1 and set(named) <= {"0", "1"}:
        return {next(iter(named), "1"): None}
    for name, line in named.items():
        if not re.fullmatch(r"[A-Z]|[0-9]{1,2}", name):
            raise InputError(f"a channel is a number or a letter, not {name!r}", path, line)
    return {name: int(name) - ("0" not in named) if name.isdigit() else ord(name) - ord("A") for name in sorted(named)}


def overrun(turns: Iterable[Turn | Partition], audio: Path, duration: float, path: StrPath | None) -> InputError | None:
    """The error that names each turn that ends after its recording does."""
    faults = [
        str(InputError(f"the turn ends at {turn.end:g} s, but {audio} lasts {duration:.2f} s", path, turn.line))
        for turn in turns
        if turn.end > duration + OVERRUN
    ]
    return InputError("\n".join(faults)) if faults else None
