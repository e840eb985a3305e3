import numpy as np
import pytest
import soundfile

from scoring.formats.rttm import Span
from scoring.html import Material, write_report
from tests.scoring.diagnostics.invented import careless, invent
from tests.scoring.html.browsers import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Open a report. The test fails on any console error, and on any request that is not for a local file."""
    complaints = []
    with browser.new_page() as page:
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or complaints.append(r.url))
        page.complaints = complaints
        yield lambda path: (page.goto(path.as_uri()), page)[1]
    assert complaints == []


@pytest.fixture(scope="module")
def results():
    def worse(phones, seconds, dice):
        return careless(careless(phones, seconds, dice) or phones, seconds, dice)

    return [invent(seconds=200).score("first"), invent(worse, seconds=200, seed=1).score("second")]


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    audio = folder / "odd #1 name%" / "show1.wav"
    audio.parent.mkdir()
    soundfile.write(audio, np.zeros(220 * 8000), 8000)
    levels = {("show1", "1"): np.random.default_rng(0).normal(-30, 8, 22000)}
    material = Material({("show1", "1"): audio}, levels, {"Classes": [Span("show1", "1", 0, 50, "music")]})
    write_report(folder / "pages" / "report.html", results, material)
    return folder / "pages" / "report.html"
