"""Reading the search's trace: the best path, and the word graph (Ortmanns, Ney and Aubert 1997).

The trace keeps one predecessor for each word end. The graph joins each word to every word that ended where it began
and that modelled its first phone as right context, as long as a whole path that way is within a beam of the best.
Where that gives a word another left context than the search had, the word is aligned again to correct its score.
"""

from typing import NamedTuple

import numpy as np

from recognizer.acoustics.hmms import ALONE, LAST, Hmms
from recognizer.search.bigram import bigram_logprob
from recognizer.search.chains import align_chain, word_states
from recognizer.search.network import Network
from recognizer.search.scalars import int64
from recognizer.search.viterbi import Pruning
from recognizer.search.word_graph import WordGraph
from recognizer.words.lexicon import FILLER
from scoring.kernels import kernel

# A node of the graph: a word that starts at `time`, which the search entered from the word end `entered`. Its best way
# on scores `ahead`, and ends the word at frame `until` before the phone `right`. Nodes of one time form a linked list.
_START = np.dtype(
    [*((name, "i4") for name in ("time", "pronunciation", "entered", "previous", "until", "right")), ("ahead", "f8")]
)
_CLOSING, _OPENING = 0, 1  # the first two nodes made


class WordPath(NamedTuple):
    """Words and fillers, one after another."""

    pronunciations: np.ndarray  # (words,)
    times: np.ndarray  # (words + 1,) the frames at which they start, and the end


class _Ends(NamedTuple):
    """The trace by column."""

    time: np.ndarray
    score: np.ndarray
    before: np.ndarray  # the word end that the search came from
    backed_off: np.ndarray
    pronunciation: np.ndarray
    history: np.ndarray  # the word that the next one is conditioned on
    phone: np.ndarray  # the next word's left context
    hmm: np.ndarray
    row: np.ndarray  # models[row, right] is the HMM that its last phone would have before each phone
    models: np.ndarray


def _columns(network: Network, hmms: Hmms, trace: np.ndarray) -> _Ends:
    nodes = network.nodes[trace["node"]]
    pronunciation, words, phones = nodes["ends"].copy(), network.words, hmms.triphones.shape[1]
    word, length = words.word[pronunciation], words.length[pronunciation]
    filler = word == FILLER  # to its neighbours, any filler is a pause
    phone = np.where(filler, hmms.silence, words.phones[pronunciation, length - 1]).astype(np.int32)
    history = np.where(filler, nodes["context"], np.where(word == network.bigram.end, network.bigram.start, word))
    left, models = np.where(filler, hmms.silence, nodes["context"]), hmms.triphones.reshape(-1, phones)
    row = (np.where(length > 1, LAST, ALONE) * phones + phone) * phones + left
    return _Ends(
        trace["time"].copy(),
        trace["score"].copy(),
        trace["origin"] >> 1,
        trace["origin"] & 1,
        pronunciation,
        history.astype(np.int32),
        phone,
        np.where(filler, models[row, hmms.silence], nodes["hmm"]),
        row,
        models,
    )


def _final_scores(network: Network, hmms: Hmms, trace: np.ndarray, lm_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """The latest word ends at which a path may stop, and each path's score if it does."""
    high = len(trace)
    while high:
        low = int(np.searchsorted(trace["time"][:high], trace["time"][high - 1]))
        ends = _columns(network, hmms, trace[low:high])
        scores = ends.score + lm_weight * network.bigram.final[ends.history]
        allowed = np.flatnonzero(np.isfinite(scores) & (ends.models[ends.row, hmms.silence] == ends.hmm))
        if len(allowed):
            return low + allowed, scores[allowed]
        high = low
    return np.zeros(1, int), np.zeros(1, np.float32)


def best_path(network: Network, hmms: Hmms, trace: np.ndarray, pruning: Pruning) -> WordPath:
    """It stops short of the last frame only if no word ended there."""
    finals, scores = _final_scores(network, hmms, trace, pruning.lm_weight)
    path, origins = [finals[scores.argmax()]], trace["origin"]
    while path[-1]:
        path.append(origins[path[-1]] >> 1)
    ends = trace[path[::-1]]
    return WordPath(network.nodes["ends"][ends["node"][1:]], ends["time"].copy())


def word_graph(
    network: Network, hmms: Hmms, trace: np.ndarray, emissions: np.ndarray, pruning: Pruning, beam: float
) -> WordGraph:
    finals, scores = _final_scores(network, hmms, trace, pruning.lm_weight)
    ends = _columns(network, hmms, trace)
    first_end = np.searchsorted(ends.time, np.arange(ends.time[finals[0]] + 2))
    starts = np.empty(len(trace) + 1, _START)
    count, arcs = _join(
        network, hmms, ends, first_end, emissions, pruning, scores.max() - beam, finals[scores.argmax()], starts
    )
    time, pronunciation = starts["time"][:count], starts["pronunciation"][:count]
    word = network.words.word[pronunciation]
    word[:2] = network.bigram.end, network.bigram.start
    return WordGraph.of(time, word, pronunciation, *arcs.T)


@kernel
def _join(
    network: Network,
    hmms: Hmms,
    ends: _Ends,
    first_end: np.ndarray,
    emissions: np.ndarray,
    pruning: Pruning,
    floor: float,
    best_final: int,
    starts: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Work back from the last frame, filling `starts`. Returns how many, and arcs as (source, target, acoustic, lm)."""
    words, bigram, stop = network.words, network.bigram, len(first_end) - 2
    for number, time in ((_CLOSING, stop), (_OPENING, -1)):
        start = starts[number]
        start.time, start.pronunciation, start.entered, start.previous, start.ahead = time, -1, best_final, -1, 0
    latest, count = np.full(stop + 1, -1), 2
    latest[stop] = _CLOSING
    change = np.empty(hmms.triphones.shape[1])
    arcs = [(0.0, 0.0, 0.0, 0.0) for _ in range(0)]
    for time in range(stop, -1, -1):
        target = latest[time]
        while target >= 0:
            start = starts[target]
            word = FILLER if target == _CLOSING else words.word[start.pronunciation]
            phone = hmms.silence if word == FILLER else words.phones[start.pronunciation, 0]
            change[:] = 0 if phone == hmms.silence else np.nan
            for end in range(first_end[time], first_end[time + 1]):
                needed = -np.inf if end == start.entered else floor - ends.score[end] - start.ahead
                if needed > 0 or ends.models[ends.row[end], phone] != ends.hmm[end]:
                    continue
                history, left = ends.history[end], ends.phone[end]
                if target == _CLOSING:
                    lm = bound = bigram.final[history]
                elif word != FILLER:
                    lm = bigram_logprob(bigram, history, word)
                    bound = max(lm, bigram.backoff[history] + bigram.unigram[word])  # as the search saw it
                elif history == ends.history[start.entered]:
                    lm = bound = network.filler_weights[start.pronunciation]
                else:
                    continue
                if pruning.lm_weight * bound < needed:
                    continue
                if np.isnan(change[left]):
                    change[left] = _context_change(network, hmms, ends, start, left, emissions)
                source, acoustic = _OPENING, 0.0
                if end:
                    acoustic, penalty = _acoustic_score(network, ends, end, pruning)
                    ahead = acoustic + penalty + change[left] + pruning.lm_weight * bound + start.ahead
                    source = _start_of(ends, end, ahead, phone, starts, count, latest)
                    count = max(count, source + 1)
                arcs.append((float(source), float(target), acoustic + change[left], float(lm)))
            target = start.previous
    return count, np.array(arcs)


@kernel
def _start_of(
    ends: _Ends, end: int, ahead: float, right: int, starts: np.ndarray, count: int, latest: np.ndarray
) -> int:
    """The graph node at which the word of this word end began, made if it is new."""
    entered, pronunciation = ends.before[end], ends.pronunciation[end]
    time = ends.time[entered]
    node = latest[time]
    while node >= 0 and (starts[node].pronunciation != pronunciation or starts[node].entered != entered):
        node = starts[node].previous
    start = starts[count if node < 0 else node]
    if node < 0:
        start.time, start.pronunciation, start.entered, start.previous = time, pronunciation, entered, latest[time]
        start.ahead = -np.inf
        node = latest[time] = count
    if ahead > start.ahead:
        start.ahead, start.until, start.right = ahead, ends.time[end], right
    return node


@kernel
def _context_change(
    network: Network, hmms: Hmms, ends: _Ends, start: np.record, left: int, emissions: np.ndarray
) -> float:
    """How much better the word fits after the phone `left` than after the phone that the search came from."""
    phones = network.words.phones[start.pronunciation, : network.words.length[start.pronunciation]]
    searched = word_states(hmms, phones, int64(ends.phone[start.entered]), int64(start.right))
    wanted = word_states(hmms, phones, int64(left), int64(start.right))
    if np.array_equal(searched, wanted):
        return 0.0
    frames = emissions[start.time : start.until]
    return align_chain(wanted, frames)[0] - align_chain(searched, frames)[0]


@kernel
def _acoustic_score(network: Network, ends: _Ends, end: int, pruning: Pruning) -> tuple[float, float]:
    """What the frames of this word end's word added to the path, and its word penalty."""
    bigram, p, before = network.bigram, ends.pronunciation[end], ends.before[end]
    word, history, penalty = network.words.word[p], ends.history[before], pruning.word_penalty
    if word == FILLER:
        lm, penalty = network.filler_weights[p], 0.0
    elif ends.backed_off[end]:
        lm = bigram.backoff[history] + bigram.unigram[word]
    else:
        lm = bigram_logprob(bigram, history, word)
    return ends.score[end] - ends.score[before] - pruning.lm_weight * lm - penalty, penalty
