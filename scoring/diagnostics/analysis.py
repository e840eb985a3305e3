"""From a scored result and the times of its words and phones to a diagnosis."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from scoring.collector import collector_paused
from scoring.diagnostics.confusions import Confusions, phone_confusions
from scoring.diagnostics.factors import Band, rates_by_band
from scoring.diagnostics.lists import Knowledge, big_lists
from scoring.diagnostics.pairing import Times, pair_turns
from scoring.diagnostics.rows import PhoneRow, WordRow
from scoring.diagnostics.trees import Tree, grow_trees
from scoring.files import InputError, StrPath
from scoring.formats.glm import Glm
from scoring.report import first_few
from scoring.results import Counts, Result
from scoring.text.mapping import load_glm

_NEEDS = {  # why a parameter may be unknown, and the columns that then stay empty
    "there is no audio": ("energy", "turn_energy", "turn_loudness", "mrate", "speaker_mrate"),
    "neither the phones nor the lexicon have stress marks": (
        *("stress_max", "stress_mean", "previous_stress_max", "previous_stress_mean"),
        *("next_stress_max", "next_stress_mean"),
    ),
    "the lexicon has none of the words": (
        *("canonical_phones", "canonical_phone_count", "canonical_syllables", "canonical_structure"),
    ),
    "the reference's labels do not say": ("condition", "dialect", "sex"),
    "the hypothesis has none": ("confidence",),
}


@dataclass(frozen=True, repr=False)
class Diagnosis:
    result: Result  # as it is ordinarily scored
    words: list[WordRow]
    phones: list[PhoneRow]
    confusions: dict[str, Confusions]  # of phone, manner, place and voicing
    factors: dict[str, list[Band]]
    trees: list[Tree]  # that know only the word, its sound and its speaker
    full_trees: list[Tree]  # that also know the errors of its phones and neighbours, as the paper's do
    empty: dict[str, list[str]]  # the parameters that the input cannot give, under the reason
    sources: dict[str, str] = field(default_factory=dict)  # where each kind of fact came from

    @property
    def word_total(self) -> Counts:
        """The word errors when words are paired by time."""
        return _total(self.words)

    @property
    def phone_total(self) -> Counts:
        return _total(self.phones)


def _total(rows: Iterable[WordRow | PhoneRow]) -> Counts:
    edits = Counter(row.score.error for row in rows)
    return Counts(*(edits[edit] for edit in "CSDI"))


@collector_paused()
def analyse(
    result: Result,
    reference: Times,
    hypothesis: Times,
    glm: StrPath | Glm | None = None,
    knowledge: Knowledge | None = None,
    sources: Mapping[str, str] | None = None,
) -> Diagnosis:
    """`result` is an STM scored against a CTM with `glm`. `sources` says, for the reader, where the times came from."""
    if result.unit != "word" or any(turn.start is None for turn in result.turns):
        raise InputError("a diagnosis needs the words of an STM scored against a CTM")
    turns = pair_turns(result.turns, reference, hypothesis, None if glm is None else load_glm(glm))
    if not any(turn.said.phones for turn in turns):
        raise InputError("no word of the reference has timed phones; compare the recordings, channels and times")
    if any(turn.heard.words for turn in turns) and not any(turn.heard.phones for turn in turns):
        raise InputError("no word of the hypothesis has timed phones; compare the recordings, channels and times")
    notes, kept = dict(sources or {}), {turn.turn.id for turn in turns}
    if untimed := [turn.id for turn in result.turns if turn.id not in kept]:
        notes["Left out"] = f"turns whose words have no times: {first_few(untimed)}"
    words, phones = big_lists(result, turns, knowledge or Knowledge())
    bare = [sum(1 for row in words if (word := getattr(row, side)) and not word.phones) for side in ("ref", "hyp")]
    if any(bare):
        notes["Without phones"] = f"{bare[0]} of the reference's words and {bare[1]} of the hypothesis's"
    trees = grow_trees(words, with_outcomes=False), grow_trees(words, with_outcomes=True)
    confusions, factors = phone_confusions(phones), rates_by_band(words)
    return Diagnosis(result, words, phones, confusions, factors, *trees, _empty(words), notes)


def _empty(rows: list[WordRow]) -> dict[str, list[str]]:
    def is_empty(column: str) -> bool:
        return all(getattr(part, column, None) is None for row in rows for part in row)

    empty = {reason: list(filter(is_empty, columns)) for reason, columns in _NEEDS.items()}
    return {reason: columns for reason, columns in empty.items() if columns}
