"""The way from recordings to words: segment, analyse, search, adapt, search again, rescore."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import compress
from operator import not_
from os import PathLike

from recipes.engine.workers import Workers
from recipes.layers import Overrides
from recipes.settings import System
from recipes.stages import models
from recipes.stages.analysis import Turn, find_segments
from recipes.stages.jobs import Job, plan_jobs
from recipes.stages.parts import Part, batches, parts_of
from recipes.systems import load_system
from recipes.transcripts import Heard, Transcript, Utterance, choose_words, lists_of, weights_of
from recognizer.audio import duration, recordings
from recognizer.rescoring import KnowledgeSource
from scoring.files import InputError, StrPath
from scoring.formats.pem import read_pem
from scoring.formats.uem import read_uem
from segmenter import Segment

_AHEAD = 32  # recordings that are segmented at a time, for each worker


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
    transcript, so_far = Transcript(), Transcript()  # the second is of the recording that is under way

    def fail(job: Job, error: Exception) -> None:
        if not keep_going:
            raise error
        transcript.failures[job.recording] = error

    parts = (part for found in find_turns(jobs, system, workers, plugins, fail) for part in parts_of(*found))
    for batch in batches(parts, workers.jobs):
        for job, last, heard in _transcribe_parts(batch, system, workers, plugins, keep_lists):
            if isinstance(heard, Exception):
                fail(job, heard)
                so_far = Transcript()
                continue
            so_far.extend(heard)
            if last:
                transcript.extend(so_far)
                transcript.recordings.append((job.recording, job.channel))
                so_far = Transcript()
        del job  # which may hold a part's samples
    return transcript


def find_turns(
    jobs: Sequence[Job], system: System, workers: Workers, plugins: Plugins, fail: Callable[[Job, Exception], None]
) -> Iterator[tuple[Job, list[Turn], float]]:
    """Each job's speech, as given or as the segmenter finds it, and the length of its recording."""
    for first in range(0, len(jobs), _AHEAD * workers.jobs):
        some = jobs[first : first + _AHEAD * workers.jobs]
        unknown = [job.partitions is None and system.segment for job in some]
        tasks = [(job.source, system.segmenter, workers.device) for job in compress(some, unknown)]
        segmented = iter(list(workers.map("segment", find_segments, tasks, keep_going=True)))
        paths = [(job.source.path,) for job in compress(some, map(not_, unknown))]
        measured = iter(list(workers.map("measure", duration, paths, keep_going=True)))
        for job, is_unknown in zip(some, unknown, strict=True):
            found = next(segmented if is_unknown else measured)
            if isinstance(found, Exception):
                fail(job, found)
            elif is_unknown:
                yield job, _speech(job, found, plugins), found[-1].end if found else 0.0
            elif job.partitions is None:
                yield job, _speech(job, [Segment(0, float("inf"), "speech")], plugins), found
            elif error := job.overrun(found):
                fail(job, error)
            else:
                yield job, job.within_regions(job.given_turns()), found


def _speech(job: Job, segments: list[Segment], plugins: Plugins) -> list[Turn]:
    segments = plugins.segments(job, segments) if plugins.segments else segments
    return job.within_regions(Turn(segment) for segment in segments if segment.is_speech)


def _transcribe_parts(
    parts: Sequence[Part], system: System, workers: Workers, plugins: Plugins, keep_lists: bool
) -> Iterator[tuple[Job, bool, Transcript | Exception]]:
    """For each part: its job, whether it ends that, and its words."""
    recognise = import_module(f"recipes.recognisers.{system.recogniser}").recognise
    results = recognise([part.local() for part in parts if not part.error], system, workers)
    for part in parts:
        if isinstance(recognised := part.error or next(results), Exception):
            yield part.job, part.last, recognised
            continue
        heard = Transcript(seconds=recognised.duration)
        for turn, pieces in zip(part.turns, recognised.turns, strict=True):
            pieces = [piece.shifted(part.origin) for piece in pieces] if part.origin else pieces
            if audible := turn.within(0, part.origin + recognised.duration):
                utterance = _utterance(part.job, audible, pieces, system, plugins)
                heard.utterances.append(utterance if keep_lists else utterance._replace(pieces=()))
        yield part.job, part.last, heard


def _utterance(job: Job, turn: Turn, pieces: list[Heard], system: System, plugins: Plugins) -> Utterance:
    if plugins.sources:
        pieces = [piece._replace(lists=[one.scored_by(plugins.sources) for one in piece.lists]) for piece in pieces]
    words = choose_words(job.recording, job.channel, lists_of(pieces), weights_of(system, plugins.sources), system)
    utterance = Utterance(job.recording, job.channel, turn.segment, turn.condition, words, pieces)
    return plugins.utterance(utterance) if plugins.utterance else utterance
