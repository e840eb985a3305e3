import numpy as np
import pytest
import torch
from scipy.linalg import solve_toeplitz

from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import Layer, project
from recognizer.front_end.spectra import dct_matrix, power_spectra
from recognizer.training.bottleneck import REACH, TimeDelayNetwork


@pytest.fixture
def bursts():
    rng = np.random.default_rng(0)
    return (rng.normal(0, 0.05, 96_000) * rng.choice([0.02, 1], 30).repeat(3200)).astype(np.float32)


def cepstra_of(front_end, samples):
    return front_end.normalised_cepstra([np.concatenate(list(front_end.mel_spectra([samples])))])[0].numpy()


def test_spectra_do_not_depend_on_the_blocks(bursts):
    whole = torch.cat(list(power_spectra([bursts])))
    assert len(whole) == len(bursts) // 160
    assert torch.equal(whole, torch.cat(list(power_spectra(np.split(bursts, [1, 200, 7777, 80_411])))))


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
def test_the_level_makes_no_difference(bursts, kind):
    assert cepstra_of(FrontEnd(kind=kind), bursts / 1000) == pytest.approx(
        cepstra_of(FrontEnd(kind=kind), bursts), abs=0.01
    )


def test_digital_silence_gives_finite_features():
    assert np.isfinite(cepstra_of(FrontEnd(kind="plp", unit_variance=True), np.zeros(8000, np.float32))).all()


def test_plp_cepstra_are_those_of_the_all_pole_spectrum():
    bands = np.random.default_rng(1).uniform(1e3, 1e6, (1, 24)).astype(np.float32)
    correlation = np.cos(np.pi / 24 * np.outer(range(13), np.arange(24) + 0.5)) @ bands[0] ** (1 / 3)
    predictor = solve_toeplitz(correlation[:-1], correlation[1:])
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft([1, *-predictor], 4096))))[1:13]
    found = FrontEnd(kind="plp", bands=24, lifter=0, remove_noise=False).raw_cepstra(bands)[0].numpy()
    assert found == pytest.approx([np.log(bands.sum()), *expected], abs=1e-4)


def test_a_linear_projection_sees_the_neighbouring_frames():
    frames = torch.arange(5000.0)[:, None]
    projected = project(frames, [Layer(np.array([[1], [0], [10]], np.float32), np.ones(1, np.float32), 3, 2)])[:, 0]
    assert torch.equal(projected, (frames[:, 0] - 2).clamp(min=0) + 10 * (frames[:, 0] + 2).clamp(max=4999) + 1)


@pytest.mark.parametrize("frames", [1, 2, 3, 4, 4100])
def test_a_coarse_projection_is_exact_at_every_third_frame_and_straight_between(frames):
    torch.manual_seed(0)
    layers, cepstra = TimeDelayNetwork(8, 16).layers(), torch.randn(frames, 8)
    exact, coarse = project(cepstra, layers).numpy(), project(cepstra, layers, is_coarse=True).numpy()
    lines = [np.interp(range(frames), range(0, frames, 3), feature) for feature in exact[::3].T]
    assert coarse == pytest.approx(np.array(lines).T, abs=1e-3)


def test_the_stored_layers_compute_what_the_network_was_trained_on(monkeypatch):
    monkeypatch.setattr("recognizer.training.bottleneck.fast_type", lambda _: torch.float32)
    torch.manual_seed(0)
    network, cepstra = TimeDelayNetwork(8, 16), torch.randn(2 * REACH + 31, 8)
    for _ in range(30):
        network(2 * torch.randn(2, 2 * REACH + 31, 8) + 1)
    with torch.no_grad():
        trained = network.eval()((cepstra @ dct_matrix(8, 8).T)[None])[0]
    assert project(cepstra, network.layers())[REACH:-REACH:3].numpy() == pytest.approx(trained.numpy(), abs=0.01)
    last = Layer(torch.randn(64, 3).numpy(), np.ones(3, np.float32))
    turned = project(cepstra, network.layers(last))[REACH:-REACH:3]
    assert turned.numpy() == pytest.approx(trained.numpy() @ last.weights + 1, abs=0.05)
