"""`hub4 run`."""

import sys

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
lazy from recipes.experiments.running import run

app = command()


@app.command()
def main(
    recipe: Recipe,
    corpus: CorpusFolder = None,
    out: RunFolder = None,
    settings: Set = None,
    normalise: Normalise = True,
    report: Report = True,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: CacheFolder = None,
) -> None:
    """Run a recipe end to end. `demo` needs no data. A rerun does only what changed, and a killed run resumes."""
    changes = [*(settings or ()), *([] if normalise else ["normalise=false"])]
    with working(jobs, device, scheduler, cache or default_folder()) as workers:
        done = run(recipe, corpus, out, changes, workers=workers, report=report)
    print(done.summary, end="")
    print(f"\nThe results are in {done.folder}", file=sys.stderr)
