"""A transcript as CTM, SubRip, WebVTT, JSON or text, chosen by the file's extension."""

import html
import json
from collections.abc import Iterator
from pathlib import Path

from recipes.transcripts import Transcript, Utterance
from scoring.dispatch import Format, write_result
from scoring.files import StrPath
from scoring.formats.ctm import Word, format_ctm

_CAPTION_LETTERS, _CAPTION_SECONDS, _CAPTION_GAP = 42, 6.0, 0.7


def _captions(transcript: Transcript, comma: str) -> Iterator[tuple[str, str]]:
    """Each caption's times and text: one line of one turn, broken at long pauses."""

    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{comma}{milliseconds % 1000:03}"

    def fits(line: list[Word], word: Word) -> bool:
        short = sum(len(other.text) + 1 for other in line) + len(word.text) <= _CAPTION_LETTERS
        return short and word.end - line[0].start <= _CAPTION_SECONDS and word.start - line[-1].end <= _CAPTION_GAP

    lines: list[list[Word]] = []
    for utterance in transcript.utterances:
        for number, word in enumerate(utterance.words):
            if not number or not fits(lines[-1], word):
                lines.append([])
            lines[-1].append(word)
    for line in sorted(lines, key=lambda line: line[0].start):
        text = html.escape(" ".join(word.text for word in line), quote=False)
        yield f"{clock(line[0].start)} --> {clock(line[-1].end)}", text


def _srt(transcript: Transcript) -> str:
    return "".join(f"{n}\n{times}\n{text}\n\n" for n, (times, text) in enumerate(_captions(transcript, ","), 1))


def _vtt(transcript: Transcript) -> str:
    return "WEBVTT\n\n" + "".join(f"{times}\n{text}\n\n" for times, text in _captions(transcript, "."))


def _text(transcript: Transcript) -> str:
    turns = sorted(transcript.utterances, key=lambda utterance: utterance.segment.start)
    return "".join(" ".join(word.text for word in turn.words) + "\n" for turn in turns if turn.words)


def _json(transcript: Transcript) -> str:
    def turn(utterance: Utterance) -> dict[str, object]:
        segment = utterance.segment
        return {
            "start": round(segment.start, 2),
            "end": round(segment.end, 2),
            "class": segment.kind,
            "speaker": segment.speaker,
            "sex": segment.sex,
            "condition": utterance.condition or None,
            "text": " ".join(word.text for word in utterance.words),
            "words": [
                {"word": w.text, "start": w.start, "end": round(w.end, 2), "confidence": w.confidence}
                for w in utterance.words
            ],
        }

    turns: dict[tuple[str, str], list[object]] = {key: [] for key in transcript.recordings}
    for utterance in transcript.utterances:
        turns[utterance[:2]].append(turn(utterance))
    recordings = [{"id": name, "channel": channel, "segments": said} for (name, channel), said in turns.items()]
    return json.dumps({"format": 1, "recordings": recordings}, ensure_ascii=False, indent=1) + "\n"


FORMATS: dict[str, Format[Transcript]] = {
    ".ctm": Format(lambda transcript: format_ctm(transcript.words), holds_several=True),
    ".json": Format(_json, holds_several=True),
    ".srt": Format(_srt, holds_several=False),
    ".vtt": Format(_vtt, holds_several=False),
    ".txt": Format(_text, holds_several=False),
}


def write_transcript(path: StrPath, transcript: Transcript) -> list[Path]:
    """Returns the files written. Captions and text hold one recording, so several go to `NAME.RECORDING.srt`."""
    return write_result(path, FORMATS, transcript, transcript.by_recording(), transcript.failures)
