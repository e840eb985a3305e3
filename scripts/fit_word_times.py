"""Fit the weights by which recognizer/neural/timing.py places the starts of a CTC model's words.

    python scripts/fit_word_times.py CORPUS

The targets are the times that `hub4 align` gives. The weights are fitted on the corpus's first recording, by robust
least squares from the present ones, and tried on the others. Use a development set, and copy them to `TimingWeights`.
"""

import sys
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from recipes.aligning import AlignedTurn, align
from recipes.models.encoders import load_encoder, tokens
from recipes.recognisers.neural import Neural
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import Corpus, read_corpus
from recognizer.neural.adaptation import best_path, emissions
from recognizer.neural.timing import FITTED, TimingWeights, loudness, word_frames, word_times

NEAR = 0.1  # seconds within which a start counts as right
OUTLIER = 0.05  # seconds from which an error counts for less than its square
NEURAL = Neural()
ENCODER = NEURAL.encoder("cpu")
TOKENS = tokens(ENCODER.checkpoint)


class Example(NamedTuple):
    """One turn as the model hears it, and the aligned starts of the words that it gets right."""

    best: np.ndarray  # (frames,) tokens
    at: np.ndarray  # (frames,) seconds
    power: np.ndarray
    first_frames: np.ndarray  # (right words,)
    starts: np.ndarray  # (right words,) seconds into the turn


def example(samples: np.ndarray, aligned: AlignedTurn) -> Example:
    model = load_encoder(ENCODER)
    logprobs = emissions(model.encode([samples])[0], model.head)
    best, texts = logprobs.argmax(1), TOKENS.texts
    heard = "".join(f" {texts[k]}" if TOKENS.opens[k] else texts[k] for k in best_path(logprobs, TOKENS.blank)).split()
    matches = SequenceMatcher(None, heard, [word.text for word in aligned.words], False).get_matching_blocks()
    pairs = [(i + step, j + step) for i, j, length in matches for step in range(length)]
    first_frames = word_frames(best, TOKENS)[0][[i for i, _ in pairs]]
    starts = np.array([aligned.words[j].start - aligned.turn.start for _, j in pairs])
    return Example(best, model.step * np.arange(len(best)), loudness(samples), first_frames, starts)


def examples_by_recording(corpus: Corpus) -> Iterator[list[Example]]:
    for recording, turns in groupby(align(corpus, as_given=True).turns, lambda aligned: aligned.turn.recording):
        audio = read_audio(corpus.audio[recording])
        yield [example(audio[round(a.turn.start * RATE) : round(a.turn.end * RATE)], a) for a in turns]


def errors(weights: np.ndarray, examples: list[Example]) -> np.ndarray:
    """(words,) seconds by which each start is late."""
    late = []
    for best, at, power, first_frames, starts in examples:
        times = word_times(best, at, power, TOKENS, NEURAL.lead, NEURAL.trail, TimingWeights(*weights))
        late.append(times.start[first_frames] - starts)
    return np.concatenate(late)


if __name__ == "__main__":
    training, *others = examples_by_recording(read_corpus(sys.argv[1]))
    fitted = least_squares(errors, FITTED, loss="soft_l1", f_scale=OUTLIER, x_scale=np.abs(FITTED), args=[training]).x
    held_out = [turn for recording in others for turn in recording]
    for name, weights in ("present", np.array(FITTED)), ("fitted", fitted):
        print(f"{name}: {TimingWeights(*weights.round(4).tolist())}")
        for part, examples in ("the first recording", training), ("the others", held_out):
            if examples:
                print(f"  {np.mean(abs(errors(weights, examples)) <= NEAR):.1%} start within {NEAR} s in {part}")
