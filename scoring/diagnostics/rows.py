"""The rows of the word list and the phone list. A number in brackets is the parameter's in Table 2 of the paper.

Times are in seconds and energies in dB of full scale. What is not known is None.
"""

from typing import NamedTuple


class SpeakerFacts(NamedTuple):
    speaker: str
    dialect: str | None  # [39]
    sex: str | None  # [40]
    speaker_error_rate: float | None
    speaker_difficulty: str | None  # [41]
    speaker_syllable_rate: float | None  # [42]
    speaker_mrate: float | None  # [42]


class TurnFacts(NamedTuple):
    turn: str  # [1]
    recording: str
    channel: str
    condition: str | None
    turn_words: int  # [2]
    turn_duration: float  # [3] from its first word to its last
    turn_energy: float | None  # [4]
    turn_loudness: str | None  # [4] low, normal or high
    turn_error_rate: float | None
    turn_difficulty: str | None  # [5]
    syllable_rate: float | None  # [6] a second
    mrate: float | None  # [7]


class WordFacts(NamedTuple):
    """A word of the reference or of the hypothesis."""

    word: str
    start: float
    duration: float  # [12]
    energy: float | None  # [13]
    frequency: float  # [10] in a million words; 0 for an unknown word
    position: int  # [11] in the turn, from 1
    compound: bool  # [15]
    stress_max: float | None  # [16]
    stress_mean: float | None  # [16]
    pause_before: float  # [18]
    pause_after: float  # [18]
    phones: str | None
    phone_count: int | None  # [21]
    syllables: int | None  # [19]
    structure: str | None  # [20]
    canonical_phones: str | None  # the dictionary's first pronunciation
    canonical_phone_count: int | None  # [21]
    canonical_syllables: int | None  # [19]
    canonical_structure: str | None  # [20]
    phone_frequency: float | None  # [28] the mean of its phones'
    kind: str  # word; unknown, to the language model; or hesitation, which fragments are too


class WordScore(NamedTuple):
    step: int  # in the turn, from 1
    error: str  # [8] C, S, D or I
    previous_error: str | None  # [9]
    next_error: str | None  # [9]
    confidence: float | None
    start_offset: float | None  # [14] hypothesis less reference
    end_offset: float | None  # [14]
    previous_stress_max: float | None  # [17]
    previous_stress_mean: float | None  # [17]
    next_stress_max: float | None  # [17]
    next_stress_mean: float | None  # [17]
    phones_correct: int
    phones_wrong: int  # [22]
    phones_substituted: int  # [23]
    phones_deleted: int  # [23]
    phones_inserted: int  # [23]
    feature_distance: int  # [24] summed over its phones


class PhoneFacts(NamedTuple):
    phone: str  # [25]
    start: float
    duration: float  # [26]
    energy: float | None  # [29]
    frequency: float  # [28] its share of the reference's phones
    position: int  # [27] in the word, from 1
    syllable_part: str  # onset, nucleus or coda
    stress: float | None
    manner: str  # [33]
    place: str  # [34]
    backness: str  # [35]
    voicing: str  # [36]
    rounding: str  # [37]


class PhoneScore(NamedTuple):
    error: str  # [30]
    previous_error: str | None  # [31]
    next_error: str | None  # [31]
    start_offset: float | None  # [32]
    end_offset: float | None  # [32]
    feature_distance: int  # [38]


class WordRow(NamedTuple):
    turn: TurnFacts
    speaker: SpeakerFacts
    ref: WordFacts | None
    hyp: WordFacts | None
    score: WordScore


class PhoneRow(NamedTuple):
    word: WordRow  # that of the reference's phone, or else of the inserted one
    ref: PhoneFacts | None
    hyp: PhoneFacts | None
    score: PhoneScore
