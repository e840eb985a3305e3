"""Peaks, clustering, and the networks' training, on made-up voices."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import signal

from recognizer.data.audio import RATE
from recognizer.front_end.projection import Layer, project
from segmenter import clustering
from segmenter.clustering import Stretches, cluster, diarise
from segmenter.features.frames import WINDOW
from segmenter.peaks import peaks
from segmenter.training.networks import Shape, TimeDelay
from segmenter.training.spectra import repitched, with_effort


@pytest.mark.parametrize("seed", range(20))
def test_peaks_are_scipys(seed):
    rng = np.random.default_rng(seed)
    curve = rng.normal(0, 3, seed**2).round(seed % 3).astype(np.float32)  # rounding makes plateaus and ties
    for wanted in ({"distance": 4, "prominence": 3}, {"distance": 2, "height": 0}):
        assert peaks(curve, **wanted).tolist() == signal.find_peaks(curve, **wanted)[0].tolist()


def conversation(seed, speakers=4, turns=40):
    """Phrases of half a second, in turns of 1 to 6 s, and who says each."""
    rng = np.random.default_rng(seed)
    truth = (np.arange(turns) % speakers).repeat(rng.integers(2, 13, turns))
    vectors = rng.normal(0, 1, (speakers, 128))[truth] + rng.normal(0, 1.2, (len(truth), 128))
    return Stretches(vectors / 2, np.full(len(truth), 0.5)), truth


def groups(owners):
    return sorted(np.flatnonzero(owners == owner).tolist() for owner in set(owners))


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_those_of_comparing_every_pair_afresh(seed):
    phrases, _ = conversation(seed, turns=5)

    def likeness(pair):
        first, second = (phrases.vectors[members].sum(0) for members in pair)
        noise = np.prod([1 + clustering._NOISE / phrases.seconds[members].sum() for members in pair])
        return first @ second / np.linalg.norm(first) / np.linalg.norm(second) * noise**0.5

    members = [[number] for number in range(len(phrases.seconds))]
    while likeness(best := max(combinations(members, 2), key=likeness)) > 0.6:
        members = [group for group in members if group not in best] + [sorted(best[0] + best[1])]
    assert groups(cluster(phrases, 0.6)) == sorted(members)


def rough_clusters(truth, parts):
    """Each part's own clusters, which split every speaker in two and miss each change by a phrase."""
    rough = 2 * np.r_[truth[0], truth[:-1]] + np.arange(len(truth)) // 30 % 2
    return [np.unique(part, return_inverse=True)[1] for part in np.array_split(rough, parts)]


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_split_speakers_are_joined_and_their_changes_put_right(seed, parts):
    phrases, truth = conversation(seed)
    assert groups(diarise(phrases, np.zeros(len(truth), bool), rough_clusters(truth, parts), 0.72, None)) == groups(
        truth
    )


@pytest.mark.parametrize("count", [1, 2, 4, 7])
@pytest.mark.parametrize("threshold", [-1, 2])
def test_a_given_number_of_speakers_overrides_the_threshold(count, threshold):
    phrases, truth = conversation(0)
    assert len(set(diarise(phrases, np.zeros(len(truth), bool), rough_clusters(truth, 1), threshold, count))) == count


def test_a_trained_network_and_its_layers_give_the_same_features():
    torch.manual_seed(0)
    network = TimeDelay(5, [Shape(8), Shape(8, 3, 2), Shape(6)], dropout=0.2)
    inputs, centre, scaling = torch.randn(40, 5) + 3, torch.full((5,), 3.0), torch.randn(5, 5)
    network(2 * torch.randn(4, 40, 5) + 1)  # which moves the normalisations
    layers = [*network.layers(centre, scaling), Layer(np.eye(6, dtype=np.float32), np.zeros(6, np.float32))]
    expected = network.eval()(((inputs - centre) @ scaling)[None])[0]
    assert torch.allclose(project(inputs, layers)[2:-2], expected, atol=0.01)


@pytest.mark.parametrize("ratio", [Fraction(4, 5), Fraction(8, 5)])
def test_repitching_moves_the_harmonics_and_leaves_the_envelope(ratio):
    pulses = (np.arange(RATE) % (RATE // 125) == 0) - 125 / RATE
    vowel = signal.lfilter(*signal.iirpeak(1000, 4, RATE), pulses).astype(np.float32)
    spectra = repitched(vowel, ratio)
    hertz = RATE / WINDOW * signal.find_peaks(spectra.mean(0)[:80].log(), prominence=1)[0]
    assert len(spectra) == pytest.approx(50, abs=1)
    assert np.median(np.diff(hertz)) == 125 * ratio
    centres = [np.average(np.arange(80), weights=x.mean(0)[:80]) for x in (spectra, repitched(vowel, Fraction(1)))]
    assert centres[0] == pytest.approx(centres[1], rel=0.04)


def test_effort_raises_the_first_formant_and_not_the_third():
    hertz = np.arange(WINDOW // 2 + 1) * RATE / WINDOW
    vowel = torch.tensor(sum(np.exp(-(((hertz - formant) / 200) ** 2)) for formant in (500, 2500)) + 1e-3).float()
    first, third = hertz[signal.find_peaks(with_effort(vowel[None], 1)[0], prominence=0.5)[0]]
    assert 550 <= first <= 675
    assert third == pytest.approx(2500, abs=25)
