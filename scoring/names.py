"""Which recording a file's name, or a path in a manifest, stands for."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NoReturn

from scoring.files import InputError, StrPath
from scoring.formats.passages import Passage
from scoring.inputs import Transcripts, load, with_known_ids
from scoring.spelling import caseless

_MEDIA_ENDING = r"\.(?i:wav|flac|sph|mp[34]|m4[av]|aac|ogg|opus|webm|mkv|mov|avi|aiff?|wma|ts)"
_MEDIA = re.compile(rf"{_MEDIA_ENDING}$")
_AFTER_MEDIA = re.compile(rf"{_MEDIA_ENDING}\.[^/\\]*$")  # as in `dev1.wav.words`
_LANGUAGE = re.compile(r"\.[a-z]{2,3}(-\w+)?$")


def without_language(stem: str) -> str:
    """`talk.en.srt` is of the recording `talk`."""
    return _LANGUAGE.sub("", stem)


def without_path(name: str) -> str:
    """`dev1` for `audio/dev1.wav`. A name that is no recording's file stays whole."""
    return re.split(r"[/\\]", _MEDIA.sub("", name))[-1] if _MEDIA.search(name) else name


def _keys(name: str) -> Iterator[str]:
    """What a name may stand for, from the most exact. A NIST file has `_` for a blank."""
    name = caseless(name).replace(" ", "_")
    yield name
    yield "/".join(re.split(r"[/\\]", _MEDIA.sub("", name))[-2:])  # as where each speaker's folder has a `1.wav`
    yield without_path(name)
    yield without_language(without_path(name))
    yield _AFTER_MEDIA.sub("", name)


def name_finder(known: Collection[str]) -> Callable[[str], str | None]:
    """A function that gives the one of `known` that a name stands for, if there is exactly one."""
    exact = set(known)
    by_key: dict[str, set[str]] = {}  # filled when a name first fails to match exactly

    def find(name: str) -> str | None:
        if name in exact:
            return name
        if not by_key:
            for other in exact:
                for key in _keys(other):
                    by_key.setdefault(key, set()).add(other)
        after_prefix = name.partition(".")[2]  # `hub4 transcribe -o out.srt` writes out.RECORDING.srt
        keys = [*_keys(name), *(_keys(after_prefix) if after_prefix else ())]
        return next((next(iter(by_key[key])) for key in keys if len(by_key.get(key, ())) == 1), None)

    return find


def _refuse(name: str, side: Transcripts, known: Collection[str]) -> NoReturn:
    cause = f"the reference has no recording {name!r}; its first is {next(iter(known))!r}"
    if side.named_by_file or (name in side.files and side.files[name].stem == name):
        raise InputError(f"{cause}. Name a file that has no ids after its recording", side.files.get(name, side.path))
    raise InputError(cause, side.files.get(name, side.path), None if side.files else side.first_line((name,)))


def renamed(side: Transcripts, known: Collection[str], any_name: bool = False) -> Transcripts:
    """A hypothesis with its recordings under the names in `known`.

    any_name: a lone recording is the lone one of `known` whatever its name, as it is when a file's name gave it.
    """
    names, find = side.names(), name_finder(known)
    if (any_name or side.named_by_file) and len(names) == len(known) == 1:
        new = dict(zip(names, known, strict=True))
    else:
        new = {name: find(name) or _refuse(name, side, known) for name in names}
    if all(name == target for name, target in new.items()):
        return side
    firsts: dict[str, str] = {}
    for name, target in new.items():
        if caseless(firsts.setdefault(target, name)) != caseless(name):
            raise InputError(f"{firsts[target]!r} and {name!r} both stand for the recording {target!r}", side.path)

    def moved(passage: Passage) -> Passage:
        name = new[passage.recording]
        return passage._replace(recording=name, words=tuple(word._replace(recording=name) for word in passage.words))

    return replace(
        side,
        stm=replace(side.stm, turns=[replace(turn, recording=new[turn.recording]) for turn in side.stm.turns]),
        words=[word._replace(recording=new[word.recording]) for word in side.words],
        utterances=[utterance._replace(id=new[utterance.id]) for utterance in side.utterances],
        passages=list(map(moved, side.passages)),
    )


def read_output(path: StrPath, recordings: Collection[str] | None = None, format: str | None = None) -> list[Passage]:
    """A recogniser's stored output, from a file or a folder in any format that can be scored. `score` takes the list.

    recordings: the ids that it may be of. Each passage then has one of them, and any other is an error;
    but a folder's files of other recordings are passed over.
    """
    side = load(path, format, is_hypothesis=True, wanted=name_finder(recordings) if recordings else bool)
    if side.spans:
        raise InputError("this looks like an RTTM, which says who spoke and not what", path)
    if recordings:
        side = renamed(side if format else with_known_ids(side, recordings), recordings)
    return side.as_passages()
