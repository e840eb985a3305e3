"""Simulated conditions: put clean speech in a room, over music or noise, down a telephone line, through a codec.

    sources = Sources.from_folders(music="train/music", noise="train/noise")
    degraded = simulate(samples, Condition(music=10, codec="gsm"), sources, seed=7)

The effects apply in the order in which a broadcast meets them, which is that of `Condition`'s fields. The result is
as long as the input and not delayed, so reference times still hold. Each effect draws from its own random stream:
with one seed, an utterance meets the same music at every signal-to-noise ratio, whatever else is switched on.

Speed is changed by torchaudio. Convolution is SciPy's, which is several times as fast as torchaudio's on the CPU.
"""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator
lazy import soundfile
lazy import torch
lazy from scipy import ndimage, signal

from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import audio_files
from scoring.files import InputError, StrPath
lazy from recognizer.front_end.power import frame_power

Codec = Literal["mulaw", "alaw", "gsm", "mp3", "opus"]
TELEPHONE_BAND = (300.0, 3400.0)
TALKERS = 6  # in babble
_DECIBELS = 120  # the largest ratio or gain
_FRAME = RATE // 50
_ANTI_ALIASING: dict[str, Any] = {  # a sinc of 10 zero crossings a side, cut off at the lower Nyquist frequency
    "resampling_method": "sinc_interp_kaiser",
    "beta": 5.0,
    "lowpass_filter_width": 10,
    "rolloff": 1.0,
}
_CODECS: dict[Codec, dict[str, Any]] = {
    "mulaw": {"samplerate": 8000, "format": "WAV", "subtype": "ULAW"},  # G.711
    "alaw": {"samplerate": 8000, "format": "WAV", "subtype": "ALAW"},  # G.711
    "gsm": {"samplerate": 8000, "format": "WAV", "subtype": "GSM610"},  # full rate, 13 kbit/s
    "mp3": {"samplerate": RATE, "format": "MP3", "compression_level": 0.8},  # about 28 kbit/s
    "opus": {"samplerate": RATE, "format": "OGG", "subtype": "OPUS", "compression_level": 0.93},  # about 24 kbit/s
}


class Condition(BaseModel):
    """What happens to the speech; the default is nothing. In TOML: `{music = 10, codec = "gsm"}`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    room: bool = Field(False, description="convolve with an impulse response")
    music: float | None = Field(None, ge=-_DECIBELS, le=_DECIBELS, description="speech-to-music ratio, dB")
    noise: float | None = Field(None, ge=-_DECIBELS, le=_DECIBELS, description="speech-to-noise ratio, dB")
    babble: float | None = Field(None, ge=-_DECIBELS, le=_DECIBELS, description="speech-to-babble ratio, dB")
    compression: float = Field(1.0, ge=1, description="ratio of the dynamic-range compressor")
    band: tuple[float, float] | None = Field(None, description="lowest and highest frequency kept, Hz")
    codec: Codec | None = Field(None, description="mulaw, alaw and gsm keep 300 to 3400 Hz unless `band` is given")
    gain: float = Field(0.0, ge=-_DECIBELS, le=_DECIBELS, description="dB; what passes full scale is clipped")

    @field_validator("band")
    @classmethod
    def _band_is_in_range(cls, band: tuple[float, float] | None) -> tuple[float, float] | None:
        if band and not 0 <= band[0] < band[1] <= RATE / 2:
            raise ValueError(f"a band is [low, high] in Hz, with 0 <= low < high <= {RATE // 2}")
        return band

    @property
    def telephone(self) -> bool:
        """Whether nothing is left above 4 kHz."""
        return _is_telephone_codec(self.codec) or (self.band is not None and self.band[1] <= 4000)

    def __str__(self) -> str:
        """A name for tables, such as `music=10 codec=gsm`."""
        names = []
        for key, value in self.model_dump(exclude_defaults=True).items():
            parts = value if isinstance(value, tuple) else (value,)
            text = "-".join(part if isinstance(part, str) else f"{part:g}" for part in parts)
            names.append(key if value is True else f"{key}={text}")
        return " ".join(names) or "clean"


class AudioFolder(Sequence[np.ndarray]):
    """The recordings under a folder in the order of their names, each decoded when it is first drawn."""

    def __init__(self, folder: StrPath) -> None:
        if not Path(folder).is_dir():
            raise InputError("no such folder", folder)
        self.paths = audio_files(folder)
        if not self.paths:
            raise InputError("the folder holds no recordings", folder)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return _decoded(self.paths[index], self.paths[index].stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _decoded(path: Path, _modified: int) -> np.ndarray:
    samples = read_audio(path)
    if not samples.any():
        raise InputError("holds no sound to simulate a condition with", path)
    return samples


@dataclass(frozen=True)
class Sources:
    """The 16 kHz recordings that conditions draw on. Babble is mixed from `speech`."""

    music: Sequence[np.ndarray] = ()
    noise: Sequence[np.ndarray] = ()
    rooms: Sequence[np.ndarray] = ()
    speech: Sequence[np.ndarray] = ()

    @classmethod
    def from_folders(cls, **folders: StrPath | None) -> Self:
        """Takes any of music=, noise=, rooms= and speech=."""
        return cls(**{name: AudioFolder(folder) for name, folder in folders.items() if folder is not None})

    def draw(self, kind: str, rng: np.random.Generator) -> np.ndarray:
        choices = getattr(self, kind)
        if not choices:
            raise InputError(f"this condition needs a folder of {kind} recordings, and none was given")
        return choices[rng.integers(len(choices))]


def simulate(samples: np.ndarray, condition: Condition, sources: Sources, seed: int | str = 0) -> np.ndarray:
    """16 kHz `samples` under `condition`, as float32. An utterance's id makes a good seed."""

    def stream(effect: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{effect} {seed}".encode()))

    samples = np.array(samples, dtype=np.float32)
    if not samples.size:
        return samples
    if condition.room:
        samples = reverberate(samples, sources.draw("rooms", stream("room")))
    speech_power = active_power(samples)
    for kind in ("music", "noise", "babble"):
        if (ratio := getattr(condition, kind)) is not None:
            samples += scaled(background(kind, len(samples), sources, stream(kind)), speech_power / 10 ** (ratio / 10))
    if condition.compression > 1:
        samples = compress(samples, condition.compression)
    if band := condition.band or (TELEPHONE_BAND if _is_telephone_codec(condition.codec) else None):
        samples = band_limit(samples, *band)
    if condition.codec:
        samples = through_codec(samples, condition.codec)
    if condition.gain:
        samples = np.clip(samples * 10 ** (condition.gain / 20), -1, 1)
    return samples


def active_power(samples: np.ndarray) -> float:
    """Mean square of the 20 ms frames within 16 dB of the overall mean, so that pauses do not lower a level."""
    powers = _frame_powers(samples)
    return float(powers[powers >= powers.mean() / 40].mean())


def scaled(samples: np.ndarray, power: float) -> np.ndarray:
    """`samples` with a mean square of `power`. Silence stays silent."""
    present = float(np.mean(np.square(samples), dtype=np.float64))
    return samples * (power / present) ** 0.5 if present else samples


def background(kind: str, length: int, sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """`length` samples of music, noise or babble from a random place, looped if the recording is too short."""
    if kind == "babble":
        return np.sum([scaled(background("speech", length, sources, rng), 1) for _ in range(TALKERS)], axis=0)
    recording = sources.draw(kind, rng)
    if len(recording) < length:
        return np.resize(np.roll(recording, rng.integers(len(recording))), length)
    start = rng.integers(len(recording) - length + 1)
    return recording[start : start + length]


def reverberate(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Convolve with an impulse response, keeping the level and the time of the direct sound."""
    direct = int(np.argmax(np.abs(response) >= 0.5 * np.abs(response).max()))
    wet = signal.fftconvolve(samples, response)[direct : direct + len(samples)]
    return scaled(wet, float(np.mean(np.square(samples))))


def change_speed(samples: np.ndarray, speed: Fraction) -> np.ndarray:
    """`samples` played at `speed` times their speed and pitch. The smaller the fraction's terms, the less work."""
    try:
        from torchaudio.functional import resample
    except (OSError, RuntimeError) as error:  # as when PyPI's build, which needs CUDA, meets a torch for the CPU
        cause = f"torchaudio does not fit this torch; install both from the same index ({error})"
        raise InputError(cause) from None
    waveform = torch.from_numpy(samples.copy())
    return resample(waveform, speed.numerator, speed.denominator, **_ANTI_ALIASING).numpy()


def compress(samples: np.ndarray, ratio: float) -> np.ndarray:
    """Divide by `ratio` each dB above a threshold 20 dB under the active level, then restore the level."""
    if not samples.any():
        return samples
    held = ndimage.maximum_filter1d(_frame_powers(samples), 5)
    excess = np.maximum(held / (active_power(samples) / 100), 1)
    gains = ndimage.uniform_filter1d(excess ** ((1 / ratio - 1) / 2), 5)
    gains = np.interp(np.arange(len(samples)), (np.arange(len(gains)) + 0.5) * _FRAME, gains)
    return scaled(samples * gains.astype(np.float32), float(np.mean(np.square(samples))))


def band_limit(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    """A linear-phase filter, 80 dB down from 100 Hz outside the band."""
    edges = [edge for edge in (low, high) if 0 < edge < RATE / 2]
    if not edges:
        return samples
    taps = signal.firwin(401, edges, window=("kaiser", 8.0), pass_zero=low == 0, fs=RATE)
    return signal.oaconvolve(samples, taps.astype(np.float32), mode="same")


def through_codec(samples: np.ndarray, codec: Codec) -> np.ndarray:
    """Encode and decode with libsndfile, the peak at half of full scale, and restore the level."""
    peak = float(np.abs(samples).max())
    if not peak:
        return samples
    step = RATE // _CODECS[codec]["samplerate"]
    padded = np.pad(samples / (2 * peak), (0, RATE // 10))  # a codec needs at least one whole frame
    coded = io.BytesIO()
    soundfile.write(coded, signal.resample_poly(padded, 1, step), **_CODECS[codec])
    coded.seek(0)
    decoded, _ = soundfile.read(coded, dtype="float32")
    return signal.resample_poly(decoded, step, 1)[: len(samples)] * (2 * peak)


def _is_telephone_codec(codec: Codec | None) -> bool:
    return codec is not None and _CODECS[codec]["samplerate"] == 8000


def _frame_powers(samples: np.ndarray) -> np.ndarray:
    return frame_power(np.pad(samples, (0, -len(samples) % _FRAME)), _FRAME).astype(float)
