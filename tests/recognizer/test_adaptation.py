from dataclasses import replace

import numpy as np
import pytest

from recognizer.acoustics.estimation import accumulate
from recognizer.adaptation import fmllr, mllr, model_sets
from scoring.files import InputError
from tests.recognizer.toy import draw, random_mixtures

STREAMS, WIDTH, STATES = 2, 3, 40
ONE_CLASS, TWO_CLASSES = np.zeros(STATES, int), np.arange(STATES) % 2


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def model(rng):
    return random_mixtures(rng, [2] * STATES, range(STATES), STREAMS, WIDTH, spread=5)


def planted(rng, classes):
    matrices = np.eye(1 + WIDTH)[1:] + rng.normal(0, 0.1, (classes.max() + 1, STREAMS, WIDTH, 1 + WIDTH))
    return mllr.Transform(
        classes, matrices.astype(np.float32), rng.uniform(0.7, 1.5, matrices.shape[:3]).astype(np.float32)
    )


def fitted(model, features, states, tree, prior):
    adapted = model
    for _ in range(4):
        transform = mllr.estimate(model, accumulate(adapted, features, states), tree, prior, prior)
        adapted = transform.apply(model)
    return transform


@pytest.mark.parametrize("tree", [[ONE_CLASS], [ONE_CLASS, TWO_CLASSES]])
def test_mllr_recovers_a_known_transform(rng, model, tree):
    truth, states = planted(rng, tree[-1]), rng.integers(STATES, size=60_000)
    found = fitted(model, draw(rng, truth.apply(model), states), states, tree, prior=10)
    assert found.matrices == pytest.approx(truth.matrices, abs=0.04)
    assert found.scales == pytest.approx(truth.scales, rel=0.05)


def test_a_class_without_data_takes_its_parents_transform(rng, model):
    truth, states = planted(rng, ONE_CLASS), 2 * rng.integers(STATES // 2, size=30_000)
    found = fitted(model, draw(rng, truth.apply(model), states), states, [ONE_CLASS, TWO_CLASSES], prior=10)
    assert found.matrices[1] == pytest.approx(truth.matrices[0], abs=0.05)


@pytest.mark.parametrize("frames", [0, 3, 200])
def test_a_little_data_from_the_model_itself_leaves_it_almost_alone(rng, model, frames):
    states, unseen = rng.integers(STATES, size=frames), rng.integers(STATES, size=5000)
    features, later = (draw(rng, model, own) for own in (np.append(states, 0), unseen))
    adapted = fitted(model, features[:-1], states, [ONE_CLASS, TWO_CLASSES], prior=300).apply(model)
    moved = fmllr.apply(fmllr.estimate(model, features[:-1], states, np.ones(frames), prior=300), later)
    assert accumulate(adapted, later, unseen).log_likelihood == pytest.approx(
        accumulate(model, later, unseen).log_likelihood, rel=0.01
    )
    assert np.sqrt(np.mean((moved - later) ** 2)) < 0.2


def test_fmllr_undoes_a_known_transform(rng, model):
    states, matrices = rng.integers(STATES, size=20_000), None
    clean = draw(rng, model, states)
    heard = fmllr.apply(planted(rng, ONE_CLASS).matrices[0], clean)
    for _ in range(3):
        matrices = fmllr.estimate(model, heard, states, np.ones(len(states)), 10, matrices)
    assert np.abs(heard - clean).mean() > 0.3
    assert np.abs(fmllr.apply(matrices, heard) - clean).mean() < 0.04


def test_a_model_set_is_stored_as_a_small_difference(rng, model, tmp_path):
    adapted = replace(planted(rng, ONE_CLASS).apply(model), weights=model.weights[:, ::-1].copy())
    model_sets.save_sets(tmp_path / "sets", model, {"M2-male": adapted})
    restored = model_sets.restore(model, model_sets.load_sets(tmp_path / "sets", model)["M2-male"])
    assert restored.means == pytest.approx(adapted.means, abs=0.03)
    assert restored.variances == pytest.approx(adapted.variances, rel=0.03)
    assert restored.weights == pytest.approx(adapted.weights, rel=0.07)
    with pytest.raises(InputError, match="another acoustic model"):
        model_sets.load_sets(tmp_path / "sets", adapted)


@pytest.mark.parametrize(
    ("condition", "kind", "sex", "by", "expected"),
    [
        ("F1", "speech", "male", (True, True), ["M1-male"]),
        ("F2", "telephone", None, (True, True), ["M2-female", "M2-male"]),
        ("F3", "music+speech", "male", (True, True), ["M3"]),
        ("F5", "speech", "female", (True, True), ["M1-female"]),
        ("FX", "speech", "male", (True, False), ["M1", "M2", "M3"]),
        ("", "speech", "male", (True, True), ["M1-male", "M2-male", "M3"]),
        ("", "music+speech", "male", (True, True), ["M3"]),
        ("", "telephone", "male", (False, True), ["M1-male"]),
        ("F2", "telephone", "male", (False, False), []),
    ],
)
def test_labels_narrow_the_choice_of_models(condition, kind, sex, by, expected):
    names = ["M1", "M1-female", "M1-male", "M2", "M2-female", "M2-male", "M3"]
    assert model_sets.candidates(names, condition, kind, sex, *by) == expected
