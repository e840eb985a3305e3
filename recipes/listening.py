"""Recognise speech whose text is roughly known, with a language model that is biased to that text."""

from bisect import bisect, bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import lm
from lm.estimation.grammars import common_words
from recipes.engine.workers import Workers
from recipes.models.language import language_model
from recipes.pipeline import transcribe_jobs
from recipes.recordings.jobs import Job, plan_jobs
from recipes.registry import System
from recipes.transcripts import Utterance
from recognizer.data.audio import Track
from recognizer.data.corpus import REFERENCE, Corpus
from recognizer.words.forms import Form, spoken_form
from recognizer.words.matching import Piece, Script, find_pieces
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.labels import condition_of_class
from scoring.text.non_words import sound_of, words_of

_COMMON_WORDS = 3000  # stand for whatever is said that the text lacks
_TEXT_SHARE = 0.5  # of the model. With much more, a short text is heard in any speech
_WORDS_A_MODEL = 10_000  # of text. Short recordings share a model, as each has a network to compile
_MOST_ACTIVE = 2000  # HMMs, which is enough for so small a model


@dataclass(frozen=True)
class Sought:
    """A script, and what was recognised in its time."""

    recording: str
    channel: str
    script: Script
    utterances: Sequence[Utterance]  # in order

    @cached_property
    def heard(self) -> list[Word]:
        return sorted((word for utterance in self.utterances for word in utterance.words), key=lambda word: word.start)

    @cached_property
    def pieces(self) -> list[Piece]:
        return find_pieces(self.script, self.heard) if self.utterances else []

    def heard_between(self, start: float, end: float) -> list[Word]:
        """The words whose middles are there."""
        first, stop = (bisect(self.heard, time, key=lambda word: (word.start + word.end) / 2) for time in (start, end))
        return self.heard[first:stop]

    def utterance_at(self, time: float) -> Utterance:
        """The last to start by then, or the first."""
        return self.utterances[max(bisect(self.utterances, time, key=lambda said: said.segment.start) - 1, 0)]

    def turns(self) -> dict[int, Turn]:
        """The pieces as turns to be aligned, by the places of their first words."""
        turns = {}
        for piece in self.pieces:
            said, text = (
                self.utterance_at((piece.start + piece.end) / 2),
                " ".join(self.script.words[piece.first : piece.places.stop]),
            )
            speaker, condition = said.segment.speaker or "", said.condition or condition_of_class(said.segment.kind)
            turns[piece.first] = Turn(self.recording, self.channel, speaker, piece.start, piece.end, (condition,), text)
        return turns


def listen_to_turns(
    turns: Sequence[Turn], corpus: Corpus, track: Track, system: System, workers: Workers
) -> list[Sought]:
    """What was heard in each of a corpus's turns, which are given here in spoken form."""
    texts: dict[str, list[str]] = {}
    for turn in turns:
        texts.setdefault(turn.recording.casefold(), []).extend(words_of(turn))
    audio = {name: path for name, path in corpus.audio.items() if name.casefold() in texts}
    partitions = replace(corpus, reference=replace(corpus.reference, turns=list(turns))).partitions()
    jobs = plan_jobs(audio, partitions, pem=corpus.folder / REFERENCE, track=track)
    by_voice: dict[tuple[str, str, str | None], list[Utterance]] = {}
    for said in listen(jobs, {name: texts[name.casefold()] for name in audio}, system, workers):
        by_voice.setdefault((said.recording.casefold(), said.channel, said.segment.speaker), []).append(said)
    sought = []
    for turn in turns:
        voice, words = by_voice.get((turn.recording.casefold(), turn.channel.upper(), turn.speaker), []), words_of(turn)
        first, stop = (bisect_left(voice, time, key=lambda said: said.segment.start) for time in (turn.start, turn.end))
        within = [said for said in voice[first:stop] if said.segment.end <= turn.end]
        sought.append(
            Sought(turn.recording, turn.channel, Script(words, [0] * len(words), turn.start, turn.end), within)
        )
    return sought


def listen(
    jobs: Sequence[Job], texts: Mapping[str, Sequence[str]], system: System, workers: Workers
) -> list[Utterance]:
    """The jobs' turns, with words in spoken form and lower case. `texts` has the words of each job's recording.

    A recogniser that takes no language model of ours hears them unaided.
    """
    utterances = []
    for group in _groups(jobs, texts):
        words = [word for name in dict.fromkeys(job.recording for job in group) for word in texts[name]]
        with TemporaryDirectory(prefix="hub4-") as folder:
            transcript = transcribe_jobs(group, _biased(system, words, Path(folder)), workers, keep_going=True)
        for name, error in transcript.failures.items():
            if name not in transcript.reports or not transcript.reports[name].truncation:
                raise error
        for utterance in transcript.utterances:
            spoken = spoken_form(utterance.words, transcript.forms.get(utterance.recording, Form()), "none")
            utterances.append(utterance._replace(words=[word._replace(text=word.text.lower()) for word in spoken]))
    return utterances


def _groups(jobs: Sequence[Job], texts: Mapping[str, Sequence[str]]) -> Iterator[list[Job]]:
    group, words = list[Job](), 0
    for job in jobs:
        if group and words + len(texts[job.recording]) > _WORDS_A_MODEL:
            yield group
            group, words = [], 0
        group.append(job)
        words += len(texts[job.recording])
    if group:
        yield group


def _biased(system: System, words: Sequence[str], folder: Path) -> System:
    """The system with one pass of a bigram of these words, which is written in `folder`."""
    said = [word for word in words if sound_of(word) is None]
    if not said or not {"models", "models.first_pass"} & set(system.recogniser_in_use.reads):
        return system
    (folder / "text.txt").write_text(" ".join(said) + "\n", encoding="utf-8")
    bigram = lm.train(folder / "text.txt", lm.Training(order=2, quiet=True))
    background = common_words(language_model(system.models.first_pass), _COMMON_WORDS)
    lm.save(lm.mix([bigram, background], [_TEXT_SHARE, 1 - _TEXT_SHARE]), model := folder / "biased.arpa")
    changes = {
        "models": {"first_pass": model, "rescoring": model, "spontaneous": None, "mixed_in": None, "mixed_earlier": {}},
        "search": {"most_active": min(system.search.most_active, _MOST_ACTIVE), "graph_beam": 0.0},
        "adaptation": {"mllr": False},
        "rescoring": {"method": "none"},
    }
    return system.model_copy(
        update={name: getattr(system, name).model_copy(update=new) for name, new in changes.items()}
    )
