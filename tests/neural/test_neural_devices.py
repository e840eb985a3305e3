import numpy as np
import pytest

from recipes.models.encoders import Encoder, load_encoder


def hidden_states(encoder, samples):
    return load_encoder(encoder).encode([samples])[0]


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-3), ("bfloat16", 0.05)])
@pytest.mark.parametrize("model", ["tiny_parakeet", "tiny_wav2vec2"])
def test_a_gpu_gives_the_same_hidden_states(request, gpu, model, precision, tolerance):
    folder = request.getfixturevalue(model)[1]
    samples = np.random.default_rng(0).normal(0, 0.05, 70_000).astype(np.float32)
    here = hidden_states(Encoder(folder, "float32", "cpu"), samples)
    [there] = gpu.map("encode", hidden_states, [(Encoder(folder, precision, gpu.device), samples)])
    assert np.linalg.norm(there - here) < tolerance * np.linalg.norm(here)
