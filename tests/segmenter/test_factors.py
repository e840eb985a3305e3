import numpy as np
import pytest
from scipy.signal import fftconvolve

from recipes.experiments.recipe import DEMO
from recognizer.data.audio import RATE, read_audio
from segmenter.factors import frame_levels, is_degraded


@pytest.fixture(scope="module")
def studio():
    return read_audio(DEMO / "demo.opus")[20 * RATE : 36 * RATE]


def test_noise_and_reverberation_are_heard_at_any_level(studio):
    noise = np.random.default_rng(0).normal(size=len(studio))
    room = noise[: RATE // 2] * 10 ** (-3 * np.arange(RATE // 2) / RATE / 0.6)  # 60 dB in 0.6 s
    versions = (
        studio,
        studio + noise * studio.std() / 8,
        fftconvolve(studio, room / np.linalg.norm(room))[: len(studio)],
    )
    for gain in (1, 0.03):
        levels = [frame_levels(lambda samples=gain * version: [samples]) for version in versions]
        assert [is_degraded(frames, is_telephone=False) for frames in levels] == [False, True, True]
