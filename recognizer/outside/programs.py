"""Run an outside program on WAV files. Its arguments never pass through a shell."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile

from recognizer.data.audio import RATE
from recognizer.outside import printed
from scoring.files import InputError, read_stream
from scoring.formats.passages import Passage
from scoring.names import read_output

AUDIO, FILES, LIST, OUT = "{audio}", "{files}", "{list}", "{out}"
_PATIENCE, _SLOWEST = 600.0, 20.0  # the default time-out: so many seconds, and so many for each second of audio
_LAST_WORDS = 300  # bytes of standard error that a message quotes


class Program(NamedTuple):
    arguments: list[str]
    files: list[Path]  # that the arguments name, so that an edit to a script changes the cache's key
    version: str
    format: str | None
    timeout: float | None  # seconds for each WAV file

    def uses(self, *placeholders: str) -> bool:
        return any(placeholder in argument for argument in self.arguments for placeholder in placeholders)


class Request(NamedTuple):
    program: Program
    samples: np.ndarray

    def run(self) -> list[Passage]:
        with _workplace([self.samples]) as place:
            if failure := _execute(self.program, place, len(self.samples) / RATE):
                raise InputError(failure)
            if self.program.uses(OUT):
                return _written(self.program, place, place.audio[0])
            return printed.about_one(place.printed(), self.program.format)


def run_batch(requests: Sequence[Request]) -> Iterator[list[Passage] | Exception]:
    """One run of the program for all. If it fails, what it had finished is still given."""
    program = requests[0].program
    with _workplace([request.samples for request in requests]) as place:
        failure = _execute(program, place, sum(len(request.samples) for request in requests) / RATE)
        said = _written_for_each(program, place) if program.uses(OUT) else _printed_for_each(program, place, failure)
    if failure:
        said = {stem: result for stem, result in said.items() if not isinstance(result, Exception)}
        last = said[next(reversed(said))] if said else None
        ends_in_line_of_text = not program.uses(OUT) and isinstance(last, list) and not last[0].words
        if said and (len(said) == len(requests) or not ends_in_line_of_text):
            said.popitem()  # it may have been at work on this one
    for file in place.audio:
        yield said.get(file.stem, InputError(failure) if failure else [])


def _printed_for_each(program: Program, place: _Workplace, failure: str | None) -> dict[str, list[Passage] | Exception]:
    try:
        text = place.printed()
        return {**printed.about_many(text[: text.rfind("\n") + 1] if failure else text, program.format, place.audio)}
    except InputError as error:
        return {file.stem: error for file in place.audio}


def _written_for_each(program: Program, place: _Workplace) -> dict[str, list[Passage] | Exception]:
    said: dict[str, list[Passage] | Exception] = {}
    for file in place.audio:
        try:
            said[file.stem] = _written(program, place, file)
        except InputError as error:
            said[file.stem] = error
    return said


class _Workplace(NamedTuple):
    folder: Path
    audio: list[Path]

    def printed(self) -> str:
        return read_stream((self.folder / "stdout").open("rb"), "its output")


@contextmanager
def _workplace(clips: Sequence[np.ndarray]) -> Iterator[_Workplace]:
    with TemporaryDirectory(prefix="hub4-") as name:
        place = _Workplace(Path(name), [Path(name, f"clip{number:05}.wav") for number in range(len(clips))])
        for file, samples in zip(place.audio, clips, strict=True):
            soundfile.write(file, samples / max(abs(samples).max(), 1.0), RATE, "PCM_16")
        (place.folder / "list.txt").write_text("".join(f"{file}\n" for file in place.audio), encoding="utf-8")
        (place.folder / "out").mkdir()
        yield place


def _written(program: Program, place: _Workplace, audio: Path) -> list[Passage]:
    """What the program wrote for one file. Of several formats, the one with the most in it is read."""
    (alone := place.folder / audio.stem).mkdir()
    for file in (place.folder / "out").glob(f"{audio.stem}.*"):
        file.rename(alone / file.name)
    if not (files := list(alone.iterdir())):
        raise InputError(f"{program.arguments[0]} wrote no file named after {audio.name} in {OUT}")
    return read_output(alone, format=program.format or ("text" if all(f.suffix == ".txt" for f in files) else None))


def _execute(program: Program, place: _Workplace, seconds: float) -> str | None:
    """Why the program failed, if it did. Nothing that it started outlives it."""
    folder, arguments = place.folder, list[str]()
    for argument in program.arguments:
        for placeholder, path in {AUDIO: place.audio[0], LIST: folder / "list.txt", OUT: folder / "out"}.items():
            argument = argument.replace(placeholder, str(path))
        arguments += map(str, place.audio) if argument == FILES else [argument]
    limit = program.timeout * len(place.audio) if program.timeout else _PATIENCE + _SLOWEST * seconds
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, process_group=0
            )
        except OSError as error:
            return f"{arguments[0]} cannot be started: {error.strerror}"
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            return f"{arguments[0]} was stopped after {limit:g} s; command.timeout allows it longer"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if not status:
        return None
    ending = f"was killed by signal {-status}" if status < 0 else f"failed with status {status}"
    complaint = (folder / "stderr").read_bytes().strip()[-_LAST_WORDS:].decode(errors="replace").splitlines()[-1:]
    return ": ".join([f"{arguments[0]} {ending}", *complaint])
