"""Pair what a reader finds with its audio, check it all, and only then let the corpus appear."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from recipes.preparation.kinds import KINDS, LOOSE
from recipes.preparation.sound import with_track
from recipes.preparation.summary import Summary
from recipes.settings.layers import Overrides
from recognizer.confinement import is_inside, unvouched, vouch_for_links
from recognizer.data.audio import Reading, Report, Track
from recognizer.data.corpus import REFERENCE, channel_numbers, may_be_audio, overrun, read_corpus, visible_files
from recognizer.data.readers.annotations import DECLARATIONS, END, Annotation, Request, excluded, joined, spans_of
from recognizer.data.readers.speaker_table import parse_speaker_table
from scoring.files import InputError, StrPath, read_text, real
from scoring.formats.marks import check_parentheses, tokens
from scoring.formats.stm import Stm, Turn, write_stm
from scoring.guard import building
from scoring.text.conventions import NOISE
from scoring.text.languages import language_code
lazy from recipes.engine.workers import Workers
lazy from recipes.preparation.labelling import with_labels
lazy from recipes.preparation.timing import timed_by_listening
lazy from recipes.registry import System
lazy from recipes.systems import load_system

_SOLD_APART = ("hub4-1995", "hub4-1996", "hub4-1997", "utf")  # transcripts that come without their audio
_MADE = ("simulated", "shows")
_UNTRANSCRIBED = 0.5  # seconds, from which time outside what was transcribed is marked as not scored
_MOST_FAULTS = 20


def prepare(
    kind: str,
    source: StrPath,
    out: StrPath,
    settings: Overrides = (),
    *,
    audio: StrPath | None = None,
    track: Track = None,
    speakers: StrPath | None = None,
    encoding: str | None = None,
    language: str = "en",
    copy: bool = False,
    keep_noises: bool = False,
    partial: bool = False,
    system: StrPath | System | None = None,
    as_given: bool = False,
    strict: bool = False,
    workers: Workers | None = None,
) -> Summary:
    """Write a new corpus folder from a file or folder of one of the `KINDS`.

    audio: where the recordings are, if not in the transcripts' folder. They are linked to, unless `copy`.
    track: the audio track to use, which is then written as FLAC.
    speakers: the file that describes the speakers, if it is not with the transcripts.
    language: a code such as "es", in which the numbers of captions, text and Lhotse's manifests are spelt out.
    keep_noises: write `[breath]` and the like, which training can use but scoring would count as words.
    partial: leave out the transcripts that have no recording.

    Captions and text are timed from the sound, and their turns are labelled as by `label`, unless `as_given`.
    system: what listens, in place of `classic`.
    strict: keep only the turns that were recognised nearly word for word. That suits training, and spoils a test set.
    """
    source = Path(source)
    if kind not in KINDS:
        raise InputError(f"the kind of corpus is one of {', '.join(KINDS)}, not {kind!r}")
    if settings and kind not in _MADE:
        raise InputError(f"settings are for the kinds {' and '.join(_MADE)}")
    listens = kind in LOOSE and not as_given
    if (system or strict) and not listens:
        raise InputError(f"--system and --strict are for listening to the kinds {', '.join(LOOSE)}")
    for path in filter(None, (source, audio, speakers)):
        if not Path(path).exists():
            raise InputError("no such file or folder", path)
    with building(out) as folder:
        request = Request(
            source, folder, Path(speakers) if speakers else None, encoding, settings, language_code(language)
        )
        annotations = [
            _cleaned(annotation, keep_noises) for annotation in KINDS[kind].read(request) if annotation.turns
        ]
        if not annotations:
            raise InputError(
                f"there is no transcribed speech here of the kind {kind} ({KINDS[kind].description})", source
            )
        request.notes.extend(_passed_over(annotations, request) if kind not in (*_MADE, "kaldi", "lhotse") else ())
        annotations = _paired(annotations, Path(audio or request.home), request, kind in _SOLD_APART)
        if kind not in _MADE:
            _check_reach(annotations, [request.home, *([Path(audio)] if audio else [])])
        if kind in _SOLD_APART and audio is None and not any(annotation.audio for annotation in annotations):
            request.notes.append("No recording was found, so only the reference is written; give --audio FOLDER.")
        else:
            annotations = _with_audio(annotations, partial, request.notes)
            annotations = annotations if track is None else with_track(annotations, track, folder)
        if listens and request.language != "en" and not system:
            listens = False
            request.notes.append("The times are as given, since classic hears only English; name a --system.")
        if listens:
            reference, seconds = _listened(annotations, request, system or "classic", strict, workers)
        else:
            turns, seconds = _checked(annotations)
            reference = _reference(turns, [annotation.declared for annotation in annotations])
        _take_audio({name: path for name, path in _audio_of(annotations).items() if name in seconds}, folder, copy)
        write_stm(folder / REFERENCE, reference)
    return Summary(Path(out), reference.turns, seconds, request.notes)


def label(
    corpus: StrPath,
    out: StrPath,
    *,
    speakers: StrPath | None = None,
    copy: bool = False,
    workers: Workers | None = None,
) -> Summary:
    """Write a new corpus in which the turns that lacked them have a focus condition and a sex, from the sound.

    speakers: a table of who is non-native or spontaneous.
    """
    given, notes = read_corpus(corpus), list[str]()
    table = parse_speaker_table(read_text(speakers), speakers) if speakers else {}
    with building(out) as folder, workers or Workers() as pool:
        reference = with_labels(given.reference, given.audio, table, pool, notes, given.folder / REFERENCE)
        _take_audio(given.audio, folder, copy)
        write_stm(folder / REFERENCE, reference)
    seconds = {name: Reading(path).report.seconds for name, path in given.audio.items()}
    return Summary(Path(out), reference.turns, seconds, notes)


def _listened(
    annotations: Sequence[Annotation], request: Request, system: StrPath | System, strict: bool, workers: Workers | None
) -> tuple[Stm, dict[str, float]]:
    """The timed and labelled reference, and the seconds of each recording that is in it."""
    table = parse_speaker_table(request.text(request.speakers), request.speakers) if request.speakers else {}
    untimed = [replace(loose, turns=[replace(loose.turns[0], start=0.0, end=0.0)]) for loose in annotations]
    _, seconds = _checked(untimed)  # late captions may well go on after the sound
    with workers or Workers() as pool:
        timed = timed_by_listening(annotations, seconds, load_system(system), strict, request, pool)
        if not timed:
            raise InputError("no text matches its recording; to take it on trust, give --as-given", request.source)
        audio, turns = _audio_of(timed), [turn for annotation in timed for turn in annotation.turns]
        reference = with_labels(_reference(turns, ()), audio, table, pool, request.notes)
    return reference, {name: seconds[name] for name in audio}


def _audio_of(annotations: Iterable[Annotation]) -> dict[str, Path]:
    return {annotation.turns[0].recording: annotation.audio for annotation in annotations if annotation.audio}


def _plain(name: str) -> str:
    """An id that can be one field of a NIST file, and a file's name."""
    return re.sub(r"[\s/\\\0]|^[.;]", "_", name.strip()) or "_"


def _cleaned(transcript: Annotation, keep_noises: bool) -> Annotation:
    def cleaned(text: str) -> str:
        return text if keep_noises or transcript.declared else " ".join(NOISE.sub("", text).split())

    turns = [
        replace(turn, recording=_plain(turn.recording), speaker=_plain(turn.speaker), text=cleaned(turn.text))
        for turn in transcript.turns
    ]
    sentences = [sentence._replace(text=cleaned(sentence.text)) for sentence in transcript.sentences]
    return replace(transcript, turns=turns, sentences=sentences)


def _passed_over(annotations: Sequence[Annotation], request: Request) -> Iterator[str]:
    """A note of the files that are named like the transcripts, and gave no turn."""
    used = {annotation.file for annotation in annotations}
    alike = request.files(*{file.suffix.lower() for file in used if file.suffix})
    if others := [file for file in alike if file not in used]:
        yield f"{len(others)} files, such as {others[0]}, hold no transcribed speech of this kind: passed over."


def _paired(annotations: Sequence[Annotation], place: Path, request: Request, is_ldc: bool) -> list[Annotation]:
    """Each transcript with the audio that it names, or else with the file in `place` that has its id or an alias.

    LDC pads some names with `_`, and a transcript's file name is more often right than the id inside it.
    """

    def key(name: str) -> str:
        return _plain(name).casefold().rstrip("_" if is_ldc else "")

    if all(annotation.audio and annotation.audio.is_file() for annotation in annotations):
        return list(annotations)
    files: dict[str, dict[Path, Path]] = {}
    for path in filter(may_be_audio, visible_files(place)) if place.is_dir() else [place]:
        if path not in request.texts:
            files.setdefault(key(path.stem), {})[path.resolve()] = path
    paired = []
    for annotation in annotations:
        names = map(
            key, [*([annotation.file.stem] if is_ldc else []), annotation.turns[0].recording, *annotation.aliases]
        )
        fitting = list(next((files[name] for name in names if name in files), {}).values())
        if annotation.audio and annotation.audio.is_file():
            fitting = [annotation.audio]
        if len(fitting) > 1:
            raise InputError(
                f"{fitting[0]} and {fitting[1]} could both be its recording; give --audio", annotation.file
            )
        if fitting and annotation.audio is None:  # its id is that which `hub4 transcribe` would give the file
            annotation = replace(
                annotation, turns=[replace(turn, recording=_plain(fitting[0].stem)) for turn in annotation.turns]
            )
        paired.append(replace(annotation, audio=fitting[0] if fitting else annotation.audio))
    used = {annotation.audio.resolve() for annotation in paired if annotation.audio}
    if used and (spare := [path for named in files.values() for file, path in named.items() if file not in used]):
        request.notes.append(f"{len(spare)} files, such as {spare[0]}, have no transcript: left out.")
    return paired


def _check_reach(annotations: Iterable[Annotation], folders: Sequence[Path]) -> None:
    """A stranger's manifest or link must not bring the user's own recordings into a corpus."""
    heard = {
        annotation.audio: annotation for annotation in annotations if annotation.audio and annotation.audio.is_file()
    }
    if outside := [path for path in unvouched(heard) if not is_inside(path, *folders)]:
        common = os.path.commonpath([real(path).parent for path in outside])
        cause = f"the recording {real(outside[0])} is not in {' or '.join(map(str, folders))}"
        raise InputError(f"{cause}; if it is meant, give --audio {common}", heard[outside[0]].file)


def _take_audio(audio: Mapping[str, Path], folder: Path, copy: bool) -> None:
    for recording, path in audio.items():
        if not path.is_relative_to(folder):
            target = folder / (_plain(recording) + (path.suffix if may_be_audio(path) else ".audio"))
            (shutil.copyfile if copy else os.symlink)(real(path), target)
    vouch_for_links(folder)


def _with_audio(annotations: Sequence[Annotation], partial: bool, notes: list[str]) -> list[Annotation]:
    kept = [annotation for annotation in annotations if annotation.audio and annotation.audio.is_file()]
    lacking = [annotation for annotation in annotations if not (annotation.audio and annotation.audio.is_file())]
    if lacking and not (partial and kept):
        lines = [
            InputError(
                f"there is no audio file {annotation.audio or f'for {annotation.turns[0].recording}'}",
                annotation.file,
                _line(annotation),
            )
            for annotation in lacking
        ]
        raise _all_of(lines, "Give --audio FOLDER, or --partial to go on without them.")
    if lacking:
        notes.append(f"{len(lacking)} transcripts, such as {lacking[0].turns[0].recording}, have no audio: left out.")
    return kept


def _checked(annotations: Iterable[Annotation]) -> tuple[list[Turn], dict[str, float]]:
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
                raise InputError(f"the recording {name} is in {other.file} too", annotation.file, _line(annotation))
            if annotation.audio and name not in reports:
                reports[name] = Reading(annotation.audio).report
                reports[name].log(annotation.audio)
            turns += _timed(annotation, reports.get(name))
        except (InputError, OSError) as error:
            faults.append(error)
    if faults:
        raise _all_of(faults, "Nothing was written.")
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


def _reference(turns: Sequence[Turn], declared: Iterable[Stm | None]) -> Stm:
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


def _line(transcript: Annotation) -> int | None:
    return min((turn.line for turn in transcript.turns if turn.line), default=None)


def _all_of(faults: Sequence[Exception], advice: str) -> InputError:
    lines = [line for fault in faults for line in str(fault).split("\n")]
    more = [f"and {len(lines) - _MOST_FAULTS} more."] * (len(lines) > _MOST_FAULTS)
    return InputError("\n".join([*lines[:_MOST_FAULTS], *more, advice]))
