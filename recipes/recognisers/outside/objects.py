"""A Python object as the recogniser: one that was registered, that a package offers, or that is named by its module."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, JsonValue
from scipy.special import log_softmax

from recipes.consent import need_consent
from recipes.engine.timing import untimed
from recipes.engine.workers import Workers
from recipes.models.language import rescoring_source
from recipes.recognisers.neural import Neural
from recipes.recognisers.neural.encoding import Encoded
from recipes.recognisers.neural.search import CtcSearch
from recipes.recognisers.outside.clips import Clip, ClipRecogniser
from recipes.recognisers.outside.timing import timed_words
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.data.audio import RATE
from recognizer.neural.timing import loudness
from recognizer.neural.tokens import Tokens, list_words
from recognizer.outside.plugged import Alternative, Answer, FrameScores, checked, find, plugged_in, version_of
from recognizer.rescoring.texts import list_from_texts
from scoring.files import InputError
from scoring.formats.passages import Passage
from scoring.spoken import spoken


class PythonObject(ClipRecogniser):
    defaults: ClassVar = {
        key: value for key, value in Neural.defaults.items() if key.startswith(("search", "rescoring"))
    }
    reads = tuple(key for key in Neural.reads if not key.startswith(("adaptation", "models.words")))

    object: str | None = Field(None, description="a name that is registered or installed, or module:name")
    options: dict[str, JsonValue] = Field({}, description="keyword arguments for the class or the function")
    input: Literal["turns", "recordings"] = Field("turns", description="`recordings` does without our segmenter")
    version: str | None = Field(None, description="by default the object's or its package's; with none, no cache")

    @property
    def hears_whole_recordings(self) -> bool:
        return self.input == "recordings"

    def check_origins(self, files: Mapping[str, Path]) -> None:
        if self.object and self.object not in plugged_in():
            need_consent("python.object", self.object, files.get("object"))
        if self.options:
            need_consent("python.options", self.options, files.get("options"))

    def check_ready(self) -> None:
        find(self.object)

    def resolved(self, device: str) -> Self:
        return self.model_copy(update={"version": self.version or version_of(self.object)})

    def caveats(self, device: str) -> list[str]:
        return [f"they come from the Python object {self.object}, whose code and models are not frozen with it"]

    def hear(self, clips: Sequence[Clip], system: SharedSettings, workers: Workers) -> list[Hypotheses | Exception]:
        version = self.resolved(workers.device).version
        calls = [Call(self.object, json.dumps(self.options), version, clip.samples) for clip in clips]
        answers = workers.together("python", _answers, calls, cached=version is not None)
        tasks = [
            Interpreting(answer, clip.samples, Neural().ctc_search(system, is_spontaneous=False))
            for clip, answer in zip(clips, answers, strict=True)
            if not isinstance(answer, Exception)
        ]
        heard = iter(workers.run("interpret", tasks))
        return [
            clip.failure(answer) if isinstance(answer, Exception) else next(heard)
            for clip, answer in zip(clips, answers, strict=True)
        ]


class Call(NamedTuple):
    name: str | None
    options: str  # as JSON
    version: str | None
    samples: np.ndarray


@lru_cache(maxsize=1)
def _instance(kind: type, options: str) -> Callable[[np.ndarray], Any]:
    return kind(**json.loads(options))


def _answers(calls: Sequence[Call]) -> Iterator[Answer | Exception]:
    """One at a time and on this thread, as the object need not be safe on several."""
    target, options = find(calls[0].name), calls[0].options
    for call in calls:
        try:
            with untimed():
                hear = (
                    _instance(target, options) if isinstance(target, type) else partial(target, **json.loads(options))
                )
            yield checked(hear(call.samples.copy()))
        except Exception as error:  # someone else's code may raise anything
            failure = InputError(f"{call.name} raised {error!r}")
            failure.__cause__ = error
            yield failure


class Interpreting(NamedTuple):
    answer: Any
    samples: np.ndarray
    search: CtcSearch

    def run(self) -> Hypotheses:
        match self.answer:
            case str(text):
                return Hypotheses(0.0, words=timed_words([Passage(text)], [self.samples]))
            case FrameScores() as frames:
                return self._searched(frames) if len(frames.scores) else Hypotheses(0.0)
            case [Alternative(), *_] as alternatives:
                return self._listed(sorted(alternatives, key=lambda line: -line.score))
        return Hypotheses(0.0, words=[w._replace(text=part) for w in self.answer for part in w.text.split()])

    def _searched(self, frames: FrameScores) -> Hypotheses:
        power, alphabet = loudness(self.samples), Tokens.of(frames.tokens, frames.blank)
        ticks = np.arange(len(frames.scores)) * len(power) // len(frames.scores)
        piece = Encoded(0, 0.0, len(self.samples) / RATE, frames.scores, ticks, power, np.zeros(len(ticks), bool))
        return self.search.hypotheses(log_softmax(frames.scores, 1), piece, alphabet, list_words((), alphabet), {})

    def _listed(self, alternatives: Sequence[Alternative]) -> Hypotheses:
        """The acoustic score is what our language model leaves of theirs, so at the search's weights theirs decide."""
        lister = self.search.lister
        texts, scores = zip(*alternatives[: lister.n], strict=True)
        hypotheses = [spoken(" ".join(text.split())).split() for text in texts]
        first = timed_words([Passage(" ".join(hypotheses[0]))], [self.samples])
        listed = list_from_texts(hypotheses, scores, np.array([word[1:3] for word in first]).reshape(-1, 2))
        language, words = rescoring_source(lister.model)(hypotheses), np.array([*map(len, hypotheses)], float)
        acoustic = listed.scores["acoustic"] - lister.lm_weight * np.asarray(language) - lister.word_penalty * words
        sources = {"acoustic": acoustic, "first_pass": language, "rescoring": language, "words": words}
        return Hypotheses(0.0, [replace(listed, scores=sources | {"fillers": np.zeros(len(words))})])
