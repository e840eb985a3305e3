"""What scoring returns: each turn's alignment, and counts that can be added but never averaged."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.stm import Category, Label


@dataclass(frozen=True, slots=True)
class Counts:
    """Words by their fate, and turns. Add them with `+`, or with `sum(counts, Counts())`."""

    correct: int = 0
    substituted: int = 0
    deleted: int = 0
    inserted: int = 0
    turns: int = 0
    wrong_turns: int = 0  # NIST's sentence errors

    @property
    def words(self) -> int:
        """The number of reference words."""
        return self.correct + self.substituted + self.deleted

    @property
    def errors(self) -> int:
        return self.substituted + self.deleted + self.inserted

    @property
    def rate(self) -> float | None:
        """Errors for each reference word, as a fraction; None where there are no reference words."""
        return self.errors / self.words if self.words else None

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


class Alignment(NamedTuple):
    """One turn. `edits` has a letter for each step, C, S, D or I, and each list has an entry for each step.

    A side with no word at a step holds "" and None; an optional word that was left out is a C against "".
    """

    id: str
    speaker: str
    recording: str  # these four are empty or None where the reference does not give them
    channel: str
    start: float | None
    end: float | None
    labels: tuple[str, ...]
    edits: str
    reference: list[str]
    hypothesis: list[str]
    reference_words: list[Word | None] | None = None  # times and confidences, where that side is a CTM
    hypothesis_words: list[Word | None] | None = None

    @property
    def counts(self) -> Counts:
        return count([self])


def count(turns: Sequence[Alignment]) -> Counts:
    edits = [turn.edits for turn in turns]
    c, s, d, i = map("".join(edits).count, "CSDI")
    return Counts(c, s, d, i, len(edits), sum(1 for steps in edits if steps.strip("C")))


def group(turns: Iterable[Alignment], key: Callable[[Alignment], str]) -> dict[str, list[Alignment]]:
    """Turns under their keys, in order of appearance."""
    groups: dict[str, list[Alignment]] = {}
    for turn in turns:
        groups.setdefault(key(turn), []).append(turn)
    return groups


def half_up(value: float, places: int) -> float:
    """Round as NIST's reports do, with halves away from zero."""
    return int(value * 10**places + math.copysign(0.5, value)) / 10**places


class Spread(NamedTuple):
    """The mean, sample standard deviation and median of some values."""

    mean: float
    deviation: float
    median: float


def spread(values: Sequence[float]) -> Spread | None:
    if not values:
        return None
    mean = sum(values) / len(values)
    variance = sum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1)
    return Spread(mean, math.sqrt(variance), statistics.median(values))


def confidences(turns: Iterable[Alignment]) -> list[tuple[float | None, bool]]:
    """Each timed hypothesis word's confidence, and whether the word is right."""
    return [
        (word.confidence, edit == "C")
        for turn in turns
        for edit, word in zip(turn.edits, turn.hypothesis_words or (), strict=False)
        if word
    ]


def normalised_cross_entropy(scores: Iterable[tuple[float | None, bool]], counts: Counts) -> float | None:
    """NCE = (H + sum over right words of log2 p + sum over wrong words of log2 (1 - p)) / H, as sclite computes it.

    H is the entropy, in bits, of giving every word the average confidence. It is 0, and NCE is undefined, when the
    words are all right or all wrong.
    """
    right, wrong = counts.correct, counts.substituted + counts.inserted
    if not right or not wrong:
        return None
    entropy = -sum(n * math.log2(n / (right + wrong)) for n in (right, wrong))
    clipped = ((min(max(p or 0.0, 1e-7), 1 - 1e-7), correct) for p, correct in scores)
    return 1 + sum(math.log2(p if correct else 1 - p) for p, correct in clipped) / entropy


NormaliserName = Literal["hub4", "whisper", "whisper-original"]


class Normalisation(NamedTuple):
    """How written text was put into the form that was scored."""

    normaliser: NormaliserName
    language: str  # a code


@dataclass(frozen=True)
class Result:
    """One hypothesis scored against one reference."""

    turns: list[Alignment] = field(repr=False)
    name: str = ""
    labels: list[Label] = field(default_factory=list, repr=False)  # the reference's declarations
    categories: list[Category] = field(default_factory=list, repr=False)
    missing: list[str] = field(default_factory=list)  # recordings, channels or utterances that the hypothesis lacks
    unit: str = "word"  # or "character"
    normalisation: Normalisation | None = None  # None if the words were compared as they came
    notes: list[str] = field(default_factory=list, repr=False)  # what had to be assumed or left out
    attributed: Result | None = field(default=None, repr=False)  # the cpWER, where both sides name speakers

    @cached_property
    def total(self) -> Counts:
        return count(self.turns)

    @cached_property
    def speakers(self) -> dict[str, list[Alignment]]:
        """Each speaker's turns."""
        return group(self.turns, lambda turn: turn.speaker)

    @cached_property
    def by_speaker(self) -> dict[str, Counts]:
        return {speaker: count(turns) for speaker, turns in self.speakers.items()}

    @cached_property
    def by_recording(self) -> dict[str, Counts]:
        return {name: count(turns) for name, turns in group(self.turns, lambda turn: turn.recording).items() if name}

    @cached_property
    def _labelled(self) -> dict[str, tuple[str, list[Alignment]]]:
        """Each label's spelling and turns: the declared labels first, then the others by position and name."""
        used = sorted({place for labels in {turn.labels for turn in self.turns} for place in enumerate(labels)})
        by_key: dict[str, tuple[str, list[Alignment]]] = {}
        for name in [label.id for label in self.labels] + [name for _, name in used if name]:
            by_key.setdefault(name.casefold(), (name, []))
        for turn in self.turns if used else ():
            for key in {name.casefold() for name in turn.labels if name}:
                by_key[key][1].append(turn)
        return by_key

    @cached_property
    def by_label(self) -> dict[str, Counts]:
        """The counts of each label that some turn has."""
        return {name: count(turns) for name, turns in self._labelled.values() if turns}

    def only(self, label: str | None) -> Result:
        """The turns that have a label, in any letter case; with None, every turn."""
        if label is None:
            return self
        if label.casefold() not in self._labelled:
            raise InputError(f"the reference has no label {label!r}; it has {', '.join(self.by_label) or 'none'}")
        return replace(self, turns=self._labelled[label.casefold()][1])

    @property
    def over_speakers(self) -> Spread | None:
        """The spread of the error rates of the speakers who have reference words."""
        return spread([counts.errors / counts.words for counts in self.by_speaker.values() if counts.words])

    @property
    def has_confidences(self) -> bool:
        return any(word and word.confidence is not None for turn in self.turns for word in turn.hypothesis_words or ())

    @cached_property
    def nce(self) -> float | None:
        """How much the confidences tell, at most 1. None unless every word has a confidence between 0 and 1."""
        scores = confidences(self.turns) if self.has_confidences else []
        if not scores or not all(p is not None and 0 <= p <= 1 for p, _ in scores):
            return None
        return normalised_cross_entropy(scores, self.total)

    @cached_property
    def confusions(self) -> Counter[tuple[str, str]]:
        """How often each reference word became each other word. A deletion or an insertion has "" on one side."""
        return Counter(
            (said, heard)
            for turn in self.turns
            for edit, said, heard in zip(turn.edits, turn.reference, turn.hypothesis, strict=True)
            if edit != "C"
        )

    def commonest_errors(self, limit: int) -> dict[str, list[tuple[tuple[str, str], int]]]:
        """The first `limit` of `confusions` of each kind, under "Substituted", "Deleted" and "Inserted"."""
        kinds: dict[str, list[tuple[tuple[str, str], int]]] = {"Substituted": [], "Deleted": [], "Inserted": []}
        for (said, heard), times in sorted(self.confusions.items(), key=lambda item: (-item[1], item[0])):
            kinds["Substituted" if said and heard else "Deleted" if said else "Inserted"].append(((said, heard), times))
        return {kind: errors[:limit] for kind, errors in kinds.items()}
