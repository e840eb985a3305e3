"""The pitch of these recordings tells the time, so the tests hear which part of one is played."""

import json
import queue
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile

import scoring
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.html import Material, write_report
from tests.scoring.html.browsers import FIREFOX, firefox

RATE, SECONDS, LOWEST, RISE = 16000, 120, 300, 20  # the pitch starts at LOWEST Hz, and rises by RISE Hz each second
FORMATS = ("wav", "flac")
LISTENER = """<!doctype html><body><script type="module">
const until = async (test) => { while (!test()) await new Promise((resolve) => setTimeout(resolve, 20)); };
const heard = {};
for (const name of ["wav", "flac", "absent"]) {
    const frame = Object.assign(document.createElement("iframe"), {src: `report.html#speaker=${name}`});
    await new Promise((resolve) => (document.body.appendChild(frame).onload = resolve));
    const page = frame.contentDocument, message = page.getElementById("message");
    const context = new AudioContext(), analyser = new AnalyserNode(context, {fftSize: 8192, smoothingTimeConstant: 0});
    context.createMediaElementSource(page.getElementById("player")).connect(analyser).connect(context.destination);
    page.querySelector(".step:last-child").click();
    const levels = new Float32Array(analyser.frequencyBinCount).fill(-Infinity);
    const loudest = () => (analyser.getFloatFrequencyData(levels), Math.max(...levels));
    const isSounding = () => page.querySelector(".now") && (context.state !== "running" || loudest() > -30);
    await until(() => isSounding() || !page.querySelector(".playing"));
    const pitch = context.state === "running" && levels.indexOf(loudest()) * context.sampleRate / analyser.fftSize;
    heard[name] = {message: message.textContent, clock: page.getElementById("player").currentTime, pitch};
    frame.remove();
}
fetch("heard", {method: "POST", body: JSON.stringify(heard)});
</script>"""


class Handler(SimpleHTTPRequestHandler):
    """That of `python -m http.server`, which ignores requests for a range. It also takes what the listener heard."""

    def do_POST(self):
        self.server.heard.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, times = tmp_path_factory.mktemp("served"), np.arange(SECONDS * RATE) / RATE
    (folder / "index.html").write_text(LISTENER)
    for name in FORMATS:
        soundfile.write(folder / f"{name}.{name}", 0.8 * np.sin(2 * np.pi * (LOWEST + RISE * times / 2) * times), RATE)
    names = (*FORMATS, "absent")
    turns = [Turn(name, "1", name, 10, SECONDS, (), "early late") for name in names]
    words = [Word(name, "1", *word) for name in names for word in [(10, 1, "early"), (80, 1, "late")]]
    audio = {(name, "1"): folder / f"{name}.{name}" for name in names}
    write_report(folder / "report.html", scoring.score(turns, words), Material(audio))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.heard, server.address = queue.Queue(), f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def check(heard):
    """The word `late` was clicked. Firefox gives no pitch on a machine that has no sound device."""
    for played in map(heard.get, FORMATS):
        assert 79.8 < played["clock"] < 90
        assert not played["pitch"] or (played["pitch"] - LOWEST) / RISE == pytest.approx(played["clock"], abs=1)
    assert "is not in the folder that is served" in heard["absent"]["message"]


def test_chromium_plays_the_clicked_word(browser, server):
    with browser.new_page() as page:
        page.goto(server.address, wait_until="commit")
        check(heard := server.heard.get(timeout=120))
    assert heard["wav"]["pitch"] and heard["flac"]["pitch"]


@pytest.mark.skipif(FIREFOX is None, reason="needs firefox on the PATH")
def test_firefox_plays_the_clicked_word(server, tmp_path):
    with firefox(server.address, tmp_path):
        check(server.heard.get(timeout=120))
