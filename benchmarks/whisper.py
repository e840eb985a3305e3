"""`--system whisper` beside faster-whisper and Whisper alone, on one model. Each is a whole process on one core.

    python -m benchmarks.whisper CORPUS [RECORDING...] [--model openai/whisper-tiny] [--python PYTHON]

PYTHON is an interpreter that has faster-whisper. A passage is lost where six words or more in a row are deleted.
"""

import argparse
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import soundfile

import scoring
from benchmarks.timing import HUB4, timed
from recipes.recognisers.outside.whisper import Whisper, whisper_weights
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import read_corpus
from recognizer.neural.checkpoint import folder_of

PEERS = ("faster_whisper", "faster_whisper_greedy", "whisper_alone")
_LOST = re.compile("D{6,}")


def write_converted(model: str, folder: Path) -> None:
    """The very weights that hub4 runs, as faster-whisper reads them."""
    checkpoint = Whisper(model=model).checkpoint()
    for name, content in whisper_weights(checkpoint, "int8").items():
        content.tofile(folder / name)
    for name in ("tokenizer.json", "preprocessor_config.json"):
        (folder_of(checkpoint) / name).copy(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recordings", nargs="*", help="by default all")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    corpus = read_corpus(options.corpus)
    names = options.recordings or list(corpus.audio)
    reference = replace(corpus.reference, turns=[turn for turn in corpus.reference.turns if turn.recording in names])
    with tempfile.TemporaryDirectory() as scratch:
        audio, out = [Path(scratch, f"{name}.wav") for name in names], Path(scratch, "words.ctm")
        for name, file in zip(names, audio, strict=True):
            soundfile.write(file, read_audio(corpus.audio[name]), RATE)
        write_converted(options.model, Path(scratch))
        settings = ["--set", f"whisper.model={options.model}", "--set", "whisper.language=en", "--jobs", 1]
        programs = {"hub4": [*HUB4, "transcribe", *audio, "--system", "whisper", *settings, "-o", out]}
        programs |= {peer: [options.python, "-m", "benchmarks.peers", peer, out, *audio] for peer in PEERS}
        print(f"{'program':<22} {'CPU s':>6} {'MB':>5} {'error':>6} {'over music':>10} {'lost':>4} {'their words':>11}")
        for name, command in programs.items():
            cost = timed(command, env=os.environ | {"WHISPER_MODEL": scratch, "OMP_NUM_THREADS": "1"})
            result = scoring.score(reference, out, "english", normalise=True)
            invented = sum(turn.counts.inserted for turn in result.turns if not turn.counts.words)
            lost = [run for turn in result.turns for run in _LOST.findall(turn.edits)]
            errors = f"{result.total.rate:6.1%} {invented:10} {len(lost):4} {sum(map(len, lost)):11}"
            print(f"{name:<22} {cost.cpu:6.1f} {cost.megabytes:5.0f} {errors}", flush=True)


if __name__ == "__main__":
    main()
