"""The manual's Dask commands listen on this machine alone."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "recipes.md"


def test_the_manuals_scheduler_and_worker_listen_on_loopback_only(tmp_path):
    pytest.importorskip("distributed")
    import psutil  # comes with distributed

    def start(command, count):
        """The addresses of a program and its children, once they have this many."""
        assert "--host 127.0.0.1" in command and "--dashboard-address 127.0.0.1:" in command  # or it must not start
        process = psutil.Popen([sys.executable, "-m", *command.split()], cwd=tmp_path, stderr=subprocess.DEVNULL)
        stack.callback(process.wait, 60), stack.callback(process.terminate)
        deadline, listening = time.monotonic() + 120, []
        while len(listening) < count:
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.2)
            sockets = (
                socket for part in (process, *process.children(recursive=True)) for socket in part.net_connections()
            )
            listening = [socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN]
        return listening

    scheduler, worker = re.findall(r"^(dask .*) &$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    with ExitStack() as stack:
        listening = start(f"{scheduler.replace(':8787', ':0')} --port 0 --scheduler-file where.json", 2)
        while not (
            ports := re.findall(r"tcp://127.0.0.1(:\d+)", "".join(map(Path.read_text, tmp_path.glob("*.json"))))
        ):
            time.sleep(0.1)
        listening += start(worker.replace(":8786", ports[0]), 3)  # the nanny's, the worker's and its HTTP server's
    assert {address.ip for address in listening} == {"127.0.0.1"}
