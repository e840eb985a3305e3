"""`hub4 hubscr`."""

from scoring.collector import collector_paused
from scoring.nist.hubscr import USAGE, hubscr


@collector_paused(last_job=True)
def app(arguments: list[str], prog_name: str) -> None:
    if not arguments or "--help" in arguments:
        print(USAGE, end="")
    else:
        hubscr(arguments)
