"""Audio of any kind that FFmpeg decodes, as blocks of mono samples at 16 kHz."""

import math
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from scoring.files import InputError, StrPath, real

RATE = 16000
BLOCK = 30 * RATE
LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS, MOST_HOURS = 2000, 768_000, 64, 100
_JOINED = 1 << 17  # samples of all channels that are resampled at once


def recording_id(path: Path) -> str:
    """The file's name without the extension, and without spaces, at which NIST's formats split their fields."""
    return re.sub(r"[\s\ud800-\udfff]", "_", path.stem)  # a surrogate is a byte of a name that is not UTF-8


def recordings(paths: Iterable[StrPath]) -> dict[str, Path]:
    """Each file under its recording id, in the order of the ids."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        name = recording_id(path)
        if found.setdefault(name, path) != path and real(found[name]) != real(path):
            raise InputError(f"{found[name]} and {path} would both be recording {name!r}; rename one")
    return dict(sorted(found.items()))


def read_audio(path: StrPath, channel: int | None = None) -> np.ndarray:
    """All of `read_blocks` in one array."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, channel)])


def read_blocks(path: StrPath, channel: int | None = None) -> Iterator[np.ndarray]:
    """Yield float32 samples, full scale being 1, up to 30 s at a time.

    `channel` counts from 0. Without it the channels are mixed.
    """
    with _opened(path) as (container, stream):
        for block in _decode(container, stream, path):
            if not np.isfinite(block).all():
                raise InputError("the audio holds samples that are not numbers", path)
            if channel is not None and channel >= len(block):
                raise InputError(f"has {len(block)} channel(s), so no channel {channel + 1}", path)
            yield _mix(block) if channel is None else block[channel]


def duration(path: StrPath) -> float:
    """Seconds: as the file states them, or else by decoding it."""
    with _opened(path) as opened:
        stated = _stated_seconds(*opened)
    return stated or sum(map(len, read_blocks(path))) / RATE


@contextmanager
def _opened(path: StrPath) -> Iterator[tuple[av.container.InputContainer, av.AudioStream]]:
    if not stat.S_ISREG(Path(path).stat().st_mode):
        raise InputError("is a folder or a pipe; give an audio file", path)
    with Path(path).open("rb") as file:
        _check_header(file, path)
        try:
            # No protocol is allowed, so a playlist cannot make FFmpeg open another file or a URL.
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                if not container.streams.audio:
                    raise InputError("holds no audio", path)
                stream = container.streams.audio[0]
                if (coding := stream.codec_context) is None:
                    raise InputError("its audio is in a coding that FFmpeg cannot decode", path)
                if coding.sample_rate:  # some codings tell only once they are decoded
                    _check_limits(coding.sample_rate, coding.channels, _stated_seconds(container, stream), path)
                yield container, stream
        except av.FFmpegError as error:
            raise InputError(f"not audio, or damaged ({error.strerror})", path) from None


def _check_limits(rate: int, channels: int, seconds: float, path: StrPath) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(f"its sample rate is {rate:,} Hz; the limits are {LOWEST_RATE:,} and {HIGHEST_RATE:,}", path)
    if channels > MOST_CHANNELS:
        raise InputError(f"has {channels} channels; the limit is {MOST_CHANNELS}", path)
    if seconds > MOST_HOURS * 3600:
        raise InputError(f"lasts longer than the limit of {MOST_HOURS} hours; split it", path)


def _decode(container: av.container.InputContainer, stream: av.AudioStream, path: StrPath) -> Iterator[np.ndarray]:
    """Blocks of (channels, samples) at 16 kHz."""
    samples = 0
    # A broadcast can change its rate or its channels midway.
    for (rate, channels, *_), frames in groupby(container.decode(stream), _form):
        _check_limits(rate, channels, 0, path)
        resampler = av.AudioResampler("fltp", rate=RATE, frame_size=BLOCK)
        for frame in chain(_joined(frames, _JOINED // channels), [None]):
            for block in resampler.resample(frame):
                samples += block.samples
                _check_limits(rate, channels, samples / RATE, path)
                yield block.to_ndarray()
    heard, promised = samples / RATE, _stated_seconds(container, stream)
    if heard < 0.98 * promised - 0.2:
        raise InputError(f"truncated: it should last {promised:.1f} s and ends at {heard:.1f} s", path)


def _form(frame: av.AudioFrame) -> tuple[int, int, str, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.layout.name, frame.format.name


def _joined(frames: Iterable[av.AudioFrame], samples: int) -> Iterator[av.AudioFrame]:
    """So many samples at a time: a call to the resampler costs more than a codec's short frame does."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= samples and (joined := queue.read()):
            yield joined
    if joined := queue.read():
        yield joined


def _stated_seconds(container: av.container.InputContainer, stream: av.AudioStream) -> float:
    """The length that the file declares, or 0 where FFmpeg only guesses it from the bit rate."""
    guessed = {"aac", "ac3", "eac3", "amr", "mpeg", "mpegts"}
    if container.format.name in guessed or (container.format.name == "mp3" and not stream.start_time):
        return 0.0  # an MP3 with a length header also declares its encoder's delay
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):  # Matroska's
        end = 3600 * float(clock[1]) + 60 * float(clock[2]) + float(clock[3])
        return end - float((stream.start_time or 0) * (stream.time_base or 0))
    return float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0


def _check_header(file: BinaryIO, path: StrPath) -> None:
    """Refuse what FFmpeg would misread in silence: an unknown SPHERE coding, or WAV, SPHERE or Ogg cut short."""
    head = file.read(1024)
    size = file.seek(0, 2)
    cut = False
    if head.startswith(b"NIST_1A"):
        fields = dict(re.findall(r"^(\w+) -\w+ (.*?)\s*$", head.decode("latin-1"), re.MULTILINE))
        coding = fields.get("sample_coding", "pcm")
        if "," in coding and not coding.startswith("pcm,embedded-shorten"):
            raise InputError(f"SPHERE coding {coding!r} is not supported; convert it with `sph2pipe -p -f wav`", path)
        counts = [fields.get(name, "") for name in ("sample_count", "channel_count", "sample_n_bytes")]
        cut = "," not in coding and all(map(str.isdecimal, counts)) and size < math.prod(map(int, counts))
    elif head.startswith(b"RIFF"):
        promised = int.from_bytes(head[4:8], "little")
        cut = size < promised < 0x7FFF0000  # a file written to a pipe declares a huge size
    elif head.startswith(b"OggS"):
        file.seek(max(0, size - 65536))
        page = file.read().rpartition(b"OggS\0")[2]  # from the flags on; 21 bytes later come the segment sizes
        cut = len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    if cut or not size:
        raise InputError("truncated: the file ends before its audio does" if size else "the file is empty", path)
    file.seek(0)


def _mix(block: np.ndarray) -> np.ndarray:
    """The mean of the channels, after turning over any that would cancel the loudest one, second by second."""
    if len(block) == 1:
        return block[0]
    mixed = []
    for second in np.split(block, range(RATE, block.shape[1], RATE), axis=1):
        products = second @ second.T
        levels = np.sqrt(products.diagonal())
        opposed = products[levels.argmax()] < -0.7 * levels * levels.max()
        signs = np.where(opposed == opposed[0], 1, -1).astype(np.float32)
        mixed.append(signs @ second / len(block))
    return np.concatenate(mixed)
