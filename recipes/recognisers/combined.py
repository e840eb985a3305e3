"""Several systems as one. They hear the same turns, and then vote, or the others rescore the first one's lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

import scoring
from recipes.engine.workers import Workers
from recipes.recognisers.outside.clips import shared_out
from recipes.recognisers.protocol import Recognised, Recogniser
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses, TimedWord, Transcript, Utterance, choose_words, weights_of
from recognizer.rescoring.agreement import Agreement
from scoring.files import InputError
from scoring.formats.ctm import Word

if TYPE_CHECKING:
    from recipes.registry import System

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
        from recipes.systems import load_system  # here, as it needs the registry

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
        by_member = [list(member.recognise(recordings, workers)) for member in members]
        for recording, results in zip(recordings, zip(*by_member, strict=True), strict=True):
            heard = [result for result in results if isinstance(result, Recognised)]
            if len(heard) < len(results):
                yield next(result for result in results if isinstance(result, Exception))
                continue
            words = [_words(recording, result, member) for result, member in zip(heard, members, strict=True)]
            best = (
                self.vote(words) if self.method == "vote" else self._rescore(recording, heard[0], members[0], words[1:])
            )
            whole = Hypotheses(0.0, words=[TimedWord(w.text, w.start, w.end, w.confidence) for w in best])
            shares = shared_out(whole, recording.turns) if recording.turns else []
            yield Recognised([[share] for share in shares], heard[0].duration)

    def vote(self, words: Sequence[list[Word]]) -> list[Word]:
        def with_confidence(word: Word) -> Word:
            is_probability = word.confidence is not None and 0 <= word.confidence <= 1
            return word if is_probability else word._replace(confidence=self.confidence)

        ballots = [list(map(with_confidence, member_words)) for member_words in words]
        return scoring.combine(ballots, "maximum", alpha=self.alpha, null_confidence=self.null_confidence)

    def _rescore(
        self, recording: Recording, first: Recognised, member: System, others: Sequence[list[Word]]
    ) -> list[Word]:
        agreements = [Agreement(words) for words in others]

        def scored(piece: Hypotheses) -> Hypotheses:
            if piece.words:
                raise InputError(
                    f"the first member must give N-best lists to be rescored, and {member.recogniser} does not"
                )
            totals = [np.sum([agreement.scores(listed) for agreement in agreements], 0) for listed in piece.lists]
            pairs = zip(piece.lists, totals, strict=True)
            return piece._replace(
                lists=[replace(listed, scores=listed.scores | {"agreement": total}) for listed, total in pairs]
            )

        weights = weights_of(member)
        scale = max(weights["first_pass"] + weights["rescoring"], 1)  # a GMM's scores are on its language model's scale
        rescored = first._replace(turns=[list(map(scored, pieces)) for pieces in first.turns])
        return _words(recording, rescored, member, {"agreement": self.weight * scale})


def _words(recording: Recording, heard: Recognised, member: System, more: Mapping[str, float] = {}) -> list[Word]:
    """What the member would write in a CTM by itself, with these weights beside its own."""
    name, weights = recording.name, weights_of(member) | dict(more)
    utterances = [
        Utterance(name, "1", turn.segment, turn.condition, choose_words(name, "1", pieces, weights, member))
        for turn, pieces in zip(recording.turns, heard.turns, strict=True)
    ]
    return replace(Transcript(utterances=utterances).written_by(member), letter_stops="none").words
