"""The audio of the corpora that we make."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from recognizer.data.audio import RATE, Track, read_audio
from recognizer.data.corpus import channel_numbers
from recognizer.data.readers.annotations import Annotation


def write_flac(folder: Path, recording: str, channels: Sequence[np.ndarray]) -> Path:
    """16 bits, turned down as a whole if it would clip."""
    samples, path = np.stack(channels, axis=1), folder / f"{recording}.flac"
    try:
        soundfile.write(path, samples / np.abs(samples).max(initial=1.0), RATE, "PCM_16")
    except soundfile.LibsndfileError as error:
        raise OSError(f"cannot write {path.name}: {error.error_string}") from None
    return path


def with_track(annotations: Sequence[Annotation], track: Track, folder: Path) -> list[Annotation]:
    """The annotations, each with one track of its audio as a new file: a corpus has no way to name a track."""
    sharing: dict[tuple[str, Path], list[Annotation]] = {}
    for annotation in annotations:
        if annotation.audio:
            sharing.setdefault((annotation.turns[0].recording, annotation.audio), []).append(annotation)
    moved: list[Annotation] = []
    for (recording, audio), group in sharing.items():
        numbers = channel_numbers([turn for annotation in group for turn in annotation.turns], group[0].file).values()
        channels = [None] if None in numbers else range(1 + max(number or 0 for number in numbers))
        path = write_flac(folder, recording, [read_audio(audio, channel, track) for channel in channels])
        moved += [replace(annotation, audio=path) for annotation in group]
    return moved
