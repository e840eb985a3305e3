from dataclasses import replace

import numpy as np
import pytest

from recipes.systems import load_system
from recognizer.acoustics.hmms import load_model, save_model
from scoring.files import InputError


@pytest.fixture(scope="module")
def model():
    return load_model(load_system("classic").models.acoustic)


def with_mixtures(model, name, change):
    return replace(model, mixtures=replace(model.mixtures, **{name: change(getattr(model.mixtures, name))}))


def with_first_layer(model, **changes):
    return replace(model, projection=(model.projection[0]._replace(**changes), *model.projection[1:]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: with_mixtures(model, "variances", lambda variances: variances[:, :-1]),
        lambda model: with_mixtures(model, "codebooks", lambda codebooks: codebooks - 1),
        lambda model: with_mixtures(model, "weights", np.zeros_like),
        lambda model: with_first_layer(model, step=10**9),
        lambda model: with_first_layer(model, taps=3),
        lambda model: with_first_layer(model, residual=True),
        lambda model: replace(model, projection=model.projection[:-1]),
        lambda model: replace(model, hmms=model.hmms._replace(states=model.hmms.states + 1)),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(model, tmp_path, damage):
    save_model(tmp_path / "model", damage(model))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")
