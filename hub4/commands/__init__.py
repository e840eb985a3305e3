"""The `hub4` command. Each subcommand is a module here with a Typer `app`, and is imported only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
lazy from importlib.metadata import version

from hub4.commands.log import showing_the_log
from hub4.commands.stopping import stopping_cleanly
from scoring.files import InputError
from scoring.guard import guarded

COMMANDS = {
    "transcribe": "Turn recordings into time-marked words.",
    "segment": "Label speech, telephone, music and noise, and who is speaking.",
    "score": "Word error rates by condition and speaker, and significance tests.",
    "run": "Run a recipe end to end; `demo` needs no data.",
    "ablate": "Compare a recipe's variants by focus condition.",
    "cache": "Show or clear the cache of finished stages.",
    "align": "Find the times of a corpus's words and phones.",
    "train": "Train a system from a corpus.",
    "adapt": "Adapt a system to a speaker or a channel.",
    "tune": "Fit a system's rescoring weights and confidences on a corpus.",
    "prepare": "Turn transcripts in other formats into a corpus.",
    "label": "Give a corpus focus conditions and sex, from the sound.",
    "diagnose": "Say why words were missed, phone by phone.",
    "freeze": "Write a system that never changes.",
    "verify": "Check that a frozen system still gives the same words.",
    "calibrate": "Compare the difficulty of test sets with a frozen system.",
    "rover": "Combine several systems' words by voting.",
    "sclite": "Score with NIST sclite's flags and report layouts.",
    "hubscr": "Filter and score with NIST hubscr.pl's flags and output files.",
    "lm": "Train, mix, prune and measure n-gram language models.",
}


# Python looks for cycles after every 2,000 new objects. Importing torch makes a hundred times as many, all to stay.
_YOUNG_OBJECTS = 100_000


def _overview() -> str:
    rows = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    return f"Usage: hub4 COMMAND [ARGS]...\n\nCommands:\n{rows}\n`hub4 COMMAND --help` describes one."


def describe(error: Exception) -> str:
    """One line that names the file and the cause."""
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def main(arguments: list[str] | None = None) -> None:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    atexit.register(_skip_last_collection)
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        with stopping_cleanly():
            try:
                _run(name, rest)
            finally:
                sys.stdout.flush()  # here, where a closed pipe or a full disk can still be reported
    except MemoryError:
        sys.exit("hub4: there is not enough memory; try fewer --jobs")
    except ModuleNotFoundError as error:
        sys.exit(f"hub4: this needs {error.name}, which is not installed; install hub4 with all its dependencies")
    except RuntimeError as error:
        if "no locator available" not in str(error):  # Numba's words for it
            raise
        sys.exit("hub4: there is nowhere to keep compiled kernels; set XDG_CACHE_HOME to a folder that can be written")
    except (InputError, OSError) as error:
        _drop_unwritten_output()
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"hub4: {describe(error)}")


def _run(name: str, arguments: list[str]) -> None:
    if name in ("-h", "--help"):
        print(_overview())
    elif name == "--version":
        print(f"hub4 {version('hub4')}")
    elif name not in COMMANDS:
        sys.exit(f"hub4: there is no command {name!r}\n\n{_overview()}")
    else:
        with showing_the_log(), guarded():
            import_module(f"{__name__}.{name}").app(arguments, prog_name=f"hub4 {name}")


def _skip_last_collection() -> None:
    """Or Python would search all of torch's objects for cycles as it exits."""
    if "triton" not in sys.modules:  # which transformers may load, and which would list its objects as leaks
        gc.freeze()


def _drop_unwritten_output() -> None:
    """Or Python would try again as it exits, and print the error a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
