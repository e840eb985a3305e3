"""Confusion matrices: of phones, of their articulatory features, and of the most confused words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scoring.diagnostics.phones import ARTICULATION
from scoring.diagnostics.rows import PhoneRow
from scoring.results import Result

_MOST_WORDS = 18


class Confusions(NamedTuple):
    said: Sequence[str]
    heard: Sequence[str]
    counts: np.ndarray  # (said + 1, heard + 1): the last row is insertions, and the last column deletions

    def commonest(self, limit: int) -> list[tuple[str, str, int, float]]:
        """The most frequent substitutions: what was said, what was heard, how often, and as what share of the row."""
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        substitutions = [
            (self.said[i], self.heard[j], int(self.counts[i, j]), float(shares[i, j]))
            for i, j in np.argwhere(self.counts[:-1, :-1])
            if self.said[i] != self.heard[j]
        ]
        return sorted(substitutions, key=lambda pair: -pair[2])[:limit]


def _matrix(pairs: Counter[tuple[str, str]], said: Sequence[str], heard: Sequence[str]) -> Confusions:
    return Confusions(said, heard, np.array([[pairs[row, column] for column in (*heard, "")] for row in (*said, "")]))


def phone_confusions(rows: Iterable[PhoneRow]) -> dict[str, Confusions]:
    """A matrix of the phones, and one each of their manner, place and voicing."""
    pairs = Counter[tuple[str, str]]()
    for row in rows:
        said, heard = (side.phone if side else "" for side in (row.ref, row.hyp))
        pairs[said, said if row.score.error == "C" else heard] += 1
    matrices = {"phone": _matrix(pairs, list(ARTICULATION), list(ARTICULATION))}
    for feature in ("manner", "place", "voicing"):
        value = {phone: getattr(how, feature) for phone, how in ARTICULATION.items()}
        pooled = Counter[tuple[str, str]]()
        for (said_phone, heard_phone), count in pairs.items():
            pooled[value.get(said_phone, ""), value.get(heard_phone, "")] += count
        names = list(dict.fromkeys(value.values()))
        matrices[feature] = _matrix(pooled, names, names)
    return matrices


def word_confusions(result: Result) -> Confusions | None:
    """The errors among the words of the commonest substitutions. None if hardly any recurs."""
    ranked = sorted((-count, pair) for pair, count in result.confusions.items() if all(pair) and count > 1)
    words = list(dict.fromkeys(word for _, pair in ranked for word in pair))[:_MOST_WORDS]
    return _matrix(result.confusions, words, words) if len(words) >= 4 else None
