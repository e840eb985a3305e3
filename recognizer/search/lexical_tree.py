"""The layout of the search network: lexical trees joined by a back-off bigram (Antoniol et al. 1995).

Each word has a tree of just the successors that the bigram lists, and backs off to one tree of all words.
Where a branch holds a single pronunciation it leaves its tree for that pronunciation's tail, which all trees share.

    word end ──▶ its successors' tree ─────────▶ tail ──▶ fan ──▶ word end, one for each right context
      │    └───▶ back-off junction ──▶ full tree ──┘
      └────────▶ pause or filler ──▶ the same two trees

A node is a triphone's HMM, or a junction that takes no time. Cross-word contexts are exact: a tree has a root for
each left context, and each word end leads only to the roots of the right contexts that it models.
"""

from typing import NamedTuple

import numpy as np

from recognizer.acoustics.hmms import ALONE, FIRST, INSIDE, LAST, Hmms
from recognizer.search.bigram import Bigram
from recognizer.search.chains import hmm_at
from recognizer.words.lexicon import FILLER, Pronunciations
from scoring.kernels import kernel, lean_kernel

JUNCTION, FAN, BACKOFF = -1, -2, -3  # in place of an HMM. Past a fan the word is known and paid for.
NO_WORD = -1

# `context` is the phone before a word's last, or the word that a filler follows.
NODE = np.dtype([("hmm", "i4"), ("ends", "i4"), ("context", "i4"), ("first_arc", "i4"), ("lookahead", "f4")])
LINK = np.dtype([("source", "i4"), ("target", "i4"), ("weight", "f4")])


class _Plan(NamedTuple):
    """The network so far. Nodes and links that do not fit are only counted."""

    nodes: np.ndarray
    links: np.ndarray
    used: np.ndarray  # how many nodes and links


class _Words(NamedTuple):
    """Where each pronunciation joins the network."""

    keys: np.ndarray  # (pronunciations, longest): what two must have in common to share a branch
    tail: np.ndarray  # (pronunciations,) the node of phone k > 0 is tail + k, the last being the fan
    fans: np.ndarray  # (exits,) the fan that leads to each row of `exits`
    first_exit: np.ndarray  # (pronunciations + 1,) one row for each, but one for each left context if it has one phone
    exits: np.ndarray  # (exits, phones) the word end for each right context


def lay_out(
    hmms: Hmms, words: Pronunciations, bigram: Bigram, filler_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The nodes, the links with their ln probabilities, and the node where the search starts.

    The fillers must come first in `words`, the pause before the others.
    """
    keys = words.phones.astype(np.int32)
    keys[:, 0] = keys[:, 0] * (hmms.triphones.shape[1] + 1) + keys[:, 1] + 1
    keys[:, 1:-1] = hmms.triphones[INSIDE, words.phones[:, 1:-1], words.phones[:, :-2], words.phones[:, 2:]]
    keys[np.arange(keys.shape[1]) >= np.maximum(words.length - 1, 1)[:, None]] = -1
    by_key = np.lexsort(keys.T[::-1]).astype(np.int32)
    by_key = by_key[words.word[by_key] != FILLER]
    by_word = np.argsort(words.word[by_key], kind="stable").astype(np.int32)
    first_variant = np.searchsorted(words.word[by_key[by_word]], np.arange(len(bigram.unigram) + 1))
    size = np.zeros(2, np.int64)
    for _ in ("count", "fill"):
        plan = _Plan(np.zeros(size[0], NODE), np.empty(size[1], LINK), np.zeros(2, np.int64))
        joins = _add_word_ends(plan, hmms, words, keys)
        start = _add_trees(plan, hmms, words, joins, bigram, filler_weights, by_key, by_word, first_variant)
        size = plan.used
    return plan.nodes, plan.links, start


@lean_kernel
def _node(plan: _Plan, hmm: int, ends: int, context: int) -> int:
    number = plan.used[0]
    if number < len(plan.nodes):
        node = plan.nodes[number]
        node.hmm, node.ends, node.context = hmm, ends, context
    plan.used[0] += 1
    return number


@lean_kernel
def _link(plan: _Plan, source: int, target: int, weight: float) -> None:
    if plan.used[1] < len(plan.links):
        link = plan.links[plan.used[1]]
        link.source, link.target, link.weight = source, target, weight
    plan.used[1] += 1


@lean_kernel
def _first_alike(hmms: np.ndarray, index: int) -> int:
    """The first place that holds the same HMM as `index`."""
    first = 0
    while hmms[first] != hmms[index]:
        first += 1
    return first


@kernel
def _add_word_ends(plan: _Plan, hmms: Hmms, words: Pronunciations, keys: np.ndarray) -> _Words:
    """Each pronunciation's tail, its fan, and its last phone once for each distinct HMM."""
    phones = hmms.triphones.shape[1]
    first_exit = np.zeros(len(words.word) + 1, np.int64)
    for p in range(len(words.word)):
        spoken = words.phones[p, 0] != hmms.silence
        first_exit[p + 1] = first_exit[p] + (phones if words.length[p] == 1 and spoken else 1)
    tail, fans = np.zeros(len(words.word), np.int32), np.zeros(first_exit[-1], np.int32)
    exits = np.zeros((first_exit[-1], phones), np.int32)
    for p in range(len(words.word)):
        if words.word[p] == FILLER:
            continue
        length = words.length[p]
        tail[p] = plan.used[0] - 1
        for k in range(1, length - 1):
            node = _node(plan, keys[p, k], NO_WORD, 0)
            _link(plan, node, node + 1, 0.0)
        for row in range(first_exit[p], first_exit[p + 1]):
            left = words.phones[p, length - 2] if length > 1 else row - first_exit[p]
            models = hmms.triphones[LAST if length > 1 else ALONE, words.phones[p, length - 1], left]
            fans[row] = _node(plan, FAN, NO_WORD, 0)
            for right in range(phones):
                alike = _first_alike(models, right)
                if alike == right:
                    exits[row, right] = _node(plan, models[right], p, left)
                    _link(plan, fans[row], exits[row, right], 0.0)
                exits[row, right] = exits[row, alike]
    return _Words(keys, tail, fans, first_exit, exits)


@kernel
def _add_trees(
    plan: _Plan,
    hmms: Hmms,
    words: Pronunciations,
    joins: _Words,
    bigram: Bigram,
    filler_weights: np.ndarray,
    by_key: np.ndarray,
    by_word: np.ndarray,
    first_variant: np.ndarray,
) -> int:
    """`by_key` is the pronunciations in tree order; by_word[first_variant[w]:first_variant[w + 1]] index w's."""
    phones = hmms.triphones.shape[1]
    backoff = np.empty((phones, phones), np.int32)
    for left, right in np.ndindex(phones, phones):
        backoff[left, right] = _node(plan, BACKOFF, NO_WORD, 0)
    _add_tree(plan, hmms, words, joins, np.arange(phones), backoff, by_key, bigram.unigram[words.word[by_key]])
    ranks, logprob = np.empty(len(by_key), np.int32), np.empty(len(by_key), np.float32)
    start = 0
    for history in range(len(bigram.unigram)):
        spoken_as = bigram.end if history == bigram.start else history  # one sentence's end is the next one's start
        variants = by_key[by_word[first_variant[spoken_as] : first_variant[spoken_as + 1]]]
        if history == bigram.end or (history != bigram.start and not len(variants)):
            continue
        lefts, sources = _ways_out(plan, hmms, words, joins, variants)
        for filler in range(len(filler_weights)):
            entry, node = _add_filler(plan, hmms, words, filler, history)
            _link(plan, node, sources[0, 0], 0.0)
            for row in range(len(lefts)):
                _link(plan, sources[row, hmms.silence], entry, filler_weights[filler])
            start = node if history == bigram.start and filler == 0 else start
        if bigram.backoff[history] > -np.inf:
            for row in range(len(lefts)):
                for right in range(phones):
                    _link(plan, sources[row, right], backoff[lefts[row], right], bigram.backoff[history])
        count = 0
        for listed in range(bigram.first[history], bigram.first[history + 1]):
            word = bigram.successor[listed]
            for rank in by_word[first_variant[word] : first_variant[word + 1]]:
                ranks[count], logprob[rank] = rank, bigram.logprob[listed]
                count += 1
        successors = np.sort(ranks[:count])
        _add_tree(plan, hmms, words, joins, lefts, sources, by_key[successors], logprob[successors])
    return start


@lean_kernel
def _add_filler(plan: _Plan, hmms: Hmms, words: Pronunciations, filler: int, history: int) -> tuple[int, int]:
    """The first and last nodes of a filler that follows the word `history`. It is modelled as if between pauses."""
    phones, entry = words.phones[filler, : words.length[filler]], plan.used[0]
    for k in range(len(phones)):
        hmm = hmm_at(hmms, phones, k, hmms.silence, hmms.silence)
        node = _node(plan, hmm, filler if k == len(phones) - 1 else NO_WORD, history)
        if k:
            _link(plan, node - 1, node, 0.0)
    return entry, node


@kernel
def _ways_out(
    plan: _Plan, hmms: Hmms, words: Pronunciations, joins: _Words, variants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ways to leave a word: the phone that each ends in, and its node for each next phone.

    The first is the junction that follows the word's pauses and fillers.
    """
    count = 1
    for p in variants:
        count += joins.first_exit[p + 1] - joins.first_exit[p]
    lefts = np.full(count, hmms.silence)
    sources = np.full((count, joins.exits.shape[1]), _node(plan, JUNCTION, NO_WORD, 0), np.int32)
    count = 1
    for p in variants:
        for row in range(joins.first_exit[p], joins.first_exit[p + 1]):
            lefts[count] = words.phones[p, words.length[p] - 1]
            for right in range(sources.shape[1]):
                sources[count, right] = joins.exits[row, right]
            count += 1
    return lefts, sources


@lean_kernel
def _shared(keys: np.ndarray, a: int, b: int) -> int:
    """How many nodes two pronunciations have in common."""
    depth = 0
    while keys[a, depth] == keys[b, depth] and keys[a, depth] >= 0:
        depth += 1
    return depth


@kernel
def _add_tree(
    plan: _Plan,
    hmms: Hmms,
    words: Pronunciations,
    joins: _Words,
    lefts: np.ndarray,
    sources: np.ndarray,
    members: np.ndarray,
    logprob: np.ndarray,
) -> None:
    """A tree of `members`, which are in tree order, entered from sources[row, first phone] after phone lefts[row]."""
    models, roots = np.empty(len(lefts), np.int32), np.empty(len(lefts), np.int32)
    branch = np.empty(words.phones.shape[1], np.int64)
    first_root = last_root = 0
    for i, p in enumerate(members):
        first, second, weight = words.phones[p, 0], words.phones[p, 1], logprob[i] + words.logprob[p]
        if words.length[p] == 1:
            for row in range(len(lefts)):
                fan = joins.fans[min(joins.first_exit[p] + lefts[row], joins.first_exit[p + 1] - 1)]
                _link(plan, sources[row, first], fan, weight)
            continue
        built = _shared(joins.keys, members[i - 1], p) if i else 0
        needed = max(built, _shared(joins.keys, p, members[i + 1]) if i + 1 < len(members) else 0, 1)
        if not built:
            first_root = plan.used[0]
            for row in range(len(lefts)):
                models[row] = hmms.triphones[FIRST, first, lefts[row], second]
                alike = _first_alike(models, row)
                roots[row] = _node(plan, models[row], NO_WORD, 0) if alike == row else roots[alike]
                _link(plan, sources[row, first], roots[row], 0.0)
            last_root = plan.used[0] - 1
        for depth in range(max(built, 1), needed + 1):
            leaves = depth == needed
            branch[depth] = joins.tail[p] + depth if leaves else _node(plan, joins.keys[p, depth], NO_WORD, 0)
            low, high = (first_root, last_root) if depth == 1 else (branch[depth - 1], branch[depth - 1])
            for parent in range(low, high + 1):
                _link(plan, parent, branch[depth], weight if leaves else 0.0)
