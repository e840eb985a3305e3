"""What the library logs is shown once, and an error after which it went on still fails the command."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.shown: set[str] = set()
        self.has_error = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_error |= record.name == "hub4" and record.levelno >= logging.ERROR
        if (line := self.format(record)) not in self.shown:
            self.shown.add(line)
            print(f"hub4: {line}", file=sys.stderr)  # which a progress bar may have redirected


@contextmanager
def showing_the_log() -> Iterator[None]:
    """Around a command, which always ends in `SystemExit`."""
    logging.getLogger().addHandler(lines := _Lines())
    try:
        yield
    except SystemExit as stop:
        if lines.has_error and not stop.code:
            sys.exit(1)
        raise
    finally:
        logging.getLogger().removeHandler(lines)
