"""Find each transcript's recording, and bring it into the corpus."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from recipes.preparation.checking import all_of, first_line
from recognizer.confinement import is_inside, unvouched, vouch_for_links
from recognizer.data.corpus import may_be_audio, visible_files
from recognizer.data.readers.annotations import Annotation, Request
from scoring.files import InputError, real


def plain_id(name: str) -> str:
    """An id that can be one field of a NIST file, and a file's name."""
    return re.sub(r"[\s/\\\0]|^[.;]", "_", name.strip()) or "_"


def audio_of(annotations: Iterable[Annotation]) -> dict[str, Path]:
    return {annotation.turns[0].recording: annotation.audio for annotation in annotations if annotation.audio}


def passed_over(annotations: Sequence[Annotation], request: Request) -> Iterator[str]:
    """A note of the files that are named like the transcripts, and gave no turn."""
    used = {annotation.file for annotation in annotations}
    alike = request.files(*{file.suffix.lower() for file in used if file.suffix})
    if others := [file for file in alike if file not in used]:
        yield f"{len(others)} files, such as {others[0]}, hold no transcribed speech of this kind: passed over."


def paired(annotations: Sequence[Annotation], place: Path, request: Request, is_ldc: bool) -> list[Annotation]:
    """Each transcript with the audio that it names, or else with the file in `place` that has its id or an alias.

    LDC pads some names with `_`, and a transcript's file name is more often right than the id inside it.
    """

    def key(name: str) -> str:
        return plain_id(name).casefold().rstrip("_" if is_ldc else "")

    if all(annotation.audio and annotation.audio.is_file() for annotation in annotations):
        return list(annotations)
    files: dict[str, dict[Path, Path]] = {}
    for path in filter(may_be_audio, visible_files(place)) if place.is_dir() else [place]:
        if path not in request.texts:
            files.setdefault(key(path.stem), {})[path.resolve()] = path
    pairs = []
    for annotation in annotations:
        names = map(
            key, [*([annotation.file.stem] if is_ldc else []), annotation.turns[0].recording, *annotation.aliases]
        )
        fitting = list(next((files[name] for name in names if name in files), {}).values())
        if annotation.audio and annotation.audio.is_file():
            fitting = [annotation.audio]
        if len(fitting) > 1:
            raise InputError(
                f"{fitting[0]} and {fitting[1]} could both be its recording; give --audio", annotation.file
            )
        if fitting and annotation.audio is None:  # its id is that which `hub4 transcribe` would give the file
            annotation = replace(
                annotation, turns=[replace(turn, recording=plain_id(fitting[0].stem)) for turn in annotation.turns]
            )
        pairs.append(replace(annotation, audio=fitting[0] if fitting else annotation.audio))
    used = {annotation.audio.resolve() for annotation in pairs if annotation.audio}
    if used and (spare := [path for named in files.values() for file, path in named.items() if file not in used]):
        request.notes.append(f"{len(spare)} files, such as {spare[0]}, have no transcript: left out.")
    return pairs


def check_reach(annotations: Iterable[Annotation], folders: Sequence[Path]) -> None:
    """A stranger's manifest or link must not bring the user's own recordings into a corpus."""
    heard = {
        annotation.audio: annotation for annotation in annotations if annotation.audio and annotation.audio.is_file()
    }
    if outside := [path for path in unvouched(heard) if not is_inside(path, *folders)]:
        common = os.path.commonpath([real(path).parent for path in outside])
        cause = f"the recording {real(outside[0])} is not in {' or '.join(map(str, folders))}"
        raise InputError(f"{cause}; if it is meant, give --audio {common}", heard[outside[0]].file)


def with_audio(annotations: Sequence[Annotation], partial: bool, notes: list[str]) -> list[Annotation]:
    kept = [annotation for annotation in annotations if annotation.audio and annotation.audio.is_file()]
    lacking = [annotation for annotation in annotations if not (annotation.audio and annotation.audio.is_file())]
    if lacking and not (partial and kept):
        lines = [
            InputError(
                f"there is no audio file {annotation.audio or f'for {annotation.turns[0].recording}'}",
                annotation.file,
                first_line(annotation),
            )
            for annotation in lacking
        ]
        raise all_of(lines, "Give --audio FOLDER, or --partial to go on without them.")
    if lacking:
        notes.append(f"{len(lacking)} transcripts, such as {lacking[0].turns[0].recording}, have no audio: left out.")
    return kept


def take_audio(audio: Mapping[str, Path], folder: Path, copy: bool) -> None:
    for recording, path in audio.items():
        if not path.is_relative_to(folder):
            target = folder / (plain_id(recording) + (path.suffix if may_be_audio(path) else ".audio"))
            (shutil.copyfile if copy else os.symlink)(real(path), target)
    vouch_for_links(folder)
