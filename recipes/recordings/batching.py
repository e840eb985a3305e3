"""Give a recogniser a few recordings at a time, so that the cores are busy and memory is bounded."""

from collections.abc import Iterable, Iterator, Sequence

from recipes.engine.workers import Workers
from recipes.recognisers.protocol import RecognisedTurn
from recipes.recordings import parts
from recipes.recordings.ledger import Ledger
from recipes.recordings.parts import Part
from recipes.registry import System

_PARTS_HELD = 3  # of long recordings; their samples are in memory
_RECORDINGS_A_CORE = 32


def recognise_turns(jobs: Iterable[Part], system: System, workers: Workers, ledger: Ledger) -> Iterator[RecognisedTurn]:
    """Each turn of these whole jobs, with the hypotheses of the system's recogniser."""
    for batch in batches((part for job in jobs for part in parts.parts_of(job)), workers.jobs):
        yield from _recognise_batch(batch, system, workers, ledger)


def _recognise_batch(
    batch: Sequence[Part], system: System, workers: Workers, ledger: Ledger
) -> Iterator[RecognisedTurn]:
    recordings = [part.as_recording() for part in batch if not part.error]
    results = iter(system.recogniser_in_use.recognise(recordings, system, workers))
    for part in batch:
        if isinstance(recognised := part.error or next(results), Exception):
            ledger.fail(part.job, recognised)
            continue
        ledger.hear(part.job, recognised.duration)
        for turn, pieces in zip(part.turns, recognised.turns, strict=True):
            if audible := turn.within(0, part.origin + recognised.duration):
                pieces = [piece.shifted(part.origin) for piece in pieces] if part.origin else pieces
                yield RecognisedTurn(part.job.recording, part.job.channel, audible, pieces)


def batches(waiting: Iterable[Part], cores: int) -> Iterator[list[Part]]:
    """As many parts as keep the cores busy: a part's length for each, but at most an hour of long recordings."""
    batch: list[Part] = []
    for part in waiting:
        batch.append(part)
        if (
            len(batch) >= _RECORDINGS_A_CORE * cores
            or sum(held.seconds for held in batch) >= max(cores, _PARTS_HELD) * parts.LONGEST
            or sum(held.job.source.samples is not None for held in batch) >= _PARTS_HELD
        ):
            yield batch
            batch.clear()  # so that its samples are freed before the next are read
    if batch:
        yield batch
