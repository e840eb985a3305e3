"""Write a result in the format that the file's extension names."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from scoring.files import InputError, StrPath, write_text
from scoring.guard import guarded, will_write_in


class Format[Result](NamedTuple):
    text: Callable[[Result], str]
    holds_several: bool  # recordings in one file


def check_suffix(path: StrPath, suffixes: Collection[str]) -> None:
    if Path(path).suffix.lower() not in suffixes or Path(path).is_dir():
        raise InputError(f"the output is a file whose name ends in {', '.join(suffixes)}", path)


def file_for_each(path: Path, recordings: Collection[str], failures: Collection[str]) -> dict[str, Path]:
    """Claim a file for each recording: `path` if only one was given, and otherwise NAME.RECORDING.EXTENSION."""
    if len({*recordings, *failures}) < 2:
        return dict.fromkeys(recordings, path)
    files = {name: path.with_stem(f"{path.stem}.{name}") for name in recordings}
    will_write_in(path.parent, [file.name for file in files.values()], "one for each recording")
    return files


def sparing(path: Path, is_partial: bool) -> Path:
    """A result with failures never replaces a file: it goes to NAME.partial.EXTENSION, or the next that is free."""
    if not (is_partial and path.is_file()):
        return path
    spare = path.with_stem(f"{path.stem}.partial")
    try:
        will_write_in(path.parent, [spare.name], "partial")
    except InputError:
        if not spare.is_file():
            raise
        return sparing(spare, is_partial)
    return spare


def will_write_result[Result](path: Path, formats: Mapping[str, Format[Result]], recordings: Collection[str]) -> None:
    check_suffix(path, formats)
    if not formats[path.suffix.lower()].holds_several:
        file_for_each(path, recordings, ())


@guarded()
def write_result[Result](
    path: StrPath,
    formats: Mapping[str, Format[Result]],
    whole: Result,
    by_recording: Mapping[str, Result],
    failures: Collection[str],
) -> list[Path]:
    """Returns the files written. One that lacks a recording, or the end of one, never replaces a file."""
    check_suffix(path := Path(path), formats)
    text, holds_several = formats[path.suffix.lower()]
    if failures and not by_recording:
        files = {}
    elif holds_several or not by_recording:
        files = {sparing(path, bool(failures)): whole}
    else:
        names = file_for_each(path, by_recording, failures)
        files = {sparing(file, name in failures): by_recording[name] for name, file in names.items()}
    for file, result in files.items():
        write_text(file, text(result))
    return list(files)
