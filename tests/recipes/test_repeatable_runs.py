"""The same bytes, however a run is spread over cores and machines, and whatever befalls it."""

import errno
import json
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
import soundfile

from recipes.engine import workers as engine
from recipes.engine.workers import Workers
from recipes.experiments import running
from recipes.pipeline import transcribe
from scoring.files import InputError, read_text
from scoring.formats.ctm import format_ctm

RUN = ("-m", "hub4", "run", "--no-report", "--jobs", 1)
run = partial(running.run, report=False)


@pytest.fixture(scope="module")
def first(small_recipe, tmp_path_factory):
    """A folder with an undisturbed run on one core, in `out`, and its `cache`."""
    folder = tmp_path_factory.mktemp("first")
    done = run(small_recipe, out=folder / "out", workers=Workers(1, cache=folder / "cache"))
    assert done.outcomes["baseline"].result.total.rate < 0.03
    return folder


@pytest.fixture
def repeats(first, small_recipe, tmp_path):
    """Run again, check the bytes, and give the numbers of tasks that were cached and that were not."""

    def again(**options):
        run(small_recipe, out=tmp_path / "out", workers=Workers(**{"jobs": 1, "cache": tmp_path / "cache"} | options))
        assert ctm(tmp_path) == ctm(first)
        return tasks(tmp_path)

    return again


def ctm(folder):
    return (folder / "out" / "baseline.ctm").read_bytes()


def tasks(folder):
    stages = json.loads((folder / "out" / "run.json").read_text())["variants"]["baseline"]["stages"]
    del stages["choose words"]
    return sum(s["cached"] for s in stages.values()), sum(s["tasks"] - s["cached"] for s in stages.values())


@contextmanager
def python(*arguments):
    def as_in_a_terminal():  # a background job inherits an ignored Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, *processes):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        for process in processes:
            assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_a_rerun_does_nothing_and_two_cores_change_nothing(first, repeats):
    assert repeats(cache=first / "cache") == (sum(tasks(first)), 0)
    assert repeats(cache=None, jobs=2) == (0, sum(tasks(first)))


def test_the_order_of_files_and_their_company_change_nothing(first, small_corpus, small_system):
    call, weather = small_corpus / "call.wav", small_corpus / "weather.wav"
    for groups in ([[weather, call]], [[call], [weather]]):
        words = [word for files in groups for word in transcribe(files, small_system, workers=Workers(2)).words]
        assert format_ctm(words).encode() == ctm(first)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes(stop, status, repeats, small_recipe, tmp_path):
    cache = tmp_path / "cache"
    with python(*RUN, small_recipe, "--out", tmp_path / "out", "--cache", cache) as process:
        wait_for(lambda: any(cache.glob("features/[!.]*")), process)
        process.send_signal(stop)
        assert (process.wait(60), process.stderr.read()) == (status, "")
    assert not any((tmp_path / "out").iterdir())
    assert min(repeats()) > 0


@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_missing_half_written_or_damaged_is_made_again(seed, first, repeats, tmp_path):
    entries = sorted(shutil.copytree(first / "cache", tmp_path / "cache").glob("*/*"))
    absent, unfinished, damaged, *others = lost = random.Random(seed).sample(entries, len(entries) // 2)
    for path in (absent, *others):
        path.unlink()
    unfinished.write_bytes(unfinished.read_bytes()[:100])
    unfinished.rename(unfinished.with_stem(".0a1b2c.part"))
    damaged.write_bytes(damaged.read_bytes()[:-1] + bytes([damaged.read_bytes()[-1] ^ 1]))
    assert repeats() == (len(entries) - len(lost), len(lost))
    assert repeats() == (len(entries), 0)


def test_two_runs_share_a_cache_at_the_same_time(first, repeats, small_recipe, tmp_path):
    other, cache = tmp_path / "other", tmp_path / "cache"
    with python(*RUN, small_recipe, "--out", other / "out", "--cache", cache) as process:
        wait_for(lambda: any(cache.glob("*/*")), process)
        repeats()
        assert process.wait(300) == 0
    assert ctm(other) == ctm(first)
    assert repeats() == (sum(tasks(first)), 0)
    assert len(list(cache.glob("*/*"))) == sum(tasks(first))


def test_the_cache_leaves_the_last_of_a_disk_to_the_results(repeats, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000_000))
    repeats()
    assert not any((tmp_path / "cache").glob("*/*"))


def test_a_disk_that_fills_under_the_results_keeps_the_last_runs(first, small_recipe, tmp_path, monkeypatch):
    def write_until_full(path, text, **_):
        path.write_bytes(text[:10].encode())
        if path.suffix == ".ctm":
            raise OSError(errno.ENOSPC, "No space left on device")

    out = shutil.copytree(first, tmp_path / "run") / "out"
    before = {path: path.read_bytes() for path in out.iterdir()}
    monkeypatch.setattr(Path, "write_text", write_until_full)
    with pytest.raises(OSError, match="No space"):
        run(small_recipe, out=out, settings="rescoring.n=2", workers=Workers(1, cache=out.parent / "cache"))
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_changed_audio_and_a_changed_model_are_never_answered_from_the_cache(
    first, small_corpus, small_system, tmp_path
):
    corpus, system = shutil.copytree(small_corpus, tmp_path / "corpus"), shutil.copytree(small_system, tmp_path / "s")
    cache = shutil.copytree(first / "cache", tmp_path / "cache")

    def words():
        run("classic", corpus, tmp_path / "out", {"system": str(system)}, workers=Workers(1, cache=cache))
        return [line.split()[::4] for line in ctm(tmp_path).decode().splitlines()]

    before = words()
    assert tasks(tmp_path)[1] == 0, "files that only moved are the same inputs"
    samples, rate = soundfile.read(corpus / "call.wav")
    soundfile.write(corpus / "call.wav", 0 * samples, rate)
    assert words() == [word for word in before if word[0] == "weather"]
    (system / "news.arpa").write_text((system / "news.arpa").read_text().replace("the", "thee"))
    assert ["weather", "the"] in before and ["weather", "the"] not in words()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler on loopback, and its two workers, each a process."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with distributed.LocalCluster(n_workers=0, **options) as local, ExitStack() as stack:
        flags = ["--nthreads", 1, "--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--memory-limit", 0]
        flags += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path_factory.mktemp("dask")]
        worker = ("-m", "distributed.cli.dask_worker", local.scheduler_address, *flags)
        processes = {name: stack.enter_context(python(*worker, "--name", name)) for name in ("one", "two")}
        wait_for(lambda: len(local.scheduler.workers) == 2, *processes.values())
        yield local, processes


def test_a_cluster_gives_the_same_bytes_also_when_a_worker_is_killed(cluster, repeats):
    local, processes = cluster
    workers = list(local.scheduler.workers.values())
    repeats(scheduler=local.scheduler_address, cache=None, jobs=None)
    assert local.scheduler.n_tasks > 10
    killed, searching = [], threading.Event()

    def kill_a_busy_worker():
        searching.wait()
        wait_for(lambda: killed.extend(worker.name for worker in workers if worker.processing) or killed)
        processes[killed[0]].kill()

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    repeats(scheduler=local.scheduler_address, progress=lambda stage, *_: stage == "first pass" and searching.set())
    assert processes[killed[0]].wait(60) == -signal.SIGKILL


def test_a_worker_with_other_code_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "installation", lambda _: "another release")
    with pytest.raises(InputError, match="has other code, models or libraries"):
        list(Workers(scheduler=cluster[0].scheduler_address).map("read", read_text, [(tmp_path,)]))


def test_a_lost_scheduler_is_one_line(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with distributed.LocalCluster(n_workers=0, **options) as local:
        workers = Workers(scheduler=local.scheduler_address, progress=lambda *_: local.close())
        with pytest.raises(ConnectionError, match="lost the Dask scheduler"):
            list(workers.map("read", read_text, [(tmp_path,)]))
