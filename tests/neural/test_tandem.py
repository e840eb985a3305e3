import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import scoring
from recipes.aligning import align
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.experiments.running import run
from recipes.freezing import freeze, verify
from recipes.models.acoustic import conformer, model_sets
from recipes.pipeline import transcribe
from recipes.systems import load_system
from recipes.training.supervised import adapt
from recognizer.data.audio import RATE
from recognizer.front_end import hidden_states
from recognizer.front_end.projection import Layer, project
from recognizer.training.bottleneck import STRIDE
from recognizer.training.upsampler import OnEncoder
from scoring.files import InputError
from tests.recipes.whistling import write_corpus, write_language

SMALL = {"model.states": 40, "model.gaussians": 120, "lda.size": 12}
NETWORK = {"upsampler": {"blocks": [1, 2], "width": 48, "epochs": 25, "mmi_epochs": 1}, "sets.relative": True}


@pytest.fixture(scope="module")
def lab(tiny_parakeet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tandem")
    write_corpus(folder / "train", 1, speakers=4, turns=14)
    starts = write_corpus(folder / "test", 2, speakers=2, turns=6)
    settings = write_language(folder) | SMALL | NETWORK | {"tandem.folder": tiny_parakeet[1]}
    run("tandem", folder / "train", folder / "system", settings, workers=Workers(1))
    return SimpleNamespace(
        train=folder / "train", test=folder / "test", system=folder / "system", starts=starts, settings=settings
    )


def error_rate(system, corpus, settings=(), **options):
    words = transcribe(sorted(corpus.glob("*.flac")), system, settings, **options).words
    return scoring.score(corpus / "reference.stm", words).total.rate


def test_the_recipe_trains_a_system_that_recognises_unseen_speech(lab):
    system = load_system(lab.system)
    assert system.recogniser == "tandem"
    assert {"M1", "M1-female", "M4", "M4-male"} <= set(model_sets(system.models.acoustic, system.models.sets))
    assert error_rate(lab.system, lab.test) < 0.06


def test_word_error_on_the_demo_show(default_system, tmp_path):
    """The shipped models, on the encoder that `default_system` has downloaded."""
    uem = tmp_path / "start.uem"
    uem.write_text("demo 1 0 18.77\n")
    words = transcribe(DEMO / "demo.opus", "tandem", uem=uem).words
    assert scoring.score(DEMO / "reference.stm", words, uem=uem).total.errors <= 2


def test_it_runs_on_a_gpu(lab, gpu):
    assert error_rate(lab.system, lab.test, {"tandem.precision": "float32"}, workers=gpu) < 0.06


def test_word_times_are_as_good_as_those_from_cepstra_alone(lab, tmp_path):
    run("train", lab.train, tmp_path / "plain", write_language(tmp_path) | SMALL | {"speaker_adaptive": False})
    starts = ([word.start for word in align(lab.test, system).words] for system in (lab.system, tmp_path / "plain"))
    tandem, plain = (np.abs(times - lab.starts).mean() for times in starts)
    assert tandem < plain + 0.01  # one frame of cepstra, and an eighth of the encoder's


def test_a_frozen_system_holds_its_encoder(lab, tmp_path):
    freeze(lab.system, tmp_path / "frozen", probe=lab.test / "talk2-0.flac")
    assert load_system(tmp_path / "frozen").tandem.folder.is_relative_to(tmp_path)
    assert not verify(tmp_path / "frozen").moved


def test_it_can_be_adapted_and_given_new_sets(lab, tmp_path):
    adapt(lab.test, tmp_path / "adapted", lab.system)
    run("sets", lab.train, tmp_path / "sets", {"system": str(lab.system)})
    assert max(error_rate(tmp_path / name, lab.test) for name in ("adapted", "sets")) < 0.06


def test_a_model_is_refused_without_the_encoder_that_it_was_trained_on(lab, tiny_parakeet, tiny_wav2vec2, tmp_path):
    other = shutil.copytree(tiny_parakeet[1], tmp_path / "other")
    weights = load_file(other / "model.safetensors")
    save_file({name: np.asarray(2 * array) for name, array in weights.items()}, other / "model.safetensors")
    for settings, cause in [
        ({"tandem.folder": other}, "not trained on the encoder"),
        ({"tandem.folder": tiny_wav2vec2[1]}, "needs a FastConformer"),
        ({"recogniser": "gmm"}, "hears through an encoder"),
    ]:
        with pytest.raises(InputError, match=cause):
            transcribe(lab.test / "talk2-0.flac", lab.system, settings)


def test_a_block_that_the_encoder_lacks_is_refused_before_training(lab, tmp_path):
    with pytest.raises(InputError, match="has 2 blocks, so it has no block 3"):
        run("tandem", lab.train, tmp_path, lab.settings | {"upsampler": {"blocks": [3]}})
    assert not list(tmp_path.glob("*"))


@pytest.mark.parametrize("frames", [2, 8, 9, 79, 80, 81, 333])
def test_each_row_holds_the_cepstra_of_its_own_time(lab, monkeypatch, frames):
    monkeypatch.setattr(hidden_states, "_LONGEST", 10)
    encoder = conformer(load_system(lab.system).tandem.encoder("cpu"))
    samples = np.random.default_rng(0).standard_normal(frames * RATE // 100 + 50, np.float32)
    [rows] = hidden_states.input_rows(encoder, [2], [samples], [np.arange(frames)[:, None]])
    assert rows.shape == (-(-frames // 8), 64 + 8)
    assert rows[:, 64:].ravel()[:frames].tolist() == list(range(frames))
    assert np.isfinite(rows).all()


def test_the_stored_layers_compute_what_the_network_was_trained_on(monkeypatch):
    monkeypatch.setattr("recognizer.training.upsampler.fast_type", lambda _: torch.float32)
    torch.manual_seed(0)
    rows = 3 * torch.randn(40, 10) + 5
    design, last = OnEncoder.fitted(rows.numpy(), 16), Layer(torch.randn(64, 3).numpy(), np.ones(3, np.float32))
    network, standard = design.network(), (rows - rows.mean(0)) / rows.std(0, correction=0)
    for _ in range(30):
        network(2 * torch.randn(2, 40, 10) + 1)
    with torch.no_grad():
        trained = network.eval()(standard[None])[0].numpy() @ last.weights + 1
    edge = (8 * len(rows) - STRIDE * len(trained)) // 2
    assert project(rows, network.layers(last))[edge:-edge:STRIDE].numpy() == pytest.approx(trained, abs=0.05)
