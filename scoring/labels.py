"""What a turn's labels mean: NIST's focus conditions, and the speaker's sex."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol


class FocusCondition(NamedTuple):
    heading: str  # in reports, where `//` breaks the line
    description: str
    acoustic_class: str = "speech"  # what the segmenter should call it
    is_spontaneous: bool = False  # as a rule, so that it calls for a language model of conversation


FOCUS_CONDITIONS = {
    "F0": FocusCondition("Baseline", "Prepared wideband speech"),
    "F1": FocusCondition("Spontaneous", "Spontaneous wideband speech", is_spontaneous=True),
    "F2": FocusCondition("Telephone", "Speech of low fidelity", "telephone", is_spontaneous=True),
    "F3": FocusCondition("Over//music", "Speech with background music", "music+speech"),
    "F4": FocusCondition("Degraded", "Speech with another background"),
    "F5": FocusCondition("Non-native", "Speech from non-native speakers"),
    "FX": FocusCondition("Other", "All other speech"),
}
MODEL_LABELLED = "model-labelled"  # as a category's description, where `hub4 label` has guessed some of its labels
SEX_LABELS = {"female": "female", "f": "female", "male": "male", "m": "male"}


class Labelled(Protocol):
    """A reference's turn, or its alignment."""

    @property
    def labels(self) -> Sequence[str]: ...


def is_focus_condition(label: str) -> bool:
    return label.upper() in FOCUS_CONDITIONS


def condition_of(turn: Labelled) -> str:
    """The focus condition among a turn's labels, F0 to FX, or nothing."""
    return next((label.upper() for label in turn.labels if is_focus_condition(label)), "")


def sex_of(turn: Labelled) -> str | None:
    """`female` or `male`, if a label says so."""
    return next((SEX_LABELS[label.lower()] for label in turn.labels if label.lower() in SEX_LABELS), None)


def described(condition: str) -> FocusCondition:
    """What is known of a condition. One that is not NIST's is taken to be like F0."""
    return FOCUS_CONDITIONS.get(condition.upper(), FOCUS_CONDITIONS["F0"])


def condition_of_class(acoustic_class: str) -> str:
    """The plainest focus condition of speech in one of the segmenter's classes."""
    return next(name for name, condition in FOCUS_CONDITIONS.items() if condition.acoustic_class == acoustic_class)


def condition_of_factors(native: bool, fidelity: str, mode: str, background: Collection[str]) -> str:
    """NIST's table, from LDC's annotations. `background` holds those of music, speech and other that are on."""
    if not native:
        return "F5" if (fidelity, mode) == ("high", "planned") and not background else "FX"
    if fidelity != "high":
        return "FX" if background else "F2"
    if "music" in background:
        return "F3" if len(background) == 1 else "FX"
    return "F4" if background else {"planned": "F0", "spontaneous": "F1"}.get(mode, "FX")
