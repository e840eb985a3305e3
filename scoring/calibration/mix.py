"""Split a set's difficulty into its mix of conditions and its difficulty within them, by direct standardisation.

If condition c holds the share a_c of the standard set's words, and has the error rate r_c there and s_c in the other,

    within  =  sum of a_c s_c  /  sum of a_c r_c          mix  =  difficulty / within

The sums are over the conditions that both sets have, so one that a set lacks is part of the mix. Insertions where
nobody speaks belong to no share of the words. Each set's are added to its sum, for each word of the set.
"""

from typing import NamedTuple

import numpy as np

from scoring.diagnostics.labels import conditions_of
from scoring.results import Counts, Result, count
from scoring.significance.intervals import Estimate, ratio, ratio_estimate
from scoring.significance.jackknife import left_out, left_out_rates


class MixSplit(NamedTuple):
    mix: Estimate
    within: Estimate
    common_rate: float | None  # the set's error rate if it had the standard's mix
    compared: float  # the share of its words that are in conditions which the standard has too


def by_condition(result: Result) -> dict[str, Counts]:
    """Names are in upper case, so that sets match. Turns without a condition are under the empty name."""
    turns: dict[str, list] = {}
    for turn, condition in zip(result.turns, conditions_of(result), strict=True):
        turns.setdefault(condition.upper(), []).append(turn)
    return {condition: count(turns[condition]) for condition in sorted(turns)}


def split_difficulty(standard: Result, other: Result) -> MixSplit | None:
    """None if the sets have no condition in common."""
    first, second = ({name for name, counts in by_condition(r).items() if counts.words} for r in (standard, other))
    shared = {name: n for n, name in enumerate(sorted(first & second))}
    if not any(shared):
        return None
    speakers = {name: n for n, name in enumerate(sorted({*standard.by_speaker, *other.by_speaker}))}
    errors, words = np.zeros((2, 2, len(shared) + 2, len(speakers)))
    for number, (result, spoken) in enumerate([(standard, first), (other, second)]):
        for turn, condition in zip(result.turns, map(str.upper, conditions_of(result)), strict=True):
            place = number, shared.get(condition, -2 if condition in spoken else -1), speakers[turn.speaker]
            errors[place] += turn.counts.errors
            words[place] += turn.counts.words
    return split_counts(errors, words)


def split_counts(errors: np.ndarray, words: np.ndarray) -> MixSplit:
    """Counts are (2 sets, conditions + 2, speakers): the shared conditions, then the rest, then where nobody speaks."""
    shared, all_words = words[:, :-2], words.sum(axis=1)
    rates = left_out_rates(errors[:, :-2], shared)  # (sets, conditions, 1 + speakers)
    shares = np.where(np.isnan(rates).any(axis=0), 0, left_out(shared[0]))  # a condition may go with its only speaker
    with np.errstate(invalid="ignore"):
        standardised = np.nansum(shares * rates, axis=1) / shares.sum(axis=0)
        standardised += left_out(errors[:, -1]) / left_out(all_words)
    standard, other = left_out_rates(errors.sum(axis=1), all_words)
    within = ratio(standardised[1], standardised[0])
    mix = ratio(ratio(other, standard), within).round(12)  # so that equal mixes give 1, and not a hair more
    reweighted = (shared * (shares[:, 0] / shared.sum(axis=2))[..., None]).sum(axis=1)
    common_rate = float(standard[0] * within[0]) if np.isfinite(within[0]) else None
    compared = float(shared[1].sum() / all_words[1].sum())
    return MixSplit(ratio_estimate(mix, all_words), ratio_estimate(within, reweighted), common_rate, compared)
