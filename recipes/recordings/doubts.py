"""A recogniser that knows one language gives words for any other too, but with confidences far below its usual."""

import logging
from statistics import fmean

from recipes.transcripts import Transcript
from scoring.formats.ctm import Word

_ENOUGH_WORDS = 30  # a few hard words prove nothing


def note_doubts(transcript: Transcript, doubtful_below: float) -> None:
    """One line for each recording whose mean confidence is that low, or else in which some speakers' is."""
    for recording, part in transcript.by_recording().items():
        by_speaker: dict[str | None, list[Word]] = {}
        for turn in part.utterances:
            by_speaker.setdefault(turn.segment.speaker, []).extend(turn.words)
        if _is_doubtful([word for words in by_speaker.values() for word in words], doubtful_below):
            whose = "its words"
        elif names := [name for name, words in by_speaker.items() if name and _is_doubtful(words, doubtful_below)]:
            whose = f"the words of {', '.join(names)}"
        else:
            continue
        advice = "%s: %s are doubtful: the speech is unclear, or in another language; --system transducer knows 25"
        logging.getLogger("hub4").warning(advice, recording, whose)


def _is_doubtful(words: list[Word], doubtful_below: float) -> bool:
    confidences = [word.confidence for word in words if word.confidence is not None]
    return len(confidences) >= _ENOUGH_WORDS and fmean(confidences) < doubtful_below
