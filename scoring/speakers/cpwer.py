"""The concatenated minimum-permutation word error, cpWER (Watanabe and others, "CHiME-6 Challenge", 2020).

All that each speaker says in a recording is joined in order of time. The hypothesis's speakers are then matched one to
one with the reference's so that the errors are fewest; the words of a speaker left over are all deleted or inserted.
People may talk at once, and a right word under the wrong speaker is an error. Every error costs 1, as in MeetEval.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, product
from operator import attrgetter
from typing import NamedTuple

from scoring.alignment.align import Pair, align
from scoring.alignment.rules import Rules
from scoring.files import InputError, StrPath
from scoring.formats.marks import tokens
from scoring.formats.stm import Turn
from scoring.results import Alignment, Result
from scoring.speakers.assignment import best_match


def _by_recording(turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    recordings = defaultdict(list)
    for turn in sorted(turns, key=attrgetter("start")):
        recordings[turn.recording].append(turn)
    return recordings


def _outside_ignored(reference: Sequence[Turn], hypothesis: Sequence[Turn]) -> Iterator[Turn]:
    """The hypothesis's turns whose midpoints lie in no region that the reference leaves unscored."""
    ignored = [turn for turn in reference if turn.ignored]
    starts, reach = [turn.start for turn in ignored], [0.0, *accumulate((turn.end for turn in ignored), max)]
    for turn in hypothesis:
        middle = (turn.start + turn.end) / 2
        if middle >= reach[bisect_right(starts, middle)]:
            yield turn


def _joined(turns: Iterable[Turn]) -> dict[str, str]:
    """All the words of each speaker who has any."""
    texts = defaultdict(list)
    for turn in turns:
        if turn.text.strip() and not turn.ignored:
            texts[turn.speaker].append(turn.text)
    return {speaker: " ".join(parts) for speaker, parts in texts.items()}


class _Bag(NamedTuple):
    """A speaker's words in no order, with those of every alternative."""

    keys: Counter[str]
    fragments: int

    @classmethod
    def of(cls, text: str, rules: Rules) -> _Bag:
        keys, fragments = Counter[str](), 0
        for token, times in Counter(tokens(text)).items():
            for entry in map(rules.entry, rules.split(token) if rules.characters else [token]):
                keys[entry.key] += times
                fragments += times if entry.fragment else 0
        return cls(keys, fragments)

    def most_correct(self, other: _Bag) -> int:
        """No alignment with the other's words has more that are right."""
        shared = sum(min(self.keys[key], other.keys[key]) for key in self.keys.keys() & other.keys.keys())
        return shared + self.fragments + other.fragments


def _best_alignments(
    recording: str, said: dict[str, str], heard: dict[str, str], rules: Rules, file: StrPath | None
) -> list[Alignment]:
    """The alignments under the best match, without aligning every pair of speakers.

    Each pair is first credited with the most errors that matching it could save. The pairs of the best match are then
    aligned and credited with the truth, until that match holds no estimate.
    """

    @cache
    def aligned(speaker: str | None, rival: str | None) -> Alignment:
        texts = "" if speaker is None else said[speaker], "" if rival is None else heard[rival]
        name = f"{recording}: {speaker or 'nobody'} as {rival or 'nobody'}"
        return align([Pair(*texts, name, f"({rival})" if speaker is None else speaker, recording)], rules, file)[0]

    deleted = {speaker: aligned(speaker, None).counts.errors for speaker in said}
    inserted = {rival: aligned(None, rival).counts.errors for rival in heard}
    said_bags, heard_bags = ({name: _Bag.of(text, rules) for name, text in side.items()} for side in (said, heard))
    saved = {
        (speaker, rival): min(deleted[speaker], inserted[rival]) + said_bags[speaker].most_correct(heard_bags[rival])
        for speaker, rival in product(said, heard)
    }
    estimated = set(saved)
    while unaligned := estimated & (match := best_match(saved)).items():
        for speaker, rival in unaligned:
            saved[speaker, rival] = deleted[speaker] + inserted[rival] - aligned(speaker, rival).counts.errors
        estimated -= unaligned
    turns = [aligned(speaker, match.get(speaker)) for speaker in said]
    return turns + [aligned(None, rival) for rival in heard if rival not in match.values()]


def cp_word_errors(
    reference: Iterable[Turn],
    hypothesis: Iterable[Turn],
    rules: Rules | None = None,
    name: str = "hypothesis",
    file: StrPath | None = None,
) -> Result:
    """Score turns, or single words as turns, that have a speaker on both sides. `file` is the hypothesis's.

    The Result has a turn for each speaker of each recording, whose id names the speaker's match. A speaker of the
    hypothesis who has no match is named in brackets.
    """
    rules = replace(rules or Rules(), unit_costs=True)
    said, heard = _by_recording(reference), _by_recording(hypothesis)
    if unknown := [recording for recording in heard if recording not in said]:
        raise InputError(f"the reference has no recording {unknown[0]!r}", file, heard[unknown[0]][0].line)
    turns = []
    for recording in sorted(said):
        scored = _outside_ignored(said[recording], heard.get(recording, []))
        turns += _best_alignments(recording, _joined(said[recording]), _joined(scored), rules, file)
    missing = [recording for recording in sorted(said) if recording not in heard]
    return Result(turns, name, missing=missing, unit="character" if rules.characters else "word")
