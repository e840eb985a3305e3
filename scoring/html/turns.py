"""What the page's script needs of each turn."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scoring.diagnostics import Diagnosis
from scoring.diagnostics.labels import headings
from scoring.html.contents import Scored, span_of
from scoring.results import Alignment


def alignments(system: Scored, folder: Path) -> Mapping[str, Any]:
    """Words are joined by blanks, which no word holds, and their times are in centiseconds."""
    result = system.result
    channels = {key: n for n, key in enumerate(dict.fromkeys((t.recording, t.channel) for t in result.turns))}
    spelling = {name.casefold(): name for name, counts in result.by_label.items() if counts.turns < result.total.turns}

    def record(turn: Alignment) -> dict[str, Any]:
        words = turn.hypothesis_words or [None] * len(turn.edits)
        timed = [heard or said for heard, said in zip(words, turn.reference_words or words, strict=True)]
        return {
            "id": turn.id,
            "speaker": turn.speaker,
            "channel": channels[turn.recording, turn.channel],
            "span": (span := span_of(turn)) and [round(time, 2) for time in span],
            "labels": [spelling[name.casefold()] for name in turn.labels if name.casefold() in spelling],
            "edits": turn.edits,
            "said": " ".join(turn.reference),
            "heard": " ".join(turn.hypothesis),
            "starts": [word and round(100 * word.start) for word in timed] if span else [],
            "sure": [w and w.confidence and round(w.confidence, 2) for w in words] if confident else [],
        }

    links = {channel: _link(file, folder) for channel, file in system.material.audio.items()}
    confident = result.has_confidences
    return {
        "name": result.name,
        "unit": result.unit,
        "channels": [{"recording": key[0], "name": key[1], "link": links.get(key)} for key in channels],
        "labels": [[name, heading] for name, heading in headings(result).items() if name.casefold() in spelling],
        "turns": list(map(record, result.turns)),
    }


def _link(file: Path, folder: Path) -> str:
    """Relative, so that the report and the audio can move together."""
    file = file.resolve()
    if file.anchor != folder.anchor:
        return file.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(file, folder)).as_posix()))


def phone_examples(diagnosis: Diagnosis) -> dict[str, list[tuple[int, int]]]:
    """Where each phone was substituted or deleted, commonest first: the turn's number, and the word's in the turn."""
    numbers = {turn.id: number for number, turn in enumerate(diagnosis.result.turns)}
    examples: dict[str, list[tuple[int, int]]] = {}
    for word, said, heard, score in diagnosis.phones:
        if said and word.ref and score.error != "C":
            place = numbers[word.turn.turn], word.ref.position - 1
            examples.setdefault(f"{said.phone} → {heard.phone if heard else '*'}", []).append(place)
    return dict(sorted(examples.items(), key=lambda item: -len(item[1])))
