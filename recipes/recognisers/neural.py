"""The neural recogniser: chop the speech, encode it with a pretrained CTC model, adapt, search and rescore."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.recognisers import Recognised
from recipes.settings import System
from recipes.settings.neural import Neural
from recipes.stages import models
from recipes.stages.analysis import Turn
from recipes.stages.jobs import Job
from recipes.stages.neural.encoders import Network, encoder
from recipes.stages.neural.encoding import Encoded, encode
from recipes.stages.neural.passages import batches, chop_turns
from recipes.stages.neural.search import Language, adapt_pool, identity, search_piece
from recipes.transcripts import Heard
from recognizer.neural.adaptation import Transform, load_transforms, transformed
from recognizer.neural.checkpoint import PINNED, Published, choose_precision, folder_of
from scoring.files import InputError

_HELD = 3600.0  # seconds of audio in memory at a time, unless one recording is longer
EVERYONE = "all"  # the transform for a turn that has no nearer one


def recognise(
    jobs: Sequence[tuple[Job, list[Turn]]], system: System, workers: Workers
) -> Iterator[Recognised | Exception]:
    network = network_of(system.neural, workers.device)
    for group in groups(jobs):
        chopping = (system.chopping, system.segmenter.shortest_piece, system.segmenter.longest_piece)
        encoded = encode_jobs(group, chopping, network, system.neural.skip_pauses, workers)
        pieces = [
            (job, turns[piece.turn], piece)
            for (job, turns), result in zip(group, encoded, strict=True)
            if not isinstance(result, Exception)
            for piece in result[0]
        ]
        searched = iter(search_pieces(pieces, system, network, workers))
        for (_, turns), result in zip(group, encoded, strict=True):
            if isinstance(result, Exception):
                yield result
                continue
            heard: list[list[Heard]] = [[] for _ in turns]
            for piece in result[0]:
                heard[piece.turn].append(next(searched))
            yield Recognised(heard, result[1])


def network_of(own: Neural, device: str) -> Network:
    """The model that the settings come to on this machine. It is downloaded here, if need be."""
    for name, path in (("folder", own.folder), ("transforms", own.transforms)):
        if path and not path.exists():
            raise InputError(f"no such file or folder (the setting neural.{name})", path)
    if own.folder:
        return Network(own.folder, choose_precision(own.precision, folder_of(own.folder), device), device)
    if Path(own.model).is_dir():
        raise InputError("neural.model is a name on Hugging Face; give a folder as neural.folder", own.model)
    folder = folder_of(Published(own.model, own.revision or PINNED.get(own.model, "main")))
    return Network(Published(own.model, folder.name), choose_precision(own.precision, folder, device), device)


def settled(system: System, device: str) -> System:
    """With the revision and the precision that will be used written out, for a run's record or a frozen system."""
    if system.recogniser != "neural":
        return system
    checkpoint, precision, _ = network_of(system.neural, device)
    revision = checkpoint.revision if isinstance(checkpoint, Published) else None
    neural = system.neural.model_copy(update={"revision": revision, "precision": precision})
    return system.model_copy(update={"neural": neural})


def groups(jobs: Sequence[tuple[Job, list[Turn]]]) -> Iterator[list[tuple[Job, list[Turn]]]]:
    group: list[tuple[Job, list[Turn]]] = []
    held = 0.0
    for job, turns in jobs:
        seconds = min(max((turn.segment.end for turn in turns), default=0), _HELD)
        if group and held + seconds > _HELD:
            yield group
            group, held = [], 0.0
        group.append((job, turns))
        held += seconds
    if group:
        yield group


def encode_jobs(
    jobs: Sequence[tuple[Job, list[Turn]]],
    chopping: tuple[str, float, float],
    network: Network,
    skip_pauses: bool,
    workers: Workers,
) -> list[tuple[list[Encoded], float] | Exception]:
    """Each recording's pieces and duration."""
    tasks = [(job.source, turns, job.partitions is not None, chopping) for job, turns in jobs]
    chopped = list(workers.map("chop", chop_turns, tasks, keep_going=True, cached=False))  # samples are cheap to remake
    batched = [[] if isinstance(one, Exception) else list(batches(one.passages)) for one in chopped]
    encodings = [(batch, network, skip_pauses) for own in batched for batch in own]
    encoded = iter(list(workers.map("encode", encode, encodings)))
    return [
        one if isinstance(one, Exception) else ([piece for _ in own for piece in next(encoded)], one.duration)
        for one, own in zip(chopped, batched, strict=True)
    ]


def search_pieces(
    pieces: Sequence[tuple[Job, Turn, Encoded]], system: System, network: Network, workers: Workers
) -> list[Heard]:
    """For each (job, turn, piece): its hypotheses."""
    chosen = system.models.model_copy(update={"words": None})  # the search itself favours the listed words
    rescoring = (models.grammar(chosen.rescoring, chosen), system.models.words, system.rescoring.method)
    languages = [
        Language(models.grammar(turn.first_pass(chosen), chosen), *rescoring, system.rescoring.n)
        for _, turn, _ in pieces
    ]
    own = system.neural.model_copy(update={"transforms": None, "folder": None})
    tasks = [
        (piece, network, language, system.search, own)
        for piece, language in zip(adapted(pieces, system, network, workers), languages, strict=True)
    ]
    return [
        Heard(piece.start, found.graph, language.first_pass, found.lists, found.words)
        for (piece, _, language, *_), found in zip(tasks, workers.map("search", search_piece, tasks), strict=True)
    ]


def adapted(
    pieces: Sequence[tuple[Job, Turn, Encoded]], system: System, network: Network, workers: Workers
) -> list[Encoded]:
    """The pieces after the system's own transforms, and then after one fitted to each pool's own best guess."""
    states = [piece.states for *_, piece in pieces]
    if system.neural.transforms:
        known = load_transforms(system.neural.transforms, identity(network), encoder(network).head[0].shape[1])
        tasks = [(own, _nearest(known, job, turn)) for own, (job, turn, _) in zip(states, pieces, strict=True)]
        states = list(workers.map("transform", transformed, tasks, cached=False))
    if system.adaptation.mllr:
        pooled, seconds = dict[object, list[int]](), [piece.end - piece.start for *_, piece in pieces]
        for number, (job, turn, piece) in enumerate(pieces):
            pooled.setdefault((id(job), turn.pool(system.adaptation.pool, piece.turn)), []).append(number)
        pools = [pool for pool in pooled.values() if sum(seconds[n] for n in pool) >= system.adaptation.shortest]
        fits = [([states[n] for n in pool], None, network, system.neural.prior) for pool in pools]
        for pool, transform in zip(pools, workers.map("adapt", adapt_pool, fits), strict=True):
            for number in pool:
                states[number] = transformed(states[number], transform)
    return [piece._replace(states=own) for own, (*_, piece) in zip(states, pieces, strict=True)]


def transform_names(turn: Turn) -> list[str]:
    """The transforms that would suit a turn, the nearest first."""
    return [f"speaker {turn.segment.speaker}", f"condition {turn.condition}", f"class {turn.segment.kind}", EVERYONE]


def _nearest(known: dict[str, Transform], job: Job, turn: Turn) -> Transform:
    names = transform_names(turn)[job.partitions is None :]  # the segmenter's S1 is not a corpus's S1
    if (name := next(filter(known.__contains__, names), None)) is None:
        raise InputError(f"neural.transforms has no transform called {EVERYONE!r}")
    return known[name]
