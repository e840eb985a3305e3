"""`hub4 verify`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import AllowCommands, Device, Jobs, command, working
lazy from recipes.freezing import verify

app = command()


@app.command()
def main(
    folder: Annotated[Path, typer.Argument(help="What `hub4 freeze` wrote.", show_default=False)],
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
) -> None:
    """Check that a frozen system still gives the same words, and name what has changed. Exits with 1 if it does not."""
    with working(jobs, device, None, None) as workers:
        verdict = verify(folder, workers=workers)
    print(verdict)
    raise typer.Exit(0 if verdict.ok else 1)
