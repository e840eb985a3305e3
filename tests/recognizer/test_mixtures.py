import numpy as np
import pytest
import torch
from scipy.special import softmax

from recognizer.acoustics.estimation import accumulate, flat_start, reestimate, split
from recognizer.acoustics.mixtures import Scorer
from tests.recognizer.toy import draw, own_gaussians, random_mixtures, slow_joint, slow_score

LAYOUTS = {
    "tied": ([5], [0] * 12, 3),
    "by phone": ([4, 2, 4], [0, 1, 2, 0, 1, 2, 0, 2], 2),
    "by state": ([1, 3, 2, 3, 1, 8], [5, 0, 1, 2, 3, 4], 1),
}
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")),
]


@pytest.fixture(params=LAYOUTS)
def case(request):
    rng = np.random.default_rng(1)
    mixtures = random_mixtures(rng, *LAYOUTS[request.param])
    states = rng.integers(mixtures.states, size=700)
    return mixtures, draw(rng, mixtures, states), states


@pytest.mark.parametrize("device", DEVICES)
def test_scores_are_the_formulas(case, device):
    mixtures, features, _ = case
    slow = [[slow_score(mixtures, frame, state) for state in range(mixtures.states)] for frame in features[::20]]
    assert Scorer(mixtures, torch.device(device))(features)[::20].cpu().numpy() == pytest.approx(
        np.array(slow), abs=2e-3
    )


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_coarse_scores_lie_on_straight_lines_between_those_of_the_frames_that_are_scored(case, stride):
    mixtures, features = case[:2]
    score, frames = Scorer(mixtures), np.arange(len(features))
    lines = [np.interp(frames, frames[::stride], column[::stride]) for column in score(features).numpy().T]
    np.testing.assert_allclose(score.coarsely(features, stride), np.transpose(lines), rtol=1e-4, atol=1e-3)


def test_a_selection_scores_as_its_states_did(case):
    mixtures, features, _ = case
    chosen = np.array([4, 0, 3])
    assert Scorer(mixtures.select(chosen))(features).numpy() == pytest.approx(
        Scorer(mixtures)(features)[:, chosen].numpy(), abs=1e-3
    )


@pytest.mark.parametrize("device", DEVICES)
def test_statistics_are_sums_over_the_frames(case, device):
    mixtures, features, states = case
    shares = np.random.default_rng(0).random(len(states)).round(1)
    found = accumulate(mixtures, features, states, shares, torch.device(device))
    moments, counts = np.zeros_like(found.moments), np.zeros_like(found.counts)
    for frame, state, share in zip(features, states, shares, strict=True):
        posterior, x = share * softmax(slow_joint(mixtures, frame, state), axis=1), frame.reshape(len(counts), -1)
        powers = np.hstack([np.ones((len(x), 1)), x, x**2])
        moments[:, own_gaussians(mixtures, state)[0]] += posterior[..., None] * powers[:, None]
        counts[:, slice(*mixtures.first_weight[state : state + 2])] += posterior
    assert found.moments == pytest.approx(moments, rel=1e-3, abs=1e-2)
    assert found.counts == pytest.approx(counts, abs=1e-2)


@pytest.mark.parametrize("prior", [0, 5])
def test_likelihood_never_falls_across_em_steps(case, prior):
    mixtures, features, states = case
    model, history = split(split(flat_start(features, mixtures.codebooks, len(mixtures.means)))), []
    for _ in range(12):
        statistics = accumulate(model, features, states)
        model = reestimate(model, statistics, prior, prior)
        history.append(statistics.log_likelihood)
    assert (np.diff(history) > -1e-2).all()
    assert history[-1] > history[0] + len(states) / 2


def test_map_moves_a_mean_by_its_share_of_the_frames():
    model = flat_start(np.array([[-1.0], [1.0]]), np.array([0, 1]))
    adapted = reestimate(model, accumulate(model, np.full((30, 1), 4.0), np.zeros(30, int)), prior=10)
    assert adapted.means.ravel() == pytest.approx([3, 0])


def test_splitting_some_codebooks_leaves_the_scores_close(case):
    mixtures, features, states = case
    chosen = np.arange(len(mixtures.sizes)) % 2 == 0
    larger = split(mixtures, 3, chosen)
    assert list(larger.sizes) == list(mixtures.sizes * (1 + chosen))
    before, after = (accumulate(model, features, states).log_likelihood for model in (mixtures, larger))
    assert after == pytest.approx(before, rel=0.01)
