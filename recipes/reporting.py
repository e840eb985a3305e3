"""The HTML report with what the audio adds to it: a player, energy histograms and the segmenter's timeline."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
import soundfile

import scoring.html
from recipes.recordings.sources import Source
from recognizer.data.audio import RATE, recording_id, recordings
from recognizer.data.corpus import REFERENCE, audio_files, channel_numbers
from scoring.alignment.pairing import Channel, channel_finder
from scoring.diagnostics import Diagnosis
from scoring.diagnostics.acoustics import decibels, envelopes
from scoring.files import InputError, StrPath, replacing
from scoring.formats.rttm import Span, read_rttm
from scoring.formats.uem import Region
from scoring.guard import guarded, will_write, will_write_in
from scoring.html import Material, Table
from scoring.html.contents import PLAYABLE
from scoring.html.page import FIGURES
from scoring.results import Result
lazy from recipes.engine.workers import Workers
lazy from recipes.transcripts import Transcript

Audio = StrPath | Mapping[Channel, Source]  # a folder of recordings, or exactly what was heard
_CLASSES = "classes.rttm"


def will_write_report(path: StrPath, plots: StrPath | None = None) -> None:
    """Refuse a report whose page, figures or copies of the audio would cost a file."""
    will_write(path)
    if _copies(path).exists():
        will_write_in(_copies(path), (), "report", ["**/*.flac"])
    if plots:
        will_write_in(plots, (), "report", [f"{name}.{kind}" for name in FIGURES for kind in ("svg", "png")])


def _copies(page: StrPath) -> Path:
    return Path(page).with_name(f"{Path(page).stem}-audio")


@guarded()
def write_report(
    path: StrPath,
    results: Result | Sequence[Result],
    audio: Audio | Sequence[Audio] | None = None,
    *,
    title: str | None = None,
    extra: Sequence[Table] = (),
    transcript: Transcript | None = None,
    segments: Iterable[StrPath] = (),
    diagnosis: Diagnosis | None = None,
    plots: StrPath | None = None,
    workers: Workers | None = None,
    heard: Mapping[Channel, np.ndarray] | None = None,
) -> None:
    """`scoring.html.write_report`, given the audio itself.

    audio: a list, one for each result, says that the results are on different test sets.
    transcript: its classes and speaker clusters are drawn under each timeline, as are the RTTM files `segments`.
    workers: open ones, through whose cache the audio is read.
    heard: the envelopes of the audio, if they are already known.
    """
    will_write_report(path, plots)
    results = [results] if isinstance(results, Result) else results
    files = list(map(Path, segments))
    distinct = len({file.stem for file in files}) == len(files)
    strips = {file.stem if distinct else str(file): read_rttm(file) for file in files}
    strips |= _strips(transcript) if transcript else {}

    def material(result: Result, given: Audio | None, subfolder: str) -> Material:
        sources = {} if given is None else find_sources(result, given)
        known = listen(sources, workers) if heard is None else heard
        sources = {channel: source for channel, source in sources.items() if channel in known}
        labelled = {folder / _CLASSES for folder in {source.path.parent for source in sources.values()}}
        classes = [span for file in sorted(labelled) if file.is_file() for span in _true_classes(file)]
        levels = {channel: decibels(envelope[:, 0]) for channel, envelope in known.items()}
        return Material(_playable(sources, _copies(path), subfolder), levels, {"True classes": classes} | strips)

    materials: Material | list[Material]
    if isinstance(audio, Sequence) and not isinstance(audio, str):
        materials = [material(*pair, f"{n}/") for n, pair in enumerate(zip(results, audio, strict=True), 1)]
    else:
        materials = material(results[0], audio, "")
    scoring.html.write_report(path, results, materials, title=title, extra=extra, diagnosis=diagnosis, plots=plots)


def _true_classes(file: Path) -> list[Span]:
    try:
        return read_rttm(file)
    except (InputError, OSError) as error:  # nobody asked for this file, so it must not cost the report
        logging.getLogger("hub4").warning("the report goes without the true classes: %s", error)
        return []


def audio_beside(reference: StrPath, result: Result) -> dict[Channel, Source]:
    """The recordings of the corpus that a reference belongs to, or else those in its own folder, if there are any."""
    folder = Path(reference).parent
    try:
        nearby = (file for file in folder.iterdir() if file.suffix.lower() in {*PLAYABLE, ".sph"})
        return _sources(result, audio_files(folder) if Path(reference).name == REFERENCE else nearby)
    except (InputError, OSError) as error:  # nobody asked for this audio, so it must not cost the report
        _go_without(error)
        return {}


def _go_without(error: object) -> None:
    logging.getLogger("hub4").warning("the report goes without this audio: %s", error)


def find_sources(result: Result, audio: Audio) -> dict[Channel, Source]:
    """What each of the result's channels sounds like, as far as `audio` has it."""
    if isinstance(audio, Mapping):
        find = channel_finder({(turn.recording, turn.channel) for turn in result.turns})
        return {channel: source for key, source in audio.items() if (channel := find(key))}
    if not (sources := _sources(result, audio_files(audio))):
        raise InputError("not a folder with the audio of any of the reference's recordings", audio)
    return sources


def _sources(result: Result, files: Iterable[Path]) -> dict[Channel, Source]:
    sides: dict[str, list[Region]] = {}
    for recording, channel in dict.fromkeys((turn.recording, turn.channel) for turn in result.turns):
        sides.setdefault(recording.casefold(), []).append(Region(recording, channel, 0, 0))
    named = recordings(file for file in files if recording_id(file).casefold() in sides)
    sources = {}
    for name, file in named.items():
        numbers = channel_numbers(sides[name.casefold()], None)
        for side in sides[name.casefold()]:
            sources[side.recording, side.channel] = Source(file.absolute(), numbers[side.channel.upper()])
    return sources


def envelope_of(source: Source) -> np.ndarray:
    return envelopes(source.blocks())


def listen(sources: Mapping[Channel, Source], workers: Workers | None = None) -> dict[Channel, np.ndarray]:
    """Each channel's energy envelopes. One that cannot be read is left out with a warning."""

    def attempt(source: Source) -> np.ndarray | Exception:
        try:
            return envelope_of(source)
        except (InputError, OSError) as error:
            return error

    if workers:
        outcomes = list(workers.map("envelopes", envelope_of, [(s,) for s in sources.values()], keep_going=True))
    else:
        with ThreadPoolExecutor(cpu_count()) as pool:
            outcomes = list(pool.map(attempt, sources.values()))
    for error in dict.fromkeys(str(value) for value in outcomes if isinstance(value, Exception)):
        _go_without(error)
    return {channel: value for channel, value in zip(sources, outcomes, strict=True) if isinstance(value, np.ndarray)}


def _playable(sources: Mapping[Channel, Source], copies: Path, subfolder: str) -> dict[Channel, Path]:
    """The files, or FLAC copies where a browser would not play what was heard: SPHERE, or one side of a call."""
    split = {source.path for source in sources.values() if source.channel}
    files = {}
    for channel, source in sources.items():
        if source.path.suffix.lower() in PLAYABLE and source.path not in split and source.simulation is None:
            files[channel] = source.path
            continue
        name = subfolder + re.sub(r"[/\\]", "_", ".".join(channel)) + ".flac"
        will_write_in(copies, [name], "report")
        files[channel] = copies / name
        with replacing(files[channel]) as scratch, soundfile.SoundFile(scratch, "w", RATE, 1, "PCM_16") as copy:
            for block in source.blocks():
                copy.write(block.clip(-1, 1))
    return files


def _strips(transcript: Transcript) -> dict[str, list[Span]]:
    def spans(attribute: str) -> Iterator[Span]:
        for recording, channel, segment, *_ in transcript.utterances:
            if name := getattr(segment, attribute):
                yield Span(recording, channel, segment.start, segment.end - segment.start, name)

    return {"Classes found": list(spans("kind")), "Speakers found": list(spans("speaker"))}
