"""Adapt a system to one speaker or channel from a little transcribed speech."""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.layers import Overrides, named_paths
from recipes.settings import System
from recipes.stages import models
from recipes.stages.decoding import likeliest
from recipes.systems import load_system
from recipes.systems.saving import check_destination, save_system
from recipes.training import passes
from recipes.training.material import gather
from recipes.training.sets import adapt_mixtures, recorded_shards
from recipes.training.settings import Sets
from recipes.training.stages import sample_of
from recognizer.adaptation.model_sets import save_sets
from recognizer.corpus import REFERENCE, read_corpus
from recognizer.front_end.spectra import FRAME_RATE
from scoring.files import InputError, StrPath, real

_SETTINGS = Sets(variances=False)


def adapt(
    corpus: StrPath,
    out: StrPath,
    system: StrPath | System = "classic",
    settings: Overrides = (),
    *,
    workers: Workers | None = None,
) -> str:
    """Write the adapted system to `out`, and return a summary. It has one model set, for all that it hears."""
    check_destination(out)
    chosen = load_system(system, settings)
    models.check_files(chosen.models)
    if any(real(path).parent == real(out) for _, path in named_paths(chosen)):
        raise InputError("holds the system that is being adapted, which would be lost; choose another folder", out)
    with workers or Workers() as pool, tempfile.TemporaryDirectory(dir=_made(out)) as folder:
        if chosen.recogniser != "gmm":
            module = import_module(f"recipes.training.{chosen.recogniser}_adaptation")
            return module.adapt(read_corpus(corpus), chosen, Path(out), pool)
        acoustic, sets = chosen.models.acoustic, chosen.models.sets
        base = models.acoustic_model(acoustic)
        material = gather(pool, Path(corpus), chosen.models, base.phones)
        shards = recorded_shards(pool, material, base, folder)
        voices = (
            [models.Voice(acoustic, sets, name) for name in models.model_sets(acoustic, sets)]
            if sets
            else [models.Voice(acoustic)]
        )
        model = replace(
            base, mixtures=models.mixtures(voices[likeliest([sample_of(shards)], voices, pool.device) if shards else 0])
        )
        alignments = passes.align(pool, shards, material.channels, model.hmms, model.mixtures)
        if not alignments:
            raise InputError("no turn could be aligned with its words", Path(corpus, REFERENCE))
        adapted = Path(folder, "sets.safetensors")
        save_sets(adapted, base.mixtures, {"M1": adapt_mixtures(pool, model, shards, alignments, _SETTINGS)})
        changes = {
            "models.sets": adapted.replace(Path(out, adapted.name)),
            "models.telephone": "none",
            "adaptation.conditions": True,
        }
        save_system(out, load_system(chosen, changes))
    seconds = sum(alignment.lengths.sum() for alignment in alignments.values()) / FRAME_RATE
    lines = [f"Adapted to {len(alignments)} turns, {seconds:.0f} seconds."]
    lines += [f"Skipped, as its words do not fit its time: {line}" for line in material.skipped(alignments)]
    return "\n".join(lines + [f"Pronounced from its spelling: {line}" for line in material.guessed]) + "\n"


def _made(folder: StrPath) -> Path:
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder).absolute()
