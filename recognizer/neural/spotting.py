"""Every word that the emissions spell well enough: CTC's prefix search (Graves et al. 2006), word by word.

CTC's frames are independent given the audio, so a word's score does not depend on the words around it. A path therefore
forgets them. It knows only its word's opening (a frame and a token), its spelling so far and its last token. Paths that
agree in these are summed, over alignments and over ways to divide the spelling into tokens. No lexicon limits them.
"""

from typing import NamedTuple

import numpy as np

from recognizer.neural.tokens import EMPTY, Listed, Tokens
from scoring.kernels import kernel

# To fit this again, lower it until word error rises on a development set.
_TOKENS = 6  # tried at a frame, and as many again to open a listed word
_LETTERS = 1 << 21  # code points


class Beams(NamedTuple):
    """How far a path may fall below the best, in ln probability."""

    free: float
    listed: float  # while it spells the start of a listed word
    most_active: int


class Spotted(NamedTuple):
    """A word runs from one opening to the next, the blanks after it included. The last opening is the piece's end."""

    frame: np.ndarray  # (openings,) rising
    opening: np.ndarray  # (words,)
    closing: np.ndarray  # (words,) rising
    spelling: np.ndarray  # (words,)
    score: np.ndarray  # (words,) ln probability of its frames
    first: np.ndarray  # (words,) the frame of its first letter, on its best path
    last: np.ndarray  # (words,) and of its last
    parent: np.ndarray  # (spellings,) each is its parent and one more letter
    letter: np.ndarray  # (spellings,)

    def text(self, spelling: int) -> str:
        letters = []
        while spelling != EMPTY:
            letters.append(chr(self.letter[spelling]))
            spelling = self.parent[spelling]
        return "".join(reversed(letters))


class Path(NamedTuple):
    opening: int
    spelling: int
    token: int
    score: float
    first: int
    last: int


class Spellings(NamedTuple):
    child: dict[int, int]
    parent: list[int]
    letter: list[int]


@kernel
def spot_words(emissions: np.ndarray, tokens: Tokens, listed: Listed, beams: Beams) -> Spotted:
    """`emissions` is (frames, tokens) of ln probabilities."""
    child = {listed.parent[node] * _LETTERS + listed.letter[node]: node for node in range(len(listed.parent))}
    spellings = Spellings(child, list(listed.parent), list(listed.letter))
    frames, before = [0], [0.0]  # of each opening: its frame, and the best score up to it
    paths, best = [Path(0, EMPTY, tokens.blank, 0.0, 0, 0)], 0.0
    words = paths[:0]  # each with its closing in place of its token
    for t in range(len(emissions)):
        row = emissions[t]
        floor = best + row.max() - beams.free, best + row.max() - beams.listed
        likely = _best_of(np.flatnonzero(row >= row.max() - beams.free), row)
        onward = _continued(paths, before, likely, row, t, floor, tokens, listed, spellings)
        for token in _openers(likely, row, tokens, listed):
            spelling = _extended(EMPTY, token, tokens, spellings)
            least = floor[int(EMPTY < spelling < len(listed.parent))] - row[token]
            closed = _closed(paths, before, token, len(frames), max(least, best - beams.free), listed, beams)
            if closed:
                words.extend(closed)
                onward.append(Path(len(frames), spelling, token, np.float64(row[token]), t, t))
                frames.append(t)
                before.append(max([before[word.opening] + word.score for word in closed]))
        paths, best = _pruned(_summed(onward), before, listed, beams)
    words.extend(_closed(paths, before, -1, len(frames), -np.inf, listed, beams))
    frames.append(len(emissions))
    return Spotted(
        np.array(frames),
        np.array([word.opening for word in words]),
        np.array([word.token for word in words]),
        np.array([word.spelling for word in words]),
        np.array([word.score for word in words]),
        np.array([word.first for word in words]),
        np.array([word.last for word in words]),
        np.array(spellings.parent),
        np.array(spellings.letter),
    )


@kernel
def _best_of(candidates: np.ndarray, row: np.ndarray) -> list[int]:
    best = [0][:0]
    for token in candidates:
        place = len(best)
        while place and row[best[place - 1]] < row[token]:
            place -= 1
        if place < _TOKENS:
            best.insert(place, token)
            if len(best) > _TOKENS:
                best.pop()
    return best


@kernel
def _openers(likely: list[int], row: np.ndarray, tokens: Tokens, listed: Listed) -> list[int]:
    wanted = [token for token in _best_of(listed.onward[: listed.first[1]], row) if token not in likely]
    return [token for token in likely + wanted if tokens.opens[token]]


@kernel
def _continued(
    paths: list[Path],
    before: list[float],
    likely: list[int],
    row: np.ndarray,
    t: int,
    floor: tuple[float, float],
    tokens: Tokens,
    listed: Listed,
    spellings: Spellings,
) -> list[Path]:
    """The paths one frame on within their words: by a blank, the same token again, or a new token."""
    onward = paths[:0]
    for opening, spelling, last_token, score, first, last in paths:
        onward.append(Path(opening, spelling, tokens.blank, score + row[tokens.blank], first, last))
        if last_token != tokens.blank:
            until = t if tokens.first[last_token] < tokens.first[last_token + 1] else last
            onward.append(Path(opening, spelling, last_token, score + row[last_token], first, until))
        tried = [token for token in likely if before[opening] + score + row[token] >= floor[0]]
        if spelling < len(listed.parent):
            for token in listed.onward[listed.first[spelling] : listed.first[spelling + 1]]:
                if before[opening] + score + row[token] >= floor[1] and token not in tried:
                    tried.append(token)
        for token in tried:
            if token != last_token and token != tokens.blank and not tokens.opens[token]:
                longer = _extended(spelling, token, tokens, spellings)
                since, until = t if spelling == EMPTY else first, last if longer == spelling else t
                onward.append(Path(opening, longer, token, score + row[token], since, until))
    return onward


@kernel
def _extended(spelling: int, token: int, tokens: Tokens, spellings: Spellings) -> int:
    for letter in tokens.letters[tokens.first[token] : tokens.first[token + 1]]:
        key = spelling * _LETTERS + letter
        if key not in spellings.child:
            spellings.child[key] = len(spellings.parent)
            spellings.parent.append(spelling)
            spellings.letter.append(letter)
        spelling = spellings.child[key]
    return spelling


@kernel
def _closed(
    paths: list[Path], before: list[float], token: int, closing: int, least: float, listed: Listed, beams: Beams
) -> list[Path]:
    """The words that end where `token` opens the next. A path that is in that token would only be repeating it."""
    words = paths[:0]
    for opening, spelling, last_token, score, first, last in paths:
        allowance = beams.listed - beams.free if spelling < len(listed.whole) and listed.whole[spelling] else 0.0
        if last_token != token and before[opening] + score + allowance >= least:
            words.append(Path(opening, spelling, closing, score, first, last))
    return _summed(words)


@kernel
def _summed(paths: list[Path]) -> list[Path]:
    """One path for each opening, spelling and token, with the times of the best."""
    places, merged = {(-1, -1, -1): -1}, paths[:0]
    for path in paths:
        key = path.opening, path.spelling, path.token
        if key in places:
            other = merged[places[key]]
            best, total = path if path.score > other.score else other, np.logaddexp(path.score, other.score)
            merged[places[key]] = Path(best.opening, best.spelling, best.token, total, best.first, best.last)
        else:
            places[key] = len(merged)
            merged.append(path)
    return merged


@kernel
def _pruned(paths: list[Path], before: list[float], listed: Listed, beams: Beams) -> tuple[list[Path], float]:
    """The paths within their beams, and the best score."""
    totals = np.array([before[path.opening] + path.score for path in paths])
    widths = np.array([beams.listed if EMPTY < path.spelling < len(listed.parent) else beams.free for path in paths])
    used = (totals.max() - totals) / widths
    kept = np.argsort(used)[: beams.most_active]
    return [paths[n] for n in kept if used[n] <= 1], totals.max()
