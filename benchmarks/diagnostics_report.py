"""How long the report on a long corpus takes to write, to open in Chromium and to filter.

    python -m benchmarks.diagnostics_report [--hours 10] [--diagnose]

The corpus is invented, at about 10,000 words an hour. Chromium's CPU time is that of all its processes.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scoring.html import write_report
from tests.scoring.diagnostics.invented import invent
from tests.scoring.html.browsers import chromium

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def timed(name: str, cpu=time.process_time) -> Iterator[None]:
    wall_before, cpu_before = time.perf_counter(), cpu()
    yield
    print(f"{name:<10}{time.perf_counter() - wall_before:7.2f} s{cpu() - cpu_before:7.2f} CPU s", flush=True)


def browse(report: Path) -> None:
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.goto(report.with_name("blank.html").as_uri())
        session = browser.new_browser_cdp_session()

        def cpu() -> float:
            return sum(process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"])

        before = -1.0
        while (now := cpu()) - before > 0.02:  # until the browser has finished starting
            before = now
            time.sleep(2)
        with timed("open", cpu):
            page.goto(report.as_uri())
            page.evaluate(PAINTED)
        with timed("filter", cpu):
            page.select_option("[name=condition]", "F2")
            page.evaluate(PAINTED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=int, default=10)
    parser.add_argument("--diagnose", action="store_true", help="Time the analysis too, from given times.")
    options = parser.parse_args()
    show, diagnosis = invent(recordings=2 * options.hours, seconds=1800), None
    result = show.score()
    if options.diagnose:
        with timed("diagnose"):
            diagnosis = show.diagnose()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        report.with_name("blank.html").write_text("<!doctype html>blank")
        with timed("write"):
            write_report(report, result, diagnosis=diagnosis)
        print(f"{result.total.words:,} words in {result.total.turns:,} turns, {report.stat().st_size / 1e6:.1f} MB")
        browse(report)


if __name__ == "__main__":
    main()
