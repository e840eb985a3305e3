"""Time every command and its Python call, on a small and a large input, beside its peers.

    python -m benchmarks TEST_CORPUS... --train CORPUS --text FILE...

Every run is a whole process, start-up included, held to --jobs cores, with compiled kernels and search networks ready
and no stage cached. A ratio is a program's time over the command's, so a peer's is above 1 where hub4 is faster.
On a shared machine, trust the ratio of CPU times.
The cores are the last ones, so keep those idle or choose others with taskset.
Rows are kept in OUT/results.json, and measured again only if the code, the input or the options change.
Without corpora the demo show stands in, and without texts, invented words. A peer that is not installed is skipped.
The variables WHISPER_MODEL, PARAKEET_MODEL and TDT_MODEL give the neural systems' peers another model's name or folder.
PARAKEET_ONNX adds the peer that `benchmarks.onnx_export` makes. A driver can run in another Python, as in
--peer 'ONNX Runtime=PYTHON -m benchmarks.peers onnx_runtime'.
"""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks import speech, text
from benchmarks.contests import Setting
from benchmarks.inputs import Inputs
from benchmarks.running import Results, Row, code_hash, hold
from benchmarks.timing import CommandError
from recipes.experiments.recipe import DEMO
from scoring.files import InputError

CONTESTS = speech.CONTESTS | text.CONTESTS
NEURAL = ("transcribe-neural", "transcribe-transducer")
_LINE = "{:<18} {:<24} {:<21} {:>7} {:>7} {:>7} {:>7} {:>6} {:>6}  {}"


def _options(arguments: list[str] | None) -> argparse.Namespace:
    def path(name: str) -> Path:
        return Path(name).resolve()

    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("corpora", nargs="*", type=path, metavar="TEST_CORPUS", help="whose opening turns are the audio, in this order")
    add("--train", nargs="+", type=path, metavar="CORPUS", help="for prepare, train, adapt and tune")
    add("--text", nargs="+", type=path, default=[], metavar="FILE", help="raw text for the language models")
    names = sorted({*CONTESTS, "lm"})
    add("--only", nargs="+", action="extend", choices=names, metavar="NAME", help=", ".join(names))
    add("--neural", action="store_true", help=f"include {' and '.join(NEURAL)}, which download their models")
    add("--size", choices=["small", "large"], help="both by default")
    add("--scale", type=float, default=1.0, help="multiplies the large inputs, as far as the corpora reach")
    add("--jobs", type=int, default=1, help="cores for each program; 1 by default")
    add("--repeats", type=int, default=1, help="runs of each, of which the lowest figures count")
    add("--brief", action="store_true", help="only the command and its peers, without our other ways to do the job")
    add("--again", action="store_true", help="measure what has been measured before, too")
    add("--glm", default="english", help="mapping rules for word error")
    add("--peer", action="append", default=[], metavar="NAME=COMMAND", help="a recogniser; gets OUT.ctm and the audio")
    add("--out", type=path, default="runs/benchmarks", help="for results.json and the inputs; runs/benchmarks")
    options = parser.parse_args(arguments)
    if min(options.jobs, options.repeats, options.scale) <= 0:
        parser.error("--jobs, --repeats and --scale must be above 0")
    return options


def _chosen(only: list[str] | None, neural: bool) -> list[str]:
    if only is None:
        return [name for name in CONTESTS if neural or name not in NEURAL]
    return [name for name in CONTESTS if name in only or ("lm" in only and name.startswith("lm-"))]


def _line(row: Row) -> str:
    figures = [""] * 6
    if "wall" in row:
        speed = f"{row['audio_seconds'] / row['wall']:.1f}" if row["audio_seconds"] else ""
        ratios = [f"{row[name]:.2f}" if name in row else "" for name in ("ratio", "cpu_ratio")]
        figures = [f"{row['wall']:.2f}", f"{row['cpu']:.2f}", f"{row['megabytes']:.0f}", speed, *ratios]
    trouble = next((f"{kind}: {row[kind]}" for kind in ("skipped", "failed") if kind in row), "")
    return _LINE.format(row["contest"], row["input"], row["program"], *figures, trouble or row["result"]).rstrip()


def main(arguments: list[str] | None = None) -> int:
    options, code, failed = _options(arguments), code_hash(), False
    inputs = Inputs(options.out / "inputs", options.corpora or [DEMO], options.train or [DEMO], options.text, code)
    peers = {name: shlex.split(command) for name, _, command in (peer.partition("=") for peer in options.peer)}
    results = Results(options.out / "results.json")
    print(
        _LINE.format("contest", "input", "program", "wall s", "CPU s", "peak MB", "x real", "ratio", "of CPU", "result")
    )
    for name in _chosen(options.only, options.neural):
        for size in [options.size] if options.size else ["small", "large"]:
            contest = CONTESTS[name](Setting(inputs, size, options.scale, options.jobs, options.glm, peers))
            if options.brief:
                peers_only = [program for program in contest.programs[1:] if not program.is_ours]
                contest = replace(contest, programs=[contest.programs[0], *peers_only])
            heading = {"contest": name, "size": size, "jobs": options.jobs, "glm": options.glm}
            for row in hold(contest, heading, results, code, options.repeats, options.again):
                print(_line(row), flush=True)
                failed |= "failed" in row
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CommandError, InputError, OSError) as error:
        sys.exit(f"benchmarks: {error}")
