"""`hub4 cache`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import CacheFolder, command
lazy from recipes.engine.cache import Cache, default_folder
lazy from scoring.files import InputError

app = command()


@app.command()
def main(
    clear: Annotated[bool, typer.Option("--clear", help="Remove the entries; they are made again if needed.")] = False,
    stage: Annotated[str | None, typer.Option(help="Only this stage's.")] = None,
    cache: CacheFolder = None,
) -> None:
    """Show or clear the cache of finished stages and compiled search networks."""
    store = Cache(Path(os.path.expanduser(cache or default_folder())))  # noqa: PTH111
    usage = store.usage()
    stage = stage and "-".join(stage.split())  # run.json says `first pass`
    if stage is not None and stage not in usage:
        raise InputError(f"there is no stage {stage!r}; there are: {', '.join(usage) or 'none'}", store.folder)
    if clear:
        print(f"Removed {store.clear(stage or '*') / 1e6:.1f} MB from {store.folder}")
        return
    rows = {stage: usage[stage]} if stage else usage
    print(store.folder)
    total = sum(entries for entries, _ in rows.values()), sum(size for _, size in rows.values())
    for name, (entries, size) in (rows | {"total": total}).items():
        print(f"  {name:<28}{entries:>7} entries{size / 1e6:>10.1f} MB")
