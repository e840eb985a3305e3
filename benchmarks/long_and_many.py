"""Whether time stays in proportion, and memory level, on a very long recording and on very many short ones.

    python -m benchmarks.long_and_many AUDIO... [--system S] [--jobs N] [--hours 1 10] [--files 500 5000]

The recordings are joined and repeated to make the long ones, and cut into two-second clips to make the short ones.
"""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import HUB4, timed
from recognizer.data.audio import RATE, read_audio
from scoring.formats.ctm import read_ctm

_CLIP = 2 * RATE


def write_long(folder: Path, samples: np.ndarray, hours: float) -> list[Path]:
    with soundfile.SoundFile(path := folder / "long.flac", "w", RATE, 1) as file:
        for first in range(0, length := round(hours * 3600 * RATE), len(samples)):
            file.write(samples[: length - first])
    return [path]


def write_many(folder: Path, samples: np.ndarray, count: int) -> list[Path]:
    """The clips come in a random order, so that a few are like the rest."""
    paths = [folder / f"{number}.wav" for number in range(count)]
    for path, clip in zip(paths, cycle(np.random.default_rng(0).permutation(len(samples) // _CLIP))):
        soundfile.write(path, samples[clip * _CLIP :][:_CLIP], RATE)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("audio", type=Path, nargs="+")
    parser.add_argument("--system", default="classic")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--hours", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--files", type=int, nargs="*", default=[500, 5000])
    arguments = parser.parse_args()
    samples = np.concatenate([read_audio(path) for path in arguments.audio]).clip(-1, 1)
    command = [*HUB4, "transcribe", "--system", arguments.system, "--jobs", arguments.jobs, "-o"]

    def run(write, size):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out.ctm")
            return timed([*command, out, *write(Path(folder), samples, size)]), len(read_ctm(out))

    run(write_long, 0.01)  # compiles
    print(f"{'':>12}{'words':>8}{'wall s':>8}{'CPU s':>8}{'MB':>7}   against the first: CPU s for each, memory")
    for unit, write, sizes in (("hours", write_long, arguments.hours), ("files", write_many, arguments.files)):
        costs = []
        for size in sizes:
            cost, words = run(write, size)
            costs.append(cost)
            ratios = f"{cost.cpu / size / (costs[0].cpu / sizes[0]):.2f}, {cost.megabytes / costs[0].megabytes:.2f}"
            figures = f"{words:8}{cost.wall:8.0f}{cost.cpu:8.0f}{cost.megabytes:7.0f}"
            print(f"{size:6g} {unit}{figures}   {ratios}", flush=True)


if __name__ == "__main__":
    main()
