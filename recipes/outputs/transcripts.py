"""A transcript as CTM, SubRip, WebVTT, JSON or text, chosen by the file's extension."""

import json
from pathlib import Path

from recipes.outputs.readable import format_paragraphs, format_subrip, format_webvtt
from recipes.transcripts import Transcript, Utterance
from scoring.dispatch import Format, write_result
from scoring.files import StrPath
from scoring.formats.ctm import format_ctm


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
    ".srt": Format(format_subrip, holds_several=False),
    ".vtt": Format(format_webvtt, holds_several=False),
    ".txt": Format(format_paragraphs, holds_several=False),
}


def write_transcript(path: StrPath, transcript: Transcript) -> list[Path]:
    """Returns the files written. Captions and text hold one recording, so several go to `NAME.RECORDING.srt`."""
    return write_result(path, FORMATS, transcript, transcript.by_recording(), transcript.failures)
