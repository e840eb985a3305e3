"""`hub4 train`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import CacheFolder, Device, Jobs, Scheduler, Set, command, working
lazy from recipes.engine.cache import default_folder
lazy from recipes.experiments.running import train

app = command()


@app.command()
def main(
    corpus: Annotated[Path, typer.Argument(help="A folder of recordings with a reference.stm.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The new system's folder.", show_default=False)],
    recipe: Annotated[str, typer.Option(help="train, limsi-1996, byblos, broadcast, or a TOML file.")] = "train",
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: CacheFolder = None,
) -> None:
    """Train a system from a corpus. A run that was interrupted resumes."""
    with working(jobs, device, scheduler, cache or default_folder()) as workers:
        print(train(corpus, out, recipe, settings or (), workers=workers).summary, end="")
