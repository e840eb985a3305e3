"""What a whole process costs, start-up included."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

HUB4 = [sys.executable, "-m", "hub4"]

# A child's peak memory starts from its parent's, so a bare interpreter of a few megabytes stands in between.
_STOPWATCH = """
import os, sys, time
figures, cores, *command = sys.argv[1:]
if int(cores) and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(cores) :])
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(figures, "w") as file:
    print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak / 1e6, file=file)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, user and system, the process's children included
    megabytes: float  # the peak resident memory of its largest process
    output: str  # what it printed


class CommandError(RuntimeError):
    """A timed command failed. The message ends with what it wrote to standard error."""


def timed(
    command: Iterable[object],
    *,
    cores: int | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Cost:
    """Run a command, such as `[*HUB4, "score", ref, hyp]`. On Linux it is held to the last `cores` of ours."""
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures")
        watched = [sys.executable, "-I", "-S", "-c", _STOPWATCH, str(figures), str(cores or 0), *words]
        done = subprocess.run(
            watched, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", cwd=cwd, env=env
        )
        if done.returncode:
            raise CommandError(f"{shlex.join(words)[:500]} failed:\n{done.stderr[-2000:]}")
        wall, cpu, megabytes = map(float, figures.read_text().split())
    return Cost(wall, cpu, megabytes, done.stdout)
