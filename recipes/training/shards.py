"""Training features on disk, in shards of about twenty minutes, so that memory does not grow with the corpus."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from recipes.engine.cache import Cache, Entry
from recipes.engine.fingerprints import key_of
from recipes.engine.workers import Workers
from recipes.recordings.speech import Speech
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import Layer, project
from recognizer.front_end.stretches import band_energies, normalised_cepstra
from recognizer.search.alignment import Alignment
from scoring.files import InputError
from scoring.labels import condition_of

_SHARD_SECONDS = 1200
_LONGEST_PAUSE = 100  # frames; the middle of a longer one is not trained on


class Take(NamedTuple):
    """One turn, as it was recorded or under a simulated condition."""

    turn: tuple[int, int]  # its channel's number, and its own in that channel
    start: int  # frames into its shard
    end: int
    cluster: str  # what it was normalised with
    condition: str  # F0 to FX, real or simulated, or nothing


class Shard(NamedTuple):
    folder: str
    key: str
    takes: list[Take]  # those in use

    def features(self) -> list[np.ndarray]:
        """Of each take, in half precision."""
        if (entry := Cache(Path(self.folder)).get("features", self.key)) is None:
            raise InputError(
                "features were lost or damaged during training; run the same command to resume", self.folder
            )
        return [entry.value[0][take.start : take.end] for take in self.takes]


Alignments = Mapping[tuple[int, int], Alignment]  # by turn
Made = Iterator[tuple[Take, np.ndarray]]  # the takes' frames need not be set yet


def work_folder(out: Path) -> str:
    """Where the shards lie until the system in `out` is written."""
    return str(out.absolute() / "work-in-progress")


def clear_work(folder: str) -> None:
    """Remove the shards, and their folders unless the user keeps something there."""
    Cache(Path(folder)).clear("features")
    with suppress(OSError):
        Path(folder, "features").rmdir()
        Path(folder).rmdir()


def stored(folder: str, make: Callable[..., Made], *arguments: Any) -> Shard:
    """The shard of what `make(*arguments)` yields, unless an earlier run left it in `folder`."""
    cache, key = Cache(Path(folder)), key_of(make, arguments)
    if (entry := cache.get("features", key)) is None:
        made = [(take, features.astype(np.float16)) for take, features in make(*arguments) if len(features)]
        ends = np.cumsum([len(features) for _, features in made]).tolist()
        takes = [take._replace(start=end - len(own), end=end) for (take, own), end in zip(made, ends, strict=True)]
        entry = Entry(
            (np.concatenate([features for _, features in made] or [np.zeros((0, 1), np.float16)]), takes), 0.0
        )
        if not cache.put("features", key, entry):
            raise InputError("the features cannot be written here; is the disk full?", folder)
    return Shard(folder, key, entry.value[1])


def grouped(channels: Sequence[Speech]) -> list[list[tuple[int, Speech]]]:
    """The numbered channels of each shard."""
    groups: list[list[tuple[int, Speech]]] = []
    seconds = float("inf")
    for number, speech in enumerate(channels):
        if seconds >= _SHARD_SECONDS:
            groups.append([])
            seconds = 0
        groups[-1].append((number, speech))
        seconds += sum(turn.end - turn.start for turn in speech.turns)
    return groups


def recorded(channels: Sequence[tuple[int, Speech]], front_end: FrontEnd, device: str) -> Made:
    """Cepstra of the speech as it is."""
    for number, speech in channels:
        energies = band_energies(speech.source.blocks(), front_end, device)
        stretches = [energies[span] for span in speech.spans(len(energies))]
        clusters = [f"{number} {turn.speaker} {condition_of(turn)}" for turn in speech.turns]
        for turn, cepstra in enumerate(normalised_cepstra(stretches, clusters, front_end)):
            yield Take((number, turn), 0, 0, clusters[turn], condition_of(speech.turns[turn])), cepstra


def _projected(shard: Shard, layers: Sequence[Layer], device: str) -> Made:
    for take, features in zip(shard.takes, shard.features(), strict=True):
        yield take, project(torch.tensor(features, dtype=torch.float32, device=device), layers).cpu().numpy()


def make_shards(
    workers: Workers, stage: str, folder: str, make: Callable[..., Made], tasks: Sequence[tuple]
) -> list[Shard]:
    shards = workers.map(stage, stored, [(folder, make, *task, workers.device) for task in tasks], cached=False)
    return [shard for shard in shards if shard.takes]


def projected(workers: Workers, shards: Sequence[Shard], layers: Sequence[Layer]) -> list[Shard]:
    return make_shards(workers, "project", shards[0].folder, _projected, [(shard, layers) for shard in shards])


def only(shards: Sequence[Shard], wanted: Callable[[Take], bool]) -> list[Shard]:
    kept = (shard._replace(takes=list(filter(wanted, shard.takes))) for shard in shards)
    return [shard for shard in kept if shard.takes]


def frames_in(shards: Sequence[Shard]) -> int:
    return sum(take.end - take.start for shard in shards for take in shard.takes)


def thinned(shards: Sequence[Shard], frames: int) -> list[Shard]:
    """About this many frames, spread evenly over the takes."""
    share = frames / max(frames_in(shards), 1)
    takes = [take for shard in shards for take in shard.takes]
    return only(shards, {take for n, take in enumerate(takes) if n * share % 1 < share}.__contains__)


def with_alignments(shards: Sequence[Shard], alignments: Alignments) -> list[tuple[Shard, list[Alignment]]]:
    """Each shard's aligned takes, and their alignments."""
    aligned = only(shards, lambda take: take.turn in alignments)
    return [(shard, [alignments[take.turn] for take in shard.takes]) for shard in aligned]


def trained_frames(alignment: Alignment, silence: int) -> np.ndarray:
    """(frames,) true but in the middle of long pauses."""
    lengths = alignment.lengths.sum(1)
    into = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)
    inside = np.minimum(into, lengths.repeat(lengths) - 1 - into) >= _LONGEST_PAUSE // 2
    return ~(inside & (alignment.phones == silence).repeat(lengths))


def labelled(
    features: Sequence[np.ndarray],
    alignments: Sequence[Alignment],
    silence: int,
    label: Callable[[Alignment], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The frames to train on, in float32, and the label of each."""
    frames, labels = [], []
    for own, alignment in zip(features, alignments, strict=True):
        kept = np.flatnonzero(trained_frames(alignment, silence)[: len(own)])
        frames.append(own[kept])
        labels.append(label(alignment)[kept])
    return torch.from_numpy(np.concatenate(frames)).float().numpy(), np.concatenate(labels)
