"""The way from recordings to words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from recipes.engine.workers import Workers
from recipes.knowledge import Knowledge, with_knowledge
from recipes.recordings.batching import recognise_turns
from recipes.recordings.doubts import note_doubts
from recipes.recordings.finding import SegmentEditor, find_turns
from recipes.recordings.jobs import Job, read_jobs
from recipes.recordings.ledger import Ledger
from recipes.registry import System
from recipes.settings.layers import Overrides
from recipes.systems import system_to_run
from recipes.systems.seal import note_other_machine
from recipes.transcripts import Transcript, Utterance, choose_words, weights_of
from recognizer.data.audio import Track
from recognizer.rescoring import KnowledgeSource
from scoring.files import InputError, StrPath


@dataclass(frozen=True)
class Plugins:
    """Stages of your own. They are never cached, but what follows them is, by what they return."""

    segments: SegmentEditor | None = None  # changes the segmenter's answer
    sources: Mapping[str, KnowledgeSource] = field(default_factory=dict)  # more scores for N-best rescoring
    utterance: Callable[[Utterance], Utterance] | None = None  # changes each turn's words


NO_PLUGINS = Plugins()


def transcribe_jobs(
    jobs: Sequence[Job],
    system: System,
    workers: Workers,
    plugins: Plugins = NO_PLUGINS,
    keep_going: bool = False,
    keep_lists: bool = False,
) -> Transcript:
    """The stages, in order."""
    system.check_ready()
    note_other_machine(system, workers.device)
    sources: dict[str, Knowledge | KnowledgeSource] = {**system.knowledge_in_use, **plugins.sources}
    if unknown := ", ".join(sorted(set(system.rescoring.weights.others) - set(sources))):
        raise InputError(f"rescoring.weights.others names {unknown}, but no such source is plugged in")
    weights, ledger, utterances = weights_of(system, sources), Ledger(keep_going), []

    # 1. Segment: acoustic classes, speakers and their sex. Given turns take the segmenter's place.
    speech = find_turns(jobs, system.segmenter_in_use, plugins.segments, workers, ledger)
    # 2. Recognise: chop at pauses, search with the bigram, adapt, search again, list the N best.
    turns = recognise_turns(speech, system, workers, ledger)
    # 3. Rescore: each knowledge source scores the lists, and their weighted sum chooses the words.
    for recording, channel, turn, pieces in with_knowledge(turns, sources, workers):
        ledger.lost += sum(piece.lost for piece in pieces)
        words = choose_words(recording, channel, pieces, weights, system)
        utterance = Utterance(recording, channel, turn.segment, turn.condition, words, pieces)
        if plugins.utterance:
            utterance = plugins.utterance(utterance)
        utterances.append(utterance if keep_lists else utterance._replace(pieces=()))
    return ledger.transcript(utterances).written_by(system)


def transcribe(
    audio: StrPath | Iterable[StrPath],
    system: StrPath | System = "neural",
    settings: Overrides = (),
    *,
    track: Track = None,
    pem: StrPath | None = None,
    uem: StrPath | None = None,
    workers: Workers | None = None,
    plugins: Plugins = NO_PLUGINS,
    keep_going: bool = False,
    keep_lists: bool = False,
) -> Transcript:
    """The words of one or more recordings.

    With `keep_going`, an unreadable or truncated file is listed in the transcript's `failures` and raises nothing.
    With `keep_lists`, each utterance keeps its word graphs and N-best lists.
    """
    system, jobs = system_to_run(system, settings), read_jobs(audio, pem, uem, track)
    with workers or Workers() as pool:
        transcript = transcribe_jobs(jobs, system, pool, plugins, keep_going, keep_lists)
    note_doubts(transcript, system.recogniser_in_use.doubtful_below)
    return transcript if keep_going else transcript.whole()
