"""The diarisation error of NIST's Rich Transcription evaluations, as md-eval.pl computes it.

The hypothesis's speakers are matched one to one with the reference's, so that they share the most time. Then, in a
stretch where the reference has R speakers, the hypothesis has H, and M of them are matched with each other,

    missed = max(R - H, 0)      false alarm = max(H - R, 0)      confused = min(R, H) - M

Each is weighted by the stretch's length, and the rate is their sum over that of R.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from scoring.alignment.pairing import Channel, by_channel, channel_finder
from scoring.collector import collector_paused
from scoring.files import InputError, StrPath
from scoring.formats.rttm import Span, read_rttm
from scoring.formats.stm import Turn, read_stm
from scoring.formats.uem import Region, read_uem
from scoring.speakers.assignment import best_match
from scoring.speakers.timeline import Interval, Stretch, stretches

Speakers = StrPath | Iterable[Span] | Iterable[Turn]
_OUTSIDE_THE_EXTENT = ("SPKR-INFO", "NOSCORE", "NO_RT_METADATA", "NON-SPEECH")


@dataclass(frozen=True, slots=True)
class Times:
    """Seconds of speaker time: a second in which two people speak counts twice. Add them with `+`."""

    seconds: float = 0.0  # the reference's
    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0

    @property
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confused

    @property
    def rate(self) -> float | None:
        """The diarisation error rate, as a fraction; None where none of the reference's speech is scored."""
        return self.errors / self.seconds if self.seconds else None

    def __add__(self, other: Times) -> Times:
        return Times(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


@dataclass
class Diarisation:
    """One hypothesis scored against one reference. A recording with several channels has an entry for each."""

    name: str
    collar: float
    overlap: bool
    by_recording: dict[str, Times] = field(default_factory=dict)
    matches: dict[str, dict[str, str]] = field(default_factory=dict)  # the hypothesis's name for each speaker
    missing: list[str] = field(default_factory=list)  # recordings that the hypothesis lacks
    unknown: list[str] = field(default_factory=list)  # recordings that the reference lacks, which are not scored
    without_regions: list[str] = field(default_factory=list)  # recordings that the UEM, if one was given, lacks
    outside: float = 0.0  # seconds of the hypothesis that are not scored since no UEM reaches them

    @property
    def total(self) -> Times:
        return sum(self.by_recording.values(), Times())


def _as_span(turn: Turn) -> Span:
    kind = "NOSCORE" if turn.ignored else "SPEAKER" if turn.text.strip() else "SEGMENT"
    return Span(turn.recording, turn.channel, turn.start, turn.end - turn.start, turn.speaker, kind)


def _path(source: object) -> StrPath | None:
    return source if isinstance(source, str | os.PathLike) else None


def _spans(source: Speakers) -> list[Span]:
    records: Iterable[Span | Turn]
    if isinstance(source, str | os.PathLike):
        records = read_stm(source).turns if Path(source).suffix.lower() == ".stm" else read_rttm(source, kind=None)
    else:
        records = source
    return [_as_span(record) if isinstance(record, Turn) else record for record in records]


def _counterparts(known: Collection[Channel], others: Collection[Channel]) -> dict[Channel, Channel]:
    """The one of `others` that goes with each known channel, where there is one.

    Tools call a recording's only channel 0, 1, A or <NA>, so where each side has just one its name does not matter.
    """
    find = channel_finder(others)
    channels: dict[str, tuple[list[Channel], list[Channel]]] = defaultdict(lambda: ([], []))
    for side, listed in enumerate((known, others)):
        for channel in listed:
            channels[channel[0]][side].append(channel)
    lone = {ours[0]: theirs[0] for ours, theirs in channels.values() if len(ours) == len(theirs) == 1}
    return {channel: other for channel in known if (other := find(channel) or lone.get(channel))}


def _extent(reference: Sequence[Span]) -> Interval:
    spans = [span for span in reference if span.kind not in _OUTSIDE_THE_EXTENT]
    return min(span.start for span in spans), max(span.end for span in spans)


def _match(timeline: Iterable[Stretch]) -> dict[str, str]:
    shared: dict[tuple[str, str], float] = defaultdict(float)
    for stretch in timeline:
        if stretch.evaluated:
            for pair in product(stretch.said, stretch.heard):
                shared[pair] += stretch.seconds
    return best_match(shared)


def _times(timeline: Iterable[Stretch], match: dict[str, str], overlap: bool) -> Times:
    total = missed = false_alarm = confused = 0.0
    for stretch in timeline:
        said, heard = len(stretch.said), len(stretch.heard)
        if stretch.scored and (overlap or not stretch.overlapped):
            matched = sum(match.get(speaker) in stretch.heard for speaker in stretch.said)
            total += stretch.seconds * said
            missed += stretch.seconds * max(said - heard, 0)
            false_alarm += stretch.seconds * max(heard - said, 0)
            confused += stretch.seconds * (min(said, heard) - matched)
    return Times(*(round(seconds, 6) for seconds in (total, missed, false_alarm, confused)))


def _names(channels: Collection[Channel]) -> dict[Channel, str]:
    """What a report calls each channel: its recording, if that has no other."""
    counts = Counter(recording for recording, _ in channels)
    return {channel: channel[0] if counts[channel[0]] == 1 else " channel ".join(channel) for channel in channels}


@collector_paused()
def diarisation_error(
    reference: Speakers,
    hypothesis: Speakers,
    *,
    collar: float = 0.0,
    uem: StrPath | Iterable[Region] | None = None,
    overlap: bool = True,
    name: str | None = None,
) -> Diarisation:
    """Score who spoke when. Each side is an RTTM or STM file, or a list of Spans or Turns.

    collar: the seconds on each side of a reference span's start and end that are not scored.
    uem: the regions to score. A recording that has none is scored from its first reference span to its last.
    overlap: whether to score the time in which the reference has several speakers.
    """
    if not 0 <= collar < math.inf:
        raise InputError(f"the collar is a number of seconds, 0 or more, not {collar}")
    said = by_channel(_spans(reference))
    said = {channel: spans for channel, spans in said.items() if any(span.kind == "SPEAKER" for span in spans)}
    if not said:
        raise InputError("the reference names no speakers; an RTTM needs SPEAKER lines", _path(reference))
    heard = by_channel(span for span in _spans(hypothesis) if span.kind == "SPEAKER")
    regions = by_channel(read_uem(uem) if isinstance(uem, str | os.PathLike) else uem or ())
    heard_as, listed_as = _counterparts(said, heard), _counterparts(said, regions)
    if heard and not heard_as:
        theirs, ours = (" channel ".join(next(iter(side))) for side in (heard, said))
        raise InputError(f"the reference has no recording {theirs}; its first is {ours}", _path(hypothesis))
    if uem is not None and not listed_as:
        raise InputError("the UEM covers none of the reference; compare their recordings and channels", _path(uem))

    result = Diarisation(str(_path(hypothesis) or "hypothesis") if name is None else name, collar, overlap)
    scored = set(heard_as.values())
    result.unknown = [label for channel, label in _names(heard).items() if channel not in scored]
    for channel, label in _names(said).items():
        spans = heard[heard_as[channel]] if channel in heard_as else []
        if not spans:
            result.missing.append(label)
        if channel in listed_as:
            intervals = [(region.start, region.end) for region in regions[listed_as[channel]]]
        else:
            start, end = _extent(said[channel])
            intervals = [(start, end)]
            result.outside += sum(span.duration - max(min(span.end, end) - max(span.start, start), 0) for span in spans)
            if uem is not None:
                result.without_regions.append(label)
        timeline = list(stretches(said[channel], spans, intervals, collar))
        result.matches[label] = _match(timeline)
        result.by_recording[label] = _times(timeline, result.matches[label], overlap)
    return result
