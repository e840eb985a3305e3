"""Write a result in the format that the file's extension names."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from recipes.outputs.destinations import check_suffix, sparing
from scoring.files import StrPath, write_text

Result = TypeVar("Result")


class Format(NamedTuple, Generic[Result]):
    text: Callable[[Result], str]
    holds_several: bool  # recordings in one file


def file_for_each(path: Path, recordings: Collection[str], failures: Collection[str]) -> dict[str, Path]:
    """For formats that hold one recording: `path` if only one was given, and otherwise NAME.RECORDING.EXTENSION."""
    are_several = len(recordings) + len(failures) > 1
    return {name: path.with_stem(f"{path.stem}.{name}") if are_several else path for name in recordings}


def write_result(
    path: StrPath,
    formats: Mapping[str, Format[Result]],
    whole: Result,
    by_recording: Mapping[str, Result],
    failures: Collection[str],
) -> list[Path]:
    """Returns the files written. A result with failures never replaces a file that held several recordings."""
    check_suffix(path := Path(path), formats)
    text, holds_several = formats[path.suffix.lower()]
    if failures and not by_recording:
        files = {}
    elif holds_several or not by_recording:
        files = {sparing(path, bool(failures)): whole}
    else:
        files = {file: by_recording[name] for name, file in file_for_each(path, by_recording, failures).items()}
    for file, result in files.items():
        write_text(file, text(result))
    return list(files)
