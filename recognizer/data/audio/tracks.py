"""Which of a file's audio tracks is heard."""

from collections.abc import Sequence

import av
from av.stream import Disposition

from scoring.files import InputError, StrPath

Track = int | str | None  # a number from 1 among the audio tracks, or a language tag; None is the file's default

_SECONDARY = {
    Disposition.comment: "commentary",
    Disposition.visual_impaired: "audio description",
    Disposition.descriptions: "audio description",
    Disposition.hearing_impaired: "for the hard of hearing",
    Disposition.clean_effects: "effects only",
}


def choose_track(streams: Sequence[av.AudioStream], track: Track, path: StrPath) -> av.AudioStream:
    """Of the tracks that fit: the one marked as the default, or else the first that is the programme's main sound."""
    if not streams:
        raise InputError("holds no audio", path)
    fitting = [
        stream
        for number, stream in enumerate(streams, 1)
        if track is None or str(track).lower() in (str(number), (stream.language or "und").lower())
    ]
    if not fitting:
        names = ", ".join(_name(streams, stream) for stream in streams)
        raise InputError(f"has no audio track {track}, only {names}", path)
    best = min(fitting, key=lambda s: (_is_unusable(s), Disposition.default not in s.disposition, bool(_roles(s))))
    if best.codec_context is None:
        raise InputError("its audio is in a coding that FFmpeg cannot decode", path)
    return best


def describe_choice(streams: Sequence[av.AudioStream], heard: av.AudioStream) -> str:
    """A line that names the other tracks, if there are any."""
    others = ", ".join(_name(streams, stream) for stream in streams if stream.index != heard.index)
    return f"using audio track {_name(streams, heard)}; --track can choose {others}" if others else ""


def _is_unusable(stream: av.AudioStream) -> bool:
    """A broadcast may announce a track that it does not carry."""
    return stream.codec_context is None or not stream.codec_context.sample_rate


def _roles(stream: av.AudioStream) -> list[str]:
    return [role for flag, role in _SECONDARY.items() if flag in stream.disposition]


def _name(streams: Sequence[av.AudioStream], stream: av.AudioStream) -> str:
    """Such as `2 (eng, commentary)`."""
    number = 1 + [other.index for other in streams].index(stream.index)
    labels = dict.fromkeys([stream.language, stream.metadata.get("title"), *_roles(stream)])
    text = ", ".join(label[:60] for label in labels if label and label != "und")
    return f"{number} ({''.join(filter(str.isprintable, text))})" if text else str(number)
