"""Greedy decoding of many passages at once, and the detours that make N-best lists of it.

The main path takes the likeliest token and duration at each step (Xu et al. 2023, algorithm 2). Where another token was
nearly as likely, a detour takes that one, and goes on greedily until it has said the same two tokens as the main path
at about the same frame. The prediction network remembers little more than that (Prabhavalkar et al. 2021), so the two
are then taken to be one. Detours are short and need nothing of each other, so they are walked in large batches.

A detour may also begin at a token that spells part of a listed word. It is then steered to the end of that word.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from recognizer.neural.tdt.networks import Decoder
from recognizer.neural.tokens import Tokens, list_words

_MOST_AT_A_FRAME = 10  # tokens, after which a path is moved on
_RIVALS, _LISTED_RIVALS = 2, 3  # detours that may begin at one step
_SHARED_TOKENS, _NEAR = 2, 2  # a detour rejoins after so many of the main path's tokens, within so many frames
_LONGEST_DETOUR = 24  # tokens
_BATCH = 256  # detours


class Emission(NamedTuple):
    token: int
    frame: int
    probability: float  # of the token
    score: float  # ln probability of the path's tokens and blanks, up to and with this one


class Detour(NamedTuple):
    """Other tokens for `first` to `stop` of the main path."""

    first: int
    stop: int
    emitted: list[Emission]
    cost: float  # by which its ln probability is lower


class Decoded(NamedTuple):
    emitted: list[Emission]
    detours: list[Detour]


class Beams(NamedTuple):
    """How far a token's ln probability may fall below the best, and still begin a detour."""

    beam: float
    listed: float  # for all the tokens of a listed word together


class WordList:
    """The tokens that lead on toward a listed word."""

    def __init__(self, words: Mapping[str, str], tokens: Tokens) -> None:
        tree, prefixes = list_words(words, tokens), [""]
        for parent, letter in zip(tree.parent[1:], tree.letter[1:], strict=True):
            prefixes.append(prefixes[parent] + chr(letter))
        self.words, self.letters = words, tokens.texts
        self.onward = dict(zip(prefixes, np.split(tree.onward, tree.first[1:-1]), strict=True))
        self.openers = self.onward[""][tokens.opens[self.onward[""]]]


@dataclass
class _Path:
    passage: int
    end: int  # the passage's frames
    unread: int | None  # a token that the prediction network has yet to read
    frame: int = 0
    emitted: list[Emission] = field(default_factory=list)  # since it began
    score: float = 0.0
    letters: str = ""  # of its last word
    first: int = 0  # the main path's tokens before a detour
    allowance: float | None = None  # what a steered detour may still spend on its listed word


class _Step(NamedTuple):
    """What the joint network offers one path."""

    tokens: list[int]  # the likeliest few, in falling order
    scores: list[float]  # their ln probabilities
    duration: int
    all_scores: np.ndarray | None  # (tokens,) if there is a word list


def decode(decoder: Decoder, passages: Sequence[np.ndarray], beams: Beams, listed: WordList) -> list[Decoded]:
    """`passages` are the encoder's states, (frames, width) each."""
    with torch.inference_mode():
        return _Search(decoder, passages, beams, listed).run()


class _Search:
    def __init__(self, decoder: Decoder, passages: Sequence[np.ndarray], beams: Beams, listed: WordList) -> None:
        self.decoder, self.beams, self.listed, self.blank = decoder, beams, listed, decoder.tokens.blank
        self.frames = decoder.project(torch.from_numpy(np.concatenate(passages)))
        self.offsets = np.cumsum([0, *map(len, passages)]).tolist()
        self.mains = [_Path(number, len(states), self.blank) for number, states in enumerate(passages)]
        self.forks: list[tuple[_Path, torch.Tensor]] = []  # each with its memory
        self.detours: list[list[Detour]] = [[] for _ in passages]

    def run(self) -> list[Decoded]:
        paths = [path for path in self.mains if path.end]
        self._walk(paths, self.decoder.empty_memory(len(paths)), self._step_main)
        forks = [(path, memory) for path, memory in self.forks if self._goes_on(path)]
        for first in range(0, len(forks), _BATCH):
            some, memories = zip(*forks[first : first + _BATCH], strict=True)
            self._walk(list(some), torch.stack(memories), self._step_detour)
        return [Decoded(path.emitted, detours) for path, detours in zip(self.mains, self.detours, strict=True)]

    def _walk(self, paths: list[_Path], memory: torch.Tensor, move: Callable[..., bool]) -> None:
        """`move(path, step, memory, row)` takes one step, and says whether the path goes on."""
        while paths:
            if unread := {row: path.unread for row, path in enumerate(paths) if path.unread is not None}:
                rows = torch.tensor(list(unread))
                memory[rows] = self.decoder.predict(list(unread.values()), memory[rows])
            frames = self.frames[torch.tensor([self.offsets[path.passage] + path.frame for path in paths])]
            scores, durations = self.decoder.join(frames, memory)
            best_scores, best_tokens = scores.topk(1 + _RIVALS)
            all_scores: Sequence[np.ndarray | None] = (
                list(scores.cpu().numpy()) if self.listed.words else [None] * len(paths)
            )
            steps = map(_Step, best_tokens.tolist(), best_scores.tolist(), durations, all_scores, strict=True)
            going = [row for row, step in enumerate(steps) if move(paths[row], step, memory, row)]
            if len(going) < len(paths):
                paths, memory = [paths[row] for row in going], memory[torch.tensor(going, dtype=torch.long)]

    def _take(self, path: _Path, token: int, score: float, duration: int) -> None:
        path.score += score
        path.unread = None if token == self.blank else token
        if token != self.blank:
            path.emitted.append(Emission(token, path.frame, float(np.exp(score)), path.score))
            path.letters = ("" if self.decoder.tokens.opens[token] else path.letters) + self.listed.letters[token]
        is_stuck = len(path.emitted) >= _MOST_AT_A_FRAME and path.emitted[-_MOST_AT_A_FRAME].frame == path.frame
        path.frame += max(duration, int(token == self.blank or is_stuck))

    def _step_main(self, path: _Path, step: _Step, memory: torch.Tensor, row: int) -> bool:
        for token, score, allowance in self._rivals(path, step):
            fork = replace(path, emitted=[], first=len(path.emitted), allowance=allowance)
            self._take(fork, token, score, step.duration)
            self.forks.append((fork, memory[row].clone()))
        self._take(path, step.tokens[0], step.scores[0], step.duration)
        return path.frame < path.end

    def _rivals(self, path: _Path, step: _Step) -> Iterator[tuple[int, float, float | None]]:
        """Each token that begins a detour, with its score and, if the detour is steered, its allowance."""
        for token, score in zip(step.tokens[1:], step.scores[1:], strict=True):
            if step.scores[0] - score < self.beams.beam:
                yield token, score, None
        if step.all_scores is None:
            return
        tokens = np.union1d(self.listed.openers, self.listed.onward.get(path.letters, self.listed.openers))
        for token in tokens[np.argsort(-step.all_scores[tokens], kind="stable")[:_LISTED_RIVALS]].tolist():
            score = float(step.all_scores[token])
            if token != step.tokens[0] and (allowance := self.beams.listed - (step.scores[0] - score)) > 0:
                yield token, score, allowance

    def _step_detour(self, path: _Path, step: _Step, _memory: torch.Tensor, _row: int) -> bool:
        token, score = step.tokens[0], step.scores[0]
        if path.letters in self.listed.words:
            path.allowance = None
        if path.allowance is not None and step.all_scores is not None and token != self.blank:
            if not len(onward := self.listed.onward[path.letters]):
                return False
            token = int(onward[step.all_scores[onward].argmax()])
            score = float(step.all_scores[token])
            path.allowance -= step.scores[0] - score
            if path.allowance < 0:
                return False
        self._take(path, token, score, step.duration)
        return self._goes_on(path)

    def _goes_on(self, path: _Path) -> bool:
        """A detour that has rejoined the main path, or reached the end, is kept."""
        main = self.mains[path.passage]
        if path.frame >= path.end:
            stop, cost = len(main.emitted), main.score - path.score
        elif stop := self._meeting(path, main):
            cost = main.emitted[stop - 1].score - path.score
        else:
            return len(path.emitted) < _LONGEST_DETOUR
        self.detours[path.passage].append(Detour(path.first, stop, path.emitted, cost))
        return False

    def _meeting(self, path: _Path, main: _Path) -> int:
        """How many tokens the main path has said when it is where the detour is; 0 if it never is."""
        if path.unread is None or path.allowance is not None or len(path.emitted) < _SHARED_TOKENS:
            return 0
        last, frame = [emission.token for emission in path.emitted[-_SHARED_TOKENS:]], path.emitted[-1].frame
        for stop in range(path.first + _SHARED_TOKENS, len(main.emitted) + 1):
            shared = main.emitted[stop - _SHARED_TOKENS : stop]
            if shared[-1].frame > frame + _NEAR:
                break
            if shared[-1].frame >= frame - _NEAR and [emission.token for emission in shared] == last:
                return stop
        return 0
