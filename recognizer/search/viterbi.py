"""Viterbi beam search by token passing (Young et al. 1989), with histogram pruning (Steinbiss et al. 1994).

It leaves a trace of every word end that survived, each pointing to the word end before it.
Scores are ln likelihoods, with the language model's ln probabilities weighted in. Pruning goes by a path's
prospect: its score, plus any acoustic look-ahead from its state.
"""

from typing import NamedTuple

import numpy as np
import torch

from recognizer.acoustics.hmms import Hmms
from recognizer.devices import batch_size
from recognizer.search.lexical_tree import BACKOFF, NO_WORD
from recognizer.search.network import Network
from recognizer.search.scalars import float32
from scoring.kernels import kernel, lean_kernel, prefetch

# An `origin` is twice the number of the word end before, plus 1 if the path has backed off since.
_TOKEN = np.dtype(
    [
        *[(f"score{i}", "f4") for i in range(3)],
        *[(f"origin{i}", "i4") for i in range(3)],
        *[(f"state{i}", "u2") for i in range(3)],
        ("node", "i4"),
        ("leave", "f4"),
        ("prospect", "f4"),  # the best of its three states'
    ],
    align=True,
)
_EXIT = np.dtype([("node", "i4"), ("score", "f4"), ("origin", "i4"), ("ahead", "f4")])  # its state's look-ahead
WORD_END = np.dtype([("node", "i4"), ("score", "f4"), ("origin", "i4"), ("time", "i4")])
_NEVER = float32(-1e30)
_BINS = 128
_ENTRIES = 512
_AHEAD = 8  # items: the network is far larger than any cache, so each loop fetches what it will need this much later


class Pruning(NamedTuple):
    beam: float  # how far below the best a path may fall
    word_beam: float  # the same where a word ends
    most_active: int  # HMMs
    lm_weight: float
    word_penalty: float  # added to the score at each word


class _Beam(NamedTuple):
    """What is active. `place[node]` is believed only if the token or exit at that place names the node."""

    tokens: np.ndarray
    exits: np.ndarray
    entries: np.ndarray  # paths into the first state of an HMM, which wait while their tokens are fetched
    place: np.ndarray


def search(
    network: Network, hmms: Hmms, emissions: np.ndarray, pruning: Pruning, ahead: np.ndarray | None = None
) -> np.ndarray:
    """The WORD_END trace, in time order; the first is the start.

    `emissions` comes from `emissions_of`, and `ahead` from `look_ahead`.
    """
    ahead = np.zeros_like(emissions[:1]) if ahead is None else ahead  # the last row stands for all later frames
    room = min(8 * pruning.most_active + 50_000, 4 * len(network.nodes))
    tokens, exits, entries = np.empty(room, _TOKEN), np.empty(room, _EXIT), np.empty(_ENTRIES, _EXIT)
    beam = _Beam(tokens, exits, entries, np.zeros(len(network.nodes), np.uint32))
    return _search(network, hmms.states, leaving(hmms), emissions, ahead, pruning, beam)


def leaving(hmms: Hmms) -> np.ndarray:
    """(states,) what a step forward from each adds to a path, in place of the self-loop that its emissions count."""
    return np.log1p(-np.exp(hmms.stay)) - hmms.stay


def emissions_of(scores: torch.Tensor, hmms: Hmms) -> np.ndarray:
    """Turn (frames, states) ln likelihoods, in place, into what a frame in each state adds to a path.

    The self-loop is counted at every frame, and an HMM's three steps forward are settled as a path leaves it.
    The best state of each frame scores 0.
    """
    stay = torch.as_tensor(hmms.stay, device=scores.device)
    for frames in scores.split(batch_size(scores.device, 64, 4 * len(stay))):
        frames.add_(stay).sub_(frames.amax(1, keepdim=True))
    return scores.cpu().numpy()


@kernel
def _search(
    network: Network,
    states: np.ndarray,
    leave: np.ndarray,
    emissions: np.ndarray,
    ahead: np.ndarray,
    pruning: Pruning,
    beam: _Beam,
) -> np.ndarray:
    trace = np.empty(4096, WORD_END)
    first = beam.exits[0]
    first.node, first.score, first.origin = network.start, pruning.lm_weight * network.nodes[network.start].lookahead, 0
    first.ahead = 0
    active, exits, traced = 0, 1, 0
    best, width = float32(first.score), float32(pruning.beam)
    for time in range(len(emissions) + 1):
        last = time == len(emissions)
        floor, word_floor = best - width, _NEVER if last else best - float32(pruning.word_beam)
        emission = emissions[min(time, len(emissions) - 1)]
        before, after = ahead[min(max(time - 1, 0), len(ahead) - 1)], ahead[min(time, len(ahead) - 1)]
        if time:
            active, exits, best = _step(beam, active, _NEVER / 2 if last else floor, emission, before, after)
        else:
            best = _NEVER
        if traced + exits > len(trace):
            trace = np.concatenate((trace, np.empty(traced + exits, WORD_END)))
        exits, traced = _end_words(network, beam.exits, exits, trace, traced, time, word_floor, pruning)
        if not last:
            active, best = _enter(
                network, states, leave, beam, active, exits, emission, after, best, floor, width, pruning
            )
            width = _histogram_width(beam.tokens, active, best, pruning)
    return trace[:traced]


@lean_kernel
def _step(
    beam: _Beam, active: int, floor: float, emission: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[int, int, float]:
    """Drop the tokens below `floor`, list those that can leave their HMM, and take the others one frame on.

    `before` and `after` are the look-ahead at the frame that they were at, and at this one.
    """
    tokens, exits, _, place = beam
    best, count, i = _NEVER, 0, 0
    while i < active:
        token = tokens[i]
        a, b, c = token.score0, token.score1, token.score2
        if token.prospect < floor:
            active -= 1
            tokens[i] = tokens[active]
            place[token.node] = i
            continue
        exit = exits[count]  # always written, and kept only if it counts: a branch here is mispredicted
        exit.node, exit.score, exit.origin = token.node, c + token.leave, token.origin2
        exit.ahead = before[token.state2]
        count += exit.score + exit.ahead >= floor
        first, second, third = token.origin0, token.origin1, token.origin2
        token.origin2, token.origin1 = second if b > c else third, first if a > b else second
        a, b, c = a + emission[token.state0], max(a, b) + emission[token.state1], max(b, c) + emission[token.state2]
        token.score0, token.score1, token.score2 = a, b, c
        token.prospect = max(a + after[token.state0], b + after[token.state1], c + after[token.state2])
        best = max(best, token.prospect)
        i += 1
    return active, count, best


@lean_kernel
def _end_words(
    network: Network,
    exits: np.ndarray,
    count: int,
    trace: np.ndarray,
    traced: int,
    time: int,
    floor: float,
    pruning: Pruning,
) -> tuple[int, int]:
    """Trace the exits that end a word, or drop them if they are below `floor`."""
    nodes, word = network.nodes, network.words.word
    kept = 0
    for i in range(count):
        prefetch(nodes, exits[min(i + 2 * _AHEAD, count - 1)].node)
        exit, node = exits[i], nodes[exits[i].node]
        if node.ends != NO_WORD:
            if exit.score + exit.ahead < floor:
                continue
            if word[node.ends] >= 0:
                exit.score += pruning.word_penalty
            end = trace[traced]
            end.node, end.origin, end.time = exit.node, exit.origin, time
            end.score = exit.score - pruning.lm_weight * node.lookahead
            exit.origin = 2 * traced
            traced += 1
        exits[kept] = exit
        kept += 1
    return kept, traced


@lean_kernel
def _enter(
    network: Network,
    states: np.ndarray,
    leave: np.ndarray,
    beam: _Beam,
    active: int,
    count: int,
    emission: np.ndarray,
    after: np.ndarray,
    best: float,
    floor: float,
    width: float,
    pruning: Pruning,
) -> tuple[int, float]:
    """Follow each exit's arcs into the first state of an HMM. A junction on the way becomes one more exit."""
    _, exits, entries, place = beam
    nodes, arcs, lm_weight = network.nodes, network.arcs, float32(pruning.lm_weight)
    done = waiting = 0
    while done < count:
        prefetch(nodes, exits[min(done + 2 * _AHEAD, count - 1)].node)
        prefetch(arcs, nodes[exits[min(done + _AHEAD, count - 1)].node].first_arc)
        source, so_far, origin = exits[done].node, exits[done].score, exits[done].origin
        ahead = exits[done].ahead
        done += 1
        for a in range(np.uint32(nodes[source].first_arc), np.uint32(nodes[source + 1].first_arc)):
            arc = arcs[a]
            score, target = so_far + lm_weight * arc.weight, np.uint32(arc.target)
            if score + ahead < floor:
                break
            if arc.state < 0:
                i = place[target]
                known = i < count and exits[i].node == target
                if known and exits[i].score >= score:
                    continue
                if not known or i < done:
                    if count == len(exits):
                        continue
                    i = place[target] = np.uint32(count)
                    count += 1
                exits[i].node, exits[i].score, exits[i].origin = target, score, origin | (arc.state == BACKOFF)
                exits[i].ahead = ahead
                continue
            score += emission[np.uint32(arc.state)]
            onward = after[np.uint32(arc.state)]
            if score + onward < best - width:
                continue
            best = max(best, score + onward)
            prefetch(place, target)
            prefetch(nodes, target)
            entry = entries[waiting]
            entry.node, entry.score, entry.origin, entry.ahead = target, score, origin, onward
            waiting += 1
            if waiting == len(entries):
                active, waiting = _activate(nodes, states, leave, beam, active, waiting), 0
    return _activate(nodes, states, leave, beam, active, waiting), best


@lean_kernel
def _activate(nodes: np.ndarray, states: np.ndarray, leave: np.ndarray, beam: _Beam, active: int, waiting: int) -> int:
    """Give each waiting entry to its node's token, which is made if there is none. Returns how many are active."""
    tokens, _, entries, place = beam
    for n in range(waiting):
        prefetch(tokens, place[entries[min(n + _AHEAD, waiting - 1)].node])
        target, score, origin = np.uint32(entries[n].node), entries[n].score, entries[n].origin
        i, prospect = place[target], score + entries[n].ahead
        if i < active and tokens[i].node == target:
            if score > tokens[i].score0:
                tokens[i].score0, tokens[i].origin0 = score, origin
                tokens[i].prospect = max(tokens[i].prospect, prospect)
        elif active < len(tokens):
            token, hmm = tokens[active], np.uint32(nodes[target].hmm)
            token.score0, token.score1, token.score2, token.origin0 = score, _NEVER, _NEVER, origin
            token.state0, token.state1, token.state2 = states[hmm, 0], states[hmm, 1], states[hmm, 2]
            token.node, token.leave = target, leave[token.state0] + leave[token.state1] + leave[token.state2]
            token.prospect, place[target] = prospect, active
            active += 1
    return active


@kernel
def _histogram_width(tokens: np.ndarray, active: int, best: float, pruning: Pruning) -> float:
    """The widest beam that keeps no more than the allowed number of HMMs."""
    if active <= pruning.most_active:
        return float32(pruning.beam)
    counts, scale = np.zeros(_BINS + 1, np.int32), float32(_BINS / pruning.beam)
    for token in tokens[:active]:
        counts[np.uint32(min((best - token.prospect) * scale, float32(_BINS)))] += 1
    bins, kept = 1, counts[0]
    while bins < _BINS and kept + counts[bins] <= pruning.most_active:
        kept += counts[bins]
        bins += 1
    return float32(bins) / scale
