"""Transcripts in JSON.

hub4            {"format": 1, "recordings": [{"id", "channel", "segments": [{"speaker", "words": [...]}]}]}
Whisper         {"text", "segments": [{"start", "end", "text", "words": [{"word", "start", "end"}]}]}
whisper.cpp     {"transcription": [{"offsets": {"from", "to"}, "text"}]}, in milliseconds
transformers    {"text", "chunks": [{"timestamp": [start, end], "text"}]}
NeMo            a line for each utterance: {"audio_filepath", "text", "pred_text"}, and perhaps "offset"
SegLST          [{"session_id", "speaker", "start_time", "end_time", "words"}], as MeetEval and CHiME write it
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scoring.files import InputError, StrPath
from scoring.formats.columns import Row, passages_of, text_column
from scoring.formats.ctm import Word
from scoring.formats.fields import lines, number, seconds
from scoring.formats.passages import Passage

_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_SEGMENT_KEYS = ("text", "start", "end", "speaker")


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def looks_like_manifest(text: str) -> bool:
    """Whether the first line is a whole object that names its audio, or has another such line after it."""
    first, _, rest = text.strip().partition("\n")
    is_whole = first.startswith('{"') and first.rstrip().endswith("}")
    return is_whole and ('"audio_filepath"' in first or rest.lstrip().startswith("{"))


def _loaded(text: str, path: StrPath | None, line: int | None = None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg.lower()}", path, line or error.lineno) from None
    except RecursionError, ValueError:
        raise InputError("this JSON is nested too deeply, or has a number too long, to be read", path, line) from None


@contextmanager
def _layout_of(writer: str, path: StrPath | None) -> Iterator[None]:
    """Report a missing key or a value of the wrong type as a fault of the file."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else "a value is of another kind"
        raise InputError(f"this looks like the JSON of {writer}, but {fault}", path) from None


def parse_manifest(text: str, path: StrPath | None = None, is_hypothesis: bool = False) -> list[Passage]:
    rows = [Row(line, _loaded(record, path, line)) for line, record in lines(text)]
    if faulty := [row for row in rows if not isinstance(row.cells, dict)]:
        raise InputError("each line of a manifest is one JSON object", path, faulty[0].line)
    return passages_of(rows, path, is_hypothesis)


def parse_json(text: str, path: StrPath | None = None, is_hypothesis: bool = False) -> list[Passage]:
    """Any of the layouts above but NeMo's; a list of rows with named columns; or `{id: text}`."""
    document = _loaded(text, path) if text.strip() else []
    if isinstance(document, list) and all(isinstance(row, dict) for row in document):
        return passages_of([Row(None, row) for row in document], path, is_hypothesis)
    if not isinstance(document, dict):
        raise InputError("this is JSON, but not a transcript: it holds no objects", path)
    if "recordings" in document:
        with _layout_of("hub4", path):
            return [passage for recording in document["recordings"] for passage in _ours(recording, path)]
    if any(isinstance(document.get(key), list) and document[key] for key in ("segments", "transcription", "chunks")):
        with _layout_of("Whisper", path):
            return [passage for passage in _whispers(document, path) if passage.text]
    if column := text_column(document, is_hypothesis):
        return passages_of([Row(None, {column: document[column] or ""})], path)
    if all(isinstance(words, str) for words in document.values()) or document.get("segments") == []:
        return [Passage(words, recording=name) for name, words in document.items() if "segments" not in document]
    cause = "this is JSON, but not Whisper's, hub4's or a manifest"
    raise InputError(f"{cause}: its keys are {', '.join(list(document)[:10])}", path)


def _ours(recording: dict[str, Any], path: StrPath | None) -> Iterator[Passage]:
    name, channel = str(recording["id"]), str(recording["channel"])
    yield Passage("", recording=name, channel=channel)  # so that a recording with no words is not taken for missing
    for segment in recording["segments"]:
        words = []
        for word in segment["words"]:
            start, end = (seconds(str(word[key]), f"{key} time", path, None) for key in ("start", "end"))
            duration = round(end - start, 6)
            words.append(Word(name, channel, start, duration, word["word"].strip(), _confidence(word, path)))
        if words:
            text, speaker = " ".join(word.text for word in words), str(segment.get("speaker") or "")
            yield Passage(text, words[0].start, words[-1].end, name, channel, speaker, words=tuple(words))


def _confidence(word: dict[str, Any], path: StrPath | None) -> float | None:
    value = next((word[key] for key in ("confidence", "probability", "score") if word.get(key) is not None), None)
    return None if value is None else number(str(value), "confidence", path, None)


def _whispers(document: dict[str, Any], path: StrPath | None) -> list[Passage]:
    """A passage for each word where the words add up to their segment's text, and else for each segment."""
    parts = [part for segment in _segments(document) for part in _words(segment) or [segment]]
    rows = [Row(None, {key: part[key] for key in _SEGMENT_KEYS if key in part}) for part in parts]
    both = zip(passages_of(rows, path), parts, strict=True)
    return [passage._replace(confidence=_confidence(part, path)) for passage, part in both]


def _segments(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if document.get("segments"):
        yield from document["segments"]
    elif document.get("chunks"):
        for chunk in document["chunks"]:
            yield chunk | dict(zip(("start", "end"), chunk["timestamp"], strict=False))
    else:
        for segment in document["transcription"]:
            yield segment | {"start": segment["offsets"]["from"] / 1000, "end": segment["offsets"]["to"] / 1000}


def _words(segment: dict[str, Any]) -> list[dict[str, Any]]:
    """The words of a segment. Whisper times the pieces of `$3.50` or `love-making` apart; they are joined again."""
    pieces = segment.get("words") or []
    texts = [piece.get("word", piece.get("text", "")).strip() for piece in pieces]
    whole_words = segment["text"].split()
    if "".join(texts) != "".join(whole_words):
        return []
    words, remaining = [], iter(zip(pieces, texts, strict=True))
    for whole in whole_words:
        first, text = last, _ = next(remaining)
        while len(text) < len(whole):
            last, more = next(remaining)
            text += more
        if text != whole:
            return []
        words.append({"speaker": segment.get("speaker")} | first | {"text": whole, "end": last.get("end")})
    return words
