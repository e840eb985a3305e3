"""Reading the search's trace: the best path, and the word graph (Ortmanns, Ney and Aubert 1997).

The trace keeps one predecessor for each word end. The graph joins each word to every word that ended where it began
and that modelled its first phone as right context, as long as a whole path that way is within a beam of the best:

    score(word end) + lm_weight * ln p(word | history) + backward(word) >= best - beam

where `backward` is the best score from the word's start to the last frame. So the graph is built from the last frame
back. Where that gives a word another left context than the search had, the word is aligned again to correct its score.
Scores are ln likelihoods, and times are frames.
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
from scoring.kernels import kernel, lean_kernel

# A node of the graph is the start of a word.
_NODE = np.dtype(
    [
        ("time", "i4"),
        ("pronunciation", "i4"),
        ("entered_from", "i4"),  # the word end from which the search entered the word
        ("sibling", "i4"),  # the node that was made before this one with the same time
        ("end_time", "i4"),  # where the word ends on its best way on
        ("right_phone", "i4"),  # the phone that follows it there
        ("backward", "f8"),  # the score of that way, from the word's start to the last frame
    ]
)
_CLOSING, _OPENING = 0, 1  # the nodes of </s> and <s>
_NO_NODE = -1
_SEARCH_START = 0  # the trace's first entry, which ends no word


class WordPath(NamedTuple):
    """Words and fillers, one after another."""

    pronunciations: np.ndarray  # (words,)
    times: np.ndarray  # (words + 1,) the frames at which they start, and the end


class _WordEnds(NamedTuple):
    """The trace by column. Every array but the last is (word ends,)."""

    time: np.ndarray  # rising
    score: np.ndarray  # of the best path up to here
    predecessor: np.ndarray  # the word end that the search came from
    backed_off: np.ndarray  # whether it came by the bigram's back-off
    pronunciation: np.ndarray
    history: np.ndarray  # the word that the next one is conditioned on
    last_phone: np.ndarray  # the next word's left context
    hmm: np.ndarray  # the triphone that the search used for the last phone
    diphone: np.ndarray  # the last phone with its left context and its position in the word: a row of `triphones`
    triphones: np.ndarray  # (diphones, phones) the HMM before each right context


class _Nodes(NamedTuple):
    """The graph's nodes so far. Those of one time form a list, linked by `sibling`."""

    table: np.ndarray  # (room,) _NODE
    used: np.ndarray  # (1,) how many rows of it
    newest: np.ndarray  # (frames + 1,) the head of each time's list


class _Arc(NamedTuple):
    """All four are floats, so that a list of arcs makes one array."""

    source: float
    target: float
    acoustic: float
    lm: float


def best_path(network: Network, hmms: Hmms, trace: np.ndarray, pruning: Pruning) -> WordPath:
    """The words of the best path. It stops short of the last frame only if no word ended there."""
    finals, scores = _final_word_ends(network, hmms, trace, pruning.lm_weight)
    path, origins = [finals[scores.argmax()]], trace["origin"]
    while path[-1] != _SEARCH_START:
        path.append(origins[path[-1]] >> 1)
    ends = trace[path[::-1]]
    return WordPath(network.nodes["ends"][ends["node"][1:]], ends["time"].copy())


def word_graph(
    network: Network, hmms: Hmms, trace: np.ndarray, emissions: np.ndarray, pruning: Pruning, beam: float
) -> WordGraph:
    """The paths within `beam` of the best. `emissions` is (frames, states), as the search had them."""
    finals, scores = _final_word_ends(network, hmms, trace, pruning.lm_weight)
    best_final = finals[scores.argmax()]
    ends = _word_ends(network, hmms, trace)
    last_frame = ends.time[best_final]
    first_end = np.searchsorted(ends.time, np.arange(last_frame + 2))  # (frames + 2,) where each time's ends begin

    nodes = _sentence_marks(len(trace) + 1, last_frame, best_final)
    arcs = _join_backward(network, hmms, ends, first_end, emissions, pruning, scores.max() - beam, nodes)

    table = nodes.table[: nodes.used[0]]
    word = network.words.word[table["pronunciation"]]
    word[_CLOSING], word[_OPENING] = network.bigram.end, network.bigram.start
    return WordGraph.of(table["time"], word, table["pronunciation"], *arcs.T)


def _word_ends(network: Network, hmms: Hmms, trace: np.ndarray) -> _WordEnds:
    """What the trace's entries say, looked up in the network. To its neighbours, any filler is a pause."""
    words, bigram, phones = network.words, network.bigram, hmms.triphones.shape[1]
    nodes = network.nodes[trace["node"]]
    pronunciation = nodes["ends"].copy()
    word, length = words.word[pronunciation], words.length[pronunciation]
    is_filler = word == FILLER

    # A node's `context` is the history that a filler passes on, or the left context of a word's last phone.
    history = np.where(is_filler, nodes["context"], np.where(word == bigram.end, bigram.start, word))
    left_phone = np.where(is_filler, hmms.silence, nodes["context"])
    last_phone = np.where(is_filler, hmms.silence, words.phones[pronunciation, length - 1]).astype(np.int32)

    position = np.where(length > 1, LAST, ALONE)
    diphone = (position * phones + last_phone) * phones + left_phone
    triphones = hmms.triphones.reshape(-1, phones)  # from (positions, phones, left phones, right phones)
    return _WordEnds(
        time=trace["time"].copy(),
        score=trace["score"].copy(),
        predecessor=trace["origin"] >> 1,
        backed_off=trace["origin"] & 1,
        pronunciation=pronunciation,
        history=history.astype(np.int32),
        last_phone=last_phone,
        hmm=np.where(is_filler, triphones[diphone, hmms.silence], nodes["hmm"]),
        diphone=diphone,
        triphones=triphones,
    )


def _final_word_ends(
    network: Network, hmms: Hmms, trace: np.ndarray, lm_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """The latest word ends at which a path may stop, which share one time, and each path's score if it does."""
    stop = len(trace)
    while stop > 0:
        first = int(np.searchsorted(trace["time"][:stop], trace["time"][stop - 1]))
        ends = _word_ends(network, hmms, trace[first:stop])
        scores = ends.score + lm_weight * network.bigram.final[ends.history]
        before_pause = ends.triphones[ends.diphone, hmms.silence] == ends.hmm
        allowed = np.flatnonzero(np.isfinite(scores) & before_pause)
        if len(allowed):
            return first + allowed, scores[allowed]
        stop = first
    return np.array([_SEARCH_START]), np.zeros(1, np.float32)


def _sentence_marks(room: int, last_frame: int, best_final: int) -> _Nodes:
    """A graph of just </s> at the last frame and <s> at frame -1, with room for more nodes."""
    nodes = _Nodes(np.empty(room, _NODE), np.array([2]), np.full(last_frame + 1, _NO_NODE))
    marks = nodes.table[:2]
    marks["pronunciation"], marks["entered_from"], marks["sibling"], marks["backward"] = -1, best_final, _NO_NODE, 0
    marks["time"][_CLOSING], marks["time"][_OPENING] = last_frame, -1
    nodes.newest[last_frame] = _CLOSING
    return nodes


@kernel
def _join_backward(
    network: Network,
    hmms: Hmms,
    ends: _WordEnds,
    first_end: np.ndarray,
    emissions: np.ndarray,
    pruning: Pruning,
    floor: float,
    nodes: _Nodes,
) -> np.ndarray:
    """Add to `nodes` each word on a path that scores `floor` or more. Returns (arcs, 4), a row for each `_Arc`."""
    words = network.words
    gains = np.empty(hmms.triphones.shape[1])  # (phones,) `_context_gain` of the word in hand; NaN until it is needed
    arcs = []
    for time in range(len(nodes.newest) - 1, -1, -1):
        target = nodes.newest[time]
        while target != _NO_NODE:
            node = nodes.table[target]
            word = FILLER if target == _CLOSING else words.word[node.pronunciation]
            first_phone = hmms.silence if word == FILLER else words.phones[node.pronunciation, 0]
            gains[:] = 0 if first_phone == hmms.silence else np.nan
            for end in range(first_end[time], first_end[time + 1]):
                # The least that the language model may add. The search's own way in is kept whatever it adds.
                least_lm = -np.inf if end == node.entered_from else floor - ends.score[end] - node.backward
                if least_lm > 0 or ends.triphones[ends.diphone[end], first_phone] != ends.hmm[end]:
                    continue
                history, left_phone = ends.history[end], ends.last_phone[end]
                if word == FILLER and target != _CLOSING and history != ends.history[node.entered_from]:
                    continue  # a filler passes its history on, and the words after this one were scored with another
                exact_lm, searched_lm = _lm_scores(network, history, word, node.pronunciation, target == _CLOSING)
                if pruning.lm_weight * searched_lm < least_lm:
                    continue

                if np.isnan(gains[left_phone]):
                    gains[left_phone] = _context_gain(network, hmms, ends, node, left_phone, emissions)
                gain = gains[left_phone]
                source, acoustic = _OPENING, 0.0
                if end != _SEARCH_START:
                    acoustic, penalty = _acoustic_score(network, ends, end, pruning)
                    backward = acoustic + penalty + gain + pruning.lm_weight * searched_lm + node.backward
                    source = _node_of(nodes, ends, end, backward, first_phone)
                arcs.append(_Arc(float(source), float(target), acoustic + gain, np.float64(exact_lm)))
            target = node.sibling
    return np.array(arcs)


@lean_kernel
def _lm_scores(network: Network, history: int, word: int, pronunciation: int, closes: bool) -> tuple[float, float]:
    """ln p(word | history): exactly, and as the search saw it, which may back off although the bigram is listed."""
    bigram = network.bigram
    if closes:
        return bigram.final[history], bigram.final[history]
    if word == FILLER:
        return network.filler_weights[pronunciation], network.filler_weights[pronunciation]
    exact = bigram_logprob(bigram, history, word)
    return exact, max(exact, bigram.backoff[history] + bigram.unigram[word])


@lean_kernel
def _node_of(nodes: _Nodes, ends: _WordEnds, end: int, backward: float, right_phone: int) -> int:
    """The node at which this word end's word began, made if it is new. It keeps this way on if it has no better."""
    table, entered_from, pronunciation = nodes.table, ends.predecessor[end], ends.pronunciation[end]
    time = ends.time[entered_from]
    number = nodes.newest[time]
    while number != _NO_NODE:
        if table[number].pronunciation == pronunciation and table[number].entered_from == entered_from:
            break
        number = table[number].sibling
    if number == _NO_NODE:
        number = nodes.used[0]
        node = table[number]
        node.time, node.pronunciation, node.entered_from = time, pronunciation, entered_from
        node.sibling, node.backward = nodes.newest[time], -np.inf
        nodes.newest[time] = number
        nodes.used[0] += 1
    node = table[number]
    if backward > node.backward:
        node.backward, node.end_time, node.right_phone = backward, ends.time[end], right_phone
    return number


@kernel
def _context_gain(
    network: Network, hmms: Hmms, ends: _WordEnds, node: np.record, left_phone: int, emissions: np.ndarray
) -> float:
    """How much better the node's word fits after `left_phone` than after the phone that the search came from."""
    phones = network.words.phones[node.pronunciation, : network.words.length[node.pronunciation]]
    searched = word_states(hmms, phones, int64(ends.last_phone[node.entered_from]), int64(node.right_phone))
    wanted = word_states(hmms, phones, int64(left_phone), int64(node.right_phone))
    if np.array_equal(searched, wanted):
        return 0.0
    frames = emissions[node.time : node.end_time]
    return align_chain(wanted, frames)[0] - align_chain(searched, frames)[0]


@lean_kernel
def _acoustic_score(network: Network, ends: _WordEnds, end: int, pruning: Pruning) -> tuple[float, float]:
    """What the frames of this word end's word added to the path, and its word penalty."""
    bigram, pronunciation, predecessor = network.bigram, ends.pronunciation[end], ends.predecessor[end]
    word, history, penalty = network.words.word[pronunciation], ends.history[predecessor], pruning.word_penalty
    if word == FILLER:
        lm, penalty = network.filler_weights[pronunciation], 0.0
    elif ends.backed_off[end]:
        lm = bigram.backoff[history] + bigram.unigram[word]
    else:
        lm = bigram_logprob(bigram, history, word)
    return ends.score[end] - ends.score[predecessor] - pruning.lm_weight * lm - penalty, penalty
