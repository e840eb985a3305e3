"""`hub4 label`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import Device, Jobs, Scheduler, command, working
lazy from recipes.preparation.labelling import label

app = command()


@app.command()
def main(
    corpus: Annotated[Path, typer.Argument(help="A folder of recordings with a reference.stm.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A new folder for the labelled corpus.", show_default=False)],
    speakers: Annotated[Path | None, typer.Option(help="A table of who is non-native or spontaneous.")] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Copy the recordings instead of linking to them.")] = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Give focus conditions and sex, from the sound, to the turns that lack them."""
    with working(jobs, device, scheduler, None) as workers:
        summary = label(corpus, out, speakers=speakers, copy=copy, workers=workers)
    print(summary)
