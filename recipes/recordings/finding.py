"""Find each job's turns: those that were given, the segmenter's, or the whole recording."""

from collections.abc import Callable, Iterator, Sequence

from recipes.engine.workers import Workers
from recipes.recordings.jobs import Job
from recipes.recordings.ledger import Ledger
from recipes.recordings.parts import Part
from recipes.recordings.sources import Measuring
from recipes.recordings.turns import Turn
from recipes.segmenters import SegmentedAudio, Segmenter, Segmenting
from segmenter import Segment

SegmentEditor = Callable[[Job, list[Segment]], list[Segment]]
_AHEAD = 32  # recordings that are segmented at a time, for each worker
_ALL_SPEECH = Segment(0, float("inf"), "speech")


def find_turns(
    jobs: Sequence[Job], segmenter: Segmenter | None, edit: SegmentEditor | None, workers: Workers, ledger: Ledger
) -> Iterator[Part]:
    """Each job that can be read, whole, with its turns."""
    for first in range(0, len(jobs), _AHEAD * workers.jobs):
        some = jobs[first : first + _AHEAD * workers.jobs]
        segmenting = [
            Segmenting(job.source, segmenter, workers.device) for job in some if segmenter and job.partitions is None
        ]
        files = dict.fromkeys(_measuring(job) for job in some if not segmenter or job.partitions is not None)
        segmented = iter(workers.run("segment", segmenting, keep_going=True))
        measured = dict(zip(files, workers.run("measure", list(files), keep_going=True), strict=True))
        for job in some:
            result = next(segmented) if segmenter and job.partitions is None else measured[_measuring(job)]
            if isinstance(result, Exception):
                ledger.fail(job, result)
                continue
            segments, report = result if isinstance(result, SegmentedAudio) else ([_ALL_SPEECH], result)
            ledger.open(job, report, segments)
            if job.partitions is None:
                yield Part(job, _speech(job, segments, edit), report.seconds)
            elif error := job.overrun(report.reach):
                ledger.fail(job, error)
            else:
                yield Part(job, job.within_regions(job.given_turns()), report.seconds)


def _measuring(job: Job) -> Measuring:
    """A file is measured once for all its channels."""
    return Measuring(job.source.path, job.source.track)


def _speech(job: Job, segments: list[Segment], edit: SegmentEditor | None) -> list[Turn]:
    segments = edit(job, segments) if edit else segments
    return job.within_regions(Turn(segment) for segment in segments if segment.is_speech)
