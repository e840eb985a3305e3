"""Several systems as one. They hear the same turns, and then vote, or the others rescore the first one's lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import Field

import scoring
from recipes.engine.workers import Workers
from recipes.knowledge import with_knowledge
from recipes.recognisers.outside.clips import shared_out
from recipes.recognisers.protocol import Recognised, RecognisedTurn, Recogniser
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses, TimedWord, Transcript, Utterance, choose_words, weights_of, written
from recognizer.rescoring import NBest
from recognizer.rescoring.agreement import Agreement
from recognizer.words.forms import Form, spoken_form
from scoring.files import InputError
from scoring.formats.ctm import Word, share_time
from scoring.text.letters import as_letters, without_stops
lazy from recipes.registry import System  # these two need this module
lazy from recipes.systems import load_system

if TYPE_CHECKING:
    BuiltIn = str
else:
    BuiltIn = Literal[*sorted(file.parent.name for file in Path(__file__).parents[1].glob("systems/*/system.toml"))]


class Combined(Recogniser):
    members: tuple[BuiltIn | Path, ...] = Field((), max_length=10, description="systems or stored output, best first")
    method: Literal["vote", "rescore"] = Field("vote", description="ROVER, or the others choose in the first's lists")
    alpha: float = Field(0.5, ge=0, le=1, description="the weight of a word's votes, against that of its confidence")
    null_confidence: float = Field(0.7, ge=0, le=1, description="of a vote for no word")
    confidence: float = Field(0.8, ge=0, le=1, description="of the words of a member that gives none")
    weight: float = Field(2.0, ge=0, description="in rescoring, of agreement with another member")

    def idle_settings(self, system: SharedSettings) -> Mapping[str, Sequence[str]]:
        unused = ["weight"] if self.method == "vote" else ["alpha", "null_confidence", "confidence"]
        return {f'combined.method is "{self.method}"': [f"combined.{name}" for name in unused]}

    def check_ready(self) -> None:
        if len(self.members) < 2:
            raise InputError('a combination needs two members or more, as in combined.members = ["neural", "whisper"]')

    def systems(self, outer: SharedSettings) -> list[System]:
        """The members. One that is built in takes its recogniser's settings, such as `whisper.model`, from `outer`."""
        members = []
        for member in self.members:
            is_output = isinstance(member, Path) and member.suffix != ".toml" and not (member / "system.toml").exists()
            system = load_system("stored", {"stored.path": member}) if is_output else load_system(member)
            if system.recogniser == outer.recogniser:
                raise InputError("a combination cannot be a member of another; list its members instead", member)
            if isinstance(member, str):
                changes = getattr(outer, system.recogniser).model_dump(exclude_defaults=True)
                system = load_system(system, {system.recogniser: changes})
            members.append(system)
        return members

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        members = self.systems(system)
        by_member = [list(member.recogniser_in_use.recognise(recordings, member, workers)) for member in members]
        for recording, results in zip(recordings, zip(*by_member, strict=True), strict=True):
            if failure := next((result for result in results if isinstance(result, Exception)), None):
                yield failure
                continue
            recognised = [result for result in results if isinstance(result, Recognised)]
            ballots = [_Ballot.of(*pair, recording, workers) for pair in zip(members, recognised, strict=True)]
            words = [_spoken(ballot.transcript()) for ballot in ballots]
            best = self.vote(words) if self.method == "vote" else self._rescore(ballots[0], words[1:])
            whole = Hypotheses(0.0, words=[TimedWord(w.text, w.start, w.end, w.confidence) for w in best])
            shares = shared_out(whole, recording.turns) if recording.turns else []
            yield Recognised([[share] for share in shares], recognised[0].duration)

    def vote(self, words: Sequence[list[Word]]) -> list[Word]:
        def with_confidence(word: Word) -> Word:
            is_probability = word.confidence is not None and 0 <= word.confidence <= 1
            return word if is_probability else word._replace(confidence=self.confidence)

        ballots = [list(map(with_confidence, member_words)) for member_words in words]
        return scoring.combine(ballots, "maximum", alpha=self.alpha, null_confidence=self.null_confidence)

    def _rescore(self, first: _Ballot, others: Sequence[list[Word]]) -> list[Word]:
        member, form = first.member, next(iter(first.transcript().forms.values()), Form())
        if any(piece.words for turn in first.turns for piece in turn.pieces):
            raise InputError(
                f"the first member must give N-best lists to be rescored, and {member.recogniser} does not"
            )

        @cache
        def as_spoken(text: str) -> list[str]:
            words = [Word("", "", 0.0, 0.0, part) for part in written(text, member)]
            return [part for word in spoken_form(words, form, "none") for part in _spelt(word.text, form)]

        def scored(listed: NBest) -> NBest:
            total = np.sum([agreement.scores(listed, as_spoken) for agreement in agreements], 0)
            return replace(listed, scores=listed.scores | {"agreement": total})

        agreements, weights = [Agreement(words) for words in others], weights_of(member)
        scale = max(weights["first_pass"] + weights["rescoring"], 1)  # a GMM's scores are on its language model's scale
        turns = [
            turn._replace(pieces=[piece._replace(lists=[*map(scored, piece.lists)]) for piece in turn.pieces])
            for turn in first.turns
        ]
        return _spoken(_Ballot(member, turns).transcript({"agreement": self.weight * scale}))


class _Ballot(NamedTuple):
    """What one member makes of one recording."""

    member: System
    turns: list[RecognisedTurn]

    @classmethod
    def of(cls, member: System, recognised: Recognised, recording: Recording, workers: Workers) -> _Ballot:
        turns = [
            RecognisedTurn(recording.name, "1", *pair) for pair in zip(recording.turns, recognised.turns, strict=True)
        ]
        return cls(member, list(with_knowledge(turns, member.knowledge_in_use, workers)))

    def transcript(self, more: Mapping[str, float] = {}) -> Transcript:
        """What the member would write by itself, with these weights beside its own."""
        member, weights = self.member, weights_of(self.member) | dict(more)
        utterances = [
            Utterance(name, channel, turn.segment, turn.condition, choose_words(name, channel, pieces, weights, member))
            for name, channel, turn, pieces in self.turns
        ]
        return Transcript(utterances=utterances).written_by(member)


def _spoken(transcript: Transcript) -> list[Word]:
    """With letters spelt alike, whether the member wrote `FBI`, `fbi` or `f b i`."""
    return [
        part
        for word in transcript.words
        for part in share_time(word, _spelt(word.text, transcript.forms[word.recording]))
    ]


def _spelt(word: str, form: Form) -> list[str]:
    return as_letters(without_stops(word)) if form.language == "en" else [word]
