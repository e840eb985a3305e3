"""N-best lists and word graphs as files that a user can keep."""

import glob
import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator

from recipes.registry import System
from recipes.transcripts import Hypotheses, Transcript, Utterance, lists_of
from recognizer.data.audio import MOST_HOURS
from recognizer.rescoring import KnowledgeSource, NBest, Token
from recognizer.search.slf import format_slf
from scoring.dispatch import sparing
from scoring.files import InputError, StrPath, read_text, write_text
from scoring.guard import guarded, will_write_in
from scoring.validation import first_problem
from segmenter import Segment

_HEADER = {"kind": "hub4 N-best lists", "format": 1}


class _Header(BaseModel):
    kind: str = ""
    format: int = 0


class _List(BaseModel, allow_inf_nan=False):
    before: list[str]
    after: list[str]
    tokens: list[Token]
    hypotheses: list[list[NonNegativeInt]] = Field(min_length=1)
    scores: dict[str, list[float]]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if any(len(values) != len(self.hypotheses) for values in self.scores.values()):
            raise ValueError("each knowledge source needs one score for each hypothesis")
        if any(token >= len(self.tokens) for hypothesis in self.hypotheses for token in hypothesis):
            raise ValueError("a hypothesis names a token that is not there")
        if not all(-1 <= token.start <= token.end <= MOST_HOURS * 3600 for token in self.tokens):
            raise ValueError("a token's times are impossible")
        return self

    def as_nbest(self) -> NBest:
        scores = {name: np.array(values) for name, values in self.scores.items()}
        return NBest(self.before, self.after, self.tokens, self.hypotheses, scores)


class _Turn(BaseModel, allow_inf_nan=False):
    recording: str
    channel: str
    segment: Segment
    condition: str
    lists: list[_List]


@guarded()
def write_lists(path: StrPath, transcript: Transcript) -> None:
    """JSON lines: a header, then one line for each turn. The transcript must have kept its lists."""
    if transcript.text and not any(lists_of(utterance.pieces) for utterance in transcript.utterances):
        logging.getLogger("hub4").warning("%s has no hypotheses, as the system gave no N-best lists", path)

    def entry(listed: NBest) -> dict[str, object]:
        return vars(listed) | {"scores": {name: scores.round(4).tolist() for name, scores in listed.scores.items()}}

    turns = (
        {
            "recording": utterance.recording,
            "channel": utterance.channel,
            "segment": vars(utterance.segment),
            "condition": utterance.condition,
            "lists": [entry(listed) for listed in lists_of(utterance.pieces)],
        }
        for utterance in transcript.utterances
    )
    lines = (json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in (_HEADER, *turns))
    write_text(sparing(Path(path), bool(transcript.failures)), "".join(lines))


def read_lists(path: StrPath, sources: Mapping[str, KnowledgeSource] | None = None) -> list[Utterance]:
    """Each turn with its lists, and no words chosen yet. Any `sources` add their scores."""
    lines = [(number, text) for number, text in enumerate(read_text(path).split("\n"), 1) if text.strip()]
    if not lines or _parsed(_Header, path, *lines[0]).model_dump() != _HEADER:
        raise InputError(f"not N-best lists: the first line must be {json.dumps(_HEADER)}", path, 1)
    utterances = []
    for turn in (_parsed(_Turn, path, *line) for line in lines[1:]):
        lists = [listed.as_nbest().scored_by(sources or {}) for listed in turn.lists]
        heard = Hypotheses(turn.segment.start, lists)
        utterances.append(Utterance(turn.recording, turn.channel, turn.segment, turn.condition, [], [heard]))
    return utterances


def _parsed[Line: BaseModel](kind: type[Line], path: StrPath, number: int, text: str) -> Line:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"not an N-best list ({first_problem(error)})", path, number) from None


def will_write_graphs(folder: StrPath, recordings: Iterable[str]) -> None:
    will_write_in(folder, (), "transcribe", [f"{glob.escape(name)}-*-{'[0-9]' * 8}.slf" for name in recordings])


@guarded()
def write_graphs(folder: StrPath, transcript: Transcript, system: System) -> None:
    """One file for each piece, `RECORDING-CHANNEL-START.slf`, the start in hundredths of a second."""
    if transcript.text and all(piece.graph is None for turn in transcript.utterances for piece in turn.pieces):
        logging.getLogger("hub4").warning("nothing is written to %s, as the system gave no word graphs", folder)
    for utterance in transcript.utterances:
        for piece in utterance.pieces:
            if piece.graph is not None:
                name = f"{utterance.recording}-{utterance.channel}-{round(piece.start * 100):08}"
                weights = (system.search.lm_weight, system.search.word_penalty)
                text = format_slf(piece.graph, piece.graph_words, name, piece.start, *weights)
                will_write_in(folder, [f"{name}.slf"], "transcribe")
                write_text(Path(folder, f"{name}.slf"), text)
