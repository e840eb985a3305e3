"""Share words that have rough times, or none, out to the turns of a reference.

All of a recording's turns are aligned with all of its words, and each word goes to the turn of the reference word
that it met. So the errors are as few as for the whole, and no guess at a time can add to them.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from scoring.alignment.align import Pair, align
from scoring.alignment.rules import Rules
from scoring.files import StrPath
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.results import Alignment
from scoring.text.timed import as_timed_words

_ANCHOR = 3  # right words in a row, which chance does not give
_GUESSED_SHARE, _FEWEST_TO_TELL = 0.7, 20  # of the words


class _Step(NamedTuple):
    edit: str
    turn: int | None  # of its reference word
    said: str
    heard: Word | None


def has_guessed_times(words: Sequence[Word]) -> bool:
    """Whether each segment's time was simply divided among its words, so that most last as long as the one before."""
    if len(words) < _FEWEST_TO_TELL:
        return False
    same = sum(
        abs(word.duration - last.duration) < 0.0105 and abs(word.start - last.end) < 0.0205
        for last, word in pairwise(words)
    )
    return same > _GUESSED_SHARE * len(words) and len({round(word.duration, 1) for word in words}) > 2


def share_out(
    turns: Sequence[Turn], words: Sequence[Word], timed: bool, rules: Rules, file: StrPath | None = None
) -> list[list[Word]]:
    """The words of each turn, with the best-fitting branch of any alternatives. They may be `timed` roughly."""
    if len(turns) == 1 or not words:
        return [list(words) for _ in turns]
    # A reference word carries the number of its turn as its time.
    said = [
        word
        for number, turn in enumerate(turns)
        if not turn.ignored
        for word in as_timed_words(Word("", "", number, 0, ""), turn.text)
    ]
    steps = _steps(align([Pair(said, words, turns[0].recording)], rules, file)[0])
    steps = _with_gaps_opened(steps, turns, rules)
    ends = [turn.end for turn in turns]
    shares: list[list[Word]] = [[] for _ in turns]
    runs = [list(run) for _, run in groupby(steps, lambda step: step.turn is None)]
    for place, run in enumerate(runs):
        before = runs[place - 1][-1].turn if place else 0
        after = runs[place + 1][0].turn if place + 1 < len(runs) else len(turns) - 1
        for step in run:
            if step.heard and step.turn is not None:
                shares[step.turn].append(step.heard)
            elif step.heard:
                between = range(before or 0, (after or 0) + 1)
                shares[_turn_for_insertion(step.heard if timed else None, between, turns, ends)].append(step.heard)
    return [[_within(word, turn) for word in share] for turn, share in zip(turns, shares, strict=True)]


def _steps(alignment: Alignment) -> list[_Step]:
    nothing = [None] * len(alignment.edits)
    said, heard = alignment.reference_words or nothing, alignment.hypothesis_words or nothing
    return [
        _Step(edit, word and round(word.start), word.text if word else "", other)
        for edit, word, other in zip(alignment.edits, said, heard, strict=True)
    ]


def _turn_for_insertion(word: Word | None, between: range, turns: Sequence[Turn], ends: Sequence[float]) -> int:
    """One that is not scored; or else the turn of the word's time; or else one with no words; or else the first."""
    if len(between) == 1:
        return between[0]
    if ignored := [number for number in between if turns[number].ignored]:
        return ignored[0]
    if word:
        return bisect_right(ends, word.start + word.duration / 2, between[0], between[-1])
    return next((number for number in between if not turns[number].text.strip()), between[0])


def _with_gaps_opened(steps: Sequence[_Step], turns: Sequence[Turn], rules: Rules) -> list[_Step]:
    """Leave what was heard in turns that are not scored between their neighbours.

    The alignment is free to pair the neighbours' nearest words with any that were heard there, which would draw the
    rest inside. So from the last anchor before such a gap to the first after it, the words are aligned again.
    """
    gaps_before = list(accumulate(turn.ignored for turn in turns))
    stretches: list[list[_Step]] = [[] for _ in range(gaps_before[-1] + 1)]  # the steps from each gap to the next
    place = 0
    for step in steps:
        place = place if step.turn is None else gaps_before[step.turn]
        stretches[place].append(step)
    for before, after in pairwise(stretches):
        first, stop = len(before) - _before_anchor(before[::-1]), _before_anchor(after)
        tail, head = ([step for step in part if step.turn is not None] for part in (before[first:], after[:stop]))
        heard = [step.heard for step in (*before[first:], *after[:stop]) if step.heard]
        if len(heard) > len(tail) + len(head):
            closing = _pulled_in(tail, heard[: len(heard) - len(head)], rules)
            taken = sum(1 for step in closing if step.heard)
            opening = _pulled_in(head[::-1], heard[taken:][::-1], rules)[::-1]
            unscored = heard[taken : len(heard) - sum(1 for step in opening if step.heard)]
            before[first:] = [*closing, *(_Step("I", None, "", word) for word in unscored)]
            after[:stop] = opening
    return [step for stretch in stretches for step in stretch]


def _before_anchor(steps: Sequence[_Step]) -> int:
    """How many steps come before the first anchor; with none, how many up to the last reference word."""
    said = [place for place, step in enumerate(steps) if step.turn is not None]
    return next((place for place in said if _is_anchor(steps[place : place + _ANCHOR])), said[-1] + 1 if said else 0)


def _is_anchor(steps: Sequence[_Step]) -> bool:
    return len(steps) == _ANCHOR and all(step.edit == "C" and step.heard for step in steps)


def _pulled_in(said: Sequence[_Step], heard: Sequence[Word], rules: Rules) -> list[_Step]:
    """Reference words against as many of the first words heard as give the fewest errors."""
    reference = [Word("", "", step.turn or 0, 0, step.said) for step in said]
    untimed = [word._replace(start=place) for place, word in enumerate(heard[: len(said) + _ANCHOR])]
    counts = range(max(len(said) - 2 * _ANCHOR, 0), len(untimed) + 1)
    choices = align([Pair(reference, untimed[:count]) for count in counts], rules) if said else []
    best = min(choices, key=lambda choice: (choice.counts.errors, choice.counts.deleted), default=None)
    return [
        step._replace(heard=step.heard and heard[round(step.heard.start)]) for step in (_steps(best) if best else ())
    ]


def _within(word: Word, turn: Turn) -> Word:
    if turn.start <= word.start and word.end <= turn.end:
        return word
    start = min(max(word.start, turn.start), turn.end)
    return word._replace(start=start, duration=min(word.duration, turn.end - start))
