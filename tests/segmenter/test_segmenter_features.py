import numpy as np
import pytest
import torch

from recognizer.data.audio import RATE
from segmenter.features.frames import analyse
from segmenter.features.voices import voice_features
from segmenter.features.windows import moving_max, moving_mean
from segmenter.model import class_features
from segmenter.segments import STEP

NOISE = torch.randn(36 * RATE, generator=torch.Generator().manual_seed(0))
SWELLING = NOISE * (1.1 + torch.sin(torch.arange(len(NOISE)) / 900))


def features(kind, samples):
    return class_features(kind, samples, analyse(samples))


@pytest.mark.parametrize("hertz", [80, 123, 210, 330])
@pytest.mark.parametrize("lowest", [0, 300])
def test_pitch_is_found_even_without_its_fundamental(hertz, lowest):
    partials = [h * hertz for h in range(1, 4000 // hertz) if h * hertz > lowest]
    samples = (
        sum(torch.cos(2 * np.pi * f * torch.arange(RATE) / RATE) * hertz / f for f in partials) + NOISE[:RATE] / 30
    )
    voices = voice_features(samples, analyse(samples))
    assert voices.voiced.mean() > 0.9
    assert np.exp(np.median(voices.pitch) / 5 + 5) == pytest.approx(hertz, rel=0.02)


def test_noise_is_not_voiced():
    assert voice_features(NOISE, analyse(NOISE)).voiced.mean() < 0.01


@pytest.mark.parametrize("kind", ["cues", "cepstra"])
def test_features_do_not_depend_on_the_gain(kind):
    assert torch.allclose(features(kind, SWELLING), features(kind, SWELLING / 1024), atol=0.02)


def test_cues_do_not_depend_on_where_the_batches_fall():
    whole, later = features("cues", SWELLING), features("cues", SWELLING[30 * STEP :])
    assert torch.allclose(whole[90:], later[60:], atol=0.02)


def test_moving_windows_are_centred_and_repeat_the_ends():
    row = torch.tensor([[3.0, 0, 0, 6, 0]])
    assert moving_mean(row, 3).tolist() == [[2, 1, 2, 2, 2]]
    assert moving_max(row, 3).tolist() == [[3, 3, 6, 6, 6]]
