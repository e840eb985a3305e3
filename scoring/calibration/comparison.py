"""From what was measured on each set to the figures of calibration.json."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scoring.calibration import relations
from scoring.calibration.difficulty import agreement, difficulty
from scoring.calibration.factors import FACTORS, Tally, pooled
from scoring.calibration.gains import split_gain
from scoring.calibration.mix import by_condition, split_difficulty
from scoring.formats.stm import Turn
from scoring.results import Result
from scoring.significance.intervals import Estimate, rate_estimate
from scoring.significance.jackknife import speaker_counts

FORMAT = 2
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


class Yardstick(NamedTuple):
    """A fixed system."""

    name: str
    results: Mapping[str, Result]  # on each set
    id: str | None = None  # if it is frozen
    verified: bool | None = None  # whether it still gives its frozen words


def compare(
    sets: Mapping[str, Measured], yardsticks: Sequence[Yardstick], others: Sequence[Other] = ()
) -> dict[str, Any]:
    """Each set with the first, and each other result with the first of those. The first yardstick splits the gains."""
    speakers = {name: list(_speakers(measured)) for name, measured in sets.items()}
    standard, *later = sets
    rulings = [_ruling(yardstick) for yardstick in yardsticks]
    described = [
        ruled
        | {
            "words": measured.result.total.words,
            "seconds": sum(turn.end - turn.start for turn in measured.turns),
            "labels": {label: counts.rate for label, counts in measured.result.by_label.items() if counts.words},
            "factors": _factors(measured, speakers[name], speakers[standard]),
            "sides": relations.sides_of_calls(measured.turns, measured.result),
            "speakers": speakers[name],
        }
        for (name, measured), ruled in zip(sets.items(), rulings[0]["sets"], strict=True)
    ]
    agreements = {
        name: agreement([(results[standard], results[name]) for _, results, *_ in yardsticks])._asdict()
        for name in (later if len(yardsticks) > 1 else ())
    }
    return {
        "format": FORMAT,
        "system": rulings[0]["system"],
        "sets": described,
        "yardsticks": rulings,
        "agreement": agreements,
        "relations": _relations(speakers.values()),
        "gains": list(_gains(others, yardsticks[0].results)),
    }


def _ruling(yardstick: Yardstick) -> dict[str, Any]:
    """What one yardstick says of each set."""
    standard = next(iter(yardstick.results.values()))
    rates = [result.total.errors / result.total.words for result in yardstick.results.values()]
    sets = [
        {"name": name, "rank": 1 + sum(other < rate for other in rates)} | _against(standard, result)
        for (name, result), rate in zip(yardstick.results.items(), rates, strict=True)
    ]
    sets[0] |= {"verdict": "the standard", "times_the_speech": None}
    return {"system": {"name": yardstick.name, "id": yardstick.id, "verified": yardstick.verified}, "sets": sets}


def _against(standard: Result, result: Result) -> dict[str, Any]:
    measured, split = difficulty(standard, result), split_difficulty(standard, result)
    conditions = {name: counts for name, counts in by_condition(result).items() if counts.words}
    return {
        "rate": rate_estimate(*speaker_counts([result]))._asdict(),
        "difficulty": measured.ratio._asdict(),
        "verdict": measured.verdict,
        "times_the_speech": measured.times_the_speech,
        "split": split and _fields(split._asdict()),
        "conditions": {name: {"words": counts.words, "rate": counts.rate} for name, counts in conditions.items()},
    }


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value._asdict() if isinstance(value, Estimate) else value for name, value in record.items()}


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


def _gains(others: Sequence[Other], fixed: Mapping[str, Result]) -> Iterator[dict[str, Any]]:
    def end(other: Other) -> dict[str, Any]:
        rate = other.result.total.rate if isinstance(other.result, Result) else other.result
        return {"result": other.name, "set": other.test_set, "rate": rate}

    for later in others[1:]:
        split = split_gain(others[0].result, later.result, fixed[others[0].test_set], fixed[later.test_set])
        yield {"from": end(others[0]), "to": end(later)} | _fields(split._asdict())
