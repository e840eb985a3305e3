"""`hub4 rover`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hub4.commands.options import command
from scoring.collector import collector_paused
from scoring.files import write_text
from scoring.guard import will_write
from scoring.rover import combine, format_rover

app = command()
_METHODS = "frequency, or average or maximum confidence; also NIST's meth1, avgconf and maxconf."


@app.command()
@collector_paused(last_job=True)
def rover(
    hypotheses: Annotated[list[Path], Argument(help="Two or more CTMs, the best first: it wins ties.")],
    out: Annotated[Path, Option("--out", "-o", help="The CTM to write.")],
    method: Annotated[str, Option("--method", "-m", help=_METHODS)] = "frequency",
    alpha: Annotated[
        float | None, Option("--alpha", "-a", help="The weight of votes against confidence: 0.5, or 1 as NIST's.")
    ] = None,
    null_confidence: Annotated[
        float | None, Option("--null-confidence", "-c", help="The confidence of no word: 0.7, or 0 as NIST's.")
    ] = None,
    by_time: Annotated[bool, Option("--by-time", "-T", help="Pair words by their times.")] = False,
    case_sensitive: Annotated[bool, Option("--case-sensitive", "-s", help="Keep and compare letter case.")] = False,
) -> None:
    """Combine several systems' words by voting."""
    will_write(out)
    words = combine(
        hypotheses, method, alpha=alpha, null_confidence=null_confidence, by_time=by_time, case_sensitive=case_sensitive
    )
    write_text(out, format_rover(words))
