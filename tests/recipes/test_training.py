import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import scoring
from recipes.aligning import align, write_textgrids
from recipes.engine.workers import Workers
from recipes.experiments.running import run
from recipes.freezing import freeze
from recipes.models.acoustic import acoustic_model, model_sets
from recipes.pipeline import transcribe
from recipes.systems import load_system
from recipes.training.supervised import adapt
from recipes.tuning.tune import tune
from scoring.files import InputError
from tests.recipes.whistling import write_corpus, write_language

SMALL = {"model.states": 40, "model.gaussians": 120, "lda.size": 12}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_corpus(folder / "train", 1, speakers=4, turns=14)
    starts, language = write_corpus(folder / "test", 2, speakers=2, turns=8), write_language(folder)
    run("train", folder / "train", folder / "system", language | SMALL, workers=Workers(2, cache=folder / "cache"))
    return SimpleNamespace(folder=folder, language=language, starts=starts, system=folder / "system")


def error_rate(system, corpus, settings=()):
    words = transcribe(sorted(corpus.glob("*.flac")), system, settings).words
    return scoring.score(corpus / "reference.stm", words).total.rate


def test_a_system_from_a_flat_start_recognises_unseen_speech(lab, tmp_path):
    shutil.copytree(lab.system, tmp_path / "elsewhere")
    assert error_rate(tmp_path / "elsewhere", lab.folder / "test") < 0.03
    assert str(lab.folder) not in (lab.system / "system.toml").read_text()
    assert load_system(lab.system).unwritten == ()
    assert not (lab.system / "work-in-progress").exists()


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("limsi-1996", {}),
        ("byblos", {"model.gaussians": 32}),
        ("byblos", {"model.gaussians": 32, "tied_weights.speakers": "averaged"}),
        ("broadcast", {"bottleneck.width": 32, "bottleneck.copies": 2, "bottleneck.epochs": 12}),
    ],
)
def test_each_recipe_trains_a_working_system(lab, tmp_path, recipe, changes):
    run(recipe, lab.folder / "train", tmp_path, lab.language | SMALL | changes)
    chosen = load_system(tmp_path).models
    assert {name[3:] for name in model_sets(chosen.acoustic, chosen.sets)} == {"", "female", "male"}
    assert error_rate(tmp_path, lab.folder / "test") < 0.03


def test_training_again_resumes_and_gives_the_same_bytes_on_any_number_of_cores(lab, tmp_path):
    before = (lab.system / "acoustic.safetensors").read_bytes()
    with Workers(1, cache=lab.folder / "cache") as workers:
        run("train", lab.folder / "train", lab.system, lab.language | SMALL, workers=workers)
    assert workers.times["triphones"].cached == workers.times["triphones"].tasks > 0
    run("train", lab.folder / "train", tmp_path, lab.language | SMALL, workers=Workers(1))
    assert (
        (tmp_path / "acoustic.safetensors").read_bytes() == (lab.system / "acoustic.safetensors").read_bytes() == before
    )


def test_alignment_recovers_known_boundaries(lab, tmp_path):
    aligned = align(lab.folder / "test", lab.system, as_given=True)
    assert np.percentile(np.abs([word.start for word in aligned.words] - lab.starts), 90) < 0.05
    assert "".join(phone.text for phone in aligned.phones) == "".join(word.text for word in aligned.words).upper()
    write_textgrids(tmp_path, aligned)
    grid = (tmp_path / "talk2-0.TextGrid").read_text()
    assert f'text = "{aligned.words[0].text}"' in grid
    assert 'name = "talk2-0 - phones"' in grid


def test_an_added_word_is_recognised_without_retraining(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.recipes.whistling.WORDS", ["ai", "sisu", "oaoa"])
    write_corpus(tmp_path / "new", 5, speakers=1, turns=5)
    (tmp_path / "words.txt").write_text("sisu S I S U\noaoa\n")
    assert error_rate(lab.system, tmp_path / "new") > 0.4
    assert error_rate(lab.system, tmp_path / "new", {"models.words": tmp_path / "words.txt"}) < 0.03


def test_supervised_adaptation_learns_a_new_voice(lab, tmp_path):
    write_corpus(tmp_path / "enrol", 6, speakers=1, turns=20, scale=1.13)
    write_corpus(tmp_path / "test", 7, speakers=1, turns=12, scale=1.13)
    adapt(tmp_path / "enrol", tmp_path / "adapted", lab.system)
    before, after = (
        error_rate(s, tmp_path / "test", {"adaptation.mllr": False}) for s in (lab.system, tmp_path / "adapted")
    )
    assert after < before / 2
    with pytest.raises(InputError, match=r"system\.toml: this is one of the inputs"):
        adapt(tmp_path / "enrol", lab.system, lab.system)


def test_a_turn_that_cannot_be_aligned_is_skipped_and_listed(lab, tmp_path):
    shutil.copytree(lab.folder / "test", tmp_path / "corpus")
    with (tmp_path / "corpus" / "reference.stm").open("a") as file:
        file.write("talk2-0 1 talk2-0 0.00 0.20 aosu aosu aosu\ntalk2-1 1 talk2-1 0.00 0.25 {breath}\n")
    summary = run("train", tmp_path / "corpus", tmp_path / "out", lab.language | SMALL).summary
    assert "1 turn(s) could not be aligned" in summary
    assert "reference.stm:17: talk2-0" in (tmp_path / "out" / "skipped.txt").read_text()
    assert "+BR+" in acoustic_model(tmp_path / "out" / "acoustic.safetensors").phones


def test_every_fault_is_reported_at_once_before_training(lab, tmp_path):
    shutil.copytree(lab.folder / "test", tmp_path / "corpus")
    with (tmp_path / "corpus" / "reference.stm").open("a") as file:
        file.write("lost 1 someone 0 1 ai\ntalk2-0 1 talk2-0 900 901 ai\n")
    (tmp_path / "words.txt").write_text("ai A I\nzoo Z U\n")
    with pytest.raises(InputError) as raised:
        run("train", tmp_path / "corpus", tmp_path / "out", lab.language | {"models.words": tmp_path / "words.txt"})
    for fault in (
        "reference.stm:17: there is no audio file for lost",
        "reference.stm:18: the turn ends",
        "words.txt:2: ",
    ):
        assert fault in str(raised.value)
    assert not list((tmp_path / "out").glob("*"))


def test_a_corpus_without_words_is_refused(lab, tmp_path):
    shutil.copy(lab.folder / "test" / "talk2-0.flac", tmp_path)
    (tmp_path / "reference.stm").write_text("talk2-0 1 gap 0 1\n")
    with pytest.raises(InputError, match="no turn has any words"):
        run("train", tmp_path, tmp_path / "out", lab.language)


def test_model_sets_are_built_from_a_system_with_a_simulated_telephone(lab, tmp_path):
    run("sets", lab.folder / "train", tmp_path, {"system": str(lab.system)})
    chosen = load_system(tmp_path).models
    assert {"M1-female", "M1-male", "M2-female", "M2-male"} <= set(model_sets(chosen.acoustic, chosen.sets))
    assert error_rate(tmp_path, lab.folder / "test") < 0.03


def test_trained_adapted_and_tuned_systems_freeze_with_their_own_words(lab, tmp_path):
    adapt(lab.folder / "test", tmp_path / "adapted", lab.system)
    tune(lab.folder / "test", tmp_path / "tuned", tmp_path / "adapted", workers=Workers(1))
    probe = lab.folder / "test" / "talk2-0.flac"
    for system in (lab.system, tmp_path / "adapted", tmp_path / "tuned"):
        freeze(system, frozen := tmp_path / f"frozen-{system.name}", probe=probe)
        assert transcribe(probe, frozen).words == transcribe(probe, system).words
