"""The word list as columns of numbers that may explain an error, and the error rate along some of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoring.diagnostics.lists import DIFFICULTIES
from scoring.diagnostics.phones import ARTICULATION
from scoring.diagnostics.rows import WordFacts, WordRow
from scoring.results import Counts

FREQUENCY, UNKNOWN = "word frequency", "unknown word"
_MOST_VALUES = 12  # of a parameter that is a name
_FEWEST = 10  # words in a band


class Factor(NamedTuple):
    name: str
    values: np.ndarray  # (words,) float64, NaN where unknown
    unit: str = ""
    tests: tuple[str, str] | None = None  # if it is true or false: how to say each, false first


class Band(NamedTuple):
    name: str
    counts: Counts


def _number(name: str, values: Sequence[Any], unit: str = "") -> Factor:
    return Factor(name, np.array(values, float), unit)


def _flag(name: str, values: Sequence[Any], otherwise: str) -> Factor:
    return Factor(name, np.array(values, float), tests=(otherwise, name))


def _flags(name: str, values: Sequence[str | None]) -> list[Factor]:
    common = [value for value, _ in Counter(filter(None, values)).most_common(_MOST_VALUES)]
    return [
        _flag(f"{name} {category}", [value == category for value in values], f"{name} not {category}")
        for category in common
    ]


def _frequencies(words: Sequence[WordFacts]) -> list[float | None]:
    """A hesitation has none. An unknown word ties with the rarest known one, so that only its flag sets it apart."""
    rarest = min((word.frequency for word in words if word.kind == "word"), default=0.0)
    return [None if word.kind == "hesitation" else max(word.frequency, rarest) for word in words]


def word_factors(rows: Sequence[WordRow], words: Sequence[WordFacts]) -> list[Factor]:
    """What was so before any recogniser heard the words. `words` is one side of the rows."""
    turns, scores = [row.turn for row in rows], [row.score for row in rows]
    phones = [set((word.phones or "").split()) for word in words]
    energies = np.array([[w.energy, t.turn_energy] for w, t in zip(words, turns, strict=True)], float).reshape(-1, 2)
    return [
        _number("duration", [word.duration for word in words], " s"),
        _number("phones", [word.phone_count for word in words]),
        _number("syllables", [word.syllables for word in words]),
        _number(FREQUENCY, _frequencies(words), " per million"),
        _flag(UNKNOWN, [word.kind == "unknown" for word in words], "known word"),
        _flag("hesitation", [word.kind == "hesitation" for word in words], "not a hesitation"),
        _number("phone frequency", [word.phone_frequency for word in words]),
        _number("time per phone", [w.duration / w.phone_count if w.phone_count else None for w in words], " s"),
        Factor("energy within the turn", energies[:, 0] - energies[:, 1], " dB"),
        _number("stress", [word.stress_max for word in words]),
        _number("mean stress", [word.stress_mean for word in words]),
        _number("stress before", [score.previous_stress_max for score in scores]),
        _number("stress after", [score.next_stress_max for score in scores]),
        _number("position in the turn", [word.position for word in words]),
        _number("pause before", [word.pause_before for word in words], " s"),
        _number("pause after", [word.pause_after for word in words], " s"),
        _flag("compound", [word.compound for word in words], "not a compound"),
        _flag("canonical form", [word.phones == word.canonical_phones for word in words], "not the canonical form"),
        *_flags("structure", [word.structure for word in words]),
        *(
            _flag(f"has {name}", [name in word_phones for word_phones in phones], f"has no {name}")
            for name in ARTICULATION
        ),
        _number("words in the turn", [turn.turn_words for turn in turns]),
        _number("turn duration", [turn.turn_duration for turn in turns], " s"),
        _number("turn energy", [turn.turn_energy for turn in turns], " dB"),
        _number("syllable rate", [turn.syllable_rate for turn in turns], " /s"),
        _number("mrate", [turn.mrate for turn in turns], " /s"),
        _number("speaker's syllable rate", [row.speaker.speaker_syllable_rate for row in rows], " /s"),
        _number("speaker's mrate", [row.speaker.speaker_mrate for row in rows], " /s"),
        *_flags("condition", [turn.condition for turn in turns]),
        *_flags("speaker", [row.speaker.sex for row in rows]),
        *_flags("dialect", [row.speaker.dialect for row in rows]),
    ]


def outcome_factors(rows: Sequence[WordRow], timing: bool) -> list[Factor]:
    """What follows from the recogniser's output. Without `timing`, nothing that only a paired word has."""
    scores, rank = [row.score for row in rows], {name: number for number, name in enumerate(DIFFICULTIES, 1)}

    def wrong(name: str, edit: Callable[[Any], str | None]) -> Factor:
        return _flag(f"{name} word wrong", [edit(score) in ("S", "D", "I") for score in scores], f"{name} word right")

    factors = [
        _number("phones right", [score.phones_correct for score in scores]),
        _number("phones substituted", [score.phones_substituted for score in scores]),
        _number("phones deleted", [score.phones_deleted for score in scores]),
        _number("phones inserted", [score.phones_inserted for score in scores]),
        _number("feature distance", [score.feature_distance for score in scores]),
        wrong("previous", lambda score: score.previous_error),
        wrong("next", lambda score: score.next_error),
        _number("turn difficulty", [rank.get(row.turn.turn_difficulty or "") for row in rows], " of 5"),
        _number("speaker difficulty", [rank.get(row.speaker.speaker_difficulty or "") for row in rows], " of 5"),
    ]
    if timing:
        factors.append(_number("duration heard", [row.hyp.duration if row.hyp else 0 for row in rows], " s"))
        factors.append(_number("start offset", [abs(score.start_offset or 0) for score in scores], " s"))
    return factors


_BANDS = {  # each factor's title, the upper edges of its bands, and their names
    "duration": ("Duration (s)", (0.1, 0.2, 0.4, 0.6), "≤.1 .1-.2 .2-.4 .4-.6 >.6"),
    FREQUENCY: ("Frequency (per million words)", (1, 10, 100, 1000), "≤1 1-10 10-100 100-1k >1k"),
    "syllables": ("Syllables", (1, 2, 3), "1 2 3 4+"),
    "energy within the turn": ("Energy within the turn (dB)", (-10, -5, 0, 3), "≤-10 -10…-5 -5…0 0…3 >3"),
    "syllable rate": ("Syllables a second", (3, 3.5, 4, 4.5), "≤3 3-3.5 3.5-4 4-4.5 >4.5"),
    "mrate": ("mrate", (3, 3.5, 4, 4.5), "≤3 3-3.5 3.5-4 4-4.5 >4.5"),
    "stress": ("Lexical stress", (0, 0.5), "none secondary primary"),
    "position in the turn": ("Position in the turn", (1, 3, 10, 30), "first 2-3 4-10 11-30 later"),
    "pause before": ("Pause before (s)", (0, 0.2, 0.5), "none ≤.2 .2-.5 >.5"),
}


def rates_by_band(rows: Sequence[WordRow]) -> dict[str, list[Band]]:
    """The fate of the reference's words in each band of a few factors. Bands with too few words are left out."""
    rows = [row for row in rows if row.ref]
    edits = np.array([row.score.error for row in rows])
    words = [row.ref for row in rows if row.ref]
    factors = {factor.name: factor.values for factor in word_factors(rows, words)}
    by_title = {}
    for name, (title, edges, names) in _BANDS.items():
        places = np.where(np.isnan(factors[name]), -1, np.searchsorted(edges, factors[name].round(6)))
        members = {label: places == place for place, label in enumerate(names.split())}
        if name == FREQUENCY:
            is_unknown = factors[UNKNOWN] > 0
            members = {"unknown": is_unknown} | {label: inside & ~is_unknown for label, inside in members.items()}
        bands = [
            Band(label, Counts(*(int((edits[inside] == edit).sum()) for edit in "CSD")))
            for label, inside in members.items()
        ]
        if len(bands := [band for band in bands if band.counts.words >= _FEWEST]) > 1:
            by_title[title] = bands
    return dict(list(by_title.items())[:8])
