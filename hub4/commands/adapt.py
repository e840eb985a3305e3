"""`hub4 adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import Device, Jobs, Scheduler, Set, SystemName, command, working
lazy from recipes.training.supervised import adapt

app = command()


@app.command()
def main(
    corpus: Annotated[Path, typer.Argument(help="Transcribed speech of one speaker or channel.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The adapted system's folder.", show_default=False)],
    system: SystemName = "classic",
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Adapt a system to a speaker or a channel from a few dozen transcribed sentences."""
    with working(jobs, device, scheduler, None) as workers:
        summary = adapt(corpus, out, system, settings or (), workers=workers)
    print(summary, end="")
