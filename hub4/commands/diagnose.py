"""`hub4 diagnose`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hub4.commands.options import Device, Jobs, Scheduler, Set, SystemName, command, working
from scoring.files import print_text
lazy from recipes.diagnosing import diagnose
lazy from scoring.diagnostics import as_text

app = command()
_ALIGNED = "forced alignment"


@app.command()
def main(
    corpus: Annotated[Path, Argument(help="A folder of recordings with a reference.stm.", show_default=False)],
    hypothesis: Annotated[Path, Argument(help="Any recogniser's words, as CTM.", show_default=False)],
    out: Annotated[Path, Option("--out", "-o", help="A folder for the lists and the report.", show_default=False)],
    glm: Annotated[str, Option(metavar="FILE", help="Mapping rules: a file, `english` or `none`.")] = "english",
    normalise: Annotated[
        bool, Option("--normalise", "--normalize", help="Spell out digits and drop punctuation, as for Whisper.")
    ] = False,
    ref_words: Annotated[Path | None, Option(help="The reference's word times, as CTM.", show_default=_ALIGNED)] = None,
    ref_phones: Annotated[Path | None, Option(help="The reference's phones, as CTM.", show_default=_ALIGNED)] = None,
    hyp_phones: Annotated[Path | None, Option(help="The hypothesis's phones, as CTM.", show_default=_ALIGNED)] = None,
    phone_map: Annotated[Path | None, Option(help="Lines of `symbol PHONE...`, for a phone set of your own.")] = None,
    system: SystemName = "classic",
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Say why words were missed: word and phone lists, confusion matrices, decision trees and an HTML report."""
    with working(jobs, device, scheduler, None) as workers:
        diagnosis = diagnose(
            corpus,
            hypothesis,
            out,
            glm=None if glm == "none" else glm,
            normalise=normalise,
            ref_words=ref_words,
            ref_phones=ref_phones,
            hyp_phones=hyp_phones,
            phone_map=phone_map,
            system=system,
            settings=settings or (),
            workers=workers,
        )
    print_text(as_text(diagnosis))
    print(f"\nThe report is {out / 'report.html'}", file=sys.stderr)
