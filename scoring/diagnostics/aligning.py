"""A hypothesis's phones by forced alignment: the turns to align, and the phones fitted back to its words' times."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from scoring.alignment.pairing import Channel
from scoring.diagnostics.acoustics import FRAME_RATE
from scoring.diagnostics.pairing import Timeline
from scoring.diagnostics.phone_sets import Phone, common_phones
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.results import Result
from scoring.text.non_words import sound_of, words_of

Pronouncer = Callable[[str], list[list[Phone]]]
AlignedWord = tuple[Word, Sequence[Word]]  # with its phones
_MARGIN = 0.05  # seconds around a run of the hypothesis's words; a pause of twice this ends the run


def plain_words(words: Iterable[Word]) -> list[Word]:
    """The words in order of time, with the first of any alternatives."""
    firsts = (part for word in words for part in (next(filter(None, word.branches)) if word.branches else [word]))
    return sorted(firsts, key=lambda word: word[:3])


def _token(word: Word) -> str | None:
    """A word as the aligner will spell it. None for a mark such as `[noise]`, which has no phones."""
    tokens = words_of(Turn("", "", "", 0, 0, text=word.text.strip("-")))
    return tokens[0] if len(tokens) == 1 and sound_of(tokens[0]) is None and not {*"{/}"} & {*tokens[0]} else None


def runs_to_align(
    result: Result, words: Iterable[Word], envelopes: Mapping[Channel, np.ndarray]
) -> Iterator[tuple[Turn, list[Word]]]:
    """The hypothesis as turns to align, cut at its pauses so that no word can spread over speech that it left out."""
    timeline = Timeline(word._replace(text=token) for word in words if (token := _token(word)))
    for turn in result.turns:
        channel, scored = (turn.recording, turn.channel), [word for word in turn.hypothesis_words or () if word]
        runs: list[list[Word]] = []
        for word in timeline.between(channel, scored[0].start, scored[-1].end + 1e-3) if scored else ():
            if not runs or word.start - runs[-1][-1].end > 2 * _MARGIN:
                runs.append([])
            runs[-1].append(word)
        length = len(envelopes[channel]) / FRAME_RATE
        for run in runs:
            start, end = (min(max(time, 0), length) for time in (run[0].start - _MARGIN, run[-1].end + _MARGIN))
            yield Turn(*channel, turn.speaker, start, end, turn.labels, " ".join(word.text for word in run)), run


def fitted_phones(
    runs: Mapping[Turn, Sequence[Word]],
    aligned: Mapping[Turn, Sequence[AlignedWord]],
    pronouncer: Pronouncer,
    phone_map: Mapping[str, str],
) -> tuple[list[Phone], int]:
    """Each word's phones, fitted to the time that its CTM gives it; and how many words could not be aligned."""
    phones: list[Phone] = []
    unaligned = 0
    for turn, run in runs.items():
        waiting = list(reversed(aligned.get(turn, ())))
        for word in run:
            if waiting and waiting[-1][0].text == word.text:
                word_phones = common_phones(((None, phone) for phone in waiting.pop()[1]), phone_map)
            else:
                word_phones = next(iter(pronouncer(word.text)), [])
                unaligned += bool(word_phones)
            phones += _fitted(word_phones, word)
    return phones, unaligned


def _fitted(phones: Sequence[Phone], word: Word) -> Iterator[Phone]:
    for phone in phones:
        scale = word.duration / (phones[-1].end - phones[0].start)
        start = word.start + scale * (phone.start - phones[0].start)
        yield Phone(word.recording, word.channel, start, scale * phone.duration, phone.text, phone.stress, phone.also)
