"""ROVER: combine systems by voting, word by word (Fiscus, ASRU 1997).

The systems are aligned one after another into a row of slots, each with a word, or none, from every system. A word's
score in its slot is

    alpha * (its share of the votes) + (1 - alpha) * (its confidence)

where leaving the slot empty has a fixed confidence. On a tie the earlier system wins, so give the best one first.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from scoring.alignment.kernel import DELETED, INSERTED
from scoring.alignment.network import CLOSE_ID, OPEN_ID, OR_ID, START_ID, Side, Vocabulary, path_between
from scoring.alignment.pairing import Channel, by_channel, channel_finder
from scoring.alignment.rules import Rules
from scoring.collector import collector_paused
from scoring.files import InputError, StrPath
from scoring.formats.ctm import Word
from scoring.formats.fields import line_of
from scoring.formats.marks import NULL
from scoring.inputs import Source, load

_LONG_PAUSE = 1.0  # seconds
_NULL_MISS = 1.0  # the cost of putting a word into a slot that some system left empty
_NO_WORD = -1  # the vote of a system that leaves a slot empty


class _Slots(NamedTuple):
    """The slots of all pieces, laid end to end."""

    votes: ndarray  # (slots, systems so far): each word's number among all systems' words, or _NO_WORD
    bounds: ndarray  # (pieces + 1): where each piece's slots begin


class Tally(NamedTuple):
    """How a word fares in its slot. Each array is (slots, systems), with an entry for the word of each vote."""

    voters: ndarray
    total: ndarray  # of its voters' confidences
    highest: ndarray
    slot_total: ndarray  # of all the confidences in the slot


class Method(NamedTuple):
    confidence: Callable[[Tally], ndarray]
    alpha: float = 1.0
    null_confidence: float = 0.0


METHODS = {
    "frequency": Method(lambda tally: np.zeros_like(tally.total)),
    "average": Method(lambda tally: tally.total / tally.voters, 0.5, 0.7),
    "maximum": Method(lambda tally: tally.highest, 0.5, 0.7),
    # NIST's names, with NIST's defaults. Its `avgconf` is the word's share of the slot's confidence.
    "meth1": Method(lambda tally: tally.total / tally.voters),
    "maxconf": Method(lambda tally: tally.highest),
    "avgconf": Method(lambda tally: tally.total / np.where(tally.slot_total == 0, np.inf, tally.slot_total)),
}


def _pause_after(words: Sequence[Word], n: int) -> tuple[float, float]:
    return words[n].end, words[n + 1].start if n + 1 < len(words) else math.inf


def _stops(systems: Sequence[Sequence[Word]], firsts: list[int], last: int) -> list[int] | None:
    """Where each system's piece stops, if all are silent within the pause after the first system's word `last`."""
    start, end = _pause_after(systems[0], last)
    stops = [last + 1]
    for words, first in zip(systems[1:], firsts[1:], strict=True):
        for n in range(max(first, bisect_right(words, start, key=attrgetter("start")) - 1), len(words)):
            pause = _pause_after(words, n)
            if max(start, pause[0]) < min(end, pause[1]):
                start, end = max(start, pause[0]), min(end, pause[1])
                first = n + 1
                break
            if words[n].start >= end or n + 1 == len(words):
                return None
        stops.append(first)
    return stops


def _pieces(systems: Sequence[Sequence[Word]]) -> Iterator[list[Sequence[Word]]]:
    """One channel, cut where the first system makes a long pause and every system is silent."""
    firsts, leader = [0] * len(systems), systems[0]
    starts, ends = np.array([word.start for word in leader] + [math.inf]), np.array([word.end for word in leader])
    for last in np.flatnonzero(starts[1:] > ends + _LONG_PAUSE).tolist():
        if stops := _stops(systems, firsts, last):
            yield [words[first:stop] for words, first, stop in zip(systems, firsts, stops, strict=True)]
            firsts = stops
    yield [words[first:] for words, first in zip(systems, firsts, strict=True)]


def _side(tokens: ndarray, votes: ndarray, bounds: ndarray, words: Sequence[Word], by_time: bool) -> Side:
    """The aligner's form of some slots. `tokens` and `votes` are (slots, nodes of a slot)."""
    firsts = bounds[:-1] * tokens.shape[1]
    timed = np.insert(votes.ravel(), firsts, _NO_WORD).tolist() if by_time else []
    return Side(
        np.insert(tokens.ravel(), firsts, START_ID),
        bounds * tokens.shape[1] + np.arange(len(bounds)),
        [None if vote == _NO_WORD else words[vote] for vote in timed],
    )


def _add_system(slots: _Slots, new: _Slots, words: Sequence[Word], tokens: ndarray, vocabulary: Vocabulary) -> _Slots:
    """Align one more system, which has a slot for each of its words, with the slots so far."""

    def name(piece: int) -> str:
        first = words[new.votes[new.bounds[piece], 0]]
        return f"{first.recording}, from {first.start:.2f} s to the next pause of all systems"

    votes = np.full((len(slots.votes), 2 * slots.votes.shape[1] + 1), _NO_WORD)  # a slot is `{ vote / vote }`
    votes[:, 1::2] = slots.votes
    alternations = tokens[votes]
    alternations[:, ::2] = OPEN_ID, *[OR_ID] * (slots.votes.shape[1] - 1), CLOSE_ID
    by_time = vocabulary.rules.by_time
    sides = _side(alternations, votes, slots.bounds, words, by_time), _side(tokens[new.votes], *new, words, by_time)
    path = path_between(sides, vocabulary, name, _NULL_MISS)

    # Every step but an insertion passes through the next slot, and every step but a deletion through the next word.
    grown = np.full((len(path.edit), slots.votes.shape[1] + 1), _NO_WORD)
    grown[path.edit != INSERTED, :-1] = slots.votes
    grown[path.edit != DELETED, -1] = new.votes[:, 0]
    grown[path.edit == INSERTED] = grown[path.edit == INSERTED, ::-1]  # as in NIST's, a new slot's word wins its ties
    return _Slots(grown, path.bounds)


def _sum_over_voters(values: ndarray) -> ndarray:
    """Along the last axis and strictly in order, since rounding decides some ties."""
    return values.cumsum(axis=-1)[..., -1]


def _best_voters(keys: ndarray, confidences: ndarray, method: Method) -> ndarray:
    """Which votes are for each slot's best-scoring word. All three arrays are (slots, systems)."""
    agree = keys[:, :, None] == keys[:, None, :]  # (slots, vote, other vote)
    total = _sum_over_voters(np.where(agree, confidences[:, None, :], 0.0))
    highest = np.where(agree, confidences[:, None, :], -np.inf).max(axis=2)
    tally = Tally(agree.sum(axis=2), total, highest, _sum_over_voters(confidences)[:, None])
    merit = method.alpha * (tally.voters / keys.shape[1]) + (1 - method.alpha) * method.confidence(tally)
    return agree[np.arange(len(keys)), merit.argmax(axis=1)]


def _winners(votes: ndarray, words: Sequence[Word], keys: ndarray, method: Method, rules: Rules) -> list[Word]:
    """Each slot's best-scoring word, with its voters' mean times and confidence."""

    def by_vote(field: str, for_no_word: float) -> ndarray:
        return np.array([*map(attrgetter(field), words), for_no_word], float)[votes]

    starts, confidences = by_vote("start", 0.0), by_vote("confidence", method.null_confidence)  # NaN if not given
    voters = _best_voters(keys[votes], np.nan_to_num(confidences), method)
    winners = votes[np.arange(len(votes)), voters.argmax(axis=1)]
    given = voters & ~np.isnan(confidences)
    start_sums = _sum_over_voters(starts * voters)
    end_sums = _sum_over_voters((starts + by_vote("duration", 0.0)) * voters)
    confidence_sums = _sum_over_voters(np.where(given, confidences, 0.0))
    count, known, lower = voters.sum(axis=1), given.sum(axis=1), cache(rules.lower)
    sureness = np.where(known > 0, confidence_sums / known.clip(1), None)
    columns = winners, start_sums / count, (end_sums - start_sums) / count, sureness
    return [
        Word._make((*words[n][:2], start, duration, lower(words[n].text), confidence, ()))
        for n, start, duration, confidence in zip(*(c[winners != _NO_WORD].tolist() for c in columns), strict=True)
    ]


def _check(words: Sequence[Word], need_confidences: bool, path: StrPath | None) -> None:
    def place(word: Word) -> str:
        return f"{word.text!r} at {word.start:.2f} s in {word.recording}"

    for word in words:
        if word.branches:
            raise InputError(f"ROVER takes one word at a time, not the alternatives {place(word)}", path)
        if need_confidences and (word.confidence is None or not 0 <= word.confidence <= 1):
            raise InputError(f"{place(word)} has no confidence between 0 and 1; vote by frequency instead", path)


def _channels(sources: Sequence[Source], need_confidences: bool) -> list[dict[Channel, list[Word]]]:
    """Each system's words by channel, with every channel under the name that it was first given."""
    known: dict[Channel, None] = {}
    systems = []
    for source in sources:
        loaded, find = load(source, "ctm"), channel_finder(known)
        words = [word for word in loaded.words if word.text != NULL]
        _check(words, need_confidences, loaded.path)
        channels = by_channel(words)
        names = {channel: find(channel) or channel for channel in channels}
        if any(name != channel for channel, name in names.items()):
            channels = by_channel([Word._make(names[word[:2]] + word[2:]) for word in words])
        systems.append(channels)
        known |= dict.fromkeys(systems[-1])
    return [{channel: system.get(channel, []) for channel in sorted(known)} for system in systems]


@collector_paused()
def combine(
    hypotheses: Sequence[Source],
    method: str = "frequency",
    *,
    alpha: float | None = None,
    null_confidence: float | None = None,
    by_time: bool = False,
    case_sensitive: bool = False,
) -> list[Word]:
    """The words that win the vote among two or more CTMs. A system that lacks a recording votes for silence there."""
    if len(hypotheses) < 2:
        raise InputError("voting needs at least two hypotheses")
    if method not in METHODS:
        raise InputError(f"the method {method!r} is not one of {', '.join(METHODS)}")
    if method == "frequency" and (alpha is not None or null_confidence is not None):
        raise InputError("voting by frequency uses no confidences; choose the method `average` or `maximum`")
    voting = METHODS[method]
    voting = voting if alpha is None else voting._replace(alpha=alpha)
    voting = voting if null_confidence is None else voting._replace(null_confidence=null_confidence)
    if not (0 <= voting.alpha <= 1 and 0 <= voting.null_confidence <= 1):
        raise InputError("alpha and the null confidence must lie between 0 and 1")
    rules = Rules(optional=False, fragments=False, case_sensitive=case_sensitive, by_time=by_time)
    systems = _channels(hypotheses, need_confidences=voting.alpha < 1)
    pieces = [piece for channel in systems[0] for piece in _pieces([system[channel] for system in systems])]
    words: list[Word] = []
    each_alone = []
    for system in zip(*pieces, strict=True):
        bounds = np.cumsum([0, *map(len, system)])
        each_alone.append(_Slots(len(words) + np.arange(bounds[-1])[:, None], bounds))
        words += chain.from_iterable(system)
    if not words:
        return []
    vocabulary = Vocabulary(rules)
    tokens = vocabulary.numbers([*(word.text for word in words), NULL])  # the last is _NO_WORD's
    slots = each_alone[0]
    for new in each_alone[1:]:
        slots = _add_system(slots, new, words, tokens, vocabulary)
    keys, _ = vocabulary.keys_by_token()
    return _in_order(_winners(slots.votes, words, keys[tokens], voting, rules))


def _in_order(words: list[Word]) -> list[Word]:
    """Mean times can run backwards, and whatever sorted the words afterwards would then change their order."""
    for n in range(1, len(words)):
        word, earlier = words[n], words[n - 1]
        if word.start < earlier.start and word[:2] == earlier[:2]:
            words[n] = word._replace(start=earlier.start, duration=max(word.end - earlier.start, 0.0))
    return words


def format_rover(words: Sequence[Word]) -> str:
    """A CTM as NIST's rover writes it, with -1 for an unknown confidence."""

    def line(word: Word) -> str:
        confidence = -1 if word.confidence is None else word.confidence
        return line_of(*word[:2], f"{word.start:.3f}", f"{word.duration:.3f}", word.text, f"{confidence:f}")

    return "".join(map(line, words))
