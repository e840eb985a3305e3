"""Output that another recogniser has already written, in any format that can be scored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from recipes.engine.workers import Workers
from recipes.recognisers.outside.clips import shared_out
from recipes.recognisers.outside.timing import timed_words
from recipes.recognisers.protocol import Recognised, Recogniser
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses, TimedWord
from recognizer.data.audio import RATE
from recognizer.data.corpus import channel_numbers
from recognizer.words.forms import Form
from scoring.files import InputError
from scoring.formats.passages import Passage
from scoring.inputs import load, with_known_ids
from scoring.names import name_finder


class Stored(Recogniser):
    path: Path | None = Field(None, description="a file, or a folder with one for each recording")
    format: str | None = Field(None, description="by default told from the file, as by `hub4 score`")

    @property
    def hears_whole_recordings(self) -> bool:
        return True

    @property
    def file(self) -> Path:
        if self.path is None:
            raise InputError("there is no stored output to read; give it with --set stored.path=FILE")
        return self.path

    def form(self) -> Form:
        return Form(is_written=True)

    def check_ready(self) -> None:
        load(self.file, self.format, is_hypothesis=True)

    def caveats(self, device: str) -> list[str]:
        return ["they are stored, so it has none for any other recording"]

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        said = self._passages({recording.name for recording in recordings})
        tasks = [Placing(recording, _on_channel(said.get(recording.name, []), recording)) for recording in recordings]
        yield from workers.run("time words", tasks, keep_going=True)

    def _passages(self, names: set[str]) -> dict[str, list[Passage]]:
        """By recording. The output may be of others too, which are not being asked for."""
        side, find = load(self.file, self.format, is_hypothesis=True), name_finder(names)
        side, said = side if self.format else with_known_ids(side, names), dict[str, list[Passage]]()
        for passage in side.as_passages():
            name = min(names) if side.named_by_file and len(names) == 1 else find(passage.recording)
            said.setdefault(name or "", []).append(passage)
        return said


def _on_channel(passages: list[Passage], recording: Recording) -> list[Passage]:
    """All of them if the channels are heard mixed. What names no channel goes to the first."""
    if recording.source.channel is None:
        return passages
    numbers = channel_numbers([passage for passage in passages if passage.channel], None)
    return [passage for passage in passages if (numbers.get(passage.channel.upper()) or 0) == recording.source.channel]


class Placing(NamedTuple):
    recording: Recording
    passages: list[Passage]  # of all of it, though it may be heard in parts

    def run(self) -> Recognised:
        recording, turns = self.recording, self.recording.turns
        seconds = sum(map(len, recording.source.blocks())) / RATE
        whole = replace(recording.source, samples=None)
        heard = Hypotheses(0.0, words=timed_words(self.passages, whole.blocks())).shifted(-recording.origin)

        def is_asked_for(word: TimedWord) -> bool:
            middle = (word.start + word.end) / 2
            return any(turn.segment.start <= middle < turn.segment.end for turn in turns)

        shares = shared_out(Hypotheses(0.0, words=[*filter(is_asked_for, heard.words)]), turns) if turns else []
        return Recognised([[share] for share in shares], seconds)
