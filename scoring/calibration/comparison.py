"""From what was measured on each set to the figures of calibration.json."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoring.calibration import relations
from scoring.calibration.factors import FACTORS, Tally, pooled
from scoring.calibration.gains import split_gain
from scoring.formats.stm import Turn
from scoring.results import Result
from scoring.significance.bootstrap import Estimate, estimate, ratio, resampled_rates

Speaker = dict[str, Any]  # name, words, rate and each factor
_FEWEST_WORDS = 20  # for a speaker's error rate to mean something


class Measured(NamedTuple):
    turns: Sequence[Turn]  # those of the reference that have words
    result: Result  # the fixed system's
    tallies: Mapping[str, Tally]


class Other(NamedTuple):
    """Another system's result."""

    name: str
    test_set: str
    result: Result | float  # its scores, or only its error rate


def compare(sets: Mapping[str, Measured], others: Sequence[Other] = ()) -> dict[str, Any]:
    """Each set with the first, and each other result with the first of those."""
    scored = [measured.result for measured in sets.values()]
    scored += [other.result for other in others if isinstance(other.result, Result)]
    draws = iter(resampled_rates(scored))
    rates = {name: next(draws) for name in sets}
    other_rates = [next(draws) if isinstance(other.result, Result) else np.array([other.result]) for other in others]
    speakers = {name: list(_speakers(measured)) for name, measured in sets.items()}
    first = next(iter(sets))
    described = [
        {
            "name": name,
            "words": measured.result.total.words,
            **_difficulty(name, first, rates),
            "labels": {label: counts.rate for label, counts in measured.result.by_label.items() if counts.words},
            "factors": _factors(measured, speakers[name], speakers[first]),
            "sides": relations.sides_of_calls(measured.turns, measured.result),
            "speakers": speakers[name],
        }
        for name, measured in sets.items()
    ]
    return {
        "sets": described,
        "relations": _relations(speakers.values()),
        "gains": list(_gains(others, other_rates, rates)),
    }


def _difficulty(name: str, first: str, rates: Mapping[str, np.ndarray]) -> dict[str, Any]:
    difficulty = estimate(ratio(rates[name], rates[first]))
    return {
        "rate": estimate(rates[name])._asdict(),
        "difficulty": difficulty._asdict(),
        "verdict": "the standard" if name == first else _verdict(difficulty),
        "rank": 1 + sum(bool(other[0] < rates[name][0]) for other in rates.values()),
    }


def _verdict(difficulty: Estimate) -> str:
    if difficulty.low is None:
        return "no difference" if difficulty.value == 1 else "no interval"
    if difficulty.low > 1:
        return "harder"
    return "easier" if difficulty.high is not None and difficulty.high < 1 else "no difference"


def _speakers(measured: Measured) -> Iterator[Speaker]:
    for name, counts in measured.result.by_speaker.items():
        if counts.words and (tally := measured.tallies.get(name.casefold())):
            yield {"name": name, "words": counts.words, "rate": counts.rate} | tally.values()


def _points(speakers: Iterable[Speaker], factor: str) -> tuple[list[float], list[float]]:
    """A factor, and word error in %, for the speakers who have both."""
    kept = [speaker for speaker in speakers if speaker[factor] is not None and speaker["words"] >= _FEWEST_WORDS]
    return [speaker[factor] for speaker in kept], [100 * speaker["rate"] for speaker in kept]


def _factors(measured: Measured, speakers: list[Speaker], standard: list[Speaker]) -> dict[str, Any]:
    return {
        factor: {"value": value, "p": relations.difference(_points(speakers, factor)[0], _points(standard, factor)[0])}
        for factor, value in pooled(measured.tallies.values()).values().items()
    }


def _relations(sets: Iterable[list[Speaker]]) -> dict[str, Any]:
    """Over the speakers of all the sets. One who is in two with the very same figures counts once."""
    speakers = {tuple(speaker.values()): speaker for set_speakers in sets for speaker in set_speakers}.values()
    return {factor: relations.correlation(*_points(speakers, factor)) for factor in FACTORS}


def _gains(
    others: Sequence[Other], rates: Sequence[np.ndarray], fixed: Mapping[str, np.ndarray]
) -> Iterator[dict[str, Any]]:
    ends = [
        {"result": other.name, "set": other.test_set, "rate": float(rate[0])}
        for other, rate in zip(others, rates, strict=True)
    ]
    for number in range(1, len(others)):
        split = split_gain(rates[0], rates[number], fixed[others[0].test_set], fixed[others[number].test_set])
        parts = {part: getattr(split, part)._asdict() for part in ("apparent", "test_set", "system")}
        yield {"from": ends[0], "to": ends[number], **parts, "system_share": split.system_share}
