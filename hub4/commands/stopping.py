"""Ctrl-C and `kill` end a command at once, but only after each thread has removed the files that it had begun."""

import _thread
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn
lazy import ctypes

_INTERRUPTED, _TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM  # exit statuses, as a shell gives them
_GRACE = 1.0  # seconds for the other threads to unwind


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """For the main thread."""
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    report, sys.unraisablehook = sys.unraisablehook, lambda lost: _repeat(lost.exc_value) or report(lost)
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        if status := _status_of(stop):
            _leave(status)
        raise
    finally:
        sys.unraisablehook = report
        signal.signal(signal.SIGTERM, earlier)


def _status_of(stop: BaseException | None) -> int | None:
    """The exit status, if this exception came from one of the two signals."""
    code = _INTERRUPTED if isinstance(stop, KeyboardInterrupt) else getattr(stop, "code", None)
    return int(code) if code in (_INTERRUPTED, _TERMINATED) else None


def _repeat(lost: BaseException | None) -> bool:
    """Python drops an exception in a finaliser or a callback, of which the compiler has many, so signal again."""
    if status := _status_of(lost):
        threading.Timer(0.05, _thread.interrupt_main, [status - 128]).start()
    return bool(status)


def _leave(status: int) -> NoReturn:
    """Raise SystemExit in every thread. One that is deep in a kernel is writing nothing, and is not waited for."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    sys.unraisablehook = lambda _: None
    others = set(threading.enumerate()) - {threading.current_thread()}
    working = [thread for thread in others if thread.is_alive() and not thread.daemon]
    for thread in working:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    deadline = time.monotonic() + _GRACE
    for thread in working:
        thread.join(max(deadline - time.monotonic(), 0))
    os._exit(status)
