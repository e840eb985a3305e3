"""Scoring whole calls of written text, beside Whisper's normaliser with jiwer. Each program is a whole process.

    python -m benchmarks.earnings EARNINGS21 [--system google] [--repeats 3]

EARNINGS21 is the `earnings21` folder of https://github.com/revdotcom/speech-datasets; its audio is not needed.
Each of the 44 calls is one utterance, with the capitals and punctuation of Rev's files.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import HUB4, timed


def spoken_in(nlp: Path) -> str:
    """The text of one of Rev's files, whose rows are `token|speaker|start|end|punctuation|...`."""
    rows = [line.split("|") for line in nlp.read_text(encoding="utf-8").splitlines()[1:]]
    return " ".join(row[0] + row[4] for row in rows if len(row) > 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("earnings21", type=Path)
    parser.add_argument("--system", default="google", help="a folder of .nlp files under output/")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each, in turn, of which the lowest counts")
    options = parser.parse_args()
    references, outputs = options.earnings21 / "transcripts/nlp_references", options.earnings21 / "output"
    calls = sorted(path.stem for path in references.glob("*.nlp"))
    if not calls:
        parser.error(f"{references} holds no .nlp files")
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "ref.kaldi"), Path(scratch, "hyp.kaldi")
        for file, folder in zip(files, (references, outputs / options.system), strict=True):
            file.write_text("".join(f"{call} {spoken_in(folder / f'{call}.nlp')}\n" for call in calls), "utf-8")
        jiwer = [sys.executable, "-m", "benchmarks.peers", "jiwer", *files]
        programs = {
            "whisper-normalizer and jiwer": jiwer,
            "the same with OpenAI's rules alone": [*jiwer, "whisper"],
            "hub4 score": [*HUB4, "score", *files],
            "hub4 score --normaliser whisper": [*HUB4, "score", *files, "--normaliser", "whisper"],
        }
        timed(programs["hub4 score"])  # compiles the aligner, if it never was
        rounds = [[timed(command, cores=1) for command in programs.values()] for _ in range(options.repeats)]
    best = [min(costs, key=lambda cost: cost.cpu) for costs in zip(*rounds, strict=True)]
    print(f"{'program':<34} {'CPU s':>6} {'MB':>5} {'ratio':>6}  result")
    for name, cost in zip(programs, best, strict=True):
        result = cost.output.splitlines()[0].partition(";")[0].rpartition(": ")[2]
        print(f"{name:<34} {cost.cpu:6.2f} {cost.megabytes:5.0f} {best[0].cpu / cost.cpu:6.2f}  {result}")


if __name__ == "__main__":
    main()
