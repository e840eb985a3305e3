"""Score speakers and sex on a corpus's turns joined end to end, with the music and the silence between them cut out.

python -m benchmarks.segmenter_abutting CORPUS
"""

import argparse
from pathlib import Path

import numpy as np

from recipes.segment import read_speakers
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import REFERENCE, read_corpus
from segmenter import Segment, segment
from segmenter.evaluation import speaker_scores


def trimmed(samples: np.ndarray) -> np.ndarray:
    """From the first to the last 10 ms that are within 25 dB of the loudest."""
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    loud = np.flatnonzero(frames.var(1) >= frames.var(1).max() / 10**2.5)
    return frames[loud[0] : loud[-1] + 1].ravel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    corpus = read_corpus(parser.parse_args().corpus)
    truth, found = {}, {}
    for name, turns in read_speakers(corpus.folder / REFERENCE).items():
        show = read_audio(corpus.audio[name])
        pieces = [trimmed(show[round(turn.start * RATE) : round(turn.end * RATE)]) for turn in turns]
        edges = np.cumsum([0, *map(len, pieces)]) / RATE
        truth[name] = [Segment(*edges[n : n + 2], t.kind, t.speaker, t.sex) for n, t in enumerate(turns)]
        found[name] = segment(pieces.__iter__)
        print(f"{name}: {speaker_scores({name: truth[name]}, {name: found[name]})}")
    print(f"all: {speaker_scores(truth, found)}")


if __name__ == "__main__":
    main()
