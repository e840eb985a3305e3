"""From a transducer's words and their rivals to N-best lists, turn by turn."""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from recognizer.front_end.spectra import FRAME_RATE
from recognizer.neural.tdt.words import Change, Rivalled, Spelt
from recognizer.neural.timing import Marks, TimingWeights, times_near
from recognizer.neural.tokens import letters_of
from recognizer.rescoring import NBest, Token
from recognizer.words.forms import ends_sentence

_FEWEST_WORDS = 6  # in a list, before it may end
_CONTEXT_WORDS = 4  # kept on each side of a list, which is enough for a 5-gram
# Fitted to the word starts of `neural` in nine minutes of one development show.
_TIMING, _LEAD = TimingWeights(letters=0.014, letters_before=-0.003, gap=0.188, length=0.088, pause=-0.084), -0.057
# In hundredths of a second:
_TRAIL = 24  # from a word's last letter to its end, before a pause
_PAUSE = 45  # from that letter to the next word's first token, past which there is a pause between them
_SHORTEST_WORD = 2
_SPEAKER_REACH = 60  # how far a change of speaker may move to the end of a sentence


class Timed(NamedTuple):
    """As `Rivalled`, with each word's start and end in the recording."""

    words: list[Token]
    changes: list[Change[Token]]


def timed(rivalled: Rivalled, origin: int, power: np.ndarray) -> Timed:
    """For a passage that starts at `origin`, in hundredths of a second, and has this `power` in each."""
    begins, ends = _edges(rivalled.words, power)

    def tokens(words: Sequence[Spelt], low: int, high: int) -> tuple[list[Token], list[int]]:
        room = _SHORTEST_WORD * np.arange(len(words))
        starts = (np.maximum.accumulate([begins[word.first] for word in words] - room) + room).clip(low, high)
        bounds, said = [*starts.astype(int).tolist(), high], []
        for number, (word, start, following) in enumerate(zip(words, bounds, bounds[1:], strict=False), 1):
            has_pause = (words[number].first if number < len(words) else high) - word.last > _PAUSE
            end = min(max(ends[word.last], start + _SHORTEST_WORD), following) if has_pause else following
            times = (origin + start) / FRAME_RATE, (origin + end) / FRAME_RATE
            fit = float(np.log(word.probabilities).mean())
            said.append(Token(word.text, *times, round(min(word.probabilities), 4), round(fit, 3)))
        return said, bounds

    words, bounds = tokens(rivalled.words, 0, len(power))
    changes = [
        Change(first, stop, tokens(others, bounds[first], bounds[stop])[0], cost)
        for first, stop, others, cost in rivalled.changes
    ]
    return Timed(words, changes)


def _edges(words: Sequence[Spelt], power: np.ndarray) -> list[list[int]]:
    """For each hundredth of a second: the start of a word whose first token is there, and the end after a last one."""
    firsts, lasts = np.array([(word.first, word.last) for word in words], int).reshape(-1, 2).T
    letters = np.array([len(letters_of(word.text)) / len(word.probabilities) for word in words])  # of a mean token
    moments = np.arange(lasts.max(initial=0) + len(power)) / FRAME_RATE  # a token may be moved past the end
    marks = Marks(firsts / FRAME_RATE, lasts / FRAME_RATE, letters, letters)
    times = times_near(marks, moments, power, _LEAD, _TRAIL / FRAME_RATE, _TIMING)
    return np.rint(np.multiply(times, FRAME_RATE)).astype(int).tolist()


def place_of(change: int, words: Sequence[Spelt], is_new_speaker: bool) -> int:
    """How many words come before a change of turn. A new speaker is taken to begin a sentence, if one begins near."""
    distances = {
        place: max(words[place - 1].last - change, change - words[place].first, 0)
        for place in range(1, len(words))
        if is_new_speaker and ends_sentence(words[place - 1].text, words[place].text)
    }
    if distances and distances[nearest := min(distances, key=distances.__getitem__)] <= _SPEAKER_REACH:
        return nearest
    return sum((word.first + word.last + _TRAIL) / 2 < change for word in words)


def nbest_lists(passage: Timed, span: range, n: int) -> Iterator[NBest]:
    """The lists for a `span` of the best words. Each ends where no change reaches across."""
    changes = [change for change in passage.changes if span.start <= change.first and change.stop <= span.stop]
    crossed = {place for change in changes for place in range(change.first + 1, change.stop)}
    first = span.start
    for stop in range(span.start + 1, span.stop + 1):
        if stop == span.stop or (stop - first >= _FEWEST_WORDS and stop not in crossed):
            yield _nbest(passage.words, [change for change in changes if first <= change.first < stop], first, stop, n)
            first = stop


def _nbest(tokens: Sequence[Token], changes: Sequence[Change[Token]], first: int, stop: int, n: int) -> NBest:
    """The n cheapest ways to combine changes that do not overlap, by dynamic programming over the words."""
    ways: dict[int, list[tuple[float, tuple[Token, ...]]]] = {first: [(0.0, ())]}  # to each place
    for place in range(first + 1, stop + 1):
        last_steps = [Change(place - 1, place, [tokens[place - 1]], 0.0), *(c for c in changes if c.stop == place)]
        onward = [(cost + step.cost, (*said, *step.words)) for step in last_steps for cost, said in ways[step.first]]
        distinct = {tuple(token.text for token in said): (cost, said) for cost, said in sorted(onward, reverse=True)}
        ways[place] = nsmallest(n, distinct.values())
    numbers: dict[Token, int] = {}
    hypotheses = [[numbers.setdefault(token, len(numbers)) for token in said] for _, said in ways[stop]]
    costs, nothing = np.array([cost for cost, _ in ways[stop]]), np.zeros(len(hypotheses))
    lengths = np.array([len(hypothesis) for hypothesis in hypotheses], float)
    return NBest(
        before=[token.text for token in tokens[max(first - _CONTEXT_WORDS, 0) : first]],
        after=[token.text for token in tokens[stop : stop + _CONTEXT_WORDS]],
        tokens=list(numbers),
        hypotheses=hypotheses,
        scores={"acoustic": costs[0] - costs, "first_pass": nothing, "fillers": nothing, "words": lengths},
    )
