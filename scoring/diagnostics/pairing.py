"""Time-mediated alignment of words, and then of their phones.

The ordinary alignment pairs words by spelling alone, so a substitution may join two words that were never spoken at
the same time. Here a lone match stands only if its two sides are close in time. What lies between the matches is
paired by sclite's time-mediated costs, under which two units pair only if they overlap.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from scoring.alignment.align import Pair, align
from scoring.alignment.pairing import Channel, channel_finder
from scoring.alignment.rules import Rules
from scoring.diagnostics.phone_sets import Phone
from scoring.formats.ctm import Word
from scoring.formats.glm import Glm
from scoring.results import Alignment
from scoring.text.mapping import Mapper

SLACK = 0.25  # seconds that may lie between a word and its match, since recognisers place words loosely
Sides = tuple[Sequence[Word | Phone], Sequence[Word | Phone]]  # what was said, and what was heard


class Times(NamedTuple):
    """One side's timed words, as written, and its timed phones."""

    words: Sequence[Word]
    phones: Sequence[Phone]


class Step(NamedTuple):
    edit: str  # C, S, D or I
    said: int | None  # a place in each side's list
    heard: int | None


class Side(NamedTuple):
    """One side of a turn, in the words that were scored."""

    words: list[Word]
    compound: list[bool]  # of each word: whether it was written with a hyphen or an underscore
    phones: list[Phone]
    owners: list[int]  # of each phone, its word


class PairedTurn(NamedTuple):
    turn: Alignment
    said: Side
    heard: Side
    words: list[Step]
    phones: list[Step]


class Timeline[Unit: (Word, Phone)]:
    """Units under their channels, to be found by their midpoints."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self._units: dict[Channel, list[Unit]] = {}
        for unit in sorted(units, key=_middle):
            self._units.setdefault((unit.recording.casefold(), unit.channel.casefold()), []).append(unit)
        self._middles = {channel: list(map(_middle, ordered)) for channel, ordered in self._units.items()}
        self._find = channel_finder(self._units)

    def between(self, channel: Channel, start: float, end: float) -> list[Unit]:
        if (known := self._find(channel)) is None:
            return []
        return self._units[known][bisect_left(self._middles[known], start) : bisect_left(self._middles[known], end)]


def _middle(unit: Word | Phone) -> float:
    return unit.start + unit.duration / 2 + 1e-6  # so that rounding cannot move one that lies on an edge


def _gap(first: Word | Phone, second: Word | Phone) -> float:
    """The seconds between two units, which are negative if they overlap."""
    return round(max(first.start, second.start) - min(first.end, second.end), 6)


def _steps(edits: str, said: Iterable[object], heard: Iterable[object]) -> list[Step]:
    """Number the two sides of an alignment, where a side that has no unit at a step is false."""
    steps, i, j = [], 0, 0
    for edit, said_unit, heard_unit in zip(edits, said, heard, strict=True):
        steps.append(Step(edit, i if said_unit else None, j if heard_unit else None))
        i, j = i + bool(said_unit), j + bool(heard_unit)
    return steps


def _aligned(pairs: Sequence[Sides], rules: Rules) -> list[list[Step]]:
    plain = [Pair([Word(*u[:5]) for u in said], [Word(*u[:5]) for u in heard]) for said, heard in pairs]
    return [_steps(turn.edits, turn.reference, turn.hypothesis) for turn in align(plain, rules)] if plain else []


def _by_time(pairs: Sequence[Sides], anchors: Sequence[list[tuple[int, int]]]) -> list[list[Step]]:
    """Each pair's steps: its anchors, and the time-mediated alignment of the stretches between them."""
    bounds: list[list[tuple[int, int]]] = []
    stretches = []
    for (said, heard), fixed in zip(pairs, anchors, strict=True):
        bounds.append([(-1, -1), *fixed, (len(said), len(heard))])
        stretches += [(said[i + 1 : k], heard[j + 1 : m]) for (i, j), (k, m) in pairwise(bounds[-1])]
    filled = iter(_aligned([stretch for stretch in stretches if any(stretch)], Rules(by_time=True)))
    turns = []
    for edges in bounds:
        steps = []
        for (i, j), (k, m) in pairwise(edges):
            for edit, in_said, in_heard in next(filled) if k - i > 1 or m - j > 1 else ():
                said_place = None if in_said is None else i + 1 + in_said
                heard_place = None if in_heard is None else j + 1 + in_heard
                steps.append(Step(edit, said_place, heard_place))
            steps.append(Step("C", k, m))
        turns.append(steps[:-1])
    return turns


def _matches(steps: Iterable[Step], keep: Callable[[int, int], bool]) -> list[tuple[int, int]]:
    return [(i, j) for edit, i, j in steps if edit == "C" and i is not None and j is not None and keep(i, j)]


def _timed(turn: Alignment, match: Alignment) -> list[Word]:
    """The scored words of a turn, with the times of the timed words that `match` aligns them with.

    Words that are spelled differently there share their time by length. One that is absent, such as a fragment, is an
    instant at the end of the word before.
    """
    steps = zip(match.edits, match.reference, match.hypothesis_words or (), strict=True)
    words: list[Word] = []
    for matched, group in groupby(steps, lambda step: step[0] == "C"):
        for run in ([step] for step in group) if matched else [list(group)]:
            texts, timed = [text for _, text, _ in run if text], [word for *_, word in run if word]
            start = timed[0].start if timed else words[-1].end if words else turn.start or 0.0
            each = (timed[-1].end - start) / len("".join(texts)) if timed and texts else 0.0
            for text in texts:
                words.append(Word(turn.recording, turn.channel, start, each * len(text), text))
                start = words[-1].end
    return words


def _side(channel: Channel, words: list[Word], compounds: Timeline[Word], phones: Timeline[Phone]) -> Side:
    ends = [min(word.end, following.start) for word, following in pairwise(words)] + [word.end for word in words[-1:]]
    phones_by_word = [phones.between(channel, word.start, end) for word, end in zip(words, ends, strict=True)]
    # The halves of a word that is scored as two, as `i'm` is, each get a phone.
    for (word, word_phones), (following, next_phones) in pairwise(zip(words, phones_by_word, strict=True)):
        if not word_phones and len(next_phones) > 1 and _gap(word, next_phones[0]) < 0:
            word_phones.append(next_phones.pop(0))
        elif not next_phones and len(word_phones) > 1 and _gap(following, word_phones[-1]) < 0:
            next_phones.append(word_phones.pop())
    compound = []
    for word in words:
        near = compounds.between(channel, word.start - 2, word.end + 2)
        compound.append(any(whole.start <= _middle(word) < whole.end for whole in near))
    owners = [number for number, word_phones in enumerate(phones_by_word) for _ in word_phones]
    return Side(words, compound, [phone for word_phones in phones_by_word for phone in word_phones], owners)


def _sides(turns: Sequence[Alignment], words: Sequence[list[Word]], times: Times) -> list[Side]:
    compounds = Timeline(word for word in times.words if {"-", "_"} & set(word.text.strip("()-_")))
    phones = Timeline(times.phones)
    return [
        _side((t.recording, t.channel), turn_words, compounds, phones)
        for t, turn_words in zip(turns, words, strict=True)
    ]


def pair_turns(turns: Sequence[Alignment], reference: Times, hypothesis: Times, glm: Glm | None) -> list[PairedTurn]:
    """Pair again, by time, the turns of an STM scored against a CTM, but for those whose words have no times."""
    mapper = Mapper(glm, ("ctm", "hyp"))
    timeline = Timeline(new for word in reference.words for new in mapper.word(word))
    timed_turns = [(t, timeline.between((t.recording, t.channel), t.start or 0, t.end or 0)) for t in turns]
    timed_turns = [(turn, timed) for turn, timed in timed_turns if timed or not any(turn.reference)]
    turns = [turn for turn, _ in timed_turns]
    texts = [Pair([Word("", "", 0, 0, text) for text in turn.reference if text], timed) for turn, timed in timed_turns]
    said = list(map(_timed, turns, align(texts, Rules()), strict=False)) if texts else []
    heard = [
        [word._replace(text=text) for word, text in zip(t.hypothesis_words or (), t.hypothesis, strict=True) if word]
        for t in turns
    ]
    anchors = [_word_anchors(*each) for each in zip(turns, said, heard, strict=True)]
    words = _by_time(list(zip(said, heard, strict=True)), anchors)
    sides = list(zip(_sides(turns, said, reference), _sides(turns, heard, hypothesis), strict=True))
    paired = [_without_forgiven(turn, *pair, steps) for turn, pair, steps in zip(turns, sides, words, strict=True)]

    phones = [(turn.said.phones, turn.heard.phones) for turn in paired]
    anchors = [_phone_anchors(turn, steps) for turn, steps in zip(paired, _aligned(phones, Rules()), strict=True)]
    return [
        turn._replace(phones=[_lenient(turn, step) for step in steps])
        for turn, steps in zip(paired, _by_time(phones, anchors), strict=True)
    ]


def _word_anchors(turn: Alignment, said: list[Word], heard: list[Word]) -> list[tuple[int, int]]:
    """Equal words that are close in time, or next to other equal words: two in a row are no accident.

    A forced alignment can put a word a second early, on a hesitation that the transcript leaves out.
    """
    steps = _steps(turn.edits, turn.reference, turn.hypothesis)
    equal = set(_matches(steps, lambda i, j: True))
    in_a_row = {(i, j) for i, j in equal if (i - 1, j - 1) in equal or (i + 1, j + 1) in equal}
    return _matches(steps, lambda i, j: (i, j) in in_a_row or not said[i].duration or _gap(said[i], heard[j]) <= SLACK)


def _without_forgiven(turn: Alignment, said: Side, heard: Side, steps: list[Step]) -> PairedTurn:
    """An optional word that was left out is no error, so neither it nor its phones are listed."""
    kept = [step for step in steps if step.edit != "C" or None not in step]

    def only(side: Side, words: set[int | None]) -> Side:
        places = [place for place, owner in enumerate(side.owners) if owner in words]
        return side._replace(phones=[side.phones[p] for p in places], owners=[side.owners[p] for p in places])

    return PairedTurn(turn, only(said, {s.said for s in kept}), only(heard, {s.heard for s in kept}), kept, [])


def _phone_anchors(turn: PairedTurn, steps: list[Step]) -> list[tuple[int, int]]:
    """Equal phones that overlap, or that belong to paired words."""
    said, heard, partners = turn.said, turn.heard, {step[1:] for step in turn.words}
    return _matches(
        steps, lambda i, j: (said.owners[i], heard.owners[j]) in partners or _gap(said.phones[i], heard.phones[j]) < 0
    )


def _lenient(turn: PairedTurn, step: Step) -> Step:
    if step.said is None or step.heard is None:
        return step
    said, heard = turn.said.phones[step.said], turn.heard.phones[step.heard]
    return step._replace(edit="C") if said.also == heard.text or heard.also == said.text else step
