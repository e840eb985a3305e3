"""The marks in transcripts, `{breath}`, `[noise]`, `%uh`, `<unk>` and word fragments, and the phone of each."""

import re
from collections.abc import Sequence

from lm.ngrams import fold
from lm.text.sources import turn_text
from recognizer.acoustics.hmms import SILENCE, is_noise
from scoring.formats.stm import Turn

BREATH, FILLED_PAUSE, SPOKEN, NOISE = "+BR+", "+FW+", "+SPN+", "+NSN+"
_MARK = re.compile(r"\[.+\]|\{.+\}|<.+>|%.+")
_KINDS = {
    BREATH: r"breath|inhale|exhale|sigh",
    FILLED_PAUSE: r"^%|\bfw\b|filler|hesitation",
    SPOKEN: r"unk|speech|spoken|vocal|laugh",
}


def noise_of(word: str) -> str | None:
    """The noise phone that a mark stands for; None for a word."""
    if word.startswith("-") or word.endswith("-"):
        return SPOKEN
    if not _MARK.fullmatch(word):
        return None
    if word[1:-1] in ("sil", "silence", "s", "/s"):
        return SILENCE
    return next((phone for phone, pattern in _KINDS.items() if re.search(pattern, word)), NOISE)


def mark_phone(word: str, phones: Sequence[str]) -> int | None:
    """The number of a mark's phone, or of the nearest one that a model has."""
    if (wanted := noise_of(word)) is None:
        return None
    choices = [wanted, SPOKEN if wanted == FILLED_PAUSE else NOISE, *filter(is_noise, phones), SILENCE]
    return phones.index(next(phone for phone in choices if phone in phones))


def words_of(turn: Turn) -> list[str]:
    """A turn's words and marks in lower case, without the punctuation at their ends."""
    tokens = (token.strip('.,;:!?"“”^') for token in fold(turn_text(turn)).split())
    return [token for token in tokens if token.strip("-")]
