"""Any program that takes WAV files and prints their words."""

import logging
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import repeat
from os.path import isfile
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from recipes.consent import need_consent
from recipes.engine.timing import timed_elsewhere
from recipes.engine.workers import Workers
from recipes.recognisers.outside.clips import Clip, ClipRecogniser
from recipes.recognisers.outside.timing import with_times
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.outside.programs import AUDIO, FILES, LIST, Program, Request, run_batch
from scoring.files import InputError
from scoring.formats.passages import Passage
from scoring.formats.registry import FORMATS

_MOST_FAILURES = 3  # in a row, after which the other clips are not tried
_SHELLS = ("|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null", ">/dev/null")


class Command(ClipRecogniser):
    run: str | None = Field(None, description="the program and its arguments, with {audio}, {files} or {list}")
    input: Literal["turns", "recordings"] = Field("turns", description="`recordings` does without our segmenter")
    format: str | None = Field(None, description="of what it prints, if that is not plain to see")
    timeout: float | None = Field(None, gt=0, description="seconds for each WAV file")
    version: str = Field("", description="change it when something changes that the arguments do not name")

    @field_validator("run")
    @classmethod
    def _takes_audio(cls, run: str | None) -> str | None:
        if run is not None:
            arguments = shlex.split(run)
            if (AUDIO in run) == (FILES in arguments or LIST in run):
                raise ValueError(f"should have {AUDIO}, for one WAV file at a time, or else {FILES} or {LIST}, for all")
            if operator := next((argument for argument in arguments if argument in _SHELLS), None):
                raise ValueError(f"has {operator}, but no shell reads it; put the command in a script")
        return run

    @field_validator("format")
    @classmethod
    def _is_known(cls, format: str | None) -> str | None:
        if format not in (None, *FORMATS):
            raise ValueError(f"should be one of {', '.join(FORMATS)}")
        return format

    @property
    def hears_whole_recordings(self) -> bool:
        return self.input == "recordings"

    def check_origins(self, files: Mapping[str, Path]) -> None:
        if self.run:
            need_consent("command.run", self.run, files.get("run"))

    def check_ready(self) -> None:
        self._program()

    def caveats(self, device: str) -> list[str]:
        return [f"they come from the command `{self.run}`, whose program and models are not frozen with it"]

    def hear(self, clips: Sequence[Clip], system: SharedSettings, workers: Workers) -> list[Hypotheses | Exception]:
        program = self._program()
        requests = [Request(program, clip.samples) for clip in clips]
        results = (
            _one_by_one(requests, workers)
            if program.uses(AUDIO)
            else workers.together("command", _all_at_once, requests)
        )
        said = [
            clip.failure(result) if isinstance(result, Exception) else result
            for clip, result in zip(clips, results, strict=False)
        ]
        if clips and not any(isinstance(result, Exception) or any(p.text for p in result) for result in said):
            logging.getLogger("hub4").warning("%s printed no word for any of %d clips", self.run, len(clips))
        return with_times(clips, said, workers)

    def _program(self) -> Program:
        if not self.run:
            raise InputError("there is no command to run; give one, as in --set command.run='my-asr {audio}'")
        name, *arguments = (str(Path.home()) + word[1:] if word[:2] == "~/" else word for word in shlex.split(self.run))
        if not (program := shutil.which(name)):
            raise InputError(f"command.run names {name}, which is no program on this machine")
        named = [program, *(part for argument in arguments for part in (argument, argument.partition("=")[2]))]
        files = [Path(path).absolute() for path in named if isfile(path)]  # noqa: PTH113 - an argument may be any text
        return Program([name, *arguments], files, self.version, self.format, self.timeout)


def _all_at_once(requests: Sequence[Request]) -> Iterator[list[Passage] | Exception]:
    with timed_elsewhere():
        results = list(run_batch(requests))
    yield from results


def _alone(request: Request) -> list[Passage]:
    with timed_elsewhere():
        return request.run()


def _one_by_one(requests: Sequence[Request], workers: Workers) -> Iterator[list[Passage] | Exception]:
    failures = 0
    with closing(workers.map("command", _alone, [(request,) for request in requests], True)) as results:
        for result in results:
            yield result
            failures = failures + 1 if isinstance(result, Exception) else 0
            if failures == _MOST_FAILURES:
                break
    yield from repeat(InputError(f"not tried, as the command had failed {_MOST_FAILURES} times in a row"))
