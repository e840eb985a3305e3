"""What these recognisers share: recordings are cut into clips, and each clip's words go back to their turns."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from recipes.engine.workers import Workers
from recipes.recognisers.passages import chop, groups
from recipes.recognisers.protocol import Place, Recognised, Recogniser, by_turn
from recipes.recordings.turns import Recording, Turn
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses, TimedWord
from recognizer.data.audio import RATE
from recognizer.front_end.spectra import FRAME_RATE, HOP
from recognizer.rescoring import NBest
from recognizer.words.forms import Form
from scoring.files import InputError
from scoring.text.languages import language_code
from segmenter.passages import NOBODY, Passage
from segmenter.pieces import Chopping

Language = Annotated[str, AfterValidator(language_code)]  # `es`, also for `ES` or `es-MX`
_UNCHOPPED = Chopping("fixed", 0.0, 1e6)
_MARGIN = 25  # hundredths of a second that are heard on each side of a short turn, lest its words be cut


class Clip(NamedTuple):
    """What a recogniser hears in one go: a turn, a piece of a long one, or several short turns that meet."""

    recording: Recording
    start: float  # seconds into it
    samples: np.ndarray
    turns: list[int]

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def __str__(self) -> str:
        start = self.recording.origin + self.start
        return f"{self.recording.name} from {start:.2f} to {start + self.seconds:.2f} s"

    def failure(self, cause: Exception) -> InputError:
        error = InputError(f"{self}: {cause}")
        error.__cause__ = cause.__cause__  # the traceback of someone's own code, for a caller in Python
        return error


def _clip(recording: Recording, passage: Passage) -> Clip | None:
    """Without the surroundings that a CTC model would hear, since their words could not be told from the turn's."""
    if not (spans := [span for span in passage.spans if span.turn != NOBODY]):
        return None
    first, last = max(spans[0].first - _MARGIN, 0), spans[-1].last + _MARGIN
    samples = passage.samples[first * HOP : last * HOP]
    return Clip(recording, (passage.start + first) / FRAME_RATE, samples, [span.turn for span in spans])


class ClipRecogniser(Recogniser):
    """One that hears clips, and knows nothing of turns."""

    @abstractmethod
    def hear(self, clips: Sequence[Clip], system: SharedSettings, workers: Workers) -> list[Hypotheses | Exception]:
        """A result for each clip, with times from the clip's start."""

    def form(self) -> Form:
        return Form(is_written=True)  # which does no harm to words that are as spoken

    def idle_settings(self, system: SharedSettings) -> Mapping[str, Sequence[str]]:
        return {f"{system.recogniser} hears the audio as it is": ["levelling"]}

    def chopping(self, system: SharedSettings, turns_are_given: bool) -> Chopping:
        return _UNCHOPPED if self.hears_whole_recordings else system.chopper

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        for group in groups(recordings):
            passages, outcomes = chop(group, lambda each: self.chopping(system, each.turns_are_given), workers)
            clips = [(number, clip) for number, passage in passages if (clip := _clip(group[number], passage))]
            pieces = []
            for (number, clip), result in zip(
                clips, self.hear([clip for _, clip in clips], system, workers), strict=True
            ):
                if not isinstance(result, Exception):
                    shares = shared_out(result.shifted(clip.start), [clip.recording.turns[n] for n in clip.turns])
                    pieces += [(Place(number, turn), share) for turn, share in zip(clip.turns, shares, strict=True)]
                elif not isinstance(outcomes[number], Exception):
                    outcomes[number] = result  # a recording fails with its first clip that does
            yield from by_turn(group, outcomes, pieces)


def shared_out(heard: Hypotheses, turns: Sequence[Turn]) -> list[Hypotheses]:
    """Each turn's share of some words or lists: those whose middles are in it, or nearest to it."""
    if len(turns) == 1:
        return [heard]
    starts, ends = np.array([(turn.segment.start, turn.segment.end) for turn in turns]).T

    def nearest(start: float, end: float) -> int:
        return int(np.maximum(starts - (start + end) / 2, (start + end) / 2 - ends).argmin())

    words: list[list[TimedWord]] = [[] for _ in turns]
    lists: list[list[NBest]] = [[] for _ in turns]
    for word in heard.words:
        words[nearest(word.start, word.end)].append(word)
    for listed in heard.lists:
        if listed.tokens:
            lists[nearest(min(t.start for t in listed.tokens), max(t.end for t in listed.tokens))].append(listed)
    return [
        Hypotheses(max(heard.start, turn.segment.start), its_lists, its_words)
        for turn, its_lists, its_words in zip(turns, lists, words, strict=True)
    ]
