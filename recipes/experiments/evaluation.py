"""Transcribe a corpus as a recipe says, and score the words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import scoring
from recipes.engine.timing import working_time
from recipes.engine.workers import StageTime, Workers
from recipes.experiments.given_turns import read_turns
from recipes.experiments.recipe import Evaluation
from recipes.pipeline import NO_PLUGINS, Plugins, transcribe_jobs
from recipes.recordings.jobs import Job, plan_jobs
from recipes.recordings.sources import Simulation, Source
from recipes.transcripts import Transcript
from recognizer.data.conditions import Condition
from recognizer.data.corpus import REFERENCE, Corpus, read_corpus
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.passages import Passage
from scoring.formats.uem import Region, read_uem


@dataclass(frozen=True)
class Outcome:
    settings: Evaluation
    transcript: Transcript
    result: scoring.Result
    times: dict[str, StageTime]
    sources: dict[tuple[str, str], Source]  # what was heard on each recording's channel

    @property
    def speed(self) -> float:
        """Seconds of audio for each CPU second, had nothing been shared or cached."""
        return self.transcript.seconds / max(sum(time.seconds for time in self.times.values()), 1e-6)


def evaluate(
    settings: Evaluation, workers: Workers, name: str = "", plugins: Plugins = NO_PLUGINS, keep_lists: bool = False
) -> Outcome:
    corpus, jobs, _ = rehearse(settings)
    settings = settings.resolved(workers.device)
    workers.times, before = {}, working_time()
    with workers:
        transcript = transcribe_jobs(jobs, settings, workers, plugins, keep_lists=keep_lists)
    times, workers.times = workers.times, {}
    times["choose words"] = StageTime(len(transcript.utterances), 0, working_time() - before)  # and plugged-in stages
    sources = {(job.recording, job.channel): job.source for job in jobs}
    result = score_words(settings, corpus, _words_to_score(settings, corpus, transcript), name)
    return Outcome(settings, transcript, result, times, sources)


def _words_to_score(settings: Evaluation, corpus: Corpus, transcript: Transcript) -> list[Word] | list[Passage]:
    """Stored output is scored as it stands, so that its figures are those of `hub4 score`."""
    if settings.recogniser == "stored":
        return scoring.read_output(settings.stored.file, list(corpus.audio), settings.stored.format)
    return transcript.words


def rehearse(settings: Evaluation) -> tuple[Corpus, list[Job], scoring.Result]:
    """All but the recognition, so that a mistake shows before the work is done. The result is that of no words."""
    corpus = read_corpus(settings.corpus_folder)
    settings.check_ready()
    if settings.simulate != Condition() and "stored" in (s.recogniser for s in (settings, *settings.members())):
        raise InputError(f"stored output cannot be put through the condition `{settings.simulate}`")
    return corpus, list(corpus_jobs(settings, corpus)), score_words(settings, corpus, [])


def score_words(
    settings: Evaluation,
    corpus: Corpus,
    words: list[Word] | list[Passage] | Path,
    name: str = "",
    as_written: bool = False,
) -> scoring.Result:
    """`as_written` normalises words that would not need it, unless the settings forbid that."""
    return scoring.score(
        corpus.folder / REFERENCE,
        words,
        settings.glm,
        normalise=(as_written or None) if settings.normalise else False,
        language=settings.language,
        uem=settings.uem,
        formats=("stm", None),
        name=name,
    )


def scored_alike(outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
    """If one variant's words had to be normalised, so are the others', or the normaliser would count as a gain."""

    def normalised(outcome: Outcome) -> Outcome:
        settings, corpus = outcome.settings, read_corpus(outcome.settings.corpus_folder)
        words = _words_to_score(settings, corpus, outcome.transcript)
        return replace(outcome, result=score_words(settings, corpus, words, outcome.result.name, as_written=True))

    if len({bool(outcome.result.normalisation) for outcome in outcomes.values()}) == 1:
        return outcomes
    return {name: normalised(outcome) for name, outcome in outcomes.items()}


def corpus_jobs(settings: Evaluation, corpus: Corpus) -> Iterator[Job]:
    reference, turns = corpus.folder / REFERENCE, corpus.reference.turns
    channels = {(turn.recording, turn.channel): turn.line for turn in turns}
    everything = [Region(*key, 0, float("inf"), line) for key, line in channels.items()]
    regions = read_uem(settings.uem) if settings.uem else everything
    listed_in, partitions = reference, corpus.partitions() if settings.turns == "given" else None
    if isinstance(settings.turns, Path):
        listed_in, partitions = settings.turns, read_turns(settings.turns, corpus)
    wanted = {line.recording.casefold() for line in regions}
    wanted &= wanted if partitions is None else {line.recording.casefold() for line in partitions}
    audio = {name: path for name, path in corpus.audio.items() if name.casefold() in wanted}
    starts: dict[tuple[str, str], set[float]] = {}
    for turn in turns:
        starts.setdefault((turn.recording.casefold(), turn.channel.upper()), set()).add(turn.start)
    for job in plan_jobs(audio, partitions, regions, listed_in, settings.uem or reference):
        if settings.simulate != Condition():
            cuts = tuple(sorted(starts.get((job.recording.casefold(), job.channel), ())))[1:]
            simulation = Simulation(settings.simulate, _sound_folders(settings), job.recording, cuts)
            job = replace(job, source=replace(job.source, simulation=simulation))
        yield job


def _sound_folders(settings: Evaluation) -> dict[str, Path]:
    condition = settings.simulate
    room = condition.room or None
    needs = {"music": condition.music, "noise": condition.noise, "speech": condition.babble, "rooms": room}
    folders = {name: getattr(settings.sounds, name) for name, level in needs.items() if level is not None}
    for name, folder in folders.items():
        if folder is None or not folder.is_dir():
            raise InputError(f"the condition `{condition}` needs a folder of recordings: set sounds.{name}", folder)
    return folders
