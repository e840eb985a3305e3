"""Adapt a neural system's hidden states to transcribed speech."""

import tempfile
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.models.encoders import Encoder
from recipes.recognisers.neural.adapting import EVERYONE, Fitting, identity, transform_names
from recipes.recognisers.neural.encoding import Piece, encode_recordings
from recipes.recognisers.passages import groups
from recipes.recordings.jobs import plan_jobs
from recipes.recordings.turns import Recording
from recipes.registry import System
from recipes.systems import load_system
from recipes.systems.saving import save_system
from recognizer.data.corpus import REFERENCE, Corpus
from recognizer.neural.adaptation import save_transforms
from recognizer.neural.checkpoint import Published
from recognizer.neural.hearing import Hearing
from recognizer.words.marks import noise_of
from scoring.files import InputError
from scoring.text.non_words import words_of
from segmenter.pieces import Chopping

_LONGEST = 120.0  # seconds: a turn's words have no times, so it is heard whole


def adapt(corpus: Corpus, system: System, out: Path, workers: Workers) -> str:
    """Write the system with transforms for all the corpus, and for each speaker or condition (`adaptation.pool`)."""
    encoder = system.neural.encoder(workers.device)
    heard, transcripts = _heard(corpus, encoder, system.neural.hearing(system), workers)
    if not heard:
        raise InputError(f"there is no turn of speech under {_LONGEST:g} s to adapt to", corpus.folder / REFERENCE)
    kinds = ("condition", "class") if system.adaptation.pool == "condition" else ("speaker",)
    pools: dict[str, list[int]] = {EVERYONE: list(range(len(heard)))}
    for number, piece in enumerate(heard):
        for name in transform_names(piece.turn):
            if name.startswith(kinds):
                pools.setdefault(name, []).append(number)
    pools = {name: pool for name, pool in pools.items() if name == EVERYONE or len(pool) < len(heard)}
    tasks = [
        Fitting([heard[n].encoded.states for n in pool], [transcripts[n] for n in pool], encoder, system.neural.prior)
        for pool in pools.values()
    ]
    transforms = dict(zip(pools, workers.run("adapt", tasks), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "transforms.safetensors")
        save_transforms(file, transforms, identity(encoder))
        revision = {"neural.revision": encoder.checkpoint.revision} if isinstance(encoder.checkpoint, Published) else {}
        save_system(out, load_system(system, {"neural.transforms": file, **revision}))
    seconds = sum(piece.encoded.end - piece.encoded.start for piece in heard)
    lines = [f"Adapted to {len(heard)} turns, {seconds:.0f} seconds: {', '.join(pools)}."]
    if skipped := len(corpus.spoken_turns) - len(heard):
        lines.append(f"Skipped {skipped} turns that are silent or longer than {_LONGEST:g} s.")
    return "\n".join(lines) + "\n"


def _heard(corpus: Corpus, encoder: Encoder, hearing: Hearing, workers: Workers) -> tuple[list[Piece], list[list[str]]]:
    """Each usable turn with its hidden states, and the words of each."""
    said = {turn.line: [word for word in words_of(turn) if not noise_of(word)] for turn in corpus.spoken_turns}
    partitions = [turn for turn in corpus.partitions() if turn.end - turn.start < _LONGEST]
    named = {turn.recording.casefold() for turn in partitions}
    audio = {name: path for name, path in corpus.audio.items() if name.casefold() in named}
    jobs, whole = plan_jobs(audio, partitions, pem=corpus.folder / REFERENCE), Chopping("fixed", _LONGEST, _LONGEST)
    heard, transcripts = [], []
    for group in groups([Recording(job.recording, job.source, job.given_turns(), True) for job in jobs]):
        pieces, durations = encode_recordings(group, whole, encoder, hearing, workers)
        for job, duration in zip(jobs, durations, strict=False):
            if error := duration if isinstance(duration, Exception) else job.overrun(job.source.report().reach):
                raise error
            job.source.report().log(job.source.path)
        heard += pieces
        transcripts += [said[(jobs[place.recording].partitions or ())[place.turn].line] for place, *_ in pieces]
        jobs = jobs[len(group) :]
    return heard, transcripts
