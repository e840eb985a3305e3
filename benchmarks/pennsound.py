"""Reproduce LDC's evaluation of eight recognisers on PennSound, and list the rows whose counts differ from LDC's.

    python -m benchmarks.pennsound TEST_D

TEST_D is the `test_d` folder of https://github.com/Linguistic-Data-Consortium/penn_sound_eval. Each recording's folder
has the inputs of `hubscr.pl`, and the reports that it wrote. They are left as they are.
"""

import argparse
import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

from scoring.files import InputError
from scoring.nist.hubscr import hubscr

FLAGS = ["-V", "-g", "english.glm", "-l", "english", "-h", "hub4", "-r", "ref.stm"]


def totals(report: Path) -> list[int]:
    """Turns, words, correct, substituted, deleted, inserted, errors and wrong turns, from a `.raw` report."""
    row = next(line for line in report.read_text(encoding="latin-1").splitlines() if re.match(r"\W*Sum\b", line))
    return [int(count) for count in re.findall(r"\d+", row)[:8]]


def our_totals(recording: Path, systems: list[str]) -> list[list[int]]:
    """What `hub4 hubscr` reports for each system's CTM, in a copy of the recording's folder."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in ("english.glm", "ref.stm", *systems):
            shutil.copyfile(recording / name, name)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            hubscr([*FLAGS, *systems])
        return [totals(Path(f"{system}.filt.raw")) for system in systems]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test_d", type=Path)
    recordings = sorted(stm.parent for stm in parser.parse_args().test_d.resolve().glob("*/ref.stm"))
    if not recordings:
        parser.error("no folder there holds a ref.stm")
    rows = equal = 0
    for recording in recordings:
        systems = sorted(path.name for path in recording.glob("*.ctm"))
        try:
            reported = our_totals(recording, systems)
        except InputError as error:
            print(f"{recording.name} is refused: {error}", flush=True)
            continue
        for system, ours in zip(systems, reported, strict=True):
            published = totals(recording / f"{system}.filt.raw")
            rows += 1
            equal += ours == published
            if ours != published:
                print(f"{recording.name}, {system}: {ours}, but LDC has {published}", flush=True)
    print(f"{equal} of {rows} rows have LDC's counts")
    return int(equal < rows)


if __name__ == "__main__":
    sys.exit(main())
