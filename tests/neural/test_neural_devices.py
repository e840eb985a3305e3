import numpy as np
import pytest

from recipes.models.encoders import Encoder, load_encoder


def hidden_states(encoder, pieces):
    return load_encoder(encoder).encode(pieces)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-3), ("bfloat16", 0.05)])
@pytest.mark.parametrize("model", ["tiny_parakeet", "tiny_wav2vec2"])
def test_a_gpu_gives_the_same_hidden_states(request, gpu, model, precision, tolerance):
    """Pieces that share a batch, one that fills its frames exactly, and one that is far shorter."""
    folder, random = request.getfixturevalue(model)[1], np.random.default_rng(0)
    pieces = [random.normal(0, 0.05, length).astype(np.float32) for length in (52_100, 70_000, 3_000, 61_440, 45_011)]
    on_cpu = hidden_states(Encoder(folder, "float32", "cpu"), pieces)
    [on_gpu] = gpu.map("encode", hidden_states, [(Encoder(folder, precision, gpu.device), pieces)])
    for here, there in zip(on_cpu, on_gpu, strict=True):
        assert np.linalg.norm(there - here) < tolerance * np.linalg.norm(here)
