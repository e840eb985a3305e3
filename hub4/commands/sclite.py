"""`hub4 sclite`."""

from scoring.collector import collector_paused
from scoring.nist.flags import USAGE
from scoring.nist.sclite import sclite


@collector_paused(last_job=True)
def app(arguments: list[str], prog_name: str) -> None:
    if not arguments or "--help" in arguments:
        print(USAGE, end="")
    else:
        sclite(arguments)
