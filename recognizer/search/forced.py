"""Forced alignment: the decoder's own search, over a grammar of the transcript alone.

The search chooses among pronunciations and puts in pauses. A long turn is aligned a window at a time, each window free
to stop at any word, so time and memory grow only in proportion.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.hmms import Hmms
from recognizer.acoustics.mixtures import Mixtures, Scorer
from recognizer.devices import CPU
from recognizer.front_end.projection import interpolated
from recognizer.search.alignment import Alignment, align_path
from recognizer.search.bigram import chain
from recognizer.search.network import compile_network
from recognizer.search.trace import best_path
from recognizer.search.viterbi import Pruning, emissions_of, search
from recognizer.words.lexicon import FILLER, Pronunciations, Variants

_WINDOW, _MARGIN = 4000, 500  # frames; what falls in a window's margin is left for the next one
_LONG_WINDOW, _WINDOW_WORDS = 18_000, 300  # frames of a second try; words that are looked for in `_WINDOW` frames
_PAUSE = np.array([-0.7], np.float32)  # ln probability of a pause after a word: about a half


class Effort(NamedTuple):
    beams: tuple[float, ...]  # each is tried where the one before loses its way
    stride: int = 1  # frames from one that is scored to the next; the scores between are interpolated


# To fit these again, take the narrowest at which training skips no more turns of a noisy corpus.
QUICK = Effort((400.0, 4000.0))
# Under a network's features a frame of hard speech can cost 35, and a path that recovers seconds later is wrong all the
# way between. So times that users see need these.
WIDE_BEAMS = 2000.0, 8000.0


def force_align(
    hmms: Hmms,
    mixtures: Mixtures,
    features: np.ndarray,
    words: Sequence[Variants],
    device: torch.device = CPU,
    effort: Effort = QUICK,
) -> Alignment | None:
    """None if the words do not fit the frames. The alignment's `words` count from 0."""
    for window in (_WINDOW, _LONG_WINDOW):  # in heavy noise a window can lose its place, which a longer one may not
        alignment = _align_in_windows(hmms, mixtures, features, words, window, device, effort)
        if alignment or len(features) <= window:
            break
    return alignment


def _align_in_windows(
    hmms: Hmms,
    mixtures: Mixtures,
    features: np.ndarray,
    words: Sequence[Variants],
    window: int,
    device: torch.device,
    effort: Effort,
) -> Alignment | None:
    parts, frame, word = [], 0, 0
    while True:
        last = len(features) - frame <= window
        ahead = words[word:] if last else words[word : word + _WINDOW_WORDS * window // _WINDOW]
        if last and 3 * sum(min(map(len, variants)) for variants in ahead) > len(features) - frame:
            return None
        part = _align_window(hmms, mixtures, features[frame : frame + window], ahead, last, device, effort)
        if part is None:
            return None
        part = part if last else _up_to_a_pause(part, window - _MARGIN)
        parts.append(part._replace(words=np.where(part.words == FILLER, FILLER, part.words + word)))
        if last:
            return Alignment(*map(np.concatenate, zip(*parts, strict=True)))
        if not len(part.phones):
            return None
        frame, word = frame + int(part.lengths.sum()), word + int(part.words.max()) + 1


def _align_window(
    hmms: Hmms,
    mixtures: Mixtures,
    features: np.ndarray,
    words: Sequence[Variants],
    whole: bool,
    device: torch.device,
    effort: Effort,
) -> Alignment | None:
    if len(features) < 3:
        return None
    entries: list[tuple[int, Variants]] = [(FILLER, {(hmms.silence,): 0.0}), *enumerate(words)]
    network = compile_network(hmms, Pronunciations.of(entries), chain(len(words), whole), _PAUSE)
    entered = network.nodes["hmm"][network.arcs["target"][network.arcs["state"] >= 0]]
    live = network.nodes["hmm"][np.isfinite(network.nodes["lookahead"])]
    used = np.unique(hmms.states[np.intersect1d(entered, live)])
    number = np.zeros(mixtures.states, np.int32)  # only the states in use are scored
    number[used] = np.arange(len(used))
    network.arcs["state"] = np.where(
        network.arcs["state"] < 0, network.arcs["state"], number[network.arcs["state"].clip(0)]
    )
    hmms = hmms._replace(states=number[hmms.states], stay=hmms.stay[used])
    scores = Scorer(mixtures.select(used), device)(features[:: effort.stride])
    emissions = emissions_of(interpolated(scores, effort.stride)[: len(features)], hmms)
    for beam in effort.beams:
        pruning = Pruning(beam, beam, most_active=20_000, lm_weight=6.0, word_penalty=0.0)
        path = best_path(network, hmms, search(network, hmms, emissions, pruning), pruning)
        if not whole or path.times[-1] == len(features):
            return align_path(hmms, network.words, path, emissions)
    return None


def _up_to_a_pause(alignment: Alignment, limit: int) -> Alignment:
    """Its start, to the last pause before frame `limit` or else the last word's end. A pause may be cut short."""
    ends = alignment.lengths.sum(1).cumsum()
    starts, pause = ends - alignment.lengths.sum(1), alignment.words == FILLER
    word_ends = (ends <= limit) & (alignment.words != np.append(alignment.words[1:], FILLER))
    late_pauses = pause & (starts < limit) & (ends > limit // 2)
    places = np.flatnonzero(late_pauses if late_pauses.any() else word_ends)
    kept = Alignment(*(column[: places[-1] + 1 if len(places) else 0].copy() for column in alignment))
    if len(places) and (excess := ends[places[-1]] - limit) > 0:
        kept.lengths[-1] = np.maximum(kept.lengths[-1] * (1 - excess / kept.lengths[-1].sum()), 1)
    return kept
