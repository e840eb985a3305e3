"""Time a contest's programs, and keep each row of figures so that a stopped benchmark resumes."""

import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.contests import SEARCH_PATH, Contest, Program
from benchmarks.timing import CommandError, Cost, timed
from recipes.engine.cache import default_folder
from recipes.engine.code import PACKAGES, versions
from recipes.engine.fingerprints import fingerprint
from scoring.files import InputError, write_text

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
Row = dict[str, Any]


def code_hash() -> str:
    """Of hub4's code, its models and the libraries under it."""
    files = sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    return fingerprint([[path for path in files if "__pycache__" not in path.parts], versions()])


class Results:
    """`results.json`: the latest row of each contest, size, number of jobs and program."""

    def __init__(self, file: Path) -> None:
        self.file = file
        rows = json.loads(file.read_text(encoding="utf-8"))["rows"] if file.is_file() else []
        self.rows = {self._place(row): row for row in rows}

    @staticmethod
    def _place(row: Row) -> tuple:
        return row["contest"], row["size"], row["jobs"], row["program"]

    def finished(self, row: Row) -> Row | None:
        kept = self.rows.get(self._place(row))
        return kept if kept and kept["key"] == row["key"] and "wall" in kept and "failed" not in kept else None

    def keep(self, row: Row) -> None:
        self.rows[self._place(row)] = row
        machine = {"platform": platform.platform(), "cores": CORES, "versions": versions()}
        write_text(self.file, json.dumps({"format": 1, **machine, "rows": [*self.rows.values()]}, indent=1) + "\n")


def hold(contest: Contest, heading: Row, results: Results, code: str, repeats: int, again: bool) -> Iterator[Row]:
    """A row for each program. `heading` has the contest's name and options. A ratio is a time over the first's."""
    first = None
    for program in contest.programs:
        cores = program.cores or heading["jobs"]
        under = code if program.is_ours else Path(__file__).with_name("peers.py")
        key = fingerprint([list(map(str, [*program.command, *contest.copies])), under, repeats, heading["glm"]])
        row = heading | {"input": contest.input, "audio_seconds": contest.seconds, "program": program.name, "key": key}
        if not again and (kept := results.finished(row)):
            row = kept
        elif absent := program.absent or (cores > CORES) * f"it needs {cores} cores":
            row["skipped"] = absent
        else:
            row |= _measured(program, contest, cores, repeats)
        first = first or row
        if "wall" in row and "wall" in first:
            row |= {"ratio": row["wall"] / first["wall"], "cpu_ratio": row["cpu"] / first["cpu"]}
            if contest.must_agree and row["result"] != first["result"]:
                row["failed"] = f"{row['result']}, but the {first['program']} gave {first['result']}"
        results.keep(row)
        yield row


def _measured(program: Program, contest: Contest, cores: int, repeats: int) -> Row:
    """The lowest of each figure. A run that compiled something is done again, since only a first use pays for that."""
    try:
        before, runs = _compiled(), [_run(program, contest, cores)]
        if program.is_ours and _compiled() - before:
            runs.clear()
        runs += [_run(program, contest, cores) for _ in range(repeats - len(runs))]
    except (CommandError, InputError, OSError) as error:
        return {"failed": str(error)}
    figures = {name: min(getattr(cost, name) for cost, _ in runs) for name in ("wall", "cpu", "megabytes")}
    return figures | {"result": runs[0][1]}


def _run(program: Program, contest: Contest, cores: int) -> tuple[Cost, str]:
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))}
    if not program.is_ours:
        env |= {"PATH": SEARCH_PATH, "OMP_NUM_THREADS": str(cores)}
    with tempfile.TemporaryDirectory() as scratch:
        for file in contest.copies:
            shutil.copy(file, scratch)
        cost = timed(program.command, cores=cores, cwd=Path(scratch), env=env)
        return cost, program.result(Path(scratch), cost.output) if program.result else ""


def _compiled() -> set[object]:
    """Numba's kernels as they are now, and the search networks and prepared models in hub4's cache."""
    homes = [*(ROOT / package for package in PACKAGES), *filter(None, [os.environ.get("NUMBA_CACHE_DIR")])]
    kernels = {(path, path.stat().st_mtime_ns) for home in homes for path in Path(home).rglob("*.nbc")}
    return kernels | set(default_folder().glob("compiled-*/*"))
