"""Resample and mix a track's frames into blocks."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import av
import numpy as np

from recognizer.data.audio.clock import Clock
from recognizer.data.audio.container import (
    has_hole,
    opened,
    origin_of,
    start_of,
    stated_seconds,
    truncation,
    unread_share,
)
from recognizer.data.audio.packets import Decoder
from recognizer.data.audio.report import Loss, Report
from recognizer.data.audio.tracks import Track, choose_track, describe_choice
from scoring.files import InputError, StrPath

RATE = 16000
BLOCK = 30 * RATE
LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS, MOST_HOURS = 2000, 768_000, 64, 100
_JOINED = 1 << 14  # samples of all channels that are resampled at once; larger buffers cost more than they save
_LOUDEST, _LOUDEST_LOSSY = 1e12, 4.0  # times full scale; some programs write floats on the scale of integers
_MUTED = RATE // 20  # samples that are silenced together
_SURROUND = re.compile(r"\d+\.\d.*|quad.*|hexagonal|octagonal")  # FFmpeg's names for layouts of loudspeakers


def read_audio(path: StrPath, channel: int | None = None, track: Track = None) -> np.ndarray:
    """All of `read_blocks` in one array."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, channel, track)])


def read_blocks(path: StrPath, channel: int | None = None, track: Track = None) -> Iterator[np.ndarray]:
    """Yield the blocks of a `Reading`, and then log its report."""
    reading = Reading(path, channel, track)
    yield from reading
    reading.report.log(path)


def duration(path: StrPath, track: Track = None) -> float:
    """The seconds that `read_blocks` gives. Headers know nothing of damage, so this decodes the file."""
    return sum(map(len, read_blocks(path, track=track))) / RATE


class Reading:
    """Iterate for float32 samples, full scale being 1, up to 30 s at a time.

    `channel` counts from 0. Without it the channels are mixed.
    """

    def __init__(self, path: StrPath, channel: int | None = None, track: Track = None) -> None:
        self.path, self.channel, self.track = path, channel, track
        self._report: Report | None = None

    @property
    def report(self) -> Report:
        """What the file turned out to hold. It is read to the end for this, unless it has been already."""
        if self._report is None:
            deque(self, maxlen=0)
        assert self._report is not None
        return self._report

    def __iter__(self) -> Iterator[np.ndarray]:
        with opened(self.path) as container:
            tracks = container.streams.audio
            track = choose_track(tracks, self.track, self.path)
            choice = describe_choice(tracks, track) if self.track is None else ""
            rate, channels = track.codec_context.sample_rate, track.codec_context.channels
            if rate:  # some codings tell only once they are decoded
                self._check_form(rate, channels)
            self._check_length(stated_seconds(container, track))
            decoder, clock = Decoder(container, track, self.path), Clock(origin_of(container, track), start_of(track))
            samples, is_silent = 0, True
            loudest = _LOUDEST if track.codec_context.codec.lossless else _LOUDEST_LOSSY
            for block in self._resampled(clock.place(decoder), channels):
                if not (peak := max(block.max(), -block.min())) <= loudest:
                    clock.losses += _mute_blasts(block, loudest, samples)
                samples, is_silent = samples + len(block), is_silent and not peak
                self._check_length(samples / RATE)
                yield block
            if not (samples or rate):
                raise InputError("not audio, or damaged (nothing in it can be decoded)", self.path)
            seconds = samples / RATE
            cut = truncation(container, track, seconds, self.path)
            if decoder.stop and not cut:
                cut = f"nothing can be read after {seconds:.1f} s ({decoder.stop})"
            if decoder.lost and not cut:
                clock.losses.append(Loss(seconds, decoder.lost))
            resets = () if container.format.name == "ogg" else tuple(clock.resets)  # each link of a chain starts at 0
            unread = unread_share(container, decoder.end)
            is_holed = bool(cut) and has_hole(container, self.path, any(loss.start for loss in clock.losses))
            self._report = Report(seconds, is_silent, tuple(clock.losses), resets, unread, choice, cut, is_holed)

    def _resampled(self, placed: Iterable[Any], most_channels: int) -> Iterator[np.ndarray]:
        """Mono blocks at 16 kHz, from frames and seconds of silence."""
        for form, run in groupby(placed, _form):  # a broadcast can change its rate or its channels midway
            if form is None:
                silence = round(sum(run) * RATE)
                yield from (np.zeros(min(left, BLOCK), np.float32) for left in range(silence, 0, -BLOCK))
                continue
            rate, layout, _ = form
            channels = layout.nb_channels
            most_channels = max(most_channels, channels)
            self._check_form(rate, most_channels)
            channel = self.channel if self.channel is not None and self.channel < channels else None
            if channel is None and _SURROUND.fullmatch(layout.name):
                resampler = av.AudioResampler("fltp", "mono", RATE, BLOCK, {"rematrix_maxval": "1"})
            else:
                resampler = av.AudioResampler("fltp", rate=RATE, frame_size=BLOCK)
            for frame in chain(_joined(run, _JOINED // channels), [None]):
                for block in resampler.resample(frame):
                    planes = [np.frombuffer(memoryview(plane), np.float32, block.samples) for plane in block.planes]
                    yield _mix(planes) if channel is None else planes[channel]

    def _check_form(self, rate: int, channels: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            limits = f"the limits are {LOWEST_RATE:,} and {HIGHEST_RATE:,}"
            raise InputError(f"its sample rate is {rate:,} Hz; {limits}", self.path)
        if channels > MOST_CHANNELS:
            raise InputError(f"has {channels} channels; the limit is {MOST_CHANNELS}", self.path)
        if self.channel is not None and self.channel >= channels:
            raise InputError(f"has {channels} channel(s), so no channel {self.channel + 1}", self.path)

    def _check_length(self, seconds: float) -> None:
        if seconds > MOST_HOURS * 3600:
            raise InputError(f"lasts longer than the limit of {MOST_HOURS} hours; split it", self.path)


def _form(frame: av.AudioFrame | float) -> tuple[int, av.AudioLayout, str] | None:
    """The rate, layout and sample format, which one resampler needs to stay the same; None for a silence."""
    return None if isinstance(frame, float) else (frame.sample_rate, frame.layout, frame.format.name)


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


def _mute_blasts(block: np.ndarray, loudest: float, first: int) -> list[Loss]:
    """Silence what is too loud to be sound, or is no number. Damage may decode as a blast that would set the level."""
    starts = np.unique(np.flatnonzero(~(abs(block) <= loudest)) // _MUTED * _MUTED).tolist()
    for start in starts:
        block[start : start + _MUTED] = 0
    return [Loss((first + start) / RATE, _MUTED / RATE) for start in starts]


@np.errstate(invalid="ignore", over="ignore")  # samples that are not numbers are dealt with afterwards
def _mix(channels: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of the channels, after turning over any that would cancel the loudest one, second by second."""
    if len(channels) == 1:
        return channels[0]
    mixed = np.empty_like(channels[0])
    for first in range(0, len(mixed), RATE):
        second = np.array([channel[first : first + RATE] for channel in channels])
        products = second @ second.T
        levels = np.sqrt(products.diagonal())
        opposed = products[levels.argmax()] < -0.7 * levels * levels.max()
        signs = np.where(opposed == opposed[0], 1, -1).astype(np.float32)
        mixed[first : first + RATE] = signs @ second / len(channels)
    return mixed
