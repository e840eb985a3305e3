"""`hub4 segment`."""

import logging
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from hub4.commands import describe
from hub4.commands.options import AudioTrack, Device, Jobs, Scheduler, Set, SystemName, command, working
from recognizer.torch_import import import_torch_quickly
from scoring.files import InputError
from scoring.guard import will_write
lazy from recipes import segment
lazy from recipes.systems import load_system
lazy from recognizer.data.audio import recordings
lazy from scoring.dispatch import check_suffix, file_for_each, will_write_result
lazy from segmenter.evaluation import confusion, speaker_scores
lazy from segmenter.spectrogram import PICTURES, draw_spectrogram

app = command()


@app.command()
def main(
    audio: Annotated[list[Path], typer.Argument(help="Audio or video files of any common kind.", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help=".rttm, .pem, .json, or .txt for Audacity", show_default="RTTM on stdout"),
    ] = None,
    speakers: Annotated[Path | None, typer.Option(help="Also write who speaks when to this file.")] = None,
    speaker_count: Annotated[
        int | None, typer.Option(min=1, help="How many people speak in each recording.", show_default="found out")
    ] = None,
    reference: Annotated[Path | None, typer.Option(help="True classes, in RTTM: print the confusion table.")] = None,
    turns: Annotated[Path | None, typer.Option(help="True turns, in STM: score the speakers and their sex.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a labelled spectrogram: .png, .svg or .pdf")] = None,
    span: Annotated[
        tuple[float, float] | None, typer.Option(metavar="FROM TO", help="The seconds to draw.", show_default="all")
    ] = None,
    system: SystemName = "classic",
    track: AudioTrack = None,
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Label speech, telephone, music+speech, music and noise, and who is speaking."""
    import_torch_quickly()
    counted = [f"segmenter.speaker_count={speaker_count}"] if speaker_count else []
    segmenter, files = load_system(system, [*(settings or ()), *counted]).segmenter, recordings(audio)
    will_write(out, speakers, plot)
    for path in filter(None, (out, speakers)):
        will_write_result(path, segment.formats(), files)
    if plot:
        check_suffix(plot, PICTURES)
        file_for_each(plot, files, ())
    if (speakers or turns or speaker_count) and not segmenter.speakers:
        raise InputError("--speakers, --speaker-count and --turns need segmenter.speakers=true")
    if span and not (plot and span[0] < span[1]):
        raise InputError("--span FROM TO gives the seconds that --plot draws, FROM before TO")
    if not (speakers or turns or plot or (out and out.suffix.lower() in (".pem", ".json"))):
        segmenter = segmenter.model_copy(update={"speakers": False})  # nothing would show them
    classes, voices = _truth(segment.read_classes, reference, files), _truth(segment.read_speakers, turns, files)

    with working(jobs, device, scheduler, None) as workers:
        done = segment.segment_files(audio, segmenter, track=track, workers=workers, keep_going=True)
    for error in done.failures.values():
        logging.getLogger("hub4").error("%s", describe(error))
    written = segment.write_segments(out, done) if out else []
    written += segment.write_segments(speakers, done, "speaker") if speakers else []
    for name, picture in file_for_each(plot, done.segments, done.failures).items() if plot else ():
        draw_spectrogram(picture, files[name], done.segments[name], classes.get(name, ()), span, track)
        written.append(picture)
    if set(written) - {out, speakers, plot}:
        print(f"hub4: wrote {', '.join(map(str, written))}", file=sys.stderr)

    if not (out or reference or turns):
        sys.stdout.write(segment.formats()[".rttm"].text(done.segments))
    for truth, compare in ((classes, confusion), (voices, speaker_scores)):
        if scored := [name for name in done.segments if name in truth]:
            print(compare({name: truth[name] for name in scored}, {name: done.segments[name] for name in scored}))
    raise typer.Exit(1 if done.failures else 0)


def _truth(read: Callable[[Path], dict[str, Any]], path: Path | None, names: Collection[str]) -> dict[str, Any]:
    """A reference, which must know at least one of the recordings. Those that it lacks are named."""
    if path is None:
        return {}
    truth = read(path)
    if missing := [name for name in names if name not in truth]:
        error = InputError(f"has nothing for {', '.join(missing)}", path)
        if len(missing) == len(names):
            raise error
        print(f"hub4: {error}", file=sys.stderr)
    return truth
