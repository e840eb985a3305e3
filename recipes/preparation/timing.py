"""Time captions and loose text from the sound: lightly supervised alignment (Lamel, Gauvain and Adda 2002)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recipes.aligning import AlignedTurn, align_turns
from recipes.engine.workers import Workers
from recipes.listening import Sought, listen
from recipes.recognisers.gmm import Gmm
from recipes.recordings.jobs import plan_jobs
from recipes.registry import System
from recipes.systems import load_system
from recipes.transcripts import Utterance
from recognizer.data.readers.annotations import Annotation, Request, Sentence, excluded, labels
from recognizer.words.matching import PARAGRAPH, SENTENCE, SLACK, Script, places_of, with_confidences
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.text.non_words import words_of
from segmenter import Segment

_GAP = 1.0  # seconds. A longer pause parts two turns, and they share a shorter one
_LONGEST_HESITATION = 4.0  # seconds: the same for a pause in which a word or two are heard
_REACH = 3  # words by which a change of voice may move
_BREAK_WORTH, _MOVE_COST = 0.1, 0.06  # seconds of pause that a sentence's end is worth, and that a move of a word needs
_LONGEST_TURN = 30.0  # seconds, after which a turn ends with its piece
_NO_WORD = -1  # the place after the last
_STRICT = 0.75  # the mean confidence of a turn that is kept for training


class _Token(NamedTuple):
    text: str
    speaker: str


def timed_by_listening(
    annotations: Sequence[Annotation],
    seconds: Mapping[str, float],
    system: System,
    strict: bool,
    request: Request,
    workers: Workers,
) -> list[Annotation]:
    """The annotations whose text was heard, with turns that cover their recordings."""
    by_name = {annotation.turns[0].recording: annotation for annotation in annotations}
    audio = {name: annotation.audio for name, annotation in by_name.items() if annotation.audio}
    scripts = {name: _script(annotation.sentences, seconds[name]) for name, annotation in by_name.items()}
    heard: dict[str, list[Utterance]] = {name: [] for name in by_name}
    for said in listen(plan_jobs(audio), {name: script.words for name, script in scripts.items()}, system, workers):
        heard[said.recording].append(said)
    sought = [Sought(name, "1", script, heard[name]) for name, script in scripts.items()]
    aligner = system if isinstance(system.recogniser_in_use, Gmm) else load_system()
    pieces = [piece for text in sought for piece in text.turns().values()] if request.language == "en" else []
    forced = {done.turn: done for done in align_turns(pieces, audio, aligner, workers=workers).turns}

    timed = []
    for text in sought:
        annotation, count = by_name[text.recording], len(text.script.words)
        words = with_confidences(_timed_words(text, forced), text.heard, count)
        tokens = [_Token(word, line.speaker) for line in annotation.sentences for word in line.text.split()]
        if turns := list(_turns(text, words, tokens, _STRICT if strict else 0.0)):
            timed.append(replace(annotation, turns=list(_with_gaps(turns, text))))
        else:
            request.notes.append(f"{annotation.file} does not match the sound of {annotation.audio}: left out.")
    kept = sum(len(turn.text.split()) for annotation in timed for turn in annotation.turns if not turn.ignored)
    total = sum(len(script.words) for script in scripts.values())
    request.notes.append(
        f"Timed from the sound: {kept} of the text's {total} words are kept ({kept / max(total, 1):.1%})."
    )
    return timed


def _script(sentences: Sequence[Sentence], seconds: float) -> Script:
    words, breaks, shown = list[str](), list[int](), list[float]()
    for sentence in sentences:
        if tokens := sentence.text.split():
            words += [token.strip("()").lower() for token in tokens]
            breaks += [PARAGRAPH if sentence.opens_paragraph else SENTENCE, *[0] * (len(tokens) - 1)]
            shown += np.linspace(*sentence.shown, 2 * len(tokens) + 1)[1::2].tolist() if sentence.shown else []
    return Script(words, breaks, 0.0, round(seconds, 2), shown or None)


def _timed_words(text: Sought, forced: Mapping[Turn, AlignedTurn]) -> dict[int, Word]:
    """By their places. A piece that could not be aligned keeps its rough times, or hard speech would be lost."""
    words = {}
    for piece, turn in zip(text.pieces, text.turns().values(), strict=True):
        spoken, times = text.script.words[piece.first : piece.places.stop], piece.times.copy()
        if (done := forced.get(turn)) and done.words and words_of(turn) == spoken:
            places = places_of(done.words, spoken, 0)
            times[:] = np.interp(range(len(spoken)), places, [word.start for word in done.words])[:, None]
            times[places] = [(word.start, word.end) for word in done.words]
        for place, word, (start, end) in zip(piece.places, spoken, times.tolist(), strict=True):
            words[place] = Word(text.recording, text.channel, start, end - start, word)
    return words


def _turns(
    text: Sought, words: Mapping[int, Word], tokens: Sequence[_Token], least_confidence: float
) -> Iterator[Turn]:
    """A turn ends where the text's speaker changes, or the segmenter's speaker or class, or at a long pause."""
    if not words:
        return
    pieces = {piece.first: piece for piece in text.pieces}
    ends = {piece.places[-1]: piece.end for piece in text.pieces}
    changes = _changes_of_voice(text, words)
    places, start = list[int](), text.pieces[0].start
    for place, following in pairwise([*words, _NO_WORD]):
        places.append(place)
        if following == _NO_WORD:
            end, next_start, is_parted = ends[place], 0.0, True
        else:
            end, next_start = words[place].end, words[following].start
            if following in pieces:
                end, next_start = ends[place], pieces[following].start
            elif next_start - end > 2 * _GAP:
                end, next_start = end + _GAP / 2, next_start - _GAP / 2
            else:
                end = next_start = (end + next_start) / 2
            is_parted = _is_interruption(text, end, next_start)
            if not is_parted:
                end = next_start = (end + next_start) / 2
            is_parted |= following in pieces and end - start > _LONGEST_TURN
        if is_parted or following in changes or tokens[place].speaker != tokens[following].speaker:
            name = tokens[place].speaker or _segment_of(words[places[len(places) // 2]], text).speaker or ""
            speaker = "_".join([text.recording, *name.lower().split()])
            if np.mean([words[n].confidence or 0.0 for n in places]) >= least_confidence:
                said = " ".join(tokens[n].text for n in places)
                yield Turn(
                    text.recording, text.channel, speaker, round(start, 2), round(max(start, end), 2), labels(), said
                )
            places, start = [], next_start


def _segment_of(word: Word, text: Sought) -> Segment:
    return text.utterance_at((word.start + word.end) / 2).segment


def _changes_of_voice(text: Sought, words: Mapping[int, Word]) -> set[int]:
    """The places of the words before which the segmenter's speaker or class changes.

    It may be out by a word or two, so each change moves to the likeliest break near it.
    """
    places = list(words)
    voices = [(segment.speaker, segment.kind) for segment in (_segment_of(word, text) for word in words.values())]
    pauses = [0.0, *(after.start - before.end for before, after in pairwise(words.values()))]
    worth = np.minimum(pauses, _GAP) + _BREAK_WORTH * np.array([text.script.breaks[place] > 0 for place in places])
    changes = set()
    for number in range(1, len(places)):
        if voices[number] != voices[number - 1]:
            near = np.arange(max(number - _REACH, 1), min(number + _REACH + 1, len(places)))
            changes.add(places[near[np.argmax(worth[near] - _MOVE_COST * abs(near - number))]])
    return changes


def _is_interruption(text: Sought, start: float, end: float) -> bool:
    """Whether this time between two words belongs to no turn. A hesitation or a false start is part of one."""
    longest = _LONGEST_HESITATION if text.heard_between(start, end) else _GAP
    return end - start > longest or _holds_speech(text, start, end)


def _holds_speech(text: Sought, start: float, end: float) -> bool:
    return sum(len(word.text) + 1 for word in text.heard_between(start, end)) > SLACK


def _with_gaps(turns: Sequence[Turn], text: Sought) -> Iterator[Turn]:
    """Between the turns, speech is not scored, and anything else is an empty turn in which each word is an error."""
    edge = Turn(text.recording, text.channel, "inter_segment_gap", 0.0, 0.0, labels("gap"))
    for before, after in pairwise([edge, *turns, replace(edge, start=text.script.end)]):
        if before is not edge:
            yield before
        if _holds_speech(text, before.end, after.start):
            yield excluded(text.recording, text.channel, before.end, after.start)
        elif after.start - before.end > _GAP:
            yield replace(edge, start=before.end, end=after.start)
