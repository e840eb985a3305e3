"""Make files as they come off the air: with gaps, damage, several tracks and clocks that misbehave."""

from fractions import Fraction

import av
import numpy as np
from av.stream import Disposition

from recognizer.data.audio import RATE

TS_PACKET, TS_CLOCK = 188, 90_000


def capture(path, codec, *tracks, rate=RATE, layout="mono", clock=None, video=0, marks=(), languages=(), options=None):
    """Each track is (samples,) or (channels, samples). `clock` moves a packet's time, or drops it by giving None.

    `video` is the seconds of pictures, and `marks` has each track's disposition.
    """
    with av.open(str(path), "w", options=options) as container:
        pictures = container.add_stream("mpeg2video", 25, width=16, height=16) if video else None
        streams = [container.add_stream(codec, rate, layout=layout) for _ in tracks]
        for stream, mark in zip(streams, marks, strict=False):
            stream.disposition = Disposition[mark] if mark else Disposition(0)
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        packets = []
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(np.atleast_2d(samples), "f"), "fltp", layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
            for packet in [*stream.encode(frame), *stream.encode(None)]:
                time = float(packet.pts * packet.time_base)
                if (time := clock(time) if clock else time) is not None:
                    packet.pts = packet.dts = round(time / float(packet.time_base))
                    packets.append(packet)
        if pictures:
            for number in range(round(25 * video)):
                picture = av.VideoFrame.from_ndarray(np.zeros((24, 16), np.uint8), "yuv420p")
                picture.pts = number
                packets += pictures.encode(picture)
            packets += pictures.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def without(start, end):
    """A clock for `capture` that loses the packets between two times."""
    return lambda time: None if start <= time < end else time


def restamp(path, clock):
    """Rewrite the timestamps of an MPEG-TS file's audio, as no muxer would. `clock` takes seconds from the first."""
    data, first = bytearray(path.read_bytes()), None
    for start in range(0, len(data), TS_PACKET):
        header = data.find(b"\0\0\1\xc0", start, start + TS_PACKET)
        if data[start + 1] & 0x40 and header >= 0:
            field = int.from_bytes(data[header + 9 : header + 14])  # 33 bits, in runs of 3, 15 and 15
            ticks = (field >> 33 & 7) << 30 | (field >> 17 & 0x7FFF) << 15 | field >> 1 & 0x7FFF
            first = ticks if first is None else first
            ticks = (first + round(TS_CLOCK * clock((ticks - first) / TS_CLOCK))) % 2**33
            field = 0x21_0001_0001 | ticks >> 30 << 33 | (ticks >> 15 & 0x7FFF) << 17 | (ticks & 0x7FFF) << 1
            data[header + 9 : header + 14] = field.to_bytes(5)
    path.write_bytes(data)
    return path


def overwrite(path, start, end, seed=0):
    """Put random bytes between two shares of the file's length."""
    data = bytearray(path.read_bytes())
    low, high = round(start * len(data)), round(end * len(data))
    data[low:high] = np.random.default_rng(seed).bytes(high - low)
    path.write_bytes(data)
    return path


def cut(path, start, end):
    """Keep the bytes between two shares of the file's length."""
    data = path.read_bytes()
    path.write_bytes(data[round(start * len(data)) : round(end * len(data))])
    return path
