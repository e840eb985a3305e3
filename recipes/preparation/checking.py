"""Check transcripts against their recordings, and make one reference of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from recognizer.data.audio import Reading, Report
from recognizer.data.corpus import channel_numbers, overrun
from recognizer.data.readers.annotations import DECLARATIONS, END, Annotation, excluded, joined, spans_of
from scoring.files import InputError
from scoring.formats.marks import check_parentheses, tokens
from scoring.formats.stm import Stm, Turn

_UNTRANSCRIBED = 0.5  # seconds, from which time outside what was transcribed is marked as not scored
_MOST_FAULTS = 20


def checked(annotations: Iterable[Annotation]) -> tuple[list[Turn], dict[str, float]]:
    """All the turns, and each recording's seconds. Every transcript's first fault is raised at once."""
    turns: list[Turn] = []
    reports: dict[str, Report] = {}
    faults: list[Exception] = []
    recordings: dict[str, Annotation] = {}
    channels: dict[tuple[str, str], Annotation] = {}
    for annotation in annotations:
        name = annotation.turns[0].recording
        others = [channels.setdefault((name.casefold(), turn.channel.upper()), annotation) for turn in annotation.turns]
        others += (
            [first] if (first := recordings.setdefault(name.casefold(), annotation)).audio != annotation.audio else []
        )
        try:
            if other := next((other for other in others if other is not annotation), None):
                raise InputError(
                    f"the recording {name} is in {other.file} too", annotation.file, first_line(annotation)
                )
            if annotation.audio and name not in reports:
                reports[name] = Reading(annotation.audio).report
                reports[name].log(annotation.audio)
            turns += _timed(annotation, reports.get(name))
        except (InputError, OSError) as error:
            faults.append(error)
    if faults:
        raise all_of(faults, "Nothing was written.")
    return turns, {name: report.seconds for name, report in reports.items()}


def _timed(transcript: Annotation, report: Report | None) -> Iterator[Turn]:
    """The turns with their ends known, and regions that are not scored wherever nothing was transcribed."""
    file, turns, seconds = transcript.file, transcript.turns, report.seconds if report else 0.0
    for turn in turns:
        tokens(turn.text, file, turn.line)
        check_parentheses(turn.text, file, turn.line)
        if turn.end == END and report is None:
            raise InputError("this turn goes on to the end of its recording, so give --audio", file, turn.line)
    if transcript.audio and report:
        channel_numbers(turns, file)
        last = round(seconds, 3)
        turns = [replace(turn, end=max(last, turn.start)) if turn.end == END else turn for turn in turns]
        spoken = [turn for turn in turns if turn.text and not turn.ignored]
        if error := overrun(spoken, transcript.audio, report.reach, file):
            raise error
    yield from turns
    if transcript.covered is not None:
        edges = [(0.0, 0.0), *joined([*transcript.covered, *spans_of(turns)]), (round(seconds, 3), END)]
        for channel in sorted({turn.channel for turn in turns}):
            for (_, start), (end, _) in pairwise(edges):
                if end - start >= _UNTRANSCRIBED:
                    yield excluded(turns[0].recording, channel, start, end)


def reference_of(turns: Sequence[Turn], declared: Iterable[Stm | None]) -> Stm:
    """The turns in NIST's order, under their sources' declarations or those of ours that they use."""
    ordered = sorted(turns, key=lambda turn: (turn.recording, turn.channel, turn.start, turn.end))
    if sources := [stm for stm in {id(stm): stm for stm in declared}.values() if stm]:
        labels = [label for stm in sources for label in stm.labels]
        categories = [category for stm in sources for category in stm.categories]
        return Stm(ordered, list(dict.fromkeys(labels)), list(dict.fromkeys(categories)))
    if not any(len(turn.labels) == 3 and turn.labels[1] for turn in turns):  # no turn has a focus condition
        ordered = [replace(turn, labels=(turn.labels[0], turn.labels[-1])) for turn in ordered]
    else:
        ordered = [
            turn if len(turn.labels) == 3 else replace(turn, labels=("o", "", turn.labels[-1])) for turn in ordered
        ]
    used = {label for turn in ordered for label in turn.labels}
    labels = [label for label in DECLARATIONS.labels if label.id.lower() in used]
    kept = {label.category for label in labels}
    return Stm(ordered, labels, [category for category in DECLARATIONS.categories if category.id in kept])


def first_line(transcript: Annotation) -> int | None:
    return min((turn.line for turn in transcript.turns if turn.line), default=None)


def all_of(faults: Sequence[Exception], advice: str) -> InputError:
    lines = [line for fault in faults for line in str(fault).split("\n")]
    more = [f"and {len(lines) - _MOST_FAULTS} more."] if len(lines) > _MOST_FAULTS else []
    return InputError("\n".join([*lines[:_MOST_FAULTS], *more, advice]))
