"""The options that the recogniser's commands share, and the workers and progress bar that they ask for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

lazy from recipes.consent import allow_commands
lazy from recipes.engine.workers import Workers

Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")]
SystemName = Annotated[str, typer.Option("--system", help="A built-in system, or a system's folder.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where the dense arithmetic runs.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use, here or on the cluster.", show_default="all")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
AudioTrack = Annotated[
    str | None,
    typer.Option(metavar="N|LANGUAGE", help="The audio track: its number or language.", show_default="the file's"),
]
Recipe = Annotated[str, typer.Argument(help="A built-in recipe, such as demo, or a TOML file.", show_default=False)]
CorpusFolder = Annotated[Path | None, typer.Option("--corpus", help="A folder of recordings with a reference.stm.")]
RunFolder = Annotated[Path | None, typer.Option("--out", help="Where the results go.", show_default="under runs/")]
Normalise = Annotated[bool, typer.Option(help="Score in spoken form if either side is written text.")]
Report = Annotated[bool, typer.Option(help="Write report.html.")]
CacheFolder = Annotated[
    Path | None,
    typer.Option("--cache", help="Where finished stages are kept.", show_default="$HUB4_CACHE, or ~/.cache/hub4"),
]


def _allow_commands(context: typer.Context, is_given: bool) -> bool:
    if is_given:
        context.with_resource(allow_commands())
    return is_given


AllowCommands = Annotated[
    bool,
    typer.Option("--allow-commands", callback=_allow_commands, help="Run commands that a recipe or a system names."),
]


def command() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@contextmanager
def working(jobs: int | None, device: str, scheduler: str | None, cache: Path | None) -> Iterator[Workers]:
    """Workers whose progress shows on standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=min(done, total - 1), total=total)

        with Workers(jobs, device, scheduler, cache, show) as workers:
            yield workers
    if workers.unsaved:
        print(f"hub4: {cache} is full or cannot be written, so a rerun will repeat some work", file=sys.stderr)
