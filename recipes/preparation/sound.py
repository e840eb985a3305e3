"""The audio of the corpora that we make."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from recognizer.data.audio import RATE


def write_flac(folder: Path, recording: str, channels: Sequence[np.ndarray]) -> Path:
    """16 bits, turned down as a whole if it would clip."""
    samples, path = np.stack(channels, axis=1), folder / f"{recording}.flac"
    try:
        soundfile.write(path, samples / np.abs(samples).max(initial=1.0), RATE, "PCM_16")
    except soundfile.LibsndfileError as error:
        raise OSError(f"cannot write {path.name}: {error.error_string}") from None
    return path
