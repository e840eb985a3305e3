"""`hub4 calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import (
    AllowCommands,
    CacheFolder,
    Device,
    Jobs,
    Normalise,
    Report,
    Scheduler,
    command,
    working,
)
lazy from recipes.calibration.calibrating import calibrate
lazy from recipes.calibration.gains import parse_result
lazy from recipes.engine.cache import default_folder

app = command()


@app.command()
def main(
    system: Annotated[str, typer.Argument(help="A frozen system's folder.", show_default=False)],
    corpora: Annotated[list[Path], typer.Argument(help="Test sets; the first is the standard.", show_default=False)],
    out: Annotated[Path, typer.Option(help="Where the results go.")] = Path("runs/calibration"),
    yardstick: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM", help="Another system, to see if it agrees; repeatable.")
    ] = None,
    result: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET=FILE|SET=PERCENT", help="Another system's result. Later ones are compared with the first."
        ),
    ] = None,
    training: Annotated[
        list[Path] | None, typer.Option(help="A training corpus or its STM file, to find speakers seen; repeatable.")
    ] = None,
    turns: Annotated[str, typer.Option(metavar="automatic|given", help="Where the turns come from.")] = "automatic",
    glm: Annotated[str, typer.Option(metavar="english|none|FILE", help="Mapping rules for scoring.")] = "english",
    normalise: Normalise = True,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Of written text, such as es.")] = None,
    report: Report = True,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: CacheFolder = None,
) -> None:
    """Compare the difficulty of test sets with a frozen system, and split other systems' gains accordingly."""
    results = list(map(parse_result, result or ()))
    with working(jobs, device, scheduler, cache or default_folder()) as workers:
        done = calibrate(
            [system, *(yardstick or ())],
            corpora,
            out,
            results=results,
            training=training or (),
            turns=turns,
            glm=glm,
            normalise=normalise,
            language=language,
            workers=workers,
            report=report,
        )
    print(done.summary, end="")
    print(f"\nThe results are in {out}, with the tables as calibration.md, .tex and .json", file=sys.stderr)
