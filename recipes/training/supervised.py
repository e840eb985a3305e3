"""Adapt a system to one speaker or channel from a little transcribed speech."""

import tempfile
from dataclasses import replace
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.models.acoustic import ModelSet, acoustic_model, mixtures, model_sets
from recipes.recognisers.gmm import Gmm
from recipes.recognisers.gmm.tasks import Choosing
from recipes.registry import System
from recipes.settings.layers import Overrides
from recipes.settings.paths import check_paths
from recipes.systems import load_system
from recipes.systems.saving import check_destination, save_system
from recipes.training import neural_adaptation, passes
from recipes.training.material import gather
from recipes.training.sets import adapt_mixtures, recorded_shards
from recipes.training.settings import Sets
from recipes.training.stages import sample_of
from recognizer.adaptation.model_sets import save_sets
from recognizer.data.corpus import REFERENCE, read_corpus
from recognizer.front_end.spectra import FRAME_RATE
from scoring.files import InputError, StrPath
from scoring.guard import guarded

_SETTINGS = Sets(variances=False)
_MODEL_FILES = {"gmm": "sets.safetensors", "tandem": "sets.safetensors", "neural": "neural-transforms.safetensors"}


@guarded()
def adapt(
    corpus: StrPath,
    out: StrPath,
    system: StrPath | System = "classic",
    settings: Overrides = (),
    *,
    workers: Workers | None = None,
) -> str:
    """Write the adapted system to `out`, and return a summary. It has one model set, for all that it hears."""
    system = load_system(system, settings)
    if system.recogniser not in _MODEL_FILES:
        raise InputError(f"the recogniser {system.recogniser} cannot be adapted")
    check_paths(system)
    adapted = Path(out, _MODEL_FILES[system.recogniser]).absolute()
    check_destination(out, system, "adapt", [adapted.name])
    adapted.parent.mkdir(parents=True, exist_ok=True)
    with workers or Workers() as pool, tempfile.TemporaryDirectory(dir=adapted.parent) as folder:
        if not isinstance(recogniser := system.recogniser_in_use, Gmm):
            return neural_adaptation.adapt(read_corpus(corpus), system, Path(out), pool)
        acoustic, sets = system.models.acoustic, system.models.sets
        base = acoustic_model(acoustic)
        material = gather(pool, Path(corpus), system.models, base.phones)
        shards = recorded_shards(pool, material, recogniser.listener(system, pool.device), folder)
        options = (
            [ModelSet(acoustic, sets, name) for name in model_sets(acoustic, sets)] if sets else [ModelSet(acoustic)]
        )
        best = Choosing([sample_of(shards)], options, system.adaptation.sample, pool.device).run() if shards else 0
        model = replace(base, mixtures=mixtures(options[best]))
        alignments = passes.align(pool, shards, material.channels, model.hmms, model.mixtures)
        if not alignments:
            raise InputError("no turn could be aligned with its words", Path(corpus, REFERENCE))
        save_sets(adapted, base.mixtures, {"M1": adapt_mixtures(pool, model, shards, alignments, _SETTINGS)})
        changes = {"models.sets": adapted, "models.telephone": "none", "adaptation.conditions": True}
        save_system(out, load_system(system, changes))
    seconds = sum(alignment.lengths.sum() for alignment in alignments.values()) / FRAME_RATE
    lines = [f"Adapted to {len(alignments)} turns, {seconds:.0f} seconds."]
    lines += [f"Skipped, as its words do not fit its time: {line}" for line in material.skipped(alignments)]
    return "\n".join(lines + [f"Pronounced from its spelling: {line}" for line in material.guessed]) + "\n"
