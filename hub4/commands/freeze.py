"""`hub4 freeze`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import AllowCommands, Device, Jobs, Set, command, working
lazy from recipes.freezing import freeze

app = command()


@app.command()
def main(
    system: Annotated[str, typer.Argument(help="A built-in system, or a system's folder.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A new folder.", show_default=False)],
    probe: Annotated[Path | None, typer.Option(help="A recording to verify by.", show_default="the demo show")] = None,
    settings: Set = None,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
) -> None:
    """Write a system that never changes: its models and settings, the code, and its words for a probe."""
    with working(jobs, device, None, None) as workers:
        seal = freeze(system, out, settings or (), probe=probe, workers=workers)
    print(f"System {seal.id} is frozen in {out}, in {len(seal.files)} files.")
    for caveat in seal.caveats:
        print(f"Its words cannot be promised: {caveat}.")
