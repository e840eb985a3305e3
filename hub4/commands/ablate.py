"""`hub4 ablate`."""

import sys
from typing import Annotated

import typer

from hub4.commands.options import (
    AllowCommands,
    CacheFolder,
    CorpusFolder,
    Device,
    Jobs,
    Normalise,
    Recipe,
    Report,
    RunFolder,
    Scheduler,
    Set,
    command,
    working,
)
lazy from recipes.engine.cache import default_folder
lazy from recipes.experiments.running import ablate
lazy from recipes.settings.layers import assignment, assignments

app = command()


@app.command()
def main(
    recipe: Recipe,
    corpus: CorpusFolder = None,
    out: RunFolder = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,...", help="Add a variant for each value; repeatable.")
    ] = None,
    cross: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,...", help="Run every variant at each value, and plot them.")
    ] = None,
    settings: Set = None,
    normalise: Normalise = True,
    report: Report = True,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: CacheFolder = None,
) -> None:
    """Compare a recipe's variants by focus condition. They share the stages that they have in common."""
    sweeps: dict[str, list] = {}
    for table, given in (("sweep", vary), ("cross", cross)):
        for key, values in map(assignments, given or ()):
            sweeps.setdefault(f"{table}.{key}", []).extend(values)
    changes = dict(map(assignment, settings or ())) | sweeps | ({} if normalise else {"normalise": False})
    with working(jobs, device, scheduler, cache or default_folder()) as workers:
        done = ablate(recipe, corpus, out, changes, workers=workers, report=report)
    print(done.summary, end="")
    print(f"\nThe table is in {done.folder} as ablation.md, .tex and .json", file=sys.stderr)
