"""`hub4 tune`."""

from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import AllowCommands, CacheFolder, Device, Jobs, Scheduler, Set, SystemName, command, working
lazy from recipes.engine.cache import default_folder
lazy from recipes.settings.toml import format_toml
lazy from recipes.tuning.tune import tune
lazy from scoring.report import aligned_table

app = command()


@app.command()
def main(
    corpus: Annotated[Path, typer.Argument(help="A development corpus, not the test set.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The tuned system's folder.", show_default=False)],
    system: SystemName = "classic",
    nbest: Annotated[Path | None, typer.Option(help="Use these lists, from `transcribe --nbest`.")] = None,
    settings: Set = None,
    allow_commands: AllowCommands = False,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: CacheFolder = None,
) -> None:
    """Fit the rescoring weights for least word error, calibrate the confidences, and give the oracle error rates."""
    with working(jobs, device, scheduler, cache or default_folder()) as workers:
        tuned = tune(corpus, out, system, settings or (), nbest=nbest, workers=workers)
    rows = [
        [name, f"{100 * (result.total.rate or 0):.1f}", "" if result.nce is None else f"{result.nce:.3f}"]
        for name, result in tuned.results.items()
    ]
    print(aligned_table([["On this corpus", "Err%", "NCE"], *rows]))
    print(format_toml({"rescoring": tuned.system.rescoring.model_dump(include={"weights", "confidence"})}), end="")
