"""A diagnosis in words: its main findings, and what its terms mean."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scoring.diagnostics.analysis import Diagnosis
from scoring.diagnostics.factors import FREQUENCY, UNKNOWN, word_factors
from scoring.diagnostics.rows import WordRow
from scoring.report import percent

_MOST_GROUPS, _FEWEST_WORDS, _FEWEST_TIMES = 5, 10, 3
_LEAST_Z, _LEAST_RATIO = 3.3, 1.3  # for a group to stand out: by more than the chance of some twenty tries, and by much
MEANINGS = {
    UNKNOWN: "a word that the language model of --system lacks; the diagnosed recogniser may know it",
    "hesitation": "uh, um and the like, or a word that was broken off",
    FREQUENCY: "how often the word comes in a million words, by the language model",
    "phones": "the number of phones (speech sounds) in the word",
    "phone frequency": "how common the word's phones are, as their mean share of all the phones that were said",
    "duration": "how long the word lasts",
    "energy within the turn": "how much louder the word is than its turn",
    "canonical form": "said as in the lexicon's first pronunciation",
    "structure": "the word's consonants (C) and vowels (V), with a dot between syllables",
    "has": "the word has this phone",
    "syllable rate": "syllables a second in the turn, counted from its words",
    "mrate": "syllables a second in the turn, estimated from the swings in its loudness, without its words",
    "speaker's mrate": "the mean of a speaker's mrate, which is syllables a second estimated from loudness",
    "feature distance": "in how many of manner, place, backness, voicing and rounding the word's phones were misheard",
    "start offset": "how far apart the said and the heard word begin",
}


class Group(NamedTuple):
    """Some of the reference's words that are missed more often than the others."""

    excess: float  # the misses beyond what the others' rate would give
    sentence: str


def findings(diagnosis: Diagnosis) -> list[str]:
    """The errors' commonest kind, the groups of words that cost the most, and the commonest confusion of phones."""
    total = diagnosis.result.total
    if not total.errors:
        return ["No word was missed."]
    kinds = {"substitutions": total.substituted, "deletions": total.deleted, "insertions": total.inserted}
    shares = [f"{n / total.errors:.0%} are {kind}" for kind, n in sorted(kinds.items(), key=lambda item: -item[1])]
    sentences = [f"Word error is {percent(total.rate)}%. Of the {total.errors:,} errors, {', '.join(shares)}."]
    groups = sorted(_hard_groups([row for row in diagnosis.words if row.ref]), reverse=True)
    sentences += [group.sentence for group in groups[:_MOST_GROUPS]]
    if not groups:
        sentences.append("Rare, short, quiet or fast words are not clearly harder than others, nor is any condition.")
    for said, heard, times, share in diagnosis.confusions["phone"].commonest(1):
        if times >= _FEWEST_TIMES:
            sentences.append(
                f"The phone most often misheard is {said}, as {heard}: {times} times, {share:.1%} of all {said}."
            )
    return sentences


def _hard_groups(rows: Sequence[WordRow]) -> Iterator[Group]:
    words = [row.ref for row in rows if row.ref]
    values = {factor.name: factor.values for factor in word_factors(rows, words)}
    kinds, conditions = np.array([word.kind for word in words]), np.array([row.turn.condition or "" for row in rows])
    members = {
        "Words unknown to the language model": kinds == "unknown",
        "Hesitations and broken words": kinds == "hesitation",
        "Rare words (up to 10 in a million)": (kinds == "word") & (values[FREQUENCY] <= 10),
        "Short words (up to 0.15 s)": values["duration"].round(6) <= 0.15,
        "Words 10 dB or more below their turn": values["energy within the turn"] <= -10,
        "Words in fast turns (over 4.5 syllables a second)": values["syllable rate"] > 4.5,
        **{f"Words in condition {name}": conditions == name for name in np.unique(conditions) if name},
    }
    edits = np.array([row.score.error for row in rows])
    missed = edits != "C"
    for name, inside in members.items():
        size, rest = int(inside.sum()), int((~inside).sum())
        if min(size, rest) < _FEWEST_WORDS:
            continue
        rate, other_rate = missed[inside].mean(), missed[~inside].mean()
        by_chance = missed.std() * math.sqrt(1 / size + 1 / rest)
        if rate - other_rate > _LEAST_Z * by_chance and rate >= _LEAST_RATIO * other_rate:
            fate = "deleted" if (edits[inside] == "D").mean() > rate / 2 else "substituted"
            sentence = (
                f"{name} are missed {rate:.0%} of the time, against {other_rate:.0%} for the rest, and mostly {fate}. "
                f"They are {inside.mean():.0%} of the words and {inside[missed].mean():.0%} of the misses."
            )
            yield Group(size * (rate - other_rate), sentence)


def glossary(diagnosis: Diagnosis) -> dict[str, str]:
    """The meanings of the terms that its trees and panels use."""
    used = {name for tree in (*diagnosis.trees, *diagnosis.full_trees) for name, _ in tree.factors}
    used |= {name.split()[0] for name in used if name.startswith(("has ", "structure "))}
    return {name: meaning for name, meaning in MEANINGS.items() if name in used or name in (UNKNOWN, "phones", "mrate")}
