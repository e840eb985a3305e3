"""The paper's "big lists": every paired word and phone, with what is known of it, its turn and its speaker."""

import statistics
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from scoring.alignment.pairing import Channel
from scoring.diagnostics import acoustics
from scoring.diagnostics.labels import conditions_of, dialect_labels
from scoring.diagnostics.pairing import PairedTurn, Side, Step
from scoring.diagnostics.phone_sets import Phone
from scoring.diagnostics.phones import ARTICULATION, VOWELS, distance, structure, syllable_parts
from scoring.diagnostics.rows import (
    PhoneFacts,
    PhoneRow,
    PhoneScore,
    SpeakerFacts,
    TurnFacts,
    WordFacts,
    WordRow,
    WordScore,
)
from scoring.labels import sex_of
from scoring.results import Result
from scoring.text.non_words import is_disfluency

DIFFICULTIES = ("very easy", "easy", "medium", "hard", "very hard")
_DIFFICULTY_EDGES = (0.1, 0.2, 0.4, 0.6)  # error rates
_ABNORMAL = 6.0  # dB from the median turn


@dataclass(frozen=True)
class Knowledge:
    """What the parameters need beside times. Each part is optional."""

    envelopes: Mapping[Channel, ndarray] = field(default_factory=dict)  # from `acoustics.envelopes`
    pronunciations: Callable[[str], Sequence[Sequence[Phone]]] = lambda word: ()  # the canonical one first
    frequency: Callable[[str], float] | None = None  # in a million words; by default, of the reference
    vocabulary: Container[str] | None = None  # the words that `frequency` knows; by default, all


class _Sources(NamedTuple):
    envelope: ndarray | None
    pronunciations: Callable[[str], Sequence[Sequence[Phone]]]
    word_frequency: Callable[[str], float]
    word_kind: Callable[[str], str]
    phone_shares: Mapping[str, float]


def big_lists(
    result: Result, turns: Sequence[PairedTurn], knowledge: Knowledge
) -> tuple[list[WordRow], list[PhoneRow]]:
    words = Counter(word.text.strip("()") for turn in turns for word in turn.said.words)
    phones = Counter(phone.text for turn in turns for phone in turn.said.phones)
    per_million, all_phones = 1e6 / max(words.total(), 1), max(phones.total(), 1)

    @cache
    def kind(word: str) -> str:
        if is_disfluency(word):
            return "hesitation"
        return "word" if knowledge.vocabulary is None or word in knowledge.vocabulary else "unknown"

    @cache
    def frequency(word: str) -> float:
        """A model of written text knows nothing of hesitations, so theirs is counted in the reference."""
        if knowledge.frequency is None or kind(word) == "hesitation":
            return words[word] * per_million
        return knowledge.frequency(word) if kind(word) == "word" else 0.0

    shares = {name: phones[name] / all_phones for name in ARTICULATION}
    sources = _Sources(None, cache(knowledge.pronunciations), frequency, kind, shares)
    envelopes = [knowledge.envelopes.get((turn.turn.recording, turn.turn.channel)) for turn in turns]
    conditions = dict(zip((turn.id for turn in result.turns), conditions_of(result), strict=True))
    facts = _with_loudness([_turn_facts(t, conditions[t.turn.id], e) for t, e in zip(turns, envelopes, strict=True)])
    speakers = _speaker_facts(result, turns, facts)
    word_rows: list[WordRow] = []
    phone_rows: list[PhoneRow] = []
    for turn, turn_facts, envelope in zip(turns, facts, envelopes, strict=True):
        rows = _turn_rows(turn, turn_facts, speakers[turn.turn.speaker], sources._replace(envelope=envelope))
        word_rows += rows[0]
        phone_rows += rows[1]
    return word_rows, phone_rows


def _difficulty(rate: float | None) -> str | None:
    return None if rate is None else DIFFICULTIES[bisect_right(_DIFFICULTY_EDGES, rate)]


def _turn_facts(paired: PairedTurn, condition: str, envelope: ndarray | None) -> TurnFacts:
    turn, words = paired.turn, paired.said.words
    start, end = (words[0].start, words[-1].end) if words else (turn.start or 0.0, turn.end or 0.0)
    vowels = sum(phone.text in VOWELS for phone in paired.said.phones)
    return TurnFacts(
        turn.id,
        turn.recording,
        turn.channel,
        condition or None,
        turn_words=len(words),
        turn_duration=end - start,
        turn_energy=acoustics.energy(envelope, start, end),
        turn_loudness=None,
        turn_error_rate=turn.counts.rate,
        turn_difficulty=_difficulty(turn.counts.rate),
        syllable_rate=vowels / (end - start) if vowels and end > start else None,
        mrate=acoustics.mrate(envelope, start, end) if words else None,
    )


def _with_loudness(turns: list[TurnFacts]) -> list[TurnFacts]:
    usual = statistics.median([t.turn_energy for t in turns if t.turn_words and t.turn_energy is not None] or [0.0])

    def loudness(energy: float) -> str:
        return "low" if energy < usual - _ABNORMAL else "high" if energy > usual + _ABNORMAL else "normal"

    return [t if t.turn_energy is None else t._replace(turn_loudness=loudness(t.turn_energy)) for t in turns]


def _speaker_facts(result: Result, turns: Sequence[PairedTurn], facts: Sequence[TurnFacts]) -> dict[str, SpeakerFacts]:
    def mean(speaker_turns: list[TurnFacts], rate: str) -> float | None:
        known = [(getattr(t, rate), t.turn_duration) for t in speaker_turns if getattr(t, rate) is not None]
        return statistics.fmean(*zip(*known, strict=True)) if known else None

    spoken: dict[str, list[TurnFacts]] = {}
    for turn, turn_facts in zip(turns, facts, strict=True):
        spoken.setdefault(turn.turn.speaker, []).append(turn_facts)
    dialects = dialect_labels(result)
    return {
        name: SpeakerFacts(
            name,
            next((label for t in result.speakers[name] for label in t.labels if label.casefold() in dialects), None),
            next(filter(None, map(sex_of, result.speakers[name])), None),
            result.by_speaker[name].rate,
            _difficulty(result.by_speaker[name].rate),
            mean(speaker_turns, "syllable_rate"),
            mean(speaker_turns, "mrate"),
        )
        for name, speaker_turns in spoken.items()
    }


@cache
def _shape(names: tuple[str, ...]) -> tuple[str | None, int | None, int | None, str | None]:
    """A pronunciation as text, its number of phones and of syllables, and its structure."""
    return (" ".join(names), len(names), structure(names).count(".") + 1, structure(names)) if names else (None,) * 4


def _stresses(phones: Sequence[Phone], variants: Sequence[Sequence[Phone]]) -> list[float | None]:
    """Each phone's own stress mark, or else that of the same vowel in the closest pronunciation that has as many."""
    marks = [phone.stress for phone in phones]
    if any(mark is not None for mark in marks):  # IPA leaves an unstressed vowel unmarked
        return [mark or 0.0 if phone.text in VOWELS else None for phone, mark in zip(phones, marks, strict=True)]
    vowels = [phone.text for phone in phones if phone.text in VOWELS]
    listed = ([phone for phone in variant if phone.text in VOWELS] for variant in variants)
    fitting = [variant for variant in listed if len(variant) == len(vowels)]
    closest = iter(min(fitting, key=lambda variant: [phone.text for phone in variant] != vowels, default=()))
    return [next(closest).stress if fitting and phone.text in VOWELS else None for phone in phones]


def _side_facts(turn: PairedTurn, side: Side, sources: _Sources) -> tuple[list[WordFacts], list[PhoneFacts]]:
    phones_by_word: list[list[Phone]] = [[] for _ in side.words]
    for phone, owner in zip(side.phones, side.owners, strict=True):
        phones_by_word[owner].append(phone)
    ends = [turn.turn.start or 0.0, *(word.end for word in side.words)]
    starts = [*(word.start for word in side.words), turn.turn.end or 0.0]
    words: list[WordFacts] = []
    phones: list[PhoneFacts] = []
    for number, (word, word_phones) in enumerate(zip(side.words, phones_by_word, strict=True)):
        names, variants = tuple(phone.text for phone in word_phones), sources.pronunciations(word.text.strip("()"))
        stresses = _stresses(word_phones, variants)
        marked = [stress for stress in stresses if stress is not None]
        words.append(
            WordFacts(
                word.text,
                word.start,
                word.duration,
                acoustics.energy(sources.envelope, word.start, word.end),
                sources.word_frequency(word.text.strip("()")),
                number + 1,
                side.compound[number],
                max(marked, default=None),
                statistics.fmean(marked) if marked else None,
                max(word.start - ends[number], 0.0),
                max(starts[number + 1] - word.end, 0.0),
                *_shape(names),
                *_shape(tuple(phone.text for phone in variants[0]) if variants else ()),
                statistics.fmean(sources.phone_shares[name] for name in names) if names else None,
                sources.word_kind(word.text.strip("()")),
            )
        )
        phones += _phone_facts(word_phones, stresses, sources)
    return words, phones


def _phone_facts(word: list[Phone], stresses: list[float | None], sources: _Sources) -> Iterator[PhoneFacts]:
    parts = syllable_parts([phone.text for phone in word])
    for place, (phone, part, stress) in enumerate(zip(word, parts, stresses, strict=True), 1):
        energy, share = acoustics.energy(sources.envelope, phone.start, phone.end), sources.phone_shares[phone.text]
        how = ARTICULATION[phone.text]
        yield PhoneFacts(phone.text, phone.start, phone.duration, energy, share, place, part, stress, *how)


def _at[Item](items: Sequence[Item], place: int | None) -> Item | None:
    return items[place] if place is not None and 0 <= place < len(items) else None


def _edits_around(steps: Sequence[Step]) -> Iterable[tuple[str, str | None, str | None]]:
    """Each step's edit, the one before and the one after."""
    edits = [step.edit for step in steps]
    return zip(edits, [None, *edits], [*edits[1:], None], strict=False)


def _offsets(
    said: WordFacts | PhoneFacts | None, heard: WordFacts | PhoneFacts | None
) -> tuple[float | None, float | None]:
    if said is None or heard is None:
        return None, None
    return heard.start - said.start, heard.start + heard.duration - said.start - said.duration


def _stress_of(word: WordFacts | None) -> tuple[float | None, float | None]:
    return (word.stress_max, word.stress_mean) if word else (None, None)


def _turn_rows(
    turn: PairedTurn, facts: TurnFacts, speaker: SpeakerFacts, sources: _Sources
) -> tuple[list[WordRow], list[PhoneRow]]:
    said_words, said_phones = _side_facts(turn, turn.said, sources)
    heard_words, heard_phones = _side_facts(turn, turn.heard, sources)
    said_at = {step.said: number for number, step in enumerate(turn.words)}
    heard_at = {step.heard: number for number, step in enumerate(turn.words)}
    phones: list[tuple[int, PhoneFacts | None, PhoneFacts | None, PhoneScore]] = []
    scores: list[list[PhoneScore]] = [[] for _ in turn.words]
    for (_, i, j), edits in zip(turn.phones, _edits_around(turn.phones), strict=True):
        said, heard = _at(said_phones, i), _at(heard_phones, j)
        apart = 0 if edits[0] == "C" else distance(said and said.phone, heard and heard.phone)
        owner = heard_at[_at(turn.heard.owners, j)] if i is None else said_at[turn.said.owners[i]]
        scores[owner].append(PhoneScore(*edits, *_offsets(said, heard), apart))
        phones.append((owner, said, heard, scores[owner][-1]))

    words = []
    steps = zip(turn.words, _edits_around(turn.words), scores, strict=True)
    for number, ((_, i, j), edits, phone_scores) in enumerate(steps):
        ref, hyp, timed = _at(said_words, i), _at(heard_words, j), _at(turn.heard.words, j)
        side, place = (heard_words, j or 0) if i is None else (said_words, i)
        right, substituted, deleted, inserted = map([score.error for score in phone_scores].count, "CSDI")
        score = WordScore(
            number + 1,
            *edits,
            timed and timed.confidence,
            *_offsets(ref, hyp),
            *_stress_of(_at(side, place - 1)),
            *_stress_of(_at(side, place + 1)),
            right,
            len(phone_scores) - right,
            substituted,
            deleted,
            inserted,
            sum(score.feature_distance for score in phone_scores),
        )
        words.append(WordRow(facts, speaker, ref, hyp, score))
    return words, [PhoneRow(words[owner], *rest) for owner, *rest in phones]  # type: ignore[arg-type]
