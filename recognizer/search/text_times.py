"""Times for another recogniser's words, from a forced alignment of what they are when spoken."""

from collections.abc import Sequence

import numpy as np

from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.alignment import Alignment
from recognizer.words.lexicon import FILLER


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
