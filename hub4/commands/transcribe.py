"""`hub4 transcribe`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from hub4.commands import describe
from hub4.commands.options import AllowCommands, AudioTrack, Device, Jobs, Scheduler, Set, SystemName, command, working
from recognizer.torch_import import import_torch_quickly
from scoring.guard import will_write
lazy from recipes.hypotheses import will_write_graphs, write_graphs, write_lists
lazy from recipes.outputs.transcripts import FORMATS, write_transcript
lazy from recipes.pipeline import transcribe
lazy from recipes.systems import system_to_run
lazy from recognizer.data.audio import recordings
lazy from scoring.dispatch import will_write_result
lazy from scoring.formats.ctm import format_ctm

app = command()


@app.command()
def main(
    audio: Annotated[list[Path], typer.Argument(help="Audio or video files of any common kind.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help=".ctm, .srt, .vtt, .json or .txt", show_default="CTM on stdout")
    ] = None,
    system: SystemName = "neural",
    pem: Annotated[Path | None, typer.Option(help="Turns and conditions to use in place of the segmenter's.")] = None,
    uem: Annotated[Path | None, typer.Option(help="Transcribe only these regions.")] = None,
    nbest: Annotated[Path | None, typer.Option(help="Also write the N-best lists to this file, as JSON lines.")] = None,
    graphs: Annotated[
        Path | None, typer.Option(help="Also write the word graphs to this folder, in HTK's SLF.")
    ] = None,
    track: AudioTrack = None,
    settings: Set = None,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: Annotated[Path | None, typer.Option(help="Keep finished stages here, so that a rerun resumes.")] = None,
) -> None:
    """Turn recordings into time-marked words."""
    import_torch_quickly()
    loaded_system = system_to_run(system, settings or ())
    names = recordings(audio)
    will_write(out, nbest)
    if out:
        will_write_result(out, FORMATS, names)
    if graphs:
        will_write_graphs(graphs, names)
    with working(jobs, device, scheduler, cache) as workers:
        keep = bool(nbest or graphs)
        transcript = transcribe(
            audio, loaded_system, track=track, pem=pem, uem=uem, workers=workers, keep_going=True, keep_lists=keep
        )
    written = write_transcript(out, transcript) if out else []
    if not out:
        sys.stdout.write(format_ctm(transcript.words))
    if nbest:
        write_lists(nbest, transcript)
    if graphs:
        write_graphs(graphs, transcript, loaded_system)
    for error in transcript.failures.values():
        logging.getLogger("hub4").error("%s", describe(error))
    if written and written != [out]:
        print(f"hub4: wrote {', '.join(map(str, written))}", file=sys.stderr)
    raise typer.Exit(1 if transcript.failures else 0)
