"""Our reading of the seed model against PocketSphinx's own features and state scores."""

from pathlib import Path

import numpy as np
import pytest
import torch
from pocketsphinx import Decoder, get_model_path

from recipes.experiments.recipe import DEMO
from recognizer.acoustics.hmms import ALONE, INSIDE, load_model, save_model
from recognizer.acoustics.mixtures import Scorer
from recognizer.acoustics.sphinx import read_definition, read_model
from recognizer.data.audio import RATE, read_audio
from recognizer.front_end.projection import project

FOLDER = Path(get_model_path(), "en-us", "en-us")


@pytest.fixture(scope="module")
def seed():
    return read_model(FOLDER)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """Three seconds of speech, with PocketSphinx's cepstra and its ln score of every state, less each frame's best."""
    logs = tmp_path_factory.mktemp("logs")
    pcm = (read_audio(DEMO / "demo.opus")[19 * RATE : 22 * RATE] * 32768).round().astype("<i2")
    decoder = Decoder(lm=None, loglevel="FATAL", mfclogdir=str(logs), senlogdir=str(logs), compallsen=True, pl_window=0)
    decoder.set_align_text("the city council")
    decoder.start_utt()
    decoder.process_raw(pcm.tobytes(), full_utt=True)
    decoder.end_utt()
    del decoder
    cepstra = np.fromfile(next(logs.glob("*.mfc")), ">f4")[1:].reshape(-1, 13).astype(np.float32)
    steps = np.frombuffer(next(logs.glob("*.sen")).read_bytes().partition(b"endhdr\n")[2][4:], "<i2").reshape(-1, 5127)
    return pcm.astype(np.float32) / 32768, cepstra, -1024 * np.log(1.0001) * steps[:, 1:]


def test_cepstra_are_pocketsphinxs(seed, theirs):
    samples, cepstra, _ = theirs
    ours = seed.front_end.raw_cepstra(np.concatenate(list(seed.front_end.mel_spectra([samples]))))
    assert ours[:297].numpy() == pytest.approx(cepstra[:297], abs=0.01)


def test_state_scores_are_pocketsphinxs_but_for_its_shortcuts(seed, theirs):
    """It keeps four Gaussians of each 128 and floors their scores, so only the likely states can agree."""
    _, cepstra, scores = theirs
    ours = Scorer(seed.mixtures)(project(torch.tensor(cepstra - cepstra.mean(0)), ())).numpy()
    scores = scores[:, np.argsort(read_definition(FOLDER / "mdef")[3], kind="stable")]
    ours -= ours.max(1, keepdims=True)
    likely = ours > -10
    assert np.abs(ours - scores)[likely].mean() < 1
    assert np.corrcoef(ours[likely], scores[likely])[0, 1] > 0.88
    assert (ours[np.arange(len(ours)), scores.argmax(1)] > -1).mean() > 0.9


def test_every_triphone_has_states_of_its_own_phone(seed):
    phones = seed.mixtures.codebooks[seed.hmms.states[seed.hmms.triphones]]
    assert (phones == np.arange(42)[:, None, None, None]).all()
    assert len(np.unique(seed.hmms.triphones[ALONE, seed.hmms.silence])) == 1
    assert len(np.unique(seed.hmms.triphones[INSIDE, seed.phones.index("AH")])) > 100


def test_a_saved_model_loads_the_same(seed, tmp_path):
    save_model(tmp_path / "model", seed)
    loaded = load_model(tmp_path / "model")
    assert (loaded.phones, loaded.front_end) == (seed.phones, seed.front_end)
    assert all(map(np.array_equal, loaded.hmms, seed.hmms, strict=True))
    assert all(
        map(np.array_equal, loaded.mixtures.to_arrays().values(), seed.mixtures.to_arrays().values(), strict=True)
    )
