import os
import signal
import subprocess
import sys

import pytest

# `hub4 segment`, with a task that is still writing a file, in a worker's thread, when the signal comes.
SLOW = """
import signal, time
import segmenter
from hub4.commands import main
from scoring.files import replacing

def find_segments(*_):
    with replacing("entry") as scratch:
        scratch.write_text("half")
        print("writing", flush=True)
        for _ in range(10_000):
            time.sleep(0.01)

segmenter.segment = find_segments
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
main(["segment", "show.wav", "-o", "out.rttm", "--device", "cpu"])
"""


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_command_leaves_the_disk_as_it_was(stop, status, tmp_path):
    (tmp_path / "out.rttm").write_text("earlier results")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SLOW], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == "writing\n"
        assert len(list(tmp_path.iterdir())) == 2
        process.send_signal(stop)
        assert (process.wait(60), process.stderr.read()) == (status, "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.rttm": "earlier results"}


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "hub4", "--help"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")
