"""Open a file, and find where its clock starts and whether it holds all that it declares."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from scoring.files import InputError, StrPath

_OPTIONS = {
    "protocol_whitelist": "none",  # so a playlist cannot make FFmpeg open another file or a URL
    "merge_pmt_versions": "1",  # an MPEG-TS track that moves to another packet id is still one track
}
_AVI_INDEX_ENTRY = 16  # bytes, of which the first four name the stream
_LONGEST_OGG_PAGE = 65536
_LONGEST_TAIL = 100_000  # bytes of tags, or of the last pictures, after a track's last packet


@contextmanager
def opened(path: StrPath) -> Iterator[InputContainer]:
    """The file's container. FFmpeg's errors become an `InputError`."""
    if not stat.S_ISREG(Path(path).stat().st_mode):
        raise InputError("is a folder or a pipe; give an audio file", path)
    if not (head := bytes_at(path, 0, 1024)):
        raise InputError("the file is empty", path)
    if sphere := re.match(rb"NIST_1A.*\nsample_coding -\w+ ((?!pcm,embedded-shorten)\w+,[\w.-]+)", head, re.DOTALL):
        coding = sphere[1].decode()  # which FFmpeg would misread in silence
        raise InputError(f"SPHERE coding {coding!r} is not supported; convert it with `sph2pipe -p -f wav`", path)
    try:
        with opened_as(path, None) as container:
            if container.format.name != "aac":
                yield container
                return
        with opened_as(path, "aac", fflags="+noparse") as container:  # the parser would hide where bytes were skipped
            yield container
    except av.FFmpegError as error:
        raise InputError(f"not audio, or damaged ({error.strerror})", path) from None


@contextmanager
def opened_as(path: StrPath, format_name: str | None, **options: str) -> Iterator[InputContainer]:
    with Path(path).open("rb") as file, av.open(file, "r", format_name, _OPTIONS | options) as container:
        yield container


def bytes_at(path: StrPath, position: int, count: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(position)
        return file.read(count)


def next_ogg_link(path: StrPath, position: int) -> int:
    """Where the next link of a chain begins, if that is just after the page at this position; or 0."""
    distance = bytes_at(path, position + 1, 2 * _LONGEST_OGG_PAGE).find(b"OggS\0\2")
    return position + 1 + distance if distance >= 0 else 0


def start_of(stream: Stream) -> float:
    """The stream's first timestamp, in seconds."""
    return float((stream.start_time or 0) * stream.time_base)


def origin_of(container: InputContainer, track: av.AudioStream) -> float:
    """The timestamp that a player shows as 0:00. Each programme of a multiplex has a clock to itself."""
    for programme in container.programs:
        if track.index in [stream.index for stream in programme.streams]:
            timed = [s for s in programme.streams if s.type in ("audio", "video") and s.start_time is not None]
            return min(map(start_of, timed), default=0.0)
    return (container.start_time or 0) / av.time_base


def stated_seconds(container: InputContainer, track: av.AudioStream) -> float:
    """The length that the file declares, or 0 where FFmpeg only guesses it from the bit rate or the last packet."""
    if container.duration_estimation_method != "stream":
        return 0.0
    return float(track.duration * track.time_base) if track.duration else (container.duration or 0) / av.time_base


def truncation(container: InputContainer, track: av.AudioStream, seconds: float, path: StrPath) -> str:
    """What shows that the file was cut short, now that its track has ended after so many seconds; or nothing."""
    stated = stated_seconds(container, track)
    enough = stated - min(0.2 + 0.02 * stated, 1.0)  # encoders' delays and padding are counted in various ways
    if track.codec_context.name == "opus":
        enough -= track.codec_context.delay / 48000  # its pre-skip may be longer still
    end = seconds + max(origin_of(container, track), 0)
    is_shared = not track.duration or container.format.name == "asf"  # the length is that of the longest stream
    if end < enough and not (is_shared and _others_reach(container, track, enough)):
        return f"it should last {stated:.1f} s and ends at {seconds:.1f} s"
    if _lacks_bytes(container.format.name, path):
        return f"the file ends at {seconds:.1f} s, before its audio does"
    return ""


def has_hole(container: InputContainer, path: StrPath, is_damaged: bool) -> bool:
    """Whether a file that is too short lacks its middle: an AVI still ends in its index, and an MP3 has a break."""
    if container.format.name == "avi":
        last_entry = bytes_at(path, max(Path(path).stat().st_size - _AVI_INDEX_ENTRY, 0), _AVI_INDEX_ENTRY)
        return bool(re.match(rb"\d\d(wb|dc|db)", last_entry))
    return container.format.name == "mp3" and is_damaged


def unread_share(container: InputContainer, position: int) -> float:
    """The share of a capture that lies after this byte, if it is large: a joined file may go on in another form."""
    size = container.size or 0
    is_large = size - position > max(_LONGEST_TAIL, size / 10)
    return 1 - position / size if is_large and container.format.name in ("mpegts", "flv", "wav") else 0.0


def _others_reach(container: InputContainer, track: av.AudioStream, time: float) -> bool:
    """Whether another stream lasts until then, so that the sound merely stops before the pictures do."""
    others = [s for s in container.streams if s.index != track.index and s.type in ("audio", "video", "subtitle")]
    for stream in others:
        stream.discard = Discard.default
    with suppress(av.FFmpegError):
        container.seek(round(time * av.time_base))
        for packet in container.demux(tuple(others)) if others else ():
            if packet.pts is not None and (packet.pts + (packet.duration or 0)) * packet.time_base >= time:
                return True
    return False


def _lacks_bytes(format_name: str, path: StrPath) -> bool:
    """FFmpeg takes the length of WAV, AVI and Ogg from what is there, so only their own sizes show a cut."""
    size = Path(path).stat().st_size
    if format_name in ("wav", "avi"):
        declared = int.from_bytes(bytes_at(path, 4, 4), "little")
        # A program that writes to a pipe declares about 2 or 4 GiB, or a round number of gigabytes.
        is_placeholder = declared >= 0x7F00_0000 or min(declared % 10**9, (declared + 512) % 2**30) < 1024
        return size < declared and not (is_placeholder and declared >= 10**9)
    if format_name == "ogg":
        tail = bytes_at(path, max(0, size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
        page = tail.rpartition(b"OggS\0")[2]  # from the flags on; 21 bytes later come the segment sizes
        return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    return False
