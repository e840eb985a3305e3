"""The concatenated minimum-permutation word error, cpWER (Watanabe and others, "CHiME-6 Challenge", 2020).

All that each speaker says in a recording is joined in order of time. The hypothesis's speakers are then matched one to
one with the reference's so that the errors are fewest; the words of a speaker left over are all deleted or inserted.
People may talk at once, and a right word under the wrong speaker is an error. Every error costs 1, as in MeetEval.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter

from scoring.alignment.align import Pair, align
from scoring.alignment.rules import Rules
from scoring.files import InputError, StrPath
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


def _best_alignments(
    recording: str, said: dict[str, str], heard: dict[str, str], rules: Rules, file: StrPath | None
) -> list[Alignment]:
    def aligned(speaker: str | None, rival: str | None) -> Alignment:
        texts = "" if speaker is None else said[speaker], "" if rival is None else heard[rival]
        name = f"{recording}: {speaker or 'nobody'} as {rival or 'nobody'}"
        return align([Pair(*texts, name, f"({rival})" if speaker is None else speaker, recording)], rules, file)[0]

    deleted = {speaker: aligned(speaker, None) for speaker in said}
    inserted = {rival: aligned(None, rival) for rival in heard}
    errors_saved = {
        (speaker, rival): unheard.counts.errors + unsaid.counts.errors - aligned(speaker, rival).counts.errors
        for speaker, unheard in deleted.items()
        for rival, unsaid in inserted.items()
    }
    match = best_match(errors_saved)
    turns = [aligned(speaker, match[speaker]) if speaker in match else deleted[speaker] for speaker in said]
    return turns + [turn for rival, turn in inserted.items() if rival not in match.values()]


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
