"""Adapt a neural system's hidden states to transcribed speech."""

import tempfile
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.recognisers.neural import EVERYONE, encode_jobs, groups, network_of, transform_names
from recipes.settings import System
from recipes.stages.analysis import Turn
from recipes.stages.jobs import plan_jobs
from recipes.stages.neural.encoders import Network
from recipes.stages.neural.encoding import Encoded
from recipes.stages.neural.search import adapt_pool, identity
from recipes.systems import load_system
from recipes.systems.saving import save_system
from recognizer.corpus import REFERENCE, Corpus
from recognizer.neural.adaptation import save_transforms
from recognizer.neural.checkpoint import Published
from recognizer.words.marks import noise_of, words_of
from scoring.files import InputError

_LONGEST = 120.0  # seconds: a turn's words have no times, so it is heard whole


def adapt(corpus: Corpus, system: System, out: Path, workers: Workers) -> str:
    """Write the system with transforms for all the corpus, and for each speaker or condition (`adaptation.pool`)."""
    network = network_of(system.neural, workers.device)
    heard = _heard(corpus, network, system.neural.skip_pauses, workers)
    if not heard:
        raise InputError(f"there is no turn of speech under {_LONGEST:g} s to adapt to", corpus.folder / REFERENCE)
    kinds = ("condition", "class") if system.adaptation.pool == "condition" else ("speaker",)
    pools: dict[str, list[int]] = {EVERYONE: list(range(len(heard)))}
    for number, (turn, *_) in enumerate(heard):
        for name in transform_names(turn):
            if name.startswith(kinds):
                pools.setdefault(name, []).append(number)
    pools = {name: pool for name, pool in pools.items() if name == EVERYONE or len(pool) < len(heard)}
    tasks = [
        ([heard[n][1].states for n in pool], [heard[n][2] for n in pool], network, system.neural.prior)
        for pool in pools.values()
    ]
    transforms = dict(zip(pools, workers.map("adapt", adapt_pool, tasks), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "transforms.safetensors")
        save_transforms(file, transforms, identity(network))
        revision = {"neural.revision": network.checkpoint.revision} if isinstance(network.checkpoint, Published) else {}
        save_system(out, load_system(system, {"neural.transforms": file, **revision}))
    seconds = sum(piece.end - piece.start for _, piece, _ in heard)
    lines = [f"Adapted to {len(heard)} turns, {seconds:.0f} seconds: {', '.join(pools)}."]
    if skipped := len(corpus.spoken_turns) - len(heard):
        lines.append(f"Skipped {skipped} turns that are silent or longer than {_LONGEST:g} s.")
    return "\n".join(lines) + "\n"


def _heard(
    corpus: Corpus, network: Network, skip_pauses: bool, workers: Workers
) -> list[tuple[Turn, Encoded, list[str]]]:
    """Each usable turn, its hidden states and its words."""
    said = {turn.line: [word for word in words_of(turn) if not noise_of(word)] for turn in corpus.spoken_turns}
    partitions = [turn for turn in corpus.partitions() if turn.end - turn.start < _LONGEST]
    named = {turn.recording.casefold() for turn in partitions}
    audio = {name: path for name, path in corpus.audio.items() if name.casefold() in named}
    jobs, heard = plan_jobs(audio, partitions, pem=corpus.folder / REFERENCE), []
    for group in groups([(job, job.given_turns()) for job in jobs]):
        encoded = encode_jobs(group, ("fixed", _LONGEST, _LONGEST), network, skip_pauses, workers)
        for (job, turns), result in zip(group, encoded, strict=True):
            if isinstance(result, Exception):
                raise result
            if error := job.overrun(result[1]):
                raise error
            lines = [partition.line for partition in job.partitions or ()]
            heard += [(turns[piece.turn], piece, said[lines[piece.turn]]) for piece in result[0]]
    return heard
