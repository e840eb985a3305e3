"""Where a loose text was said, from a recogniser's words (Moreno et al. 1998; Lamel, Gauvain and Adda 2002).

1. Anchors are the longest chain of trigrams that the text and the recognised words share.
2. Between two runs of anchors lies a gap, with some text and some recognised words. If there is about as much of each,
   the recogniser merely got them wrong, and the gap is bridged: so hard speech is kept.
3. Any other gap holds speech that has no text, or text that was not said. It is broken where the text is, and the words
   on each side stay with their anchors.

Amounts are in letters, which a recogniser's errors change far less than they change the number of words.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from scoring.formats.ctm import Word
from scoring.spoken import spoken_by_word
from scoring.text.non_words import sound_of

SENTENCE, PARAGRAPH = 1, 2  # breaks in a text. A caption is like the first; a new speaker or a blank screen, the second
_ANCHOR = 3  # words
_FEWEST_ANCHORED, _LEAST_ANCHORED = 4, 0.2  # the words and share of a stretch below which its anchors may be chance
SLACK = 15  # letters, or about a second of speech, by which text and speech may always differ
_UNCAPTIONED = 8  # letters that, heard under a blank screen, are more than a noise or a hesitation
_LAG_ANCHORS = 10  # on each side of a word, which give the captions' lag there
_LONGEST_GAP = 150  # words
_USUAL_RATE, _FASTEST_RATE = 14.0, 22.0  # letters a second, with one for each blank
# Where a stretch's end is chosen, in edits of a letter: a second's pause, and each letter too many or too few.
_PAUSE_WORTH, _LENGTH_WORTH = 15.0, 0.3
_FEWEST_JUDGED = 6  # words. A recogniser may well miss all of a shorter text
_LEAST_AGREEMENT, _SURE_MATCH = 0.2, 20  # the share of a text, or else the words, that show it to be the right one
_NEIGHBOURHOOD = 5  # words
_MARGIN = 0.3  # seconds around a piece
_PIECE, _SHORT_PAUSE, _LONG_PAUSE = 10.0, 0.2, 1.0  # seconds: a piece ends at a short pause once it is so long


class Script(NamedTuple):
    """A text, and the seconds between which it is looked for."""

    words: list[str]  # in spoken form and lower case
    breaks: list[int]  # before each word: 0, SENTENCE or PARAGRAPH
    start: float
    end: float
    shown: list[float] | None = None  # the rough time of each word, if the text is captions


class Piece(NamedTuple):
    """Consecutive words of a script, with a time that holds them and no other speech."""

    first: int
    times: np.ndarray  # (words, 2) seconds: an anchor's as recognised, and a guess for the others
    start: float
    end: float

    @property
    def places(self) -> range:
        return range(self.first, self.first + len(self.times))


class Run(NamedTuple):
    """Words that are the same in the text, from `word`, and in the recognised words, from `heard`."""

    word: int
    heard: int
    length: int


class _Gap(NamedTuple):
    words: range
    heard: range
    start: float
    end: float
    after_anchor: bool
    before_anchor: bool


def find_pieces(script: Script, heard: Sequence[Word]) -> list[Piece]:
    """The parts of a script that were said, in order. `heard` is what was recognised in the script's time."""
    return _Matching(script, heard).pieces() if script.words else []


def shared_runs(text: Sequence[str], heard: Sequence[str]) -> list[Run]:
    """The runs of a longest common subsequence of trigrams, by Hunt and Szymanski's method (1977)."""
    size, places = min(_ANCHOR, len(text)), dict[tuple[str, ...], list[int]]()
    for place in reversed(range(len(heard) - size + 1)):
        places.setdefault(tuple(heard[place : place + size]), []).append(place)
    ends: list[int] = []  # the earliest place in `heard` at which a chain of each length can end
    chains: list[tuple] = []  # those chains, as (word, place, the chain before)
    for word in range(len(text) - size + 1):
        for place in places.get(tuple(text[word : word + size]), ()):
            length = bisect_left(ends, place)
            if length == len(ends) or place < ends[length]:
                ends[length : length + 1] = [place]
                chains[length : length + 1] = [(word, place, chains[length - 1] if length else None)]
    runs: list[Run] = []  # from the last to the first
    chain = chains[-1] if chains else None
    while chain:
        word, place, chain = chain
        if not runs or min(runs[-1].word - word, runs[-1].heard - place) >= size:
            runs.append(Run(word, place, size))
        elif (step := runs[-1].word - word) == runs[-1].heard - place:
            runs[-1] = Run(word, place, runs[-1].length + step)
        else:
            runs.append(Run(word, place, min(step, runs[-1].heard - place)))
    return runs[::-1]


def read_aloud(tokens: Sequence[str]) -> list[list[str]]:
    """The words that each token is said as: itself, unless it has digits or follows some, as in `$5 million`."""
    has_digits = [any(map(str.isdigit, token)) for token in tokens]
    readings = spoken_by_word(tokens) if any(has_digits) else [[token] for token in tokens]
    return [
        reading if sound_of(token) is None and any(has_digits[max(place - 1, 0) : place + 1]) else [token]
        for place, (token, reading) in enumerate(zip(tokens, readings, strict=True))
    ]


def places_of(aligned: Sequence[Word], words: Sequence[str], first: int) -> list[int]:
    """The place of each aligned word among the words of its piece, which count from `first`."""
    remaining = enumerate(words, first)
    return [next(place for place, text in remaining if text == word.text) for word in aligned]


def with_confidences(aligned: Mapping[int, Word], heard: Sequence[Word], count: int) -> dict[int, Word]:
    """The aligned words of a script of `count` words, by their places; or none, if too few were recognised.

    A word's agreement is the share of its time in which the recogniser heard that very word. Its confidence is half
    that, and half the mean agreement around it.
    """
    starts, agreements = [word.start for word in heard], np.zeros(len(aligned))
    for number, word in enumerate(aligned.values()):
        near = heard[max(bisect_left(starts, word.start) - 1, 0) : bisect_left(starts, word.end)]
        shared = sum(
            max(min(word.end, said.end) - max(word.start, said.start), 0) for said in near if said.text == word.text
        )
        agreements[number] = min(shared / max(word.duration, 0.01), 1)
    if count >= _FEWEST_JUDGED and agreements.sum() < min(_LEAST_AGREEMENT * count, _SURE_MATCH):
        return {}
    confidences = (agreements + uniform_filter1d(agreements, _NEIGHBOURHOOD)) / 2 if aligned else agreements
    return {
        place: word._replace(confidence=round(confidence, 3))
        for (place, word), confidence in zip(aligned.items(), confidences.clip(0.001, 0.999).tolist(), strict=True)
    }


def _edits_to_prefixes(text: str, other: str) -> np.ndarray:
    """(len(other) + 1,) Levenshtein's distance from the text to each beginning of the other."""
    letters, lengths = np.array(list(other)), np.arange(len(other) + 1)
    edits = lengths
    for letter in text:
        without_insertions = np.minimum(edits + 1, np.r_[edits[0] + 1, edits[:-1] + (letters != letter)])
        edits = np.minimum.accumulate(without_insertions - lengths) + lengths
    return edits


class _Matching:
    def __init__(self, script: Script, heard: Sequence[Word]) -> None:
        self.script, self.heard, count = script, heard, len(script.words)
        self.letters = np.cumsum([0, *(len(word) + 1 for word in script.words)])
        self.heard_letters = np.cumsum([0, *(len(word.text) + 1 for word in heard)])
        self.breaks = np.array([PARAGRAPH, *script.breaks[1:], PARAGRAPH])
        self.times = np.full((count, 2), np.nan)  # stays so for a word that was not said
        self.is_anchor = np.zeros(count, bool)
        self.anchors = np.zeros(0, int)  # their places
        self.is_cut = np.zeros(count + 1, bool)  # before each word: whether other speech may lie there

    def pieces(self) -> list[Piece]:
        runs = self._without_chance(shared_runs(self.script.words, [word.text for word in self.heard]))
        for word, place, length in runs:
            self.times[word : word + length] = [(said.start, said.end) for said in self.heard[place : place + length]]
            self.is_anchor[word : word + length] = True
        self.anchors = np.flatnonzero(self.is_anchor)
        for before, after in pairwise([None, *runs, None]):
            if self._can_bridge(gap := self._gap(before, after)) and not self._lacks_a_caption(gap):
                self._bridge(gap)
            elif runs:
                self._break(gap)
            elif len(gap.words) < _FEWEST_JUDGED:
                self._bridge(gap)
        return list(self._with_margins(list(self._cut())))

    def _gap(self, before: Run | None, after: Run | None) -> _Gap:
        word, place = (before.word + before.length, before.heard + before.length) if before else (0, 0)
        return _Gap(
            words=range(word, after.word if after else len(self.script.words)),
            heard=range(place, after.heard if after else len(self.heard)),
            start=self.heard[place - 1].end if before else self.script.start,
            end=self.heard[after.heard].start if after else self.script.end,
            after_anchor=before is not None,
            before_anchor=after is not None,
        )

    def _written(self, words: range) -> int:
        return int(self.letters[words.stop] - self.letters[words.start])

    def _said(self, heard: range) -> int:
        return int(self.heard_letters[heard.stop] - self.heard_letters[heard.start])

    def _can_bridge(self, gap: _Gap) -> bool:
        written, said = self._written(gap.words), self._said(gap.heard)
        slack = max(SLACK, written / 2)
        if len(gap.words) > _LONGEST_GAP or said > written + slack:
            return False
        if written > SLACK + _FASTEST_RATE * (gap.end - gap.start):
            return False
        paragraphs = np.count_nonzero(self.breaks[gap.words.start : gap.words.stop + 1] == PARAGRAPH)
        may_be_heading = self.script.shown is None and paragraphs > 1
        if gap.after_anchor and gap.before_anchor:  # in heavy noise a recogniser hears few words, or none
            return not may_be_heading or said >= written / 4
        return said >= written - slack and not (may_be_heading and (gap.after_anchor or gap.before_anchor))

    def _lacks_a_caption(self, gap: _Gap) -> bool:
        """Whether words were heard while the screen was blank, and the gap's text is the shorter for it."""
        shown, excess = self.script.shown, self._said(gap.heard) - self._written(gap.words)
        if shown is None or not len(self.anchors):
            return False
        for place in range(max(gap.words.start, 1), min(gap.words.stop + 1, len(shown))):
            if self.breaks[place] == PARAGRAPH:
                lag = self._lag(place)
                blank = self._heard_within(gap, shown[place - 1] - lag + _MARGIN, shown[place] - lag - _MARGIN)
                if _UNCAPTIONED <= sum(len(word.text) + 1 for word in blank) <= 3 * excess:
                    return True
        return False

    def _lag(self, place: int) -> float:
        """The seconds by which the anchors around this word were shown after they were said."""
        middle, shown = int(self.anchors.searchsorted(place)), self.script.shown or ()
        nearest = self.anchors[max(middle - _LAG_ANCHORS, 0) : middle + _LAG_ANCHORS]
        return float(np.median([shown[word] - self.times[word].mean() for word in nearest]))

    def _heard_within(self, gap: _Gap, start: float, end: float) -> list[Word]:
        heard = self.heard[gap.heard.start : gap.heard.stop]
        return [word for word in heard if start < word.start + word.duration / 2 < end]

    def _without_chance(self, runs: Sequence[Run]) -> list[Run]:
        """The runs of those stretches, joined by bridges, that have enough anchors."""
        stretches: list[list[Run]] = []
        for run in runs:
            if not stretches or not self._can_bridge(self._gap(stretches[-1][-1], run)):
                stretches.append([])
            stretches[-1].append(run)
        fewest, kept = min(_FEWEST_ANCHORED, len(self.script.words)), []
        for stretch in stretches:
            words = stretch[-1].word + stretch[-1].length - stretch[0].word
            if sum(run.length for run in stretch) >= max(fewest, _LEAST_ANCHORED * words):
                kept += stretch
        return kept

    def _spread(self, words: range, start: float, end: float) -> None:
        edges = self.letters[words.start : words.stop + 1]
        times = np.interp(edges, edges[[0, -1]], [start, max(start, end)])
        self.times[words.start : words.stop] = np.column_stack([times[:-1], times[1:]])

    def _bridge(self, gap: _Gap) -> None:
        """At an end of the script, the words reach as far as the speech does, and no nearer than they need."""
        start, end, seconds = gap.start, gap.end, self._written(gap.words) / _USUAL_RATE
        if gap.before_anchor and not gap.after_anchor:
            start = max(start, min(end - seconds, self.heard[gap.heard.start].start))
        if gap.after_anchor and not gap.before_anchor:
            end = min(end, max(start + seconds, self.heard[gap.heard.stop - 1].end))
        self._spread(gap.words, start, end)

    def _break(self, gap: _Gap) -> None:
        breaks = self.breaks[gap.words.start : gap.words.stop + 1]
        strongest = np.flatnonzero(breaks == breaks.max()) if breaks.any() else np.array([len(gap.words) // 2])
        cuts = (gap.words.start + strongest).tolist()
        ending = range(gap.words.start, cuts[0]) if gap.after_anchor else range(0)
        opening = range(cuts[-1], gap.words.stop) if gap.before_anchor else range(0)
        self.is_cut[cuts] = True
        start, end, heard = gap.start, gap.end, gap.heard
        if taken := self._speech_for(ending, heard):
            start = self.heard[heard[taken - 1]].end
            self._spread(ending, gap.start, start)
        if taken := self._speech_for(opening, heard := heard[taken:][::-1]):
            end = self.heard[heard[taken - 1]].start
            self._spread(opening, end, gap.end)
        for first, stop in pairwise(cuts):
            start = self._place_as_shown(range(first, stop), gap._replace(start=start, end=end))

    def _speech_for(self, words: range, heard: range) -> int:
        """How many of these recognised words, which lead away from an anchor, stand for those of the text."""
        written = self._written(words)
        if not 0 < len(words) <= _LONGEST_GAP or not heard:
            return 0
        said = [self.heard[place] for place in heard[: 3 * len(words) + 3]]
        letters = np.cumsum([len(word.text) + 1 for word in said])
        pauses = [max(following.start - word.end, word.start - following.end) for word, following in pairwise(said)]
        worth = _PAUSE_WORTH * np.clip([*pauses, np.inf if len(said) == len(heard) else 0], 0, _MARGIN)
        spelt = "".join(
            f" {word[:: heard.step]}" for word in self.script.words[words.start : words.stop][:: heard.step]
        )
        edits = _edits_to_prefixes(spelt, "".join(f" {word.text[:: heard.step]}" for word in said))[letters]
        mismatch = edits + _LENGTH_WORTH * abs(letters - written)
        return 1 + int(np.argmin(mismatch - worth)) if letters[-1] >= written / 2 else 0

    def _place_as_shown(self, words: range, gap: _Gap) -> float:
        """Put captions that have no anchor at their time, less the nearest anchors' lag. Gives the time reached."""
        if self.script.shown is None or len(words) > _LONGEST_GAP:
            return gap.start
        shown, lag = self.script.shown, self._lag(words.start)
        start = max(shown[words.start] - lag - _MARGIN, gap.start)
        end = min(shown[words.stop - 1] - lag + _MARGIN, gap.end)
        there, written = self._heard_within(gap, start, end), self._written(words)
        if sum(len(word.text) + 1 for word in there) < written / 4 or written > _FASTEST_RATE * (end - start):
            return gap.start
        start, end = min(there[0].start, start + _MARGIN), max(there[-1].end, end - _MARGIN)
        self._spread(words, max(start, gap.start), end := min(end, gap.end))
        return end

    def _cut(self) -> Iterator[range]:
        """The words of each piece. Inside a stretch, a piece ends only at a pause between two anchors."""
        placed = np.flatnonzero(~np.isnan(self.times[:, 0])).tolist()
        first = placed[0] if placed else 0
        for word, following in pairwise([*placed, -1]):
            if following == word + 1 and not self.is_cut[following]:
                pause = self.times[following, 0] - self.times[word, 1]
                enough = _SHORT_PAUSE if self.times[word, 1] - self.times[first, 0] >= _PIECE else _LONG_PAUSE
                if pause < enough or not self.is_anchor[word : word + 2].all():
                    continue
            yield range(first, word + 1)
            first = following

    def _with_margins(self, cut: Sequence[range]) -> Iterator[Piece]:
        """A margin goes no more than half way to another piece, or to other speech."""
        spans = [(self.times[words[0], 0], self.times[words[-1], 1]) for words in cut]
        others = np.array([*spans, *((word.start, word.end) for word in self.heard), (-np.inf,) * 2, (np.inf,) * 2])
        starts, ends = np.sort(others, axis=0).T
        for words, (start, end) in zip(cut, spans, strict=True):
            before, after = ends[ends.searchsorted(start + 0.005) - 1], starts[starts.searchsorted(end - 0.005)]
            low = max(start - _MARGIN, (before + start) / 2, self.script.start)
            high = min(end + _MARGIN, (end + after) / 2, self.script.end)
            yield Piece(words.start, self.times[words.start : words.stop], round(float(low), 2), round(float(high), 2))
