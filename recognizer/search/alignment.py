"""Which phone and which of its states each frame belongs to."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.acoustics.hmms import ALONE, FIRST, INSIDE, LAST, Hmms
from recognizer.search.chains import align_chain, word_states
from recognizer.search.trace import WordPath
from recognizer.search.viterbi import leaving
from recognizer.words.lexicon import FILLER, Pronunciations


class Alignment(NamedTuple):
    """Phones one after another from the first frame. It holds for any model that has these phones."""

    phones: np.ndarray  # (phones,) int16
    positions: np.ndarray  # (phones,) int8: INSIDE, FIRST, LAST or ALONE in its word
    lengths: np.ndarray  # (phones, 3) int32: frames in each state
    words: np.ndarray  # (phones,) int32: the number of its word, or FILLER

    @classmethod
    def of(cls, spoken: Sequence[Sequence[int]], lengths: np.ndarray, words: Sequence[int] | np.ndarray) -> Alignment:
        """From the phones of each word, and the lengths of all their states."""
        positions = [
            p for word in spoken for p in ([FIRST, *[INSIDE] * (len(word) - 2), LAST] if len(word) > 1 else [ALONE])
        ]
        return cls(
            np.array([phone for word in spoken for phone in word], np.int16),
            np.array(positions, np.int8),
            lengths.reshape(-1, 3).astype(np.int32),
            np.repeat(words, np.array([len(word) for word in spoken], int)).astype(np.int32),
        )

    def contexts(self, silence: int) -> tuple[np.ndarray, ...]:
        """Each phone's position, itself, the phones before and after. A filler is set off as by pauses."""
        filler = np.pad(self.words == FILLER, 1, constant_values=True)
        phones, (starts, ends) = (
            np.pad(self.phones, 1),
            (np.isin(self.positions, [edge, ALONE]) for edge in (FIRST, LAST)),
        )
        left = np.where(starts & (filler[1:-1] | filler[:-2]), silence, phones[:-2])
        right = np.where(ends & (filler[1:-1] | filler[2:]), silence, phones[2:])
        return self.positions, self.phones, left, right

    def states(self, hmms: Hmms) -> np.ndarray:
        """(frames,) tied states."""
        return hmms.states[hmms.triphones[self.contexts(hmms.silence)]].ravel().repeat(self.lengths.ravel())


def align_path(hmms: Hmms, words: Pronunciations, path: WordPath, emissions: np.ndarray) -> Alignment:
    """Align each word of a path within the frames that the search gave it."""
    spoken = [words.phones[p, : words.length[p]] for p in path.pronunciations]
    pause, fillers = [hmms.silence], words.word[path.pronunciations] == FILLER
    as_context = [pause if filler else phones for phones, filler in zip(spoken, fillers, strict=True)]
    edges = [pause, *as_context, pause]
    lengths = [np.zeros(0, int)]
    for i, (start, end) in enumerate(pairwise(path.times)):
        before, after = (pause, pause) if fillers[i] else (edges[i], edges[i + 2])
        states = word_states(hmms, spoken[i], int(before[-1]), int(after[0]))
        lengths.append(np.bincount(align_chain(states, emissions[start:end])[1]))
    return Alignment.of(
        [phones.tolist() for phones in spoken], np.concatenate(lengths), words.word[path.pronunciations]
    )


def string_score(hmms: Hmms, words: Pronunciations, emissions: np.ndarray, string: np.ndarray, frames: slice) -> float:
    """The score of some pronunciations over these frames, wherever their boundaries fall best."""
    spoken = [words.phones[p, : words.length[p]].tolist() for p in string] or [[hmms.silence]]
    states = Alignment.of(
        spoken, np.ones(3 * sum(map(len, spoken))), words.word[string] if len(string) else [FILLER]
    ).states(hmms)
    if len(states) > len(emissions[frames]):
        return -1e9
    return align_chain(states, emissions[frames])[0] + float(leaving(hmms)[states].sum())
