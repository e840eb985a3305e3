"""The phone that models each mark of a transcript, such as `{breath}`, `[noise]`, `%uh` or a fragment."""

from collections.abc import Sequence

from recognizer.acoustics.hmms import SILENCE, is_noise
from scoring.text.non_words import Sound, sound_of

BREATH, FILLED_PAUSE, SPOKEN, NOISE = "+BR+", "+FW+", "+SPN+", "+NSN+"
_PHONES = {
    Sound.BREATH: BREATH,
    Sound.HESITATION: FILLED_PAUSE,
    Sound.VOICE: SPOKEN,
    Sound.SILENCE: SILENCE,
    Sound.NOISE: NOISE,
}


def noise_of(word: str) -> str | None:
    """The noise phone that a mark stands for; None for a word."""
    sound = sound_of(word)
    return None if sound is None else _PHONES[sound]


def mark_phone(word: str, phones: Sequence[str]) -> int | None:
    """The number of a mark's phone, or of the nearest one that a model has."""
    if (wanted := noise_of(word)) is None:
        return None
    choices = [wanted, SPOKEN if wanted == FILLED_PAUSE else NOISE, *filter(is_noise, phones), SILENCE]
    return phones.index(next(phone for phone in choices if phone in phones))
