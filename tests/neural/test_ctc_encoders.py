import shutil
from itertools import compress

import numpy as np
import pytest
import torch
from torch.nn import functional

from recipes.models.encoders import Encoder, load_encoder
from recognizer.devices import has_avx2, has_int8
from recognizer.neural import kernels
from recognizer.neural.adaptation import emissions
from recognizer.neural.avx2 import pack
from recognizer.neural.checkpoint import choose_precision, folder_of
from recognizer.neural.log_mel import log_mel
from recognizer.neural.quantised import multiply
from recognizer.neural.weights import Filter, Linear, Norm, read_weights
from scoring.files import InputError


def sound(length, seed=0):
    swell = 1.1 + np.sin(np.arange(length) / 900)
    return (0.05 * swell * np.random.default_rng(seed).standard_normal(length)).astype(np.float32)


def features_of(samples):
    from transformers import ParakeetFeatureExtractor

    return ParakeetFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")


def test_the_front_end_is_that_of_transformers():
    samples = sound(20_123)
    np.testing.assert_allclose(log_mel(samples, 80), features_of(samples).input_features[0, :-1], atol=2e-4)


@pytest.mark.parametrize("length", [1600, 40_960, 41_200, 100_001, 31 * 16000])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03), ("int8", 0.05)])
def test_the_conformer_gives_the_logits_of_transformers(tiny_parakeet, length, precision, tolerance):
    (theirs, folder), samples = tiny_parakeet, sound(length)
    ours = load_encoder(Encoder(folder, precision, "cpu"))
    logits = functional.linear(torch.from_numpy(ours.encode([samples])[0]), *ours.head)
    with torch.inference_mode():
        expected = theirs(**features_of(samples)).logits[0, : -(-(length // 160) // 8)]
    assert logits.shape == expected.shape
    assert (logits - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_a_piece_does_not_depend_on_its_batch(tiny_parakeet, precision):
    model = load_encoder(Encoder(tiny_parakeet[1], precision, "cpu"))
    pieces = [sound(length, length) for length in (30_000, 1600, 32 * 16000, 7777)]
    for piece, together in zip(pieces, model.encode(pieces), strict=True):
        np.testing.assert_array_equal(model.encode([piece])[0], together)


def test_another_model_gives_the_probabilities_of_transformers(tiny_wav2vec2):
    (theirs, folder), samples = tiny_wav2vec2, sound(9000)
    ours = load_encoder(Encoder(folder, "float32", "cpu"))
    with torch.inference_mode():
        expected = theirs(torch.from_numpy((samples - samples.mean()) / samples.std())[None]).logits[0].log_softmax(1)
    np.testing.assert_allclose(emissions(ours.encode([samples])[0], ours.head), expected, atol=1e-4)
    assert ours.step == 0.02


def rows_for(count, inputs, outputs=0):
    sums = np.zeros((count, outputs), np.int32)
    return kernels.Rows(np.zeros((count, inputs), np.int8), *np.zeros((2, count), np.float32), sums)


def assert_holds(rows, expected):
    """To within half of the step that the row's range, with 0, needs."""
    step = np.ptp(np.pad(expected, ((0, 0), (0, 1))), axis=1)[:, None] / 254
    assert (
        abs(rows.steps * rows.size[:, None] + rows.middle[:, None] - np.asarray(expected)) <= 0.52 * step + 1e-6
    ).all()


def test_quantising_keeps_rows_of_any_size_and_sign():
    frames = np.random.default_rng(0).standard_normal((6, 37)).astype(np.float32)
    frames *= np.float32([1, 1e4, 1e-3, 0, 1, 1])[:, None]
    frames[4], frames[5] = abs(frames[4]) + 1, -abs(frames[5])
    kernels.quantise(frames, rows := rows_for(6, 37))
    assert_holds(rows, frames)


def test_the_fused_kernels_agree_with_torch():
    random = np.random.default_rng(1)

    def values(*shape):
        return random.standard_normal(shape).astype(np.float32)

    frames, spare, norm = values(9, 40), values(40), Norm(values(40), values(40))
    kernels.normalise(frames, norm, rows := rows_for(9, 40, 40), spare)
    assert_holds(rows, functional.layer_norm(torch.tensor(frames), (40,), *map(torch.tensor, norm)))

    weight, scale = random.integers(-127, 128, (40, 40)).astype(np.int8), abs(values(40)) / 100
    layer = Linear(weight, values(40), scale, (weight.sum(0) * scale).astype(np.float32))
    rows.sums[:] = rows.steps.astype(int) @ weight
    output = torch.tensor((rows.steps * rows.size[:, None] + rows.middle[:, None]) @ (weight * scale) + layer.bias)
    kernels.activate(rows, layer, activated := rows_for(9, 40), spare)
    assert_holds(activated, functional.silu(output))
    kernels.gate(rows, layer, gated := values(9, 20), spare)
    np.testing.assert_allclose(gated, functional.glu(output), atol=1e-3)
    kernels.add(rows, layer, added := frames.copy(), None, spare)
    np.testing.assert_allclose(added, frames + output.numpy(), atol=1e-4)

    taps = Filter(values(5, 40), values(40))
    kernels.convolve(frames, np.array([0, 1, 9]), taps, filtered := rows_for(9, 40), spare)
    kernel, bias = torch.tensor(taps.weight).T[:, None], torch.tensor(taps.bias)
    parts = [
        functional.conv1d(part.T, kernel, bias, padding=2, groups=40).T for part in torch.tensor(frames).split([1, 8])
    ]
    assert_holds(filtered, functional.silu(torch.cat(parts)))


@pytest.mark.parametrize(
    ("avx2", "vnni", "bfloat16", "conformer", "other"),
    [
        (True, True, True, "int8", "bfloat16"),
        (True, True, False, "int8", "float32"),
        (True, False, False, "int8", "float32"),
        (False, False, False, "float32", "float32"),
    ],
)
def test_the_precision_follows_the_processor(
    monkeypatch, tiny_parakeet, tiny_wav2vec2, avx2, vnni, bfloat16, conformer, other
):
    monkeypatch.setattr("recognizer.neural.checkpoint.has_avx2", lambda: avx2)
    monkeypatch.setattr("recognizer.devices._processor_has", {"vnni": vnni, "avx512_bf16": bfloat16}.get)
    assert [choose_precision("auto", model[1], "cpu") for model in (tiny_parakeet, tiny_wav2vec2)] == [conformer, other]
    with pytest.raises(InputError, match="int8 is for Parakeet"):
        choose_precision("int8", tiny_wav2vec2[1], "cpu")


@pytest.mark.parametrize("instructions", ["none", *compress(["avx2", "vnni"], [has_avx2(), has_int8()])])
@pytest.mark.parametrize(("frames", "inputs", "outputs"), [(20, 4096, 24), (1, 7, 3), (130, 1025, 200), (251, 96, 101)])
@pytest.mark.parametrize("is_huge", [False, True])
def test_int8_products_are_exact_on_any_processor(monkeypatch, instructions, frames, inputs, outputs, is_huge):
    monkeypatch.setattr("recognizer.neural.quantised.has_int8", lambda: instructions == "vnni")
    random = np.random.default_rng(2)
    rows = random.integers(-128, 128, (frames, inputs), np.int8)
    weight = random.integers(-127, 128, (inputs, outputs), np.int8)
    if is_huge:  # an odd sum, far past what float32 holds
        rows[0], weight[:, 0], rows[0, 0] = -127, 127, 2
    multiply(rows, pack(weight) if instructions == "avx2" else weight, sums := np.ones((frames, outputs), np.int32))
    assert np.array_equal(sums, rows.astype(np.int64) @ weight)


@pytest.mark.skipif(not has_avx2(), reason="needs AVX2")
@pytest.mark.parametrize(("inputs", "outputs"), [(64, 100), (256, 50)])
def test_short_sums_that_overflow_are_done_again(inputs, outputs):
    random = np.random.default_rng(4)
    rows = (random.normal(0, 12, (37, inputs)) + random.integers(-60, 60, (37, 1))).astype(np.int8)
    weight = random.integers(-60, 60, (inputs, outputs), np.int8)
    # Two rows overflow in one output, in opposite directions, which an unweighted check would miss.
    rows[5], weight[:, 7] = np.repeat([127, -127], inputs // 2), np.repeat([60, 0], inputs // 2)
    rows[6], matrix = -rows[5], pack(weight)
    multiply(rows, matrix, sums := np.ones((len(rows), outputs), np.int32))
    assert np.array_equal(sums, rows.astype(np.int64) @ weight)
    # Spans' totals serve only the short sums, and a wrong one is caught as an overflow is.
    multiply(rows, matrix._replace(span_totals=matrix.span_totals + 1), sums := np.ones_like(sums))
    assert np.array_equal(sums, rows.astype(np.int64) @ weight)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.05)])
def test_the_states_after_a_block_are_those_of_transformers(tiny_parakeet, precision, tolerance):
    model, folder = tiny_parakeet
    samples, outputs = np.random.default_rng(3).normal(0, 0.05, 30_000).astype(np.float32), []
    hooks = [block.register_forward_hook(lambda *call: outputs.append(call[-1][0])) for block in model.encoder.layers]
    with torch.no_grad():
        model(log_mel(samples, 80)[None])
    for hook in hooks:
        hook.remove()
    encoder = load_encoder(Encoder(folder, precision, "cpu"))
    for layers, expected in [([1], outputs[0]), ([1, 2], torch.cat(outputs, 1))]:
        [states] = encoder.encode([samples], layers=layers)
        assert np.linalg.norm(states - expected.numpy()) < tolerance * np.linalg.norm(expected)
    with pytest.raises(InputError, match="layers are 1 to 2"):
        encoder.encode([samples], layers=[3])


def test_a_broken_model_is_named(tiny_parakeet, tmp_path):
    with pytest.raises(InputError, match="not a model"):
        folder_of(tmp_path)
    shutil.copytree(tiny_parakeet[1], tmp_path, dirs_exist_ok=True)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"model\.safetensors: not a whole model"):
        read_weights(tmp_path, "int8")
