"""From a transducer's tokens to written words, and from its detours to rivals for those words."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.neural.hearing import Heard, word_ticks
from recognizer.neural.tdt.networks import Decoder
from recognizer.neural.tdt.search import Decoded, Emission
from recognizer.neural.tokens import letters_of

# A path that is all blanks can outscore the greedy one, as the model is apt to skip. So a detour is never taken to be
# better than the main path, and may not drop a whole phrase.
_LEAST_COST = 0.01
_MOST_DROPPED = 2  # words


class Spelt(NamedTuple):
    """One written word. Its times are hundredths of a second into the passage."""

    text: str
    first: int  # the time of its first token
    last: int  # and of its last letter
    probabilities: list[float]  # of its tokens that have letters


class Change[Said](NamedTuple):
    """Other words for `first` to `stop` of the best."""

    first: int
    stop: int
    words: list[Said]
    cost: float  # in ln probability


class Rivalled(NamedTuple):
    """A passage's best words, and their rivals."""

    words: list[Spelt]
    changes: list[Change[Spelt]]


def rivalled_words(decoded: Decoded, heard: Heard, decoder: Decoder, listed: Collection[str], bonus: float) -> Rivalled:
    """A change gains `bonus` for each listed word. One that changes only capitals or punctuation is left out."""
    emitted, opens_word = decoded.emitted, np.zeros(len(heard.ticks), bool)
    opens_word[[emission.frame for emission in emitted if decoder.tokens.opens[emission.token]]] = True
    ticks = word_ticks(heard, opens_word).tolist()
    by_place = _words_by_place(emitted, ticks, decoder)
    words, bounds = list(by_place.values()), [0, *list(by_place)[1:], len(emitted)]
    cheapest: dict[tuple[int, int, tuple[str, ...]], Change[Spelt]] = {}
    for detour in decoded.detours if words else []:
        first = min(max(bisect_left(bounds, detour.first) - 1, 0), len(words) - 1)
        stop = min(bisect_right(bounds, detour.stop), len(words))
        other = [*emitted[bounds[first] : detour.first], *detour.emitted, *emitted[detour.stop : bounds[stop]]]
        change = _trimmed(Change(first, stop, [*_words_by_place(other, ticks, decoder).values()], detour.cost), words)
        old, new = _letters(words[change.first : change.stop]), _letters(change.words)
        gained = sum(word in listed for word in new) - sum(word in listed for word in old)
        cost, key = max(change.cost, _LEAST_COST) - bonus * gained, (change.first, change.stop, new)
        if old != new and len(old) - len(new) <= _MOST_DROPPED and (key not in cheapest or cost < cheapest[key].cost):
            cheapest[key] = change._replace(cost=cost)
    return Rivalled(words, list(cheapest.values()))


def _words_by_place(emitted: Sequence[Emission], ticks: Sequence[int], decoder: Decoder) -> dict[int, Spelt]:
    """Each word, under the place of its first token. Punctuation that stands alone joins the word before it."""
    opening = [place for place, emission in enumerate(emitted) if not place or decoder.tokens.opens[emission.token]]
    words: dict[int, Spelt] = {}
    for place, stop in pairwise([*opening, len(emitted)]):
        text = "".join(decoder.texts[emission.token] for emission in emitted[place:stop])
        if lettered := [emission for emission in emitted[place:stop] if letters_of(decoder.texts[emission.token])]:
            probabilities = [emission.probability for emission in lettered]
            words[place] = Spelt(text, ticks[emitted[place].frame], ticks[lettered[-1].frame], probabilities)
        elif words:
            before, word = words.popitem()
            words[before] = word._replace(text=word.text + text)
    return words


def _letters(words: Sequence[Spelt]) -> tuple[str, ...]:
    return tuple(letters_of(word.text) for word in words)


def _trimmed(change: Change[Spelt], words: Sequence[Spelt]) -> Change[Spelt]:
    """Without the words at its ends that it leaves as they were. It still takes the place of at least one."""
    first, stop, others, cost = change
    while stop - first > 1 and others and _letters(others[-1:]) == _letters(words[stop - 1 : stop]):
        stop, others = stop - 1, others[:-1]
    while stop - first > 1 and others and _letters(others[:1]) == _letters(words[first : first + 1]):
        first, others = first + 1, others[1:]
    return Change(first, stop, others, cost)
