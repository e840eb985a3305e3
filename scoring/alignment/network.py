"""From transcripts to the kernel's arrays, and from its steps back to words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from scoring.alignment import kernel
from scoring.alignment.nodes import Nodes
from scoring.alignment.rules import Entry, Rules
from scoring.files import InputError
from scoring.formats.ctm import Word, share_time
from scoring.formats.marks import CLOSE, LONGEST_TURN, NULL, OPEN, OR, tokens

WordString = str | Sequence[Word]
Timed = tuple[str, Word | None]  # a token, and the word that gives it a time
MAX_CELLS = LONGEST_TURN**2


class Costs(NamedTuple):
    """What each error costs. A correct word costs nothing."""

    substitution: float
    skip: float  # to delete or insert a word
    skip_optional: float
    skip_null: float  # to pass an `@`


NIST_COSTS = Costs(4.0, 3.0, 2.0, 0.001)
UNIT_COSTS = Costs(1.0, 1.0, 0.0, 0.0)

START_ID, OPEN_ID, OR_ID, CLOSE_ID = range(4)
_START_TOKEN = " start"
_NULL_KEYS = ("\0reference", "\0hypothesis")  # keys 0 and 1, so that `@` matches nothing, not even itself


class Vocabulary(dict[str, int]):
    """Numbers each distinct token, so that everything else about a token is worked out once."""

    def __init__(self, rules: Rules) -> None:
        super().__init__({_START_TOKEN: START_ID, OPEN: OPEN_ID, OR: OR_ID, CLOSE: CLOSE_ID})
        self.rules = rules
        self.entries = [rules.entry(token) for token in ("", OPEN, OR, CLOSE)]  # by number

    def __missing__(self, token: str) -> int:
        self[token] = number = len(self)
        self.entries.append(self.rules.entry(token))
        return number

    def numbers(self, tokens: Iterable[str]) -> ndarray:
        return np.fromiter(map(self.__getitem__, tokens), np.int32)

    def keys_by_token(self) -> tuple[ndarray, list[str]]:
        """A number for each token that is equal for equal words, and the spelling that each number stands for."""
        spellings = list(dict.fromkeys([*_NULL_KEYS, *(entry.key for entry in self.entries)]))
        numbers = {key: number for number, key in enumerate(spellings)}
        return np.array([numbers[entry.key] for entry in self.entries], np.int32), spellings


class Side(NamedTuple):
    """One side of every turn, with an entry for each node."""

    token: ndarray
    bounds: ndarray  # (turns + 1)
    words: list[Word | None]  # empty where the transcripts are text


class Path(NamedTuple):
    """Every turn's steps. `reference` and `hypothesis` number the nodes of `sides`; a turn's first node is no word."""

    edit: ndarray
    reference: ndarray
    hypothesis: ndarray
    bounds: ndarray  # (turns + 1)
    sides: tuple[Side, Side]
    entries: list[Entry]  # by token


def _timed_tokens(words: Sequence[Word]) -> Iterator[Timed]:
    for word in words:
        if not word.branches:
            yield word.text, word
            continue
        for number, branch in enumerate(word.branches):
            yield OR if number else OPEN, None
            yield from _timed_tokens(branch) if branch else [(NULL, None)]
        yield CLOSE, None


def _in_characters(timed: Iterable[Timed], split: Callable[[str], list[str]]) -> list[Timed]:
    """Split each word. As in sclite, a branch that ends in a split word moves behind the others and loses ties."""
    done: list[Timed] = []
    unclosed: list[tuple[list[Timed], list[tuple[int, int, list[Timed]]]]] = []  # what came before, and the branches
    was_split, previous, before_that = False, "", ""
    for token, word in timed:
        if token == OPEN:
            unclosed.append((done, []))
            done = []
        elif token in (OR, CLOSE):
            before, branches = unclosed[-1]
            rank = 0 if not was_split else 1 if before_that in (OPEN, OR) else 2
            branches.append((rank, len(branches) * (-1 if rank == 2 else 1), done))
            done, was_split = [], False
            if token == CLOSE:
                listed = [item for *_, branch in sorted(unclosed.pop()[1]) for item in ((OR, None), *branch)]
                done = before
                done += [(OPEN, None), *listed[1:], (CLOSE, None)]
        else:
            parts = split(token)
            done += zip(parts, share_time(word, parts) if word else [None] * len(parts), strict=True)
            was_split = parts != [token]
        previous, before_that = token, previous
    return done


def _encode(transcripts: Iterable[WordString], vocabulary: Vocabulary) -> Side:
    rules = vocabulary.rules
    split = cache(rules.split)
    words: list[Word | None] = []

    def read(transcript: WordString) -> list[str]:
        if isinstance(transcript, str) and not rules.characters:
            return [_START_TOKEN, *tokens(transcript)]
        timed: Iterable[Timed]
        timed = zip(tokens(transcript), repeat(None)) if isinstance(transcript, str) else _timed_tokens(transcript)
        timed = _in_characters(timed, split) if rules.characters else timed
        spellings, times = zip((_START_TOKEN, None), *timed, strict=True)
        words.extend(() if isinstance(transcript, str) else times)
        return list(spellings)

    token = vocabulary.numbers(chain.from_iterable(map(read, transcripts)))
    return Side(token, np.append(np.flatnonzero(token == START_ID), len(token)), words)


def _links(token: ndarray) -> tuple[ndarray, ndarray]:
    """`Nodes.back` and `Nodes.other`. Each `/` and `}` joins the branch that it ends to the branches before it."""
    back, other = (token != START_ID).astype(np.int32), np.zeros(len(token), np.int32)
    marks = np.flatnonzero((token >= OPEN_ID) & (token <= CLOSE_ID))
    # In order of nesting level, the marks of each alternation stand together.
    opens, closes = token[marks] == OPEN_ID, token[marks] == CLOSE_ID
    marks = marks[np.argsort(np.cumsum(opens) - np.cumsum(closes) + closes, kind="stable")]
    kinds = token[marks]
    opening = marks[np.maximum.accumulate(np.where(kinds == OPEN_ID, np.arange(len(marks)), 0))]
    ors = np.flatnonzero(kinds == OR_ID)
    back[marks[ors] + 1] = marks[ors] + 1 - opening[ors]  # the branch after a `/` sets out from the `{`
    other[marks] = back[marks]
    back[marks[ors + 1]] = marks[ors + 1] - marks[ors]  # and the mark that ends it joins it to that `/`
    return back, other


def _nodes(side: Side, vocabulary: Vocabulary, keys: ndarray, null_key: int, null_miss: float) -> Nodes:
    entries, rules = vocabulary.entries, vocabulary.rules

    def by_node(values: Iterable[float], kind: type) -> ndarray:
        return np.fromiter(values, kind, len(entries))[side.token]

    costs = UNIT_COSTS if rules.unit_costs else NIST_COSTS
    null = by_node((entry.shown == NULL for entry in entries), bool)
    skip = by_node((costs.skip_optional if entry.optional else costs.skip for entry in entries), np.float32)
    skip[null] = costs.skip_null
    miss = np.where(null, np.float32(null_miss), np.float32(costs.substitution))
    times = np.empty((0, 2))
    if rules.by_time:
        times = np.array([(word.start, word.end) if word else (0, 0) for word in side.words], float).reshape(-1, 2)
        skip = np.where(null, skip, times[:, 1] - times[:, 0]).astype(np.float32)
        times[null] = -1e9  # too far from any word to be paired with it
    fragment = by_node((entry.fragment for entry in entries), bool)
    return Nodes(np.where(null, np.int32(null_key), keys[side.token]), *_links(side.token), skip, miss, fragment, times)


def best_path(
    references: Iterable[WordString], hypotheses: Iterable[WordString], rules: Rules, name: Callable[[int], str]
) -> Path:
    """Align each reference with its hypothesis. `name` is what a message calls the turn with a number."""
    vocabulary = Vocabulary(rules)
    return path_between((_encode(references, vocabulary), _encode(hypotheses, vocabulary)), vocabulary, name)


def path_between(
    sides: tuple[Side, Side],
    vocabulary: Vocabulary,
    name: Callable[[int], str],
    null_miss: float = NIST_COSTS.substitution,
) -> Path:
    """As `best_path`, from the tokens' numbers. `null_miss` is the cost of pairing a reference's `@` with a word."""
    bounds = np.stack([side.bounds for side in sides], axis=1)
    sizes = np.diff(bounds, axis=0) - 1
    if len(too_long := np.flatnonzero(sizes.prod(axis=1) > MAX_CELLS)):
        said, heard = sizes[too_long[0]]
        size = f"{said:,} by {heard:,} {'characters' if vocabulary.rules.characters else 'words'}"
        limit = f"{LONGEST_TURN:,} by {LONGEST_TURN:,}"
        raise InputError(f"{name(too_long[0])}: {size} is past the limit of {limit} for one turn; split it")

    keys, spellings = vocabulary.keys_by_token()
    letters = np.frombuffer(bytearray("".join(spellings).encode("utf-32-le", "surrogatepass")), np.uint32)
    spelling = kernel.Spelling(letters, np.cumsum([0, *map(len, spellings)]))
    ref, hyp = (_nodes(side, vocabulary, keys, null_key, null_miss) for null_key, side in enumerate(sides))
    steps = kernel.best_steps(ref, hyp, bounds, spelling)
    lengths = np.diff(steps.bounds)
    reference = steps.reference + np.repeat(bounds[:-1, 0].astype(np.int32), lengths)
    hypothesis = steps.hypothesis + np.repeat(bounds[:-1, 1].astype(np.int32), lengths)
    return Path(steps.edit, reference, hypothesis, steps.bounds, sides, vocabulary.entries)
