"""The CPU time of the work itself: without loading models, compiling kernels or simulating conditions."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, thread_time
from typing import Any

from numba.core import event


class _Stopwatch(threading.local, event.Listener):
    """One for each thread. It stands still between `on_start` and `on_end`, which may nest."""

    def __init__(self) -> None:
        self.stopped_at: list[float] = []
        self.left_out = 0.0

    def read(self) -> float:
        return thread_time() - self.left_out

    def on_start(self, _: Any = None) -> None:
        self.stopped_at.append(self.read())

    def on_end(self, _: Any = None) -> None:
        if self.stopped_at:
            self.left_out = thread_time() - self.stopped_at.pop()


_stopwatch = _Stopwatch()
event.register("numba:compiler_lock", _stopwatch)


def working_time() -> float:
    """This thread's CPU seconds, less those that are left out."""
    return _stopwatch.read()


@contextmanager
def untimed() -> Iterator[None]:
    _stopwatch.on_start()
    try:
        yield
    finally:
        _stopwatch.on_end()


@contextmanager
def timed_elsewhere() -> Iterator[None]:
    """Count as this thread's work the time that it waits for a program, or for a library's own threads.

    That is the CPU time of the whole process and its children, or the time on the clock if that is less, as it is
    when other tasks run meanwhile.
    """

    def process_and_children() -> float:
        return sum(os.times()[:4])

    clock, processor = perf_counter(), process_and_children()
    try:
        with untimed():
            yield
    finally:
        _stopwatch.left_out -= min(perf_counter() - clock, process_and_children() - processor)
