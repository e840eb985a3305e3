"""Decode a track packet by packet, so that a damaged packet costs only itself."""

import errno
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard

from recognizer.data.audio.container import bytes_at, next_ogg_link, opened_as
from scoring.files import InputError, StrPath

_BARE = {"mp3", "aac", "ac3", "eac3"}  # formats that are a run of frames, with no timestamps
_TAGS = (b"ID3", b"TAG", b"APE", b"LYR")
_CLEAN_STARTS = (b"\xff", b"\x0b", b"\0\0\0")  # a frame's sync word, or padding
_SHORTEST_SEARCH = 1024  # bytes that a demuxer passes, at the least, before it asks to be called again
_SHORTEST_RUN = 0.25  # seconds; in bytes that are not audio, a packet now and then decodes by chance


class Decoded(NamedTuple):
    frame: av.AudioFrame
    seconds: float
    time: float | None  # its timestamp, in seconds
    lost: float  # an estimate of the seconds just before it that could not be decoded
    is_suspect: bool  # whether the container saw a break in its packet


class Decoder:
    """Iterate once for the frames. The attributes then say how the track ended."""

    def __init__(self, container: InputContainer, track: av.AudioStream, path: StrPath) -> None:
        self._container, self._track, self._path = container, track, path
        self.lost = 0.0  # seconds, since the last frame
        self.stop = ""  # why the container could be read no further
        self.end = 0  # the byte after the last packet that was decoded
        self._seconds, self._bytes = 0.0, 0  # decoded so far
        self._is_joined = False

    def __iter__(self) -> Iterator[Decoded]:
        name = self._container.format.name
        # FLAC that has lost its header has lost the unit of its timestamps.
        is_bare = name in _BARE or (name == "flac" and not self._track.codec_context.extradata)
        cause, last_failure, is_audio = "", 0.0, False
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                is_audio = is_audio or self._seconds - last_failure >= _SHORTEST_RUN
                cause, last_failure = error.strerror or "cannot be decoded", self._seconds
                if not (is_bare and self.lost):  # there, junk is cut into packets at random
                    self.lost += _seconds_of(packet)
                continue
            if (position := packet.pos) is not None:
                if is_bare and position > self.end:
                    self._skip(position - self.end, packet)
                size = packet.size
                self._bytes, self.end = self._bytes + size, position + size
            for frame in frames:
                seconds = frame.samples / frame.sample_rate
                yield Decoded(frame, seconds, None if is_bare else frame.time, self.lost, packet.is_corrupt)
                self._seconds += seconds
                self.lost = 0.0
        if (cause or self.stop) and not is_audio and self._seconds - last_failure < _SHORTEST_RUN:
            raise InputError(f"not audio, or damaged ({cause or self.stop})", self._path)
        if is_bare and self.lost and bytes_at(self._path, self.end, 3) in _TAGS:
            self.lost = 0.0

    def _packets(self) -> Iterator[av.Packet]:
        for stream in self._container.streams:
            if stream.index != self._track.index:
                stream.discard = Discard.all
        page = yield from self._demuxed(self._container, self._track, 0)
        # FFmpeg stops at a link of an Ogg chain that has another rate or coding, so that is opened anew.
        while self.stop and self._container.format.name == "ogg" and (link := next_ogg_link(self._path, page)):
            page = link
            with suppress(av.FFmpegError), opened_as(self._path, "ogg", skip_initial_bytes=str(link)) as container:
                if container.streams.audio:
                    page = yield from self._demuxed(container, container.streams.audio[0], link)

    def _demuxed(self, container: InputContainer, track: av.AudioStream, start: int) -> Generator[av.Packet, None, int]:
        """Yield the packets as far as they can be read, and return the position of the last."""
        position = start
        for _ in range(1 + (container.size or 0) // _SHORTEST_SEARCH):
            try:
                for packet in container.demux(track):
                    position = packet.pos or position
                    yield packet
                self.stop = ""
                break
            except av.FFmpegError as error:
                self.stop = error.strerror or "cannot be read"
                if error.errno != errno.EAGAIN:  # which says that it is still searching for the next packet
                    break
        return max(position, start)

    def _skip(self, count: int, packet: av.Packet) -> None:
        """With no timestamps, the bytes skipped before a packet tell how long the damage lasts, if not tags."""
        first = bytes_at(self._path, self.end, 3)
        if first in _TAGS:
            self._is_joined |= bool(self.lost)  # a picture in a tag may pass for frames, and for damage after them
        elif not self._bytes:
            self.lost = self.lost if first.startswith(_CLEAN_STARTS) else _seconds_of(packet)
        elif not self._is_joined:
            self.lost = count * self._seconds / self._bytes


def _seconds_of(packet: av.Packet) -> float:
    return float(packet.duration * packet.time_base) if packet.duration else 0.01
