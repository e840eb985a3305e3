"""ROVER: combine systems by voting, word by word (Fiscus, ASRU 1997).

The systems are aligned one after another into a row of slots, each with a word, or none, from every system. A word's
score in its slot is

    alpha * (its share of the votes) + (1 - alpha) * (its confidence)

where leaving the slot empty has a fixed confidence. On a tie the earlier system wins, so give the best one first.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from scoring.alignment.kernel import DELETED, INSERTED
from scoring.alignment.network import best_path
from scoring.alignment.pairing import Channel, by_channel, channel_finder
from scoring.alignment.rules import Rules
from scoring.collector import collector_paused
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.fields import line_of
from scoring.formats.marks import NULL
from scoring.inputs import Source, load

Slot = list[Word | None]  # one vote from each system so far
_LONG_PAUSE = 1.0  # seconds
_NULL_MISS = 1.0  # the cost of putting a word into a slot that some system left empty


class Method(NamedTuple):
    confidence: Callable[[list[float], float], float]  # from a word's confidences and the sum of the slot's
    alpha: float = 1.0
    null_confidence: float = 0.0


METHODS = {
    "frequency": Method(lambda own, total: 0.0),
    "average": Method(lambda own, total: sum(own) / len(own), 0.5, 0.7),
    "maximum": Method(lambda own, total: max(own), 0.5, 0.7),
    # NIST's names, with NIST's defaults. Its `avgconf` is the word's share of the slot's confidence.
    "meth1": Method(lambda own, total: sum(own) / len(own)),
    "maxconf": Method(lambda own, total: max(own)),
    "avgconf": Method(lambda own, total: sum(own) / total if total else 0.0),
}


def _pause_after(words: Sequence[Word], n: int) -> tuple[float, float]:
    return words[n].end, words[n + 1].start if n + 1 < len(words) else math.inf


def _stops(systems: Sequence[Sequence[Word]], firsts: list[int], last: int) -> list[int] | None:
    """Where each system's piece stops, if all are silent within a long pause after the first system's word `last`."""
    start, end = _pause_after(systems[0], last)
    if end <= start + _LONG_PAUSE:
        return None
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
    """One channel, cut where every system is silent."""
    firsts = [0] * len(systems)
    for last in range(len(systems[0])):
        if stops := _stops(systems, firsts, last):
            yield [words[first:stop] for words, first, stop in zip(systems, firsts, stops, strict=True)]
            firsts = stops
    yield [words[first:] for words, first in zip(systems, firsts, strict=True)]


def _add_system(rows: list[list[Slot]], pieces: list[Sequence[Word]], votes: int, rules: Rules) -> list[list[Slot]]:
    """Align one more system with each piece's slots, which hold `votes` votes each."""

    def as_alternatives(slot: Slot) -> Word:
        return Word("", "", 0, 0, "", None, tuple((word,) if word else () for word in slot))

    def name(number: int) -> str:
        return f"{pieces[number][0].recording}, from {pieces[number][0].start:.2f} s to the next pause of all systems"

    path = best_path(([as_alternatives(slot) for slot in row] for row in rows), pieces, rules, name, _NULL_MISS)
    heard = [path.sides[1].words[node] for node in path.hypothesis.tolist()]
    edits, grown = path.edit.tolist(), list[list[Slot]]()
    for row, (first, stop) in zip(rows, pairwise(path.bounds.tolist()), strict=True):
        slots = iter(row)  # every step but an insertion passes through the next slot
        grown.append([])
        for edit, word in zip(edits[first:stop], heard[first:stop], strict=True):
            slot = [word, *[None] * votes] if edit == INSERTED else [*next(slots), None if edit == DELETED else word]
            grown[-1].append(slot)
    return grown


def _winner(slot: Slot, method: Method, rules: Rules) -> Word | None:
    """The best-scoring word, with its voters' mean times and confidence."""
    voters: dict[str | None, list[Word | None]] = {}
    for word in slot:
        voters.setdefault(rules.entry(word.text).key if word else None, []).append(word)

    def confidences(words: Slot) -> list[float]:
        return [word.confidence or 0.0 if word else method.null_confidence for word in words]

    def merit(words: Slot) -> float:
        confidence = method.confidence(confidences(words), sum(confidences(slot)))
        return method.alpha * (len(words) / len(slot)) + (1 - method.alpha) * confidence

    best = [word for word in max(voters.values(), key=merit) if word]
    if not best:
        return None
    starts, ends = sum(word.start for word in best), sum(word.end for word in best)
    given = [word.confidence for word in best if word.confidence is not None]
    confidence = sum(given) / len(given) if given else None
    return Word(*best[0][:2], starts / len(best), (ends - starts) / len(best), rules.lower(best[0].text), confidence)


def _channels(sources: Sequence[Source], need_confidences: bool) -> list[dict[Channel, list[Word]]]:
    """Each system's words by channel, with every channel under the name that it was first given."""
    known: dict[Channel, None] = {}
    systems = []
    for source in sources:
        loaded, find = load(source, "ctm"), channel_finder(known)
        words = [word for word in loaded.words if word.text != NULL]
        for word in words:
            place = f"{word.text!r} at {word.start:.2f} s in {word.recording}"
            if word.branches:
                raise InputError(f"ROVER takes one word at a time, not the alternatives {place}", loaded.path)
            if need_confidences and (word.confidence is None or not 0 <= word.confidence <= 1):
                raise InputError(f"{place} has no confidence between 0 and 1; vote by frequency instead", loaded.path)
        names = {channel: find(channel) or channel for channel in {word[:2] for word in words}}
        systems.append(by_channel([Word._make(names[word[:2]] + word[2:]) for word in words]))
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
    rows: list[list[Slot]] = [[[word] for word in piece[0]] for piece in pieces]
    for votes in range(1, len(systems)):
        rows = _add_system(rows, [piece[votes] for piece in pieces], votes, rules)
    return _in_order([word for row in rows for slot in row if (word := _winner(slot, voting, rules))])


def _in_order(words: list[Word]) -> list[Word]:
    """Mean times can run backwards, and whatever sorted the words afterwards would then change their order."""
    for n in range(1, len(words)):
        word, earlier = words[n], words[n - 1]
        if word[:2] == earlier[:2] and word.start < earlier.start:
            words[n] = word._replace(start=earlier.start, duration=max(word.end - earlier.start, 0.0))
    return words


def format_rover(words: Sequence[Word]) -> str:
    """A CTM as NIST's rover writes it, with -1 for an unknown confidence."""

    def line(word: Word) -> str:
        confidence = -1 if word.confidence is None else word.confidence
        return line_of(*word[:2], f"{word.start:.3f}", f"{word.duration:.3f}", word.text, f"{confidence:f}")

    return "".join(map(line, words))
