"""Whether time stays in proportion, and memory level, on a very long recording and on very many short ones.

    python -m benchmarks.long_and_many AUDIO... [--system S...] [--jobs N] [--hours 1 10] [--files 500 5000] [--sparse]

The recordings are joined and repeated to make the long ones, and cut into two-second clips to make the short ones.
With --sparse, each hour is ten seconds of them, given as a turn, and then silence. That is far quicker. It shows memory
that grows with a recording's length, but not memory that grows with its speech, nor the segmenter's.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import HUB4, Cost, timed
from recognizer.data.audio import RATE, read_audio
from scoring.formats.ctm import read_ctm

_CLIP = 2 * RATE
_HOUR, _SPARSE_SPEECH = 3600, 10  # seconds


def write_long(folder: Path, samples: np.ndarray, hours: float) -> list[Path]:
    with soundfile.SoundFile(path := folder / "long.flac", "w", RATE, 1) as file:
        for first in range(0, length := round(hours * _HOUR * RATE), len(samples)):
            file.write(samples[: length - first])
    return [path]


def write_sparse(folder: Path, samples: np.ndarray, hours: float) -> list[Path | str]:
    hour = np.zeros(_HOUR * RATE, np.float32)
    hour[: _SPARSE_SPEECH * RATE] = np.resize(samples, _SPARSE_SPEECH * RATE)
    turns = (f"long 1 voice {start} {start + _SPARSE_SPEECH}\n" for start in range(0, round(hours * _HOUR), _HOUR))
    (folder / "long.pem").write_text("".join(turns), encoding="utf-8")
    return [*write_long(folder, hour, hours), "--pem", folder / "long.pem"]


def write_many(folder: Path, samples: np.ndarray, count: int) -> list[Path]:
    """The clips come in a random order, so that a few are like the rest."""
    paths = [folder / f"{number}.wav" for number in range(count)]
    for path, clip in zip(paths, cycle(np.random.default_rng(0).permutation(len(samples) // _CLIP))):
        soundfile.write(path, samples[clip * _CLIP :][:_CLIP], RATE)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("audio", type=Path, nargs="+")
    parser.add_argument("--system", nargs="+", default=["classic"])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--hours", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--files", type=int, nargs="*", default=[500, 5000])
    parser.add_argument("--sparse", action="store_true")
    arguments = parser.parse_args()
    samples = np.concatenate([read_audio(path) for path in arguments.audio]).clip(-1, 1)
    write_hours = write_sparse if arguments.sparse else write_long

    def runs(write: Callable[..., Sequence[object]], size: float) -> Iterator[tuple[str, Cost, int]]:
        with tempfile.TemporaryDirectory() as folder:
            out, inputs = Path(folder, "out.ctm"), write(Path(folder), samples, size)
            for system in arguments.system:
                cost = timed([*HUB4, "transcribe", *inputs, "--system", system, "--jobs", arguments.jobs, "-o", out])
                yield system, cost, len(read_ctm(out))

    list(runs(write_hours, 0.01))  # compiles
    print(f"{'':>24}{'words':>8}{'wall s':>8}{'CPU s':>8}{'MB':>7}   against the first: CPU s for each, memory")
    for unit, write, sizes in (("hours", write_hours, arguments.hours), ("files", write_many, arguments.files)):
        firsts: dict[str, Cost] = {}
        for size in sizes:
            for system, cost, words in runs(write, size):
                first = firsts.setdefault(system, cost)
                ratios = f"{cost.cpu / size / (first.cpu / sizes[0]):.2f}, {cost.megabytes / first.megabytes:.2f}"
                figures = f"{words:8}{cost.wall:8.0f}{cost.cpu:8.0f}{cost.megabytes:7.0f}"
                print(f"{system:12}{size:6g} {unit}{figures}   {ratios}", flush=True)


if __name__ == "__main__":
    main()
