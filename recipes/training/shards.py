"""Training features on disk, in shards of about twenty minutes, so that memory does not grow with the corpus."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from recipes.engine.cache import Cache, Entry
from recipes.engine.fingerprints import key_of
from recipes.engine.workers import Workers
from recipes.recordings.speech import Speech, turn_cepstra
from recognizer.front_end import stretches
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import Layer
from recognizer.pools import pools
from recognizer.search.alignment import Alignment
from scoring.files import InputError
from scoring.labels import condition_of

_SHARD_SECONDS = 1200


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


class Aligned(NamedTuple):
    shard: Shard
    alignments: list[Alignment]  # of its takes


Channels = list[tuple[int, Speech]]  # each after its number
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


class Maker(Protocol):
    """A record of all that one shard's features are made from."""

    def make(self, device: str) -> Made: ...


class Storing(NamedTuple):
    folder: str
    maker: Maker
    device: str

    def run(self) -> Shard:
        """The maker's shard, which an earlier run may have left in the folder."""
        cache, key = Cache(Path(self.folder)), key_of(type(self.maker).make, (self.maker, self.device))
        if (entry := cache.get("features", key)) is None:
            entry = Entry(_end_to_end(self.maker.make(self.device)), 0.0)
            if not cache.put("features", key, entry):
                raise InputError("the features cannot be written here; is the disk full?", self.folder)
        return Shard(self.folder, key, entry.value[1])


def _end_to_end(made: Made) -> tuple[np.ndarray, list[Take]]:
    parts, takes = [], list[Take]()
    for take, features in made:
        if len(features):
            start = takes[-1].end if takes else 0
            takes.append(take._replace(start=start, end=start + len(features)))
            parts.append(features.astype(np.float16, copy=False))
    return np.concatenate(parts or [np.zeros((0, 1), np.float16)]), takes


def make_shards(workers: Workers, stage: str, folder: str, makers: Iterable[Maker]) -> list[Shard]:
    shards = workers.run(stage, [Storing(folder, maker, workers.device) for maker in makers], cached=False)
    return [shard for shard in shards if shard.takes]


def grouped(channels: Sequence[Speech], hours: float | None = None) -> list[Channels]:
    """The channels of each shard. With `hours`, the nearest number of whole shards, as a sample of the corpus."""
    groups: list[Channels] = []
    for number, speech in enumerate(channels) if hours is None else _stratified(channels):
        if not groups or _seconds(groups[-1]) >= _SHARD_SECONDS:
            groups.append([])
        groups[-1].append((number, speech))
    if hours is None:
        return groups
    return groups[: 1 + abs(np.cumsum([_seconds(group) for group in groups]) - 3600 * hours).argmin()]


def _stratified(channels: Sequence[Speech]) -> Channels:
    """In a random order that begins with a channel of each focus condition, and then keeps their proportions."""
    shuffled = np.random.default_rng(0).permutation(len(channels)).tolist()
    strata = pools(condition_of(channels[number].turns[0]) for number in shuffled)
    ranks = sorted((rank / len(stratum), shuffled[place]) for stratum in strata for rank, place in enumerate(stratum))
    return [(number, channels[number]) for _, number in ranks]


def _seconds(channels: Channels) -> float:
    return sum(turn.end - turn.start for _, speech in channels for turn in speech.turns)


def takes_of(number: int, speech: Speech) -> list[Take]:
    """The turns of a channel, as they were recorded."""
    return [
        Take((number, place), 0, 0, f"{number} {turn.speaker} {condition_of(turn)}", condition_of(turn))
        for place, turn in enumerate(speech.turns)
    ]


class Cepstra(NamedTuple):
    """Of the speech as it is."""

    channels: Channels
    front_end: FrontEnd

    def make(self, device: str) -> Made:
        for number, speech in self.channels:
            yield from zip(takes_of(number, speech), turn_cepstra(speech, self.front_end, device), strict=True)


class _Projected(NamedTuple):
    shard: Shard
    layers: Sequence[Layer]

    def make(self, device: str) -> Made:
        for take, features in zip(self.shard.takes, self.shard.features(), strict=True):
            yield take, stretches.projected(features, self.layers, device)


def projected(workers: Workers, shards: Sequence[Shard], layers: Sequence[Layer]) -> list[Shard]:
    return make_shards(workers, "project", shards[0].folder, [_Projected(shard, layers) for shard in shards])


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


def with_alignments(shards: Sequence[Shard], alignments: Alignments) -> list[Aligned]:
    """Each shard's aligned takes, and their alignments."""
    aligned = only(shards, lambda take: take.turn in alignments)
    return [Aligned(shard, [alignments[take.turn] for take in shard.takes]) for shard in aligned]
