"""Train a recogniser from nothing: monophones, tied triphones, a projection, and speaker-adaptive training."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.settings.paths import check_paths
from recipes.systems.saving import check_destination, save_system
from recipes.training import passes, stages
from recipes.training.material import Material, gather, weighted_lexicon
from recipes.training.network import train_mmi, train_network
from recipes.training.sets import build_sets, scarce_shards
from recipes.training.settings import States, Training
from recipes.training.shards import (
    Alignments,
    Shard,
    clear_work,
    grouped,
    make_shards,
    projected,
    recorded,
    thinned,
    work_folder,
)
from recipes.training.simulating import SIMULATED, simulated
from recipes.training.stages import Trained
from recognizer.acoustics.hmms import AcousticModel, save_model
from recognizer.adaptation.model_sets import save_sets
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import Layer
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.words.lexicon import format_lexicon
from scoring.files import write_text

Recipe = Training
_FIRST_TRIPHONES = States(states=1200, gaussians=6000)  # they only align
_FIRST_FRAMES = 900_000
_WARP = 0.1
_FILES = [f"{name}.safetensors" for name in ("acoustic", "telephone", "cross_word", "sets")]
_FILES += ["variants.txt", "skipped.txt", "guessed.txt"]


def run(recipe: Training, out: Path, workers: Workers) -> str:
    """Write a system to `out`, and return a summary."""
    check_paths(recipe)
    check_destination(out, recipe, "train", _FILES)
    material = gather(workers, recipe.corpus, recipe.models)
    trainer = _Trainer(recipe, material, workers, work_folder(out))
    model, alignments, features = trainer.train()
    built = {
        "acoustic": model,
        "telephone": trainer.retrain(recipe.telephone, alignments) if recipe.telephone else None,
        "cross_word": trainer.cross_word(model, features, alignments) if recipe.cross_word_rescoring else None,
    }
    files = {
        name: out / f"{name}.safetensors" if made else None for name, made in (built | {"sets": recipe.sets}).items()
    }
    lexicon = weighted_lexicon(material, alignments) if recipe.variant_probabilities else {}
    if recipe.sets:  # the last of the work, so that the files are written together
        if recipe.projection != "bottleneck":
            features = features + scarce_shards(workers, material, model, recipe.sets, recipe.sounds, trainer.folder)
        sets = build_sets(workers, material, model, features, alignments, recipe.sets)
        save_sets(out / "sets.safetensors", model.mixtures, sets, recipe.sets.share)
    for name, made in built.items():
        if made:
            save_model(out / f"{name}.safetensors", made)
    if recipe.variant_probabilities:
        write_text(out / "variants.txt", format_lexicon(lexicon, model.phones))
        files["variants"] = out / "variants.txt"
    if recipe.models.lexicon != "seed" and "unwritten" not in recipe.model_fields_set:
        recipe = recipe.model_copy(update={"unwritten": ()})  # English hesitations are words in other languages
    possible = tuple(sound for sound in recipe.search.hesitations if set(sound.split()) <= set(model.phones))
    recipe = recipe.model_copy(update={"search": recipe.search.model_copy(update={"hesitations": possible})})
    save_system(out, recipe.model_copy(update={"recogniser": "gmm", "models": recipe.models.model_copy(update=files)}))
    clear_work(trainer.folder)
    return _summary(out, model, material, alignments)


class _Trainer:
    def __init__(self, recipe: Training, material: Material, workers: Workers, folder: str) -> None:
        self.recipe, self.workers, self.folder = recipe, workers, folder
        self.channels, self.phones = material.channels, material.dictionary.phones

    def train(self) -> tuple[AcousticModel, Alignments, list[Shard]]:
        """The model, the last alignments, and the features that it was trained on."""
        recipe, cepstra = self.recipe, self._cepstra(self.recipe.front_end)
        differences = projected(self.workers, cepstra, ())
        trained = self.workers.step("monophones", stages.train_monophones, differences, self.channels, self.phones)
        few = thinned(differences, _FIRST_FRAMES)
        trained = self._triphones(few, self._align(few, trained), _FIRST_TRIPHONES)
        alignments = self._align(differences, trained)
        if recipe.projection != "bottleneck":
            return self._finish(recipe.front_end, cepstra, alignments, trained, recipe.model, recipe.speaker_adaptive)
        teacher, alignments, _ = self._finish(recipe.front_end, cepstra, alignments, trained, recipe.model, True)
        return self._with_bottleneck(teacher, alignments)

    def retrain(self, front_end: FrontEnd, alignments: Alignments) -> AcousticModel:
        """A model with another front end, from known alignments."""
        cepstra = self._cepstra(front_end)
        first = self._triphones(
            thinned(projected(self.workers, cepstra, ()), _FIRST_FRAMES), alignments, States(gaussians=1)
        )
        return self._finish(front_end, cepstra, alignments, first, self.recipe.model, self.recipe.speaker_adaptive)[0]

    def cross_word(self, model: AcousticModel, features: list[Shard], alignments: Alignments) -> AcousticModel:
        """The model's twin with contexts across words, on the same features."""
        trained = self._triphones(features, alignments, self.recipe.model.model_copy(update={"cross_word": True}))
        return self._weighted(replace(model, hmms=trained.hmms, mixtures=trained.mixtures), features, alignments)

    def _weighted(self, model: AcousticModel, features: list[Shard], alignments: Alignments) -> AcousticModel:
        if not self.recipe.model.tied:
            return model
        mixtures = self.workers.step(
            "weights", stages.tied_weights, model, features, alignments, self.recipe.tied_weights
        )
        return replace(model, mixtures=mixtures)

    def _finish(
        self,
        front_end: FrontEnd,
        cepstra: list[Shard],
        alignments: Alignments,
        first: Trained,
        size: States,
        adaptive: bool,
    ) -> tuple[AcousticModel, Alignments, list[Shard]]:
        layers: tuple[Layer, ...] = ()
        if self.recipe.projection != "differences":
            shape = (first.hmms, self.recipe.lda.taps, self.recipe.lda.size)
            layers = (self.workers.step("LDA and MLLT", stages.discriminant_layer, cepstra, alignments, *shape),)
        features = projected(self.workers, cepstra, layers)
        if not adaptive:
            trained = self._triphones(features, alignments, size)
            alignments = self._align(features, trained)
            trained = self._steps(trained, features, alignments, 3)
            model = AcousticModel(front_end, self.phones, *trained[:2], layers)
            return self._weighted(model, features, alignments), alignments, features
        normalised = features
        for shape_of_round in (_FIRST_TRIPHONES, size):  # a small model first, whose only use is to normalise speakers
            trained = self._triphones(normalised, alignments, shape_of_round)
            spoken = AcousticModel(front_end, self.phones, *trained[:2]).spoken
            normalised = passes.normalise_speakers(self.workers, normalised, alignments, *trained[:2], spoken)
        alignments = self._align(normalised, trained)
        trained = self._steps(trained, normalised, alignments, 3)
        independent = self._steps(trained, features, alignments, 3).mixtures
        return (
            AcousticModel(front_end, self.phones, trained.hmms, independent, layers, trained.mixtures),
            alignments,
            features,
        )

    def _with_bottleneck(
        self, teacher: AcousticModel, alignments: Alignments
    ) -> tuple[AcousticModel, Alignments, list[Shard]]:
        """The Gaussians, and then MMI, are trained on copies of the corpus that the network has not heard."""
        recipe, settings, workers = self.recipe, self.recipe.bottleneck, self.workers
        seeds = range(1, 1 + settings.copies + settings.mmi_copies)
        network = train_network(workers, self._copies(seeds[: settings.copies]), alignments, teacher.hmms, settings)
        unwarped = self._copies([0], 0)
        narrow = projected(workers, unwarped, network.layers())
        shape = (teacher.hmms, 1, recipe.lda.size)
        last = workers.step("LDA and MLLT", stages.discriminant_layer, narrow, alignments, *shape)
        features = projected(workers, narrow, [last])
        trained = self._triphones(features, alignments, recipe.model)
        model = AcousticModel(settings.front_end, self.phones, *trained[:2], network.layers(last))
        if not settings.mmi_copies:
            return model, alignments, features
        model = train_mmi(workers, self._copies(seeds[settings.copies :]), alignments, network, last, model, settings)
        return model, alignments, projected(workers, unwarped, model.projection)

    def _cepstra(self, front_end: FrontEnd) -> list[Shard]:
        return make_shards(
            self.workers, "features", self.folder, recorded, [(own, front_end) for own in grouped(self.channels)]
        )

    def _copies(self, seeds: Sequence[int], warp: float = _WARP) -> list[Shard]:
        how = (self.recipe.bottleneck.front_end, self.recipe.sounds, ("F0", *SIMULATED), warp)
        tasks = [(own, *how, seed) for seed in seeds for own in grouped(self.channels)]
        return make_shards(self.workers, "simulate", self.folder, simulated, tasks)

    def _align(self, shards: Sequence[Shard], trained: Trained) -> Alignments:
        return self.workers.step("alignments", passes.align, shards, self.channels, *trained[:2])

    def _triphones(self, shards: Sequence[Shard], alignments: Alignments, size: States) -> Trained:
        return self.workers.step("triphones", stages.train_triphones, shards, alignments, self.phones, size)

    def _steps(self, trained: Trained, shards: Sequence[Shard], alignments: Alignments, steps: int) -> Trained:
        return self.workers.step("re-estimation", stages.em_steps, trained, shards, alignments, steps)


def _summary(out: Path, model: AcousticModel, material: Material, alignments: Alignments) -> str:
    hours = sum(alignment.lengths.sum() for alignment in alignments.values()) / FRAME_RATE / 3600
    size = f"{model.mixtures.states} tied states and {model.mixtures.means.shape[1]} Gaussians"
    lines = [f"Trained {size} on {len(alignments)} turns, {hours:.2f} hours."]
    listings = {
        "skipped.txt": (material.skipped(alignments), "turn(s) could not be aligned and were skipped"),
        "guessed.txt": (material.guessed, "word(s) were pronounced from their spelling"),
    }
    for name, (listed, what) in listings.items():
        write_text(out / name, "".join(f"{line}\n" for line in listed))
        lines += [f"{len(listed)} {what}: see {out / name}"] * bool(listed)
    return "\n".join(lines) + "\n"
