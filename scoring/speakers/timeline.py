"""One channel cut into stretches in which nothing changes: who speaks on each side, and whether the time is scored."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from scoring.formats.rttm import Span

Interval = tuple[float, float]  # start and end, in seconds
NOISE_MARGIN = 0.5  # seconds on each side of a laugh or a cough that md-eval leaves out with it


class Stretch(NamedTuple):
    seconds: float
    said: frozenset[str]  # the reference's speakers
    heard: frozenset[str]  # the hypothesis's
    evaluated: bool  # in a region to score, and in no NOSCORE span; these stretches decide who is who
    scored: bool  # and also clear of the collars and of the speakers' noises
    overlapped: bool  # the reference has several spans here, even if they are one speaker's


class _Tier(Enum):
    SAID = auto()
    HEARD = auto()
    REGION = auto()
    NO_SCORE = auto()
    FORGIVEN = auto()


def _noise_zones(reference: Sequence[Span]) -> Iterator[Interval]:
    """Each NON-LEX span, widened by NOISE_MARGIN but not into a word, nor past the start or the end of a turn."""
    solid = [(span.start, span.end) for span in reference if span.kind == "LEXEME" and span.duration]
    turns = [span for span in reference if span.kind == "SPEAKER" and span.duration]
    solid += [(time, time) for span in turns for time in (span.start, span.end)]
    solid.sort()
    starts, reach = [start for start, _ in solid], [0.0, *accumulate((end for _, end in solid), max)]
    for noise in reference:
        if noise.kind == "NON-LEX" and noise.duration:
            before, after = bisect_right(starts, noise.start), bisect_left(starts, noise.end)
            start = max(noise.start - NOISE_MARGIN, min(reach[before], noise.start))
            end = min([noise.end + NOISE_MARGIN, *starts[after : after + 1]])
            yield start, noise.end if reach[after] > noise.end else end


def stretches(
    reference: Sequence[Span], hypothesis: Sequence[Span], regions: Iterable[Interval], collar: float
) -> Iterator[Stretch]:
    """Sweep through every start and end in order of time."""
    events: list[tuple[float, _Tier, str, int]] = []

    def add(tier: _Tier, start: float, end: float, name: str = "") -> None:
        if start < end:
            events.extend([(start, tier, name, 1), (end, tier, name, -1)])

    for span in reference:
        if span.kind == "NOSCORE":
            add(_Tier.NO_SCORE, span.start, span.end)
        elif span.kind == "SPEAKER":
            add(_Tier.SAID, span.start, span.end, span.name)
            for boundary in (span.start, span.end):
                add(_Tier.FORGIVEN, boundary - collar, boundary + collar)
    for span in hypothesis:
        add(_Tier.HEARD, span.start, span.end, span.name)
    for region in regions:
        add(_Tier.REGION, *region)
    for zone in _noise_zones(reference):
        add(_Tier.FORGIVEN, *zone)

    active, now = {tier: Counter[str]() for tier in _Tier}, 0.0
    for time, tier, name, change in sorted(events, key=itemgetter(0)):
        if time > now:
            evaluated = bool(active[_Tier.REGION]) and not active[_Tier.NO_SCORE]
            said, heard = frozenset(active[_Tier.SAID]), frozenset(active[_Tier.HEARD])
            scored, overlapped = evaluated and not active[_Tier.FORGIVEN], active[_Tier.SAID].total() > 1
            yield Stretch(time - now, said, heard, evaluated, scored, overlapped)
        now = time
        active[tier][name] += change
        if not active[tier][name]:
            del active[tier][name]
