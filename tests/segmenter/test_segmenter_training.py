import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

import recipes
from recipes.engine.workers import Workers
from recipes.segment import read_classes
from recipes.training.segmenter import NetworkTraining, Recipe, run
from recognizer.acoustics.estimation import flat_start, split
from recognizer.acoustics.mixtures import Scorer
from recognizer.data.audio import RATE, read_audio
from recognizer.data.conditions import Sources
from scoring.files import InputError
from segmenter import Settings, segment
from segmenter.classes import state_labels
from segmenter.evaluation import confusion
from segmenter.features.frames import analyse
from segmenter.features.vectors import step_odds, step_vectors
from segmenter.stream import whole_steps
from segmenter.training.discriminant import linear_discriminants, maximise_mutual_information
from segmenter.training.simulation import Voice, simulate_show

DEMO = Path(recipes.__file__).parent / "demo"
CLASSES = read_classes(DEMO / "classes.rttm")
HISS = np.random.default_rng(0).normal(0, 0.02, 8 * RATE).astype(np.float32)


@pytest.fixture(scope="module")
def turns():
    show = read_audio(DEMO / "demo.opus")
    return [show[round(span.start * RATE) : round(span.end * RATE)] for span in CLASSES["demo"]]


def frame_error(model, turns):
    found = segment(lambda: turns, Settings(model=model))
    return confusion(CLASSES, {"demo": found}).frame_error


def test_a_run_has_a_beginning_and_an_end_only_where_it_meets_another():
    assert state_labels(np.repeat([0, 3, -1], [4, 7, 1])).tolist() == [1, 2, 2, 2, 9, 9, 9, 10, 11, 11, 11, -3]


def test_lda_finds_fishers_direction_and_mmi_improves_a_poor_one():
    rng = np.random.default_rng(0)
    states = torch.from_numpy(rng.integers(2, size=20_000))
    common = rng.normal(0, 3, len(states))
    x = torch.tensor(np.c_[common + 4 * states.numpy(), common] + rng.normal(0, 0.3, (len(states), 2))).float()
    x = (x - x.mean(0)) / x.std(0)

    def accuracy(projection, mixtures):
        return (Scorer(mixtures)(x @ projection).argmax(1) == states).float().mean()

    assert abs(np.corrcoef((x @ linear_discriminants(x, states, 1))[:, 0], states)[0, 1]) > 0.95
    poor = torch.tensor([[1.0], [0.0]]), split(flat_start(x[:, :1].numpy(), np.zeros(2, np.int64)))
    assert accuracy(*poor) < 0.8
    assert accuracy(*maximise_mutual_information(x, states, *poor, epochs=40, seed=0)) > 0.99


def test_a_simulated_show_is_seeded_and_labelled_throughout(turns):
    voices, sources = [Voice("ann", turns[2], "female")], Sources([turns[0]], [HISS], [], [turns[5]])
    show, again, other = (simulate_show(voices, sources, seed) for seed in (1, 1, 2))
    assert np.array_equal(show.samples, again.samples)
    assert show.segments == again.segments != other.segments
    assert all(a.end == pytest.approx(b.start) for a, b in pairwise(show.segments))
    assert show.segments[-1].end == pytest.approx(len(show.samples) / RATE)


def test_a_model_is_trained_from_class_labels_and_a_missing_class_is_named(tmp_path, turns):
    corpus = shutil.copytree(DEMO, tmp_path / "corpus")
    with pytest.raises(InputError, match="less of noise"):
        run(Recipe(corpus=corpus), tmp_path / "model", Workers(1))
    soundfile.write(corpus / "hiss.wav", HISS, RATE)
    with (corpus / "classes.rttm").open("a") as labels:
        labels.write("SPEAKER hiss 1 1.00 6.00 <NA> <NA> noise <NA> <NA>\n")
    for features in ("cues", "cepstra"):
        run(Recipe(corpus=corpus, features=features, gaussians=4), tmp_path / features, Workers(1))
        assert frame_error(tmp_path / features, turns) < 0.05


def test_a_model_is_trained_from_folders_alike_on_one_core_and_two(tmp_path, turns, monkeypatch):
    monkeypatch.setattr("recipes.training.segmenter._SHOWS_A_TASK", 2)
    files = {"speech/ann": turns[2], "speech/bob": turns[5], "music/theme": turns[0], "noise/hiss": HISS}
    for name, samples in files.items():
        (tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / f"corpus/{name}.flac", samples, RATE)
    for jobs in (1, 2):
        with Workers(jobs) as workers:
            run(Recipe(corpus=tmp_path / "corpus", hours=0.2, gaussians=2), tmp_path / f"{jobs}", workers)
    assert len({(tmp_path / f"{jobs}/segmenter.safetensors").read_bytes() for jobs in (1, 2)}) == 1
    assert frame_error(tmp_path / "1", turns) < 0.1


def test_the_networks_are_trained_where_there_are_enough_voices_of_each_sex(tmp_path, turns, monkeypatch):
    monkeypatch.setattr("segmenter.training.voices._BACKGROUNDS", 4)
    monkeypatch.setattr("segmenter.training.voices._EXCERPTS", 8)
    for name, value in {"_SONGS": 8, "_NOISES": 4, "_BATCH": (6, 2, 2)}.items():
        monkeypatch.setattr(f"segmenter.training.detector.{name}", value)
    woman, man = turns[2], turns[3][: 8 * RATE]
    files = {"speech/ann": woman, "speech/bob": man, "music/theme": turns[0], "noise/hiss": HISS}
    for name, samples in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{name}.flac", samples, RATE)
    (tmp_path / "speech/reference.stm").write_text("ann 1 ann 0 8 <O,F0,female> yes\nbob 1 bob 0 8 <O,F0,male> no\n")
    assert NetworkTraining(tmp_path, "voices", 30, seed=0).run() == ()
    monkeypatch.setattr("recipes.training.segmenter._FEWEST_VOICES", 1)
    voices, detector = (NetworkTraining(tmp_path, network, 90, seed=0).run() for network in ("voices", "detector"))
    spectra = [analyse(whole_steps(x)).fine_mels for x in (woman[: 8 * RATE], woman[8 * RATE :], man, turns[0])]
    first, later, other = (step_vectors(mels, voices).mean(0) for mels in spectra[:3])
    assert first @ later > 0 > other @ later
    hers, his, theme = (step_odds(mels, detector) for mels in spectra[1:])
    assert hers.male.mean() < 0 < his.male.mean()
    assert hers.music.mean() < 0 < theme.music.mean()


def test_a_folder_of_neither_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="speech, music and noise"):
        run(Recipe(corpus=tmp_path), tmp_path / "model", Workers(1))
