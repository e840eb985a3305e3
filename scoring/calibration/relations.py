"""How the factors go with error, speaker by speaker, and how the two sides of a call go together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from scoring.formats.stm import Turn
from scoring.results import Counts, Result
from scoring.text.non_words import disfluencies

_FEWEST = 4  # points to fit a line to


def correlation(factors: Sequence[float], rates: Sequence[float]) -> dict[str, float | None]:
    """Pearson's r, its two-tailed p, and the slope of the fitted line."""
    if len(rates) < _FEWEST or not np.ptp(factors) or not np.ptp(rates):
        return {"n": len(rates), "r": None, "p": None, "slope": None}
    line = stats.linregress(factors, rates)
    return {"n": len(rates), "r": float(line.rvalue), "p": float(line.pvalue), "slope": float(line.slope)}


def difference(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-tailed p of the Mann-Whitney test."""
    if not first or not second:
        return None
    return float(stats.mannwhitneyu(first, second).pvalue) if np.ptp([*first, *second]) else 1.0


def sides_of_calls(reference: Sequence[Turn], result: Result) -> dict[str, Any] | None:
    """A call is a recording with words on just two channels. Side A is the one whose name sorts first."""
    recordings: dict[str, dict[str, Counts]] = {}
    for turn in result.turns:
        channels = recordings.setdefault(turn.recording.casefold(), {})
        channels[turn.channel.upper()] = channels.get(turn.channel.upper(), Counts()) + turn.counts
    calls = {
        name: sorted(channels.items())
        for name, channels in recordings.items()
        if len(channels) == 2 and all(counts.words for counts in channels.values())
    }
    if not calls:
        return None
    rates = [[counts.errors / counts.words for _, counts in side] for side in zip(*calls.values(), strict=True)]
    together = correlation(*rates)
    summary = {"calls": len(calls), "r_squared": together["r"] and together["r"] ** 2, "p": together["p"]}

    def side(number: int) -> dict[str, float | None]:
        side_channels = {(name, sides[number][0]) for name, sides in calls.items()}
        turns = (turn for turn in reference if (turn.recording.casefold(), turn.channel.upper()) in side_channels)
        disfluent, words = disfluencies(turns)
        counts = sum((sides[number][1] for sides in calls.values()), Counts())
        return {"rate": counts.rate, "disfluencies": 100 * disfluent / words if words else None}

    return summary | {"A": side(0), "B": side(1)}
