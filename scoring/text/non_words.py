"""What a transcript holds beside its words: `{breath}`, `[noise]`, `%uh`, `<unk>`, fragments and hesitations."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from scoring.formats.marks import first_branches
from scoring.formats.stm import Turn
from scoring.spelling import plain

FILLED_PAUSES = ("uh", "um", "uhm", "uhh", "umm", "er", "erm")
HESITATIONS = (*FILLED_PAUSES, "ah", "eh", "hm", "hmm", "mm", "mhm")
SOUND_MARK = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|<[^<>\s]*>")  # in running text that has no alternations
_UNPLANNED = re.compile(r"\b(?:you know|i mean|i guess|yeah|okay|gonna|wanna|kinda|([a-z']{2,}|i) \1)\b")
_FEWEST_SIGNS, _SIGNS_A_WORD = 3, 0.02  # of spontaneous speech; read speech has a tenth as many


class Sound(Enum):
    """What a mark stands for."""

    BREATH = auto()
    HESITATION = auto()
    VOICE = auto()  # a fragment, a word that nobody could spell, or laughter
    SILENCE = auto()
    NOISE = auto()


_MARKED_TOKEN = re.compile(r"\[.+\]|\{.+\}|<.+>|%.+")
_SILENCES = ("sil", "silence", "s", "/s")
_NAMES = {
    Sound.BREATH: re.compile(r"breath|inhale|exhale|sigh"),
    Sound.HESITATION: re.compile(r"^%|\bfw\b|filler|hesitation"),
    Sound.VOICE: re.compile(r"unk|speech|spoken|vocal|laugh"),
}


def is_fragment(token: str) -> bool:
    """Whether this is a word that was broken off, as `frag-` and `-ment` are."""
    return token.startswith("-") or token.endswith("-")


def sound_of(token: str) -> Sound | None:
    """What a mark in lower case stands for; None for a word."""
    if is_fragment(token):
        return Sound.VOICE
    if not _MARKED_TOKEN.fullmatch(token):
        return None
    if token[1:-1] in _SILENCES:
        return Sound.SILENCE
    return next((sound for sound, names in _NAMES.items() if names.search(token)), Sound.NOISE)


def is_disfluency(token: str) -> bool:
    return token in HESITATIONS or is_fragment(token) or sound_of(token) is Sound.HESITATION


def turn_text(turn: Turn) -> str:
    """A turn's words without NIST's marks: the first of any alternatives, and optional words as if said."""
    return "" if turn.ignored else " ".join(word.strip("()") for word in first_branches(turn.text).split())


def words_of(turn: Turn) -> list[str]:
    """A turn's words and marks in lower case, without the punctuation at their ends."""
    tokens = (token.strip('.,;:!?"“”^') for token in plain(turn_text(turn).lower()).split())
    return [token for token in tokens if token.strip("-")]


def fluent_words(turn: Turn) -> list[str]:
    """A turn's words in lower case, without marks and disfluencies."""
    return [token for token in words_of(turn) if token not in HESITATIONS and sound_of(token) is None]


def disfluencies(turns: Iterable[Turn]) -> tuple[int, int]:
    """How many hesitations and fragments there are, and how many words with those among them."""
    disfluent = fluent = 0
    for turn in turns:
        disfluent += sum(map(is_disfluency, words_of(turn)))
        fluent += len(fluent_words(turn))
    return disfluent, disfluent + fluent


def sounds_spontaneous(turns: Sequence[Turn]) -> bool:
    """Whether one speaker's words have many hesitations, fragments, repeats and phrases such as `you know`."""
    signs, words = disfluencies(turns)
    signs += sum(len(_UNPLANNED.findall(" ".join(fluent_words(turn)))) for turn in turns)
    return signs >= max(_FEWEST_SIGNS, _SIGNS_A_WORD * words)
