"""The one parallel map: on this machine's cores or a Dask cluster, through the cache, with results in order."""

import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import torch
from threadpoolctl import threadpool_limits

from recipes.engine.cache import Cache, Entry
from recipes.engine.cluster import Cluster
from recipes.engine.fingerprints import installation, key_if_ours
from recipes.engine.records import paths_in
from recipes.engine.timing import untimed, working_time
from recognizer.devices import choose_device, repeatable
from scoring.files import InputError, StrPath

Progress = Callable[[str, int, int], None]  # a stage, its tasks done, its tasks in all
Function = Callable[..., Any]
Arguments = tuple[Any, ...]
_AHEAD = 8  # tasks under way or waiting to be taken, for each job


class Task(Protocol):
    """A record of all that one piece of work needs."""

    def run(self) -> Any: ...


@dataclass
class StageTime:
    tasks: int = 0
    cached: int = 0  # of the tasks
    seconds: float = 0.0  # CPU time without loading models; a cached task counts what it first took


class Workers:
    """Map inside a `with` block. Each task runs on one thread, so that results never depend on `jobs`.

    `jobs` is all this machine's cores by default, or all the cluster's threads if they are more.
    """

    def __init__(
        self,
        jobs: int | None = None,
        device: str = "auto",
        scheduler: str | None = None,
        cache: StrPath | None = None,
        progress: Progress | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {jobs}")
        self.jobs = jobs or os.process_cpu_count() or 1
        on_cluster = {"auto": "cpu", "cuda": "cuda"} if scheduler else {}  # this machine's GPU says nothing of theirs
        self.device = on_cluster.get(device) or choose_device(device).type
        self.scheduler, self.progress = scheduler, progress
        self.cache = None if cache is None else Cache(Path(cache).expanduser().absolute())
        self.times: dict[str, StageTime] = {}
        self.unsaved: set[str] = set()  # stages with a result that the cache could not take
        self._jobs_given, self._open, self._depth = jobs is not None, ExitStack(), 0
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        if not self._depth:
            with ExitStack() as stack:
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                stack.enter_context(_one_thread())
                if self.device == "cuda":
                    stack.enter_context(repeatable())
                if self.scheduler:
                    self._cluster = stack.enter_context(closing(Cluster(self.scheduler)))
                    self.jobs = self.jobs if self._jobs_given else max(self.jobs, self._cluster.threads())
                    self._pool = ThreadPoolExecutor(2 * self.jobs)  # they only wait, and keep the workers fed
                else:
                    self._pool = ThreadPoolExecutor(self.jobs, initializer=_one_thread)
                self._open = stack.pop_all()
        self._depth += 1
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._open:
                self._pool.shutdown(wait=kind is None, cancel_futures=True)

    def step(self, stage: str, function: Function, *arguments: Any) -> Any:
        """`function(self, *arguments)`, run here and cached whole: for a stage that itself maps work."""

        def work() -> Entry:
            before = working_time()
            return Entry(function(self, *arguments), working_time() - before)

        with self, untimed():  # so that a step around this one does not count it again
            return self._counted(stage, *self._through_cache(stage, function, (self.device, *arguments), work))

    def run(self, stage: str, tasks: Sequence[Task], keep_going: bool = False, cached: bool = True) -> list[Any]:
        """The result of each task, as from `map`. The tasks are of one class."""
        work = type(tasks[0]).run if tasks else Task.run
        return list(self.map(stage, work, [(task,) for task in tasks], keep_going, cached))

    def together(self, stage: str, function: Function, tasks: Sequence[Any], cached: bool = True) -> list[Any]:
        """A result for each task, for work that cannot be shared out, such as a program's that loads a model once.

        `function` is given all the tasks that the cache lacks, here, and yields a result or an error for each in turn.
        """
        slots = [self._slot(stage, function, (task,)) if cached else None for task in tasks]
        entries = [slot and slot.get() for slot in slots]
        fresh = function([task for task, entry in zip(tasks, entries, strict=True) if not entry])
        results: list[Any] = []
        for slot, stored in zip(slots, entries, strict=True):
            self._report(stage, len(results), len(tasks))
            with untimed():
                entry = stored or self._kept(_timed(next, (fresh,)), slot)
            results.append(self._counted(stage, entry, bool(stored)))
        return results

    def map(
        self, stage: str, function: Function, tasks: Iterable[Arguments], keep_going: bool = False, cached: bool = True
    ) -> Generator[Any]:
        """Yield `function(*task)` for each task, in order, holding only a few results at a time.

        hub4's own functions are cached. With `keep_going`, a task with bad input yields its error in place of a result.
        """
        tasks = list(tasks)
        started: deque[Future[tuple[Entry, bool]]] = deque()
        with nullcontext() if self._depth else self:
            try:
                for done in range(len(tasks)):
                    self._report(stage, done, len(tasks))
                    for task in tasks[done + len(started) : done + _AHEAD * self.jobs]:
                        started.append(self._pool.submit(self._perform, stage, function, task, cached))
                    value = self._counted(stage, *started.popleft().result())
                    if isinstance(value, Exception) and not keep_going:
                        raise value
                    self._report(stage, done + 1, len(tasks))
                    yield value
            finally:
                for future in started:
                    future.cancel()

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def _counted(self, stage: str, entry: Entry, cached: bool) -> Any:
        time = self.times.setdefault(stage, StageTime())
        time.tasks, time.cached, time.seconds = time.tasks + 1, time.cached + cached, time.seconds + entry.seconds
        return entry.value

    def _perform(self, stage: str, function: Function, arguments: Arguments, cached: bool) -> tuple[Entry, bool]:
        def work() -> Entry:
            if self._cluster:
                return self._cluster.call(partial(_on_worker, function, arguments, installation(function.__module__)))
            return _timed(function, arguments)

        return self._through_cache(stage, function, arguments, work) if cached else (work(), False)

    def _through_cache(
        self, stage: str, function: Function, arguments: Arguments, work: Callable[[], Entry]
    ) -> tuple[Entry, bool]:
        """The result, stored as soon as it is there, and whether it came from the cache."""
        slot = self._slot(stage, function, arguments)
        stored = slot and slot.get()
        return stored or self._kept(work(), slot), bool(stored)

    def _slot(self, stage: str, function: Function, arguments: Arguments) -> _Slot | None:
        if self.cache and (key := _key(function, arguments)):
            return _Slot(self.cache, stage, key, function, arguments)
        return None

    def _kept(self, entry: Entry, slot: _Slot | None) -> Entry:
        """Store a new result, unless it is an error, or an input changed while it was being made."""
        if slot and not isinstance(entry.value, Exception) and slot.is_current() and not slot.put(entry):
            self.unsaved.add(slot.stage)
        return entry


class _Slot(NamedTuple):
    """Where the cache keeps the result of `function(*arguments)`."""

    cache: Cache
    stage: str
    key: str
    function: Function
    arguments: Arguments

    def get(self) -> Entry | None:
        return self.cache.get(self.stage, self.key, paths_in(self.arguments))

    def put(self, entry: Entry) -> bool:
        return self.cache.put(self.stage, self.key, entry, paths_in(self.arguments))

    def is_current(self) -> bool:
        return _key(self.function, self.arguments) == self.key


def _key(function: Function, arguments: Arguments) -> str | None:
    try:
        return key_if_ours(function, arguments)
    except OSError:
        return None  # the task itself will report the file that cannot be read


def _timed(function: Function, arguments: Arguments) -> Entry:
    before = working_time()
    try:
        value = function(*arguments)
    except (InputError, OSError) as error:
        value = error
    except torch.OutOfMemoryError:
        raise InputError("the GPU has run out of memory; try fewer --jobs, or --device cpu") from None
    return Entry(value, working_time() - before)


def _on_worker(function: Function, arguments: Arguments, expected: str) -> Entry:
    if installation(function.__module__) != expected:
        raise InputError(
            f"the Dask worker on {socket.gethostname()} has other code, models or libraries than this process; "
            "restart it in the same environment"
        )
    _one_thread_once(threading.get_ident(), function.__module__)
    _repeatable_for_good()
    return _timed(function, arguments)


def _one_thread() -> Any:
    torch.set_num_threads(1)
    return threadpool_limits(1)


@cache
def _repeatable_for_good() -> ExitStack:
    """A cluster's worker has no end of the job at which to put torch's settings back."""
    stack = ExitStack()
    stack.enter_context(repeatable())
    return stack


@cache
def _one_thread_once(_thread: int, _module: str) -> None:
    """Limits bind one thread, and only the libraries that are loaded by then."""
    _one_thread()
