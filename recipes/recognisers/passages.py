"""What the recognisers on a pretrained model share: recordings are cut into passages, which are encoded in batches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from recipes.engine.workers import Task, Workers
from recipes.recordings.turns import Recording
from segmenter.passages import Chopped, Passage, batches, chop_turns
from segmenter.pieces import Chopping

_HELD = 3600.0  # seconds of audio in memory at a time, unless one recording is longer


class Owned(NamedTuple):
    recording: int  # its number
    passage: Passage


class Cutting(NamedTuple):
    recording: Recording
    chopping: Chopping

    def run(self) -> Chopped:
        recording, segments = self.recording, [turn.segment for turn in self.recording.turns]
        return chop_turns(recording.source.blocks(), segments, recording.turns_are_given, self.chopping)


def chop(
    recordings: Sequence[Recording], chopping: Callable[[Recording], Chopping] | Chopping, workers: Workers
) -> tuple[list[Owned], list[float | Exception]]:
    """The passages of all the recordings, and each recording's duration or the error in reading it."""
    cutting = [Cutting(each, chopping(each) if callable(chopping) else chopping) for each in recordings]
    chopped = workers.run("chop", cutting, keep_going=True, cached=False)  # samples are cheap to make again
    passages = [
        Owned(number, passage)
        for number, result in enumerate(chopped)
        if not isinstance(result, Exception)
        for passage in result.passages
    ]
    return passages, [result if isinstance(result, Exception) else result.duration for result in chopped]


def encode(passages: Sequence[Owned], task: Callable[[list[Passage]], Task], workers: Workers) -> list[Any]:
    """A result for each passage. `task(batch)` gives one for each passage of a batch, which is of one recording."""
    tasks = [
        task(batch)
        for _, together in groupby(passages, lambda owned: owned.recording)
        for batch in batches([owned.passage for owned in together])
    ]
    return list(chain(*workers.run("encode", tasks)))


def groups(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    """As many recordings at a time as may be held, with their samples and hidden states."""
    group: list[Recording] = []
    held = 0.0
    for recording in recordings:
        seconds = min(max((turn.segment.end for turn in recording.turns), default=0), _HELD)
        if group and held + seconds > _HELD:
            yield group
            group, held = [], 0.0
        group.append(recording)
        held += seconds
    if group:
        yield group
