"""What transcribing returns, and the last step to it: choosing each N-best list's words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from recipes.settings.shared import SharedSettings
from recognizer.data.audio import Report
from recognizer.rescoring import CUES, OWN_CUES, KnowledgeSource, NBest, with_surroundings
from recognizer.search.word_graph import WordGraph
from recognizer.words.forms import Form, Stops, spoken_form, without_unwritten
from recognizer.words.marks import noise_of
from recognizer.words.timed import TimedWord
from scoring.formats.ctm import Word
from scoring.text.identifying import identify_language
from segmenter import Segment


class Hypotheses(NamedTuple):
    """What a recogniser makes of one piece of a turn: N-best lists to be rescored, or else plain words."""

    start: float  # seconds
    lists: Sequence[NBest] = ()
    words: Sequence[TimedWord] = ()
    graph: WordGraph | None = None  # that the lists came from
    graph_words: Sequence[str] = ()  # which the graph numbers
    lost: float = 0.0  # seconds at its end that no path of the search reached

    def shifted(self, seconds: float) -> Hypotheses:
        lists = [listed.shifted(seconds) for listed in self.lists]
        words = [word._replace(start=word.start + seconds, end=word.end + seconds) for word in self.words]
        return self._replace(start=round(self.start + seconds, 2), lists=lists, words=words)

    def scored_by(self, sources: Mapping[str, KnowledgeSource]) -> Hypotheses:
        return self._replace(lists=[listed.scored_by(sources) for listed in self.lists]) if sources else self


class Utterance(NamedTuple):
    """One turn and its words."""

    recording: str
    channel: str
    segment: Segment
    condition: str  # the focus condition, where it was given
    words: list[Word]  # as the recogniser writes them
    pieces: Sequence[Hypotheses] = ()


@dataclass
class Transcript:
    recordings: list[tuple[str, str]] = field(default_factory=list)  # each id and channel that was transcribed
    seconds: float = 0.0  # of audio in them
    utterances: list[Utterance] = field(default_factory=list, repr=False)
    failures: dict[str, Exception] = field(default_factory=dict)  # by recording
    lost: float = 0.0  # seconds of speech that the search never reached, as its beams were too narrow
    forms: dict[str, Form] = field(default_factory=dict)  # by recording, each with its language
    letter_stops: Stops = "none"
    reports: dict[str, Report] = field(default_factory=dict, repr=False)  # on each recording's audio
    music: dict[str, list[Segment]] = field(default_factory=dict, repr=False)  # for captions and text to mark

    def whole(self) -> Transcript:
        """Itself, unless it has a failure, which is raised."""
        if self.failures:
            error = next(iter(self.failures.values()))
            error.add_note("Pass keep_going=True for the words that it has.")
            raise error
        return self

    def by_recording(self) -> dict[str, Transcript]:
        """The transcript of each recording that did not fail, or was only truncated."""
        parts = {name: Transcript(forms=self.forms, letter_stops=self.letter_stops) for name, _ in self.recordings}
        for name in parts.keys() & self.music.keys():
            parts[name].music[name] = self.music[name]
        for utterance in self.utterances:
            parts[utterance.recording].utterances.append(utterance)
        truncated = {name for name, report in self.reports.items() if report.truncation}
        return {name: part for name, part in parts.items() if name in truncated or name not in self.failures}

    @property
    def words(self) -> list[Word]:
        """As a CTM file has them: in spoken form, and in its order."""
        return _in_order(
            word
            for utterance in self.utterances
            for word in spoken_form(utterance.words, self.forms.get(utterance.recording, Form()), self.letter_stops)
        )

    @property
    def text(self) -> str:
        """As the recogniser writes it."""
        words = _in_order(word for utterance in self.utterances for word in utterance.words)
        return " ".join(word.text for word in words)

    def written_by(self, system: SharedSettings) -> Transcript:
        """With each recording's form. Written words lose their hesitations here, once their language is known."""
        said: dict[str, list[str]] = {}
        for utterance in self.utterances:
            said.setdefault(utterance.recording, []).extend(word.text for word in utterance.words)
        languages = {name: system.form.language or identify_language(words) for name, words in said.items()}
        utterances = self.utterances
        if system.form.is_written:
            utterances = [
                turn._replace(words=without_unwritten(turn.words, system.unwritten, languages[turn.recording]))
                for turn in utterances
            ]
        forms = {name: system.form._replace(language=language) for name, language in languages.items()}
        music = self.music if system.mark_music else {}
        return replace(self, utterances=utterances, forms=forms, music=music, letter_stops=system.letter_stops)


def _in_order(words: Iterable[Word]) -> list[Word]:
    return sorted(words, key=lambda word: word[:3])


def weights_of(system: SharedSettings, sources: Iterable[str] = ()) -> dict[str, float]:
    """The weight of each knowledge source. One that is plugged in weighs 1 unless the settings say otherwise."""
    search, given = system.search, system.rescoring.weights
    weights = given.model_dump(exclude={"others"})
    if system.rescoring.method == "none":
        weights = {
            "first_pass": search.lm_weight,
            "rescoring": 0,
            "fillers": search.lm_weight,
            "words": search.word_penalty,
        }
    if not system.models.cross_word:
        weights.pop("cross_word", None)
    return {"acoustic": 1.0} | weights | dict.fromkeys(sources, 1.0) | given.others


def lists_of(pieces: Iterable[Hypotheses]) -> list[NBest]:
    return [listed for piece in pieces for listed in piece.lists]


def written(word: str, system: SharedSettings) -> list[str]:
    """What a word of the language model is in a transcript: `let_me` and `u.s.` are two words, and a mark is none."""
    if system.form.is_written:
        return [word]
    if word in system.unwritten or noise_of(word):
        return []
    return [part for part in re.split(r"_|(?<=\b[^\W\d])\.", word.replace(".'", "'")) if part]


def words_and_cues(
    recording: str, channel: str, lists: Iterable[NBest], weights: Mapping[str, float], system: SharedSettings
) -> tuple[list[Word], np.ndarray]:
    """The winning words of consecutive lists, and (words, CUES) for their confidences."""
    winners = [pair for listed in lists for pair in zip(*listed.best(weights), strict=True)]
    words, cues = [], []
    for number, (token, evidence) in enumerate(winners):
        end = min(token.end, winners[number + 1][0].start) if number + 1 < len(winners) else token.end
        parts = written(token.text, system)
        times = np.linspace(token.start, end, len(parts) + 1).round(2).tolist()
        for part, start, stop in zip(parts, times, times[1:], strict=False):
            words.append(Word(recording, channel, start, round(stop - start, 2), part))
            cues.append(evidence)
    return words, with_surroundings(np.array(cues).reshape(-1, len(OWN_CUES)))


def choose_words(
    recording: str, channel: str, pieces: Sequence[Hypotheses], weights: Mapping[str, float], system: SharedSettings
) -> list[Word]:
    """The winner of each list, with confidences, and any plain words."""
    words, cues = words_and_cues(recording, channel, lists_of(pieces), weights, system)
    confidence = system.rescoring.confidence
    sureness = expit(cues @ [getattr(confidence, cue) for cue in CUES]).clip(0.001, 0.999).round(3).tolist()
    winners = [word._replace(confidence=value) for word, value in zip(words, sureness, strict=True)]
    return winners + [
        Word(recording, channel, round(word.start, 2), round(word.end - word.start, 2), word.text, word.confidence)
        for piece in pieces
        for word in piece.words
        if system.form.is_written or word.text not in system.unwritten
    ]
