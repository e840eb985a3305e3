"""One recording's transcript for people to read: SubRip and WebVTT captions, and paragraphs of text."""

import html
from itertools import chain, groupby

from recipes.transcripts import Transcript, Utterance
from recognizer.words.captions import MOST_SECONDS, Caption, Speech, captions_of, paragraphs_of
from scoring.formats.ctm import Word

_MUSIC, _SHORTEST_MUSIC = "[music]", 4.0  # seconds
_NOT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()\u2216")


def _speeches(transcript: Transcript) -> list[Speech]:
    """Neighbouring turns of one speaker are joined. Where there are several channels, each has speakers of its own."""
    turns = [turn for turn in transcript.utterances if turn.words]
    has_channels = len({turn.channel for turn in turns}) > 1

    def speaker(turn: Utterance) -> str:
        name = " ".join((turn.segment.speaker or "").split())
        return f"{name} {turn.channel}".strip() if has_channels else name

    parts = [Speech(speaker(turn), turn.words) for turn in turns]
    for segment in chain(*transcript.music.values()):
        if (seconds := segment.end - segment.start) >= _SHORTEST_MUSIC:
            parts.append(Speech("", [Word("", "", segment.start, min(seconds, MOST_SECONDS), _MUSIC)]))
    parts.sort(key=lambda part: part.words[0].start)
    return [
        Speech(name, sorted((word for part in group for word in part.words), key=lambda word: word.start))
        for name, group in groupby(parts, lambda part: part.speaker)
    ]


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}.{milliseconds % 1000:03}"


def _times(caption: Caption) -> str:
    return f"{_clock(caption.start)} --> {_clock(caption.end)}"


def format_subrip(transcript: Transcript) -> str:
    """SubRip has no escapes, so what a player would take for markup is written with other brackets."""
    return "".join(
        f"{number}\n{_times(caption).replace('.', ',')}\n{'\n'.join(caption.lines).translate(_NOT_MARKUP)}\n\n"
        for number, caption in enumerate(captions_of(_speeches(transcript), named=True), 1)
    )


def format_webvtt(transcript: Transcript) -> str:
    cues = []
    for caption in captions_of(_speeches(transcript), named=False):
        voice = f"<v {html.escape(caption.speaker, quote=False)}>" if caption.speaker else ""
        cues.append(f"{_times(caption)}\n{voice}{html.escape('\n'.join(caption.lines), quote=False)}\n\n")
    return "WEBVTT\n\n" + "".join(cues)


def format_paragraphs(transcript: Transcript) -> str:
    """Each is `SPEAKER: [00:01:05] words`."""
    paragraphs = []
    for speech in _speeches(transcript):
        for speaker, words in paragraphs_of(speech):
            label = f"{speaker}: " if speaker else ""
            paragraphs.append(f"{label}[{_clock(words[0].start)[:-4]}] {' '.join(word.text for word in words)}\n")
    return "\n".join(paragraphs)
