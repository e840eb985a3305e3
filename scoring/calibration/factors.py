"""What NIST's 2000 report suspected of making a set hard, as sums for each speaker."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

FACTORS = {
    "peak_snr": "Peak speech to noise, dB",
    "mean_snr": "Mean speech to noise, dB",
    "unaligned": "Turns not aligned, %",
    "disfluencies": "Disfluencies, % of words",
    "turn_length": "Words a turn",
    "speaking_rate": "Words a minute",
    "perplexity": "Perplexity",
    "unknown_words": "Unknown words, %",
    "seen": "Seen in training, %",
    "training_minutes": "Minutes in training",
}


@dataclass
class Tally:
    """Each factor as a sum and what it is divided by, so that speakers pool into a set."""

    sums: dict[str, np.ndarray] = field(default_factory=lambda: defaultdict(lambda: np.zeros(2)))

    def add(self, factor: str, amount: float, out_of: float) -> None:
        self.sums[factor] += (amount, out_of)

    def values(self) -> dict[str, float | None]:
        means = {factor: float(amount / out_of) for factor, (amount, out_of) in self.sums.items() if out_of}
        if "perplexity" in means:
            means["perplexity"] = 10 ** means["perplexity"]
        return {factor: means.get(factor) for factor in FACTORS}


def pooled(tallies: Iterable[Tally]) -> Tally:
    """The tally of a set, from those of its speakers."""
    total = Tally()
    for tally in tallies:
        for factor, parts in tally.sums.items():
            total.add(factor, *parts)
    return total
