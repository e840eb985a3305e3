"""`hub4 prepare`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import AudioTrack, Device, Jobs, Set, command, working
from recipes.preparation.kinds import KINDS, LOOSE
lazy from recipes.preparation.preparing import prepare

app = command()


@app.command(epilog="\n\n".join(f"{name}: {kind.description}" for name, kind in KINDS.items()))
def main(
    kind: Annotated[str, typer.Argument(help="One of those below.", show_default=False)],
    source: Annotated[Path, typer.Argument(help="A transcript, or a folder of them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A new folder for the corpus.", show_default=False)],
    audio: Annotated[Path | None, typer.Option(help="The recordings' folder.", show_default="the source's")] = None,
    speakers: Annotated[Path | None, typer.Option(help="The corpus's list of speakers, or a table of yours.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of the transcripts.", show_default="utf-8")] = None,
    language: Annotated[str, typer.Option(metavar="CODE", help="Of the text, for its numbers: en, es...")] = "en",
    copy: Annotated[bool, typer.Option("--copy", help="Copy the recordings instead of linking to them.")] = False,
    keep_noises: Annotated[bool, typer.Option("--keep-noises", help="Keep marks of noises, for training.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Leave out transcripts that have no audio.")] = False,
    system: Annotated[
        str | None, typer.Option(help="What listens to captions and text.", show_default="classic")
    ] = None,
    as_given: Annotated[bool, typer.Option("--as-given", help="Take their times on trust; do not listen.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Keep only well-recognised turns, for training.")] = False,
    track: AudioTrack = None,
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
) -> None:
    """Turn transcripts in other formats into a corpus: check them, pair them with their audio, and summarise."""
    with working(jobs, device, None, None) if kind in LOOSE and not as_given else nullcontext() as workers:
        summary = prepare(
            kind,
            source,
            out,
            settings or (),
            audio=audio,
            track=track,
            speakers=speakers,
            encoding=encoding,
            language=language,
            copy=copy,
            keep_noises=keep_noises,
            partial=partial,
            system=system,
            as_given=as_given,
            strict=strict,
            workers=workers,
        )
    print(summary)
