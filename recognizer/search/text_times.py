"""Times for another recogniser's words, from a forced alignment of what they are when spoken."""

from collections.abc import Iterator, Sequence

import numpy as np

from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.alignment import Alignment
from recognizer.words.lexicon import FILLER
from scoring.formats.passages import Passage, joined

_SLACK = 1.0  # seconds by which a caption's times may miss its words


def stretches(passages: Sequence[Passage], frames: int) -> Iterator[tuple[str, slice]]:
    """Each text that is aligned by itself, and the frames in which it is looked for."""
    if any(passage.start is None or passage.end is None for passage in passages):
        yield " ".join(passage.text for passage in passages), slice(0, frames)
        return
    turns = joined(sorted(passages, key=lambda passage: passage.start or 0), overlaps=True)
    starts, ends = np.array([(turn.start, turn.end) for turn in turns]).T
    halfway = np.r_[0, (ends[:-1] + starts[1:]) / 2, np.inf]
    bounds = np.column_stack([np.maximum(starts - _SLACK, halfway[:-1]), np.minimum(ends + _SLACK, halfway[1:])])
    for turn, (first, last) in zip(turns, (bounds * FRAME_RATE).clip(0, frames).astype(int).tolist(), strict=True):
        yield turn.text, slice(first, last)


def word_spans(alignment: Alignment | None, owners: Sequence[int], words: Sequence[str], seconds: float) -> np.ndarray:
    """(words, 2): the start and end of each written word, in a stretch of so many seconds.

    `owners` gives the written word that each word of the alignment is a part of. Words that it lacks, as they cannot be
    pronounced, share the time between their neighbours by their lengths. With no alignment they all do.
    """
    spans = np.full((len(words), 2), np.nan)
    if alignment is not None:
        bounds = np.cumulative_sum(alignment.lengths.sum(1), include_initial=True) / FRAME_RATE  # of the phones
        phones = np.flatnonzero(alignment.words != FILLER)
        word_of_phone = np.asarray(owners, int)[alignment.words[phones]]
        np.fmin.at(spans[:, 0], word_of_phone, bounds[phones])
        np.fmax.at(spans[:, 1], word_of_phone, bounds[phones + 1])
    letters = np.cumsum([0, *(len(word) + 1 for word in words)])
    places, known = np.column_stack([letters[:-1], letters[1:]]) + [0.01, -0.01], ~np.isnan(spans)  # noqa: RUF005
    return np.interp(places, [0, *places[known], letters[-1]], [0, *spans[known], seconds])
