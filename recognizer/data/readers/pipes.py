"""The audio file behind a Kaldi or Lhotse command such as `sph2pipe -f wav -p -c 1 call.sph |`. No command is run."""

import os
import re
import shlex
from pathlib import Path

from scoring.files import InputError

_FILE = r"(?P<file>[^\0-][^\0]*)"
_SPH2PIPE_OPTIONS = r"(\0-f\0\w+|\0-[pua]|\0-c\0(?P<channel>[12]))*"
_FFMPEG_INPUT, _FFMPEG_OUTPUT = r"(\0-(v|loglevel|threads)\0\w+|\0-nostdin)*\0-i", r"\0(-|pipe:1?)"
_FFMPEG_OPTION = r"\0-(f|ar|ab|acodec|v|loglevel|threads)\0\w+|\0-ac\x001|\0-vn"
# Only what converts the format. Arguments are joined by \0.
_CONVERTERS = [
    rf"sph2pipe{_SPH2PIPE_OPTIONS}\0{_FILE}",
    rf"sph2pipe\0{_FILE}{_SPH2PIPE_OPTIONS}(\0\|\0ffmpeg{_FFMPEG_INPUT}\0pipe:0({_FFMPEG_OPTION})*{_FFMPEG_OUTPUT})?",
    rf"(flac|cat)(\0-[cds]+|\0--(stdout|decode|silent))*\0{_FILE}",
    rf"sox(\0-[treb]\0[\w-]+)*\0{_FILE}(\0-[treb]\0[\w-]+|\0-c\x001)*\0-(\0rate\0\d+k?|\0remix\0(?P<channel>[12]))*",
    rf"ffmpeg{_FFMPEG_INPUT}\0{_FILE}(\0-map_channel\x000\.0\.(?P<from_zero>\d)|{_FFMPEG_OPTION})*{_FFMPEG_OUTPUT}",
]


def behind_command(command: str, file: Path, line: int | None) -> tuple[str, int | None]:
    """The file that a command converts, and the channel that it picks, from 0."""
    try:
        program, *arguments = shlex.split(command.removesuffix("|"))
    except ValueError:
        program, arguments = "", []
    for converter in _CONVERTERS:
        if match := re.fullmatch(converter, "\0".join([Path(program).name, *arguments])):
            if from_zero := match.groupdict().get("from_zero"):
                return match["file"], int(from_zero)
            channel = match.groupdict().get("channel")
            return match["file"], int(channel) - 1 if channel else None
    raise InputError(f"hub4 runs no commands, and this may do more than convert a file: {command}", file, line)


def located(name: str, listed_in: Path) -> Path:
    """A relative path is from wherever its recipe ran: here, or the list's folder, or one above that."""
    places = [Path(os.path.expanduser(name)), *(folder / name for folder in listed_in.absolute().parents)]  # noqa: PTH111
    return next((place for place in places if place.is_file()), places[0])
