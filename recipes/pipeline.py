"""The way from recordings to words: segment, analyse, search, adapt, search again, rescore."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike

from recipes.engine.workers import Workers
from recipes.layers import Overrides
from recipes.settings import System
from recipes.stages import models
from recipes.stages.analysis import Turn, find_segments
from recipes.stages.jobs import Job, plan_jobs
from recipes.systems import load_system
from recipes.transcripts import Heard, Transcript, Utterance, choose_words, lists_of, weights_of
from recognizer.audio import recordings
from recognizer.rescoring import KnowledgeSource
from scoring.files import InputError, StrPath
from scoring.formats.pem import read_pem
from scoring.formats.uem import read_uem
from segmenter import Segment

_BATCH = 8  # recordings in memory at a time, for each worker


@dataclass(frozen=True)
class Plugins:
    """Stages of your own. They are never cached, but what follows them is, by what they return."""

    segments: Callable[[Job, list[Segment]], list[Segment]] | None = None  # changes the segmenter's answer
    sources: Mapping[str, KnowledgeSource] = field(default_factory=dict)  # more scores for N-best rescoring
    utterance: Callable[[Utterance], Utterance] | None = None  # changes each turn's words


NO_PLUGINS = Plugins()


def transcribe(
    audio: StrPath | Iterable[StrPath],
    system: StrPath | System = "neural",
    settings: Overrides = (),
    *,
    pem: StrPath | None = None,
    uem: StrPath | None = None,
    workers: Workers | None = None,
    plugins: Plugins = NO_PLUGINS,
    keep_going: bool = False,
    keep_lists: bool = False,
) -> Transcript:
    """The words of one or more recordings.

    With `keep_going`, a recording that cannot be read is listed in the transcript's `failures` and the others finish.
    With `keep_lists`, each utterance keeps its word graphs and N-best lists.
    """
    chosen = load_system(system, settings)
    files = recordings([audio] if isinstance(audio, str | PathLike) else audio)
    jobs = plan_jobs(files, None if pem is None else read_pem(pem), None if uem is None else read_uem(uem), pem, uem)
    with workers or Workers() as pool:
        return transcribe_jobs(jobs, chosen, pool, plugins, keep_going, keep_lists)


def transcribe_jobs(
    jobs: Sequence[Job],
    system: System,
    workers: Workers,
    plugins: Plugins = NO_PLUGINS,
    keep_going: bool = False,
    keep_lists: bool = False,
) -> Transcript:
    if unknown := set(system.rescoring.weights.others) - set(plugins.sources):
        raise InputError(
            f"rescoring.weights.others names {', '.join(sorted(unknown))}, but no such source is plugged in"
        )
    models.check_files(system.models)
    transcript = Transcript()

    def fail(job: Job, error: Exception) -> None:
        if not keep_going:
            raise error
        transcript.failures[job.recording] = error

    recognise = import_module(f"recipes.recognisers.{system.recogniser}").recognise
    for first in range(0, len(jobs), _BATCH * workers.jobs):
        batch = list(find_turns(jobs[first : first + _BATCH * workers.jobs], system, workers, plugins, fail))
        for (job, turns), recognised in zip(batch, recognise(batch, system, workers), strict=True):
            if error := recognised if isinstance(recognised, Exception) else job.overrun(recognised.duration):
                fail(job, error)
                continue
            transcript.recordings.append((job.recording, job.channel))
            transcript.seconds += recognised.duration
            for turn, pieces in zip(turns, recognised.turns, strict=True):
                utterance = _utterance(job, turn.until(recognised.duration), pieces, system, plugins)
                transcript.utterances.append(utterance if keep_lists else utterance._replace(pieces=()))
    return transcript


def find_turns(
    jobs: Sequence[Job], system: System, workers: Workers, plugins: Plugins, fail: Callable[[Job, Exception], None]
) -> Iterator[tuple[Job, list[Turn]]]:
    """Each job's speech: as given, or as the segmenter finds it."""
    unknown = [job for job in jobs if job.partitions is None and system.segment]
    tasks = [(job.source, system.segmenter, workers.device) for job in unknown]
    found = iter(list(workers.map("segment", find_segments, tasks, keep_going=True)))
    for job in jobs:
        if job.partitions is not None:
            yield job, job.within_regions(job.given_turns())
        elif isinstance(segments := next(found) if system.segment else [Segment(0, float("inf"), "speech")], Exception):
            fail(job, segments)
        else:
            segments = plugins.segments(job, segments) if plugins.segments else segments
            yield job, job.within_regions(Turn(segment) for segment in segments if segment.is_speech)


def _utterance(job: Job, turn: Turn, pieces: list[Heard], system: System, plugins: Plugins) -> Utterance:
    if plugins.sources:
        pieces = [piece._replace(lists=[one.scored_by(plugins.sources) for one in piece.lists]) for piece in pieces]
    words = choose_words(job.recording, job.channel, lists_of(pieces), weights_of(system, plugins.sources), system)
    utterance = Utterance(job.recording, job.channel, turn.segment, turn.condition, words, pieces)
    return plugins.utterance(utterance) if plugins.utterance else utterance
