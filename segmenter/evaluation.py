"""How a segmentation compares with a reference. Both are {recording: segments}, and times are in seconds."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from segmenter.segments import KINDS, SEXES, SPEECH_KINDS, Segment

Segmentation = Mapping[str, Sequence[Segment]]
COLLAR = 0.25  # left out at each end of a reference span when classes are compared
_NOT_SPEECH = ("music", "noise")


@dataclass(frozen=True)
class Confusion:
    seconds: Mapping[tuple[str, str], float]  # for every true class and class found

    def share(self, truths: Sequence[str], answers: Sequence[str]) -> float | None:
        """Of the time that is truly one of `truths`, the fraction labelled one of `answers`."""
        whole = sum(self.seconds[truth, answer] for truth in truths for answer in KINDS)
        return _fraction(sum(self.seconds[truth, answer] for truth in truths for answer in answers), whole)

    @property
    def frame_error(self) -> float | None:
        return _fraction(
            sum(n for (truth, answer), n in self.seconds.items() if truth != answer), sum(self.seconds.values())
        )

    @property
    def speech_lost(self) -> float | None:
        return self.share(SPEECH_KINDS, _NOT_SPEECH)

    @property
    def music_as_speech(self) -> float | None:
        return self.share(["music"], SPEECH_KINDS)

    def __str__(self) -> str:
        """Table 1 of the LIMSI paper: each row is a true class, and adds up to 100%."""
        lines = [f"{'true class':<13}{'seconds':>8}" + "".join(f"{kind:>14}" for kind in KINDS)]
        for truth in KINDS:
            cells = "".join(f"{_percent(self.share([truth], [answer])):>14}" for answer in KINDS)
            lines.append(f"{truth:<13}{sum(self.seconds[truth, answer] for answer in KINDS):8.0f}{cells}")
        errors = (_percent(rate, 2) for rate in (self.frame_error, self.speech_lost, self.music_as_speech))
        return "\n".join([*lines, "frame error {}, speech lost {}, music taken for speech {}".format(*errors)])


@dataclass(frozen=True)
class SpeakerScores:
    purity: float | None  # of the time in clusters, the fraction that is each cluster's main speaker's
    clusters: int  # summed over the recordings, like `speakers`
    speakers: int
    sex_right: float | None  # of the speech whose sex the reference gives; speech that was lost counts as wrong

    def __str__(self) -> str:
        clusters = f"{self.clusters} clusters for {self.speakers} speakers, {_percent(self.purity)} pure"
        return f"{clusters}; sex right {_percent(self.sex_right)}"


def confusion(reference: Segmentation, automatic: Segmentation) -> Confusion:
    """What was not labelled counts as noise, and what the reference does not cover is not scored."""
    seconds = dict.fromkeys(product(KINDS, KINDS), 0.0)
    for name, truths in reference.items():
        for truth in truths:
            for answer, shared in _overlaps(truth.start + COLLAR, truth.end - COLLAR, automatic.get(name, ())):
                seconds[truth.kind, answer.kind] += shared
    return Confusion(seconds)


def speaker_scores(reference: Segmentation, automatic: Segmentation) -> SpeakerScores:
    clusters: dict[tuple[str, str], defaultdict[str | None, float]] = defaultdict(lambda: defaultdict(float))
    sexes = {True: 0.0, False: 0.0}
    for name, truths in reference.items():
        for truth in truths:
            for answer, shared in _overlaps(truth.start, truth.end, automatic.get(name, ())):
                if truth.speaker and answer.speaker:
                    clusters[name, answer.speaker][truth.speaker] += shared
                if truth.sex in SEXES:
                    sexes[truth.sex == answer.sex] += shared
    times = [by_speaker.values() for by_speaker in clusters.values()]
    purity, sex_right = (
        _fraction(sum(map(max, times)), sum(map(sum, times))),
        _fraction(sexes[True], sum(sexes.values())),
    )
    return SpeakerScores(purity, _count_speakers(automatic), _count_speakers(reference), sex_right)


def _overlaps(start: float, end: float, segments: Sequence[Segment]) -> Iterator[tuple[Segment, float]]:
    """The seconds from `start` to `end` that each of some ordered segments holds, and last those that none does."""
    if end <= start:
        return
    left = end - start
    first, last = bisect_right(segments, start, key=lambda s: s.end), bisect_left(segments, end, key=lambda s: s.start)
    for segment in segments[first:last]:
        shared = min(end, segment.end) - max(start, segment.start)
        left -= shared
        yield segment, shared
    yield Segment(start, end, "noise"), round(left, 6)


def _count_speakers(segmentation: Segmentation) -> int:
    return sum(len({segment.speaker for segment in segments} - {None}) for segments in segmentation.values())


def _fraction(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _percent(fraction: float | None, places: int = 1) -> str:
    return "-" if fraction is None else f"{fraction:.{places}%}"
