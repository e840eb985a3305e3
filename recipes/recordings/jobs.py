"""Match audio files with the turns or regions that a PEM, STM or UEM file gives for them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from recipes.recordings.sources import Source
from recipes.recordings.turns import Turn
from recognizer.data.audio import Track, recordings
from recognizer.data.corpus import channel_numbers, overrun
from scoring.files import InputError, StrPath
from scoring.formats.pem import Partition, read_pem
from scoring.formats.uem import Region, read_uem
from scoring.labels import described
from segmenter import Segment


@dataclass(frozen=True)
class Job:
    """One channel of one recording."""

    recording: str
    channel: str
    source: Source
    partitions: tuple[Partition, ...] | None = None  # None leaves the turns to the segmenter
    regions: tuple[Region, ...] | None = None  # None is all of it
    listed_in: StrPath | None = None  # the file that gave the partitions

    def given_turns(self) -> list[Turn]:
        conditions = [(p, p.condition.upper()) for p in self.partitions or ()]
        return [Turn(Segment(p.start, p.end, described(c).acoustic_class, p.speaker), c) for p, c in conditions]

    def within_regions(self, turns: Iterable[Turn]) -> list[Turn]:
        """The parts of the turns that are to be transcribed, in time order."""
        spans: list[list[float]] = [[0.0, float("inf")]] if self.regions is None else []
        for region in sorted(self.regions or (), key=lambda region: region.start):
            if spans and region.start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], region.end)
            else:
                spans.append([region.start, region.end])
        parts = [part for turn in turns for low, high in spans if (part := turn.within(low, high))]
        return sorted(dict.fromkeys(parts), key=lambda turn: (turn.segment.start, turn.segment.end, turn.cluster))

    def overrun(self, duration: float) -> InputError | None:
        """The error, if a given turn lies beyond a recording of this length."""
        return overrun(self.partitions or (), self.source.path, duration, self.listed_in)


def read_jobs(audio: StrPath | Iterable[StrPath], pem: StrPath | None, uem: StrPath | None, track: Track) -> list[Job]:
    """The jobs for one or more audio files, with the turns of a PEM file and the regions of a UEM file if given."""
    files = recordings(audio)
    partitions = None if pem is None else read_pem(pem)
    regions = None if uem is None else read_uem(uem)
    return plan_jobs(files, partitions, regions, pem, uem, track)


def plan_jobs(
    audio: Mapping[str, Path],
    partitions: Sequence[Partition] | None = None,
    regions: Sequence[Region] | None = None,
    pem: StrPath | None = None,
    uem: StrPath | None = None,
    track: Track = None,
) -> list[Job]:
    """A job for each channel that the partitions or regions name. `pem` and `uem` are their files, for errors."""
    turns, spans = _by_recording(partitions), _by_recording(regions)
    for listed, file in ((turns, pem), (spans, uem)):
        if listed is not None and (absent := [name for name in audio if name.casefold() not in listed]):
            raise InputError(f"no line is for {', '.join(absent[:5])}; a recording's id is its file's name", file)
    jobs = []
    for name, path in audio.items():
        its_turns, its_spans = (None if listed is None else listed[name.casefold()] for listed in (turns, spans))
        numbers = channel_numbers(its_turns or its_spans or (), pem if its_turns else uem)
        span_numbers = channel_numbers(its_spans or (), uem)
        for channel, number in numbers.items():
            kept = None if its_turns is None else tuple(p for p in its_turns if p.channel.upper() == channel)
            within = (
                None
                if its_spans is None
                else tuple(r for r in its_spans if (span_numbers[r.channel.upper()] or 0) == (number or 0))
            )
            jobs.append(Job(name, channel, Source(path.absolute(), number, track=track), kept, within, pem))
    return jobs


def _by_recording(lines: Iterable[Partition | Region] | None) -> dict[str, list] | None:
    if lines is None:
        return None
    grouped: dict[str, list] = {}
    for line in lines:
        grouped.setdefault(line.recording.casefold(), []).append(line)
    return grouped
