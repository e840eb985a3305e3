from itertools import product

import numpy as np
import pytest
import torch

from recognizer.acoustics.mixtures import coefficients_of, powers
from recognizer.devices import CPU
from recognizer.front_end.projection import Layer
from recognizer.training import mmi
from recognizer.training.bottleneck import BOTTLENECK, REACH, TimeDelayNetwork
from recognizer.training.descent import orthogonalised
from recognizer.training.examples import CHUNK, CHUNKS, batches
from tests.recognizer.toy import random_mixtures


def random_turns(rng, states):
    return [rng.integers(states, size=40).repeat(rng.integers(2, 6, 40)) for _ in range(3)]


def test_forward_backward_is_the_sum_over_every_path():
    rng = np.random.default_rng(0)
    bigram, likelihoods = mmi.state_bigram(random_turns(rng, 3), 3), rng.random((4, 3, 2), np.float32)
    arcs = np.tile(mmi._LEAK * bigram.prior, (3, 1))
    arcs[bigram.sources, bigram.targets] += bigram.probabilities
    assert arcs.sum(1) == pytest.approx(1 + mmi._LEAK)
    sums = np.zeros(likelihoods.shape)
    for path in map(np.array, product(range(3), repeat=4)):
        sums[range(4), path] += (
            bigram.prior[path[0]] * arcs[path[:-1], path[1:]].prod() * likelihoods[range(4), path].prod(0)
        )
    posteriors, totals = mmi.Paths(bigram, CPU).posteriors(torch.tensor(likelihoods))
    assert posteriors.numpy() == pytest.approx(sums / sums.sum(1, keepdims=True), abs=1e-5)
    assert totals.numpy() == pytest.approx(np.log(sums[0].sum(0)), abs=1e-5)


def test_the_gradient_of_mmi_is_the_slope_of_its_objective(monkeypatch):
    for name, value in {"_CROSS_ENTROPY": 0, "_SAMPLED": 1e-7}.items():
        monkeypatch.setattr(mmi, name, value)
    monkeypatch.setattr("recognizer.training.bottleneck.fast_type", lambda _: torch.float32)
    torch.manual_seed(0)
    rng = np.random.default_rng(1)
    turns, start = random_turns(rng, 4), random_mixtures(rng, [2] * 4, [0, 1, 2, 3], 1)
    last = Layer(rng.standard_normal((BOTTLENECK, start.means.shape[2]), np.float32), np.float32(0))
    paths, phones = mmi.Paths(mmi.state_bigram(turns, 4), CPU), np.array([0, 0, 1, 1])
    tandem = mmi.Tandem(TimeDelayNetwork(8, 8), last, start, phones, paths, CPU)
    spectra, states = torch.randn(3, 60 + 2 * REACH, 8), torch.tensor(np.stack([own[:60] for own in turns]))
    tandem(spectra, states).backward()
    learnt = [*tandem.moves, tandem.network.bottleneck.weight]

    features = (tandem.network(spectra) @ torch.tensor(last.weights)).transpose(0, 1)
    joint = powers(features.flatten(0, 1), 1)[0] @ coefficients_of(*tandem._gaussians())[0].T
    scores = (joint + torch.tensor(start.weights).log()).view(20, 3, 4, 2).logsumexp(3)

    def objective(change):
        return float(mmi.state_gradient(scores.detach() + change, states.T, torch.tensor(phones), paths)[1])

    by_state, _ = mmi.state_gradient(scores.detach().clone(), states.T, torch.tensor(phones), paths)
    change = 0.5 * by_state.transpose(1, 2)
    shift = torch.randn(20, 3, 1)  # what all states share changes nothing
    slope = (objective(change + shift) - objective(-change)) / 2
    assert slope == pytest.approx(mmi._SCALE * float((change * by_state.transpose(1, 2)).sum()) / 60, rel=0.02)
    slow = torch.autograd.grad(-(scores * by_state.transpose(1, 2)).sum() / 60, learnt)
    for weights, expected in zip(learnt, slow, strict=True):
        assert weights.grad.numpy() == pytest.approx(expected.numpy(), abs=0.002 * float(expected.abs().max()))


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_an_orthogonalised_matrix_keeps_its_directions_and_evens_their_sizes(shape):
    left, sizes, right = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), False)
    evened = left.T @ orthogonalised(left * torch.logspace(0, -1.5, len(sizes)) @ right).float() @ right.T
    assert evened.numpy() == pytest.approx(0.93 * np.eye(len(sizes)), abs=0.3)


def test_examples_keep_their_states_beside_their_frames():
    states = np.arange(200).repeat(30) % 2
    cepstra = np.zeros((len(states), 12), np.float32)
    cepstra[:, 0] = 1000 * (2 * states - 1)
    spectra, targets = next(batches([(cepstra, states)], 5, np.random.default_rng(0)))
    assert (spectra.shape, targets.shape) == ((CHUNKS, CHUNK + 10, 12), (CHUNKS, CHUNK))
    levels = spectra[:, 5:-5].sum(2)
    assert 0.8 < (levels != 0).float().mean() < 1
    assert torch.equal(levels[levels != 0] > 0, targets[levels != 0] == 1)
