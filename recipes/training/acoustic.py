"""Train a recogniser from nothing: monophones, tied triphones, a projection, and speaker-adaptive training."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recipes.engine.workers import Workers
from recipes.models.acoustic import conformer
from recipes.models.encoders import Encoder
from recipes.settings.paths import check_paths
from recipes.systems.saving import check_destination, save_system
from recipes.training import passes, stages
from recipes.training.material import Material, gather, weighted_lexicon
from recipes.training.network import Lessons, train_mmi, train_network
from recipes.training.sets import build_sets, scarce_shards
from recipes.training.settings import States, Training
from recipes.training.shards import (
    Alignments,
    Cepstra,
    Shard,
    clear_work,
    make_shards,
    projected,
    thinned,
    with_alignments,
    work_folder,
)
from recipes.training.simulating import MULTI_CONDITION, Simulated
from recipes.training.stages import Trained
from recognizer.acoustics.hmms import AcousticModel, Hmms, save_model
from recognizer.adaptation.model_sets import save_sets
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.hidden_states import blocks_of
from recognizer.front_end.projection import Layer
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.training.bottleneck import OnSpectra
from recognizer.training.upsampler import OnEncoder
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
    material = gather(workers, recipe.corpus, recipe.models, hours=recipe.hours)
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
        if not recipe.has_network:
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
    recogniser, models = "tandem" if model.blocks else "gmm", recipe.models.model_copy(update=files)
    save_system(out, recipe.model_copy(update={"recogniser": recogniser, "models": models}))
    clear_work(trainer.folder)
    return _summary(out, model, material, alignments)


class Built(NamedTuple):
    model: AcousticModel
    alignments: Alignments  # the last
    features: list[Shard]  # that it was trained on


class _Trainer:
    def __init__(self, recipe: Training, material: Material, workers: Workers, folder: str) -> None:
        self.recipe, self.workers, self.folder = recipe, workers, folder
        self.channels, self.groups, self.phones = material.channels, material.groups, material.dictionary.phones

    def train(self) -> Built:
        recipe = self.recipe
        encoder = recipe.tandem.encoder(self.workers.device) if recipe.projection == "tandem" else None
        if encoder:  # refuse a block that it lacks before any work
            blocks_of(conformer(encoder), recipe.upsampler.blocks)
        cepstra = self._cepstra(recipe.front_end)
        differences = projected(self.workers, cepstra, ())
        trained = self.workers.step("monophones", stages.train_monophones, differences, self.channels, self.phones)
        few = thinned(differences, _FIRST_FRAMES)
        trained = self._triphones(few, self._align(few, trained), _FIRST_TRIPHONES)
        alignments = self._align(differences, trained)
        if encoder:
            return self._with_encoder(encoder, trained.hmms, alignments)
        adaptive = recipe.speaker_adaptive or recipe.has_network
        built = self._finish(recipe.front_end, cepstra, alignments, trained, recipe.model, adaptive)
        return self._with_bottleneck(built.model.hmms, built.alignments) if recipe.has_network else built

    def retrain(self, front_end: FrontEnd, alignments: Alignments) -> AcousticModel:
        """A model with another front end, from known alignments."""
        cepstra = self._cepstra(front_end)
        first = self._triphones(
            thinned(projected(self.workers, cepstra, ()), _FIRST_FRAMES), alignments, States(gaussians=1)
        )
        return self._finish(
            front_end, cepstra, alignments, first, self.recipe.model, self.recipe.speaker_adaptive
        ).model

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
    ) -> Built:
        layers: tuple[Layer, ...] = ()
        if self.recipe.projection != "differences":
            layers = (self._discriminants(cepstra, alignments, first.hmms, self.recipe.lda.taps),)
        features = projected(self.workers, cepstra, layers)
        if not adaptive:
            trained = self._triphones(features, alignments, size)
            alignments = self._align(features, trained)
            trained = self._steps(trained, features, alignments, 3)
            model = AcousticModel(front_end, self.phones, *trained[:2], layers)
            return Built(self._weighted(model, features, alignments), alignments, features)
        normalised = features
        for shape_of_round in (_FIRST_TRIPHONES, size):  # a small model first, whose only use is to normalise speakers
            trained = self._triphones(normalised, alignments, shape_of_round)
            spoken = AcousticModel(front_end, self.phones, *trained[:2]).spoken
            data = with_alignments(normalised, alignments)
            makers = [passes.SpeakerNormalised(part, trained.hmms, trained.mixtures, spoken) for part in data]
            normalised = make_shards(self.workers, "fMLLR", self.folder, makers)
        alignments = self._align(normalised, trained)
        trained = self._steps(trained, normalised, alignments, 3)
        independent = self._steps(trained, features, alignments, 3).mixtures
        model = AcousticModel(front_end, self.phones, trained.hmms, independent, layers, trained.mixtures)
        return Built(model, alignments, features)

    def _with_bottleneck(self, teacher: Hmms, alignments: Alignments) -> Built:
        """The Gaussians, and then MMI, are trained on copies of the corpus that the network has not heard."""
        settings = self.recipe.bottleneck
        design, seeds = OnSpectra(settings.front_end.bands, settings.width), range(1, 1 + settings.copies)
        copies = partial(self._copies, front_end=settings.front_end)
        lessons = Lessons(design, copies(seeds, warp=_WARP), alignments, settings.epochs)
        more = copies(range(seeds.stop, seeds.stop + settings.mmi_copies), warp=_WARP)
        mmi = lessons._replace(shards=more, epochs=settings.mmi_epochs)
        return self._on_network(settings.front_end, teacher, lessons, copies([0]), mmi)

    def _with_encoder(self, encoder: Encoder, teacher: Hmms, alignments: Alignments) -> Built:
        """A pass of the encoder costs more than all the rest, so every stage is trained on the same copies."""
        settings, front_end = self.recipe.upsampler, self.recipe.front_end
        blocks = blocks_of(conformer(encoder), settings.blocks)
        copies = self._copies(range(settings.copies), front_end, encoder=encoder, blocks=blocks.numbers)
        design = OnEncoder.fitted(stages.sample_of(copies), settings.width)
        lessons = Lessons(design, copies, alignments, settings.epochs)
        mmi = lessons._replace(epochs=settings.mmi_epochs)
        built = self._on_network(front_end, teacher, lessons, copies, mmi)
        return built._replace(model=replace(built.model, blocks=blocks))

    def _on_network(
        self, front_end: FrontEnd, teacher: Hmms, lessons: Lessons, inputs: list[Shard], mmi: Lessons
    ) -> Built:
        """Train a network on the teacher's states, Gaussians on its features of `inputs`, and then both by MMI."""
        workers, alignments = self.workers, lessons.alignments
        network = train_network(workers, lessons, teacher)
        narrow = projected(workers, inputs, network.layers())
        last = self._discriminants(narrow, alignments, teacher, 1)
        features = projected(workers, narrow, [last])
        trained = self._triphones(features, alignments, self.recipe.model)
        model = AcousticModel(front_end, self.phones, trained.hmms, trained.mixtures, network.layers(last))
        if not (mmi.shards and mmi.epochs):
            return Built(model, alignments, features)
        model = train_mmi(workers, mmi, network, last, model)
        return Built(model, alignments, projected(workers, inputs, model.projection))

    def _cepstra(self, front_end: FrontEnd) -> list[Shard]:
        makers = [Cepstra(channels, front_end) for channels in self.groups]
        return make_shards(self.workers, "features", self.folder, makers)

    def _copies(self, seeds: Sequence[int], front_end: FrontEnd, **options: Any) -> list[Shard]:
        makers = [
            Simulated(channels, front_end, self.recipe.sounds, MULTI_CONDITION, seed, **options)
            for seed in seeds
            for channels in self.groups
        ]
        return make_shards(self.workers, "simulate", self.folder, makers)

    def _discriminants(self, shards: Sequence[Shard], alignments: Alignments, hmms: Hmms, taps: int) -> Layer:
        size = self.recipe.lda.size
        return self.workers.step("LDA and MLLT", stages.discriminant_layer, shards, alignments, hmms, taps, size)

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
        if listed:
            lines.append(f"{len(listed)} {what}: see {out / name}")
    return "\n".join(lines) + "\n"
