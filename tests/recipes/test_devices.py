"""The same work on the CPU and on a GPU: a real one where there is one, and always a pretended one."""

import numpy as np
import pytest
import torch

import scoring
from recipes.engine.workers import Workers
from recipes.experiments.running import run
from recipes.pipeline import transcribe
from recognizer import devices
from scoring.files import InputError
from tests.pretend_gpu import DEVICE, pretending
from tests.recipes.whistling import write_corpus, write_language


def test_the_pretended_gpu_refuses_what_a_real_one_does():
    with pretending():
        there = torch.tensor(np.arange(3.0), device=DEVICE)
        assert (there + torch.ones(3, device=DEVICE))[torch.tensor([2])].cpu().tolist() == [3]
        with pytest.raises(RuntimeError, match="two devices"):
            there + torch.ones(3)
        with pytest.raises((RuntimeError, TypeError), match="numpy"):
            there.numpy()


@pytest.mark.parametrize(
    ("system", "settings"), [("classic", []), ("small", ["adaptation.fmllr=true", "segmenter.model=limsi-1996"])]
)
def test_a_gpu_hears_the_same_words(gpu, small_corpus, small_system, system, settings):
    task = (small_corpus / "weather.wav", small_system if system == "small" else system, settings)
    here, there = (transcribe(*task, workers=workers) for workers in (Workers(device="cpu"), gpu))
    assert len(here.words) > 30
    assert there.text == here.text
    assert [one.segment for one in there.utterances] == [one.segment for one in here.utterances]


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
def test_a_gpu_trains_a_working_system(gpu, tmp_path):
    write_corpus(tmp_path / "train", 1, speakers=3, turns=10)
    write_corpus(tmp_path / "test", 2, speakers=1, turns=6)
    network = {"width": 24, "copies": 1, "epochs": 40, "mmi_copies": 1, "mmi_epochs": 2}
    small = {"model.states": 40, "model.gaussians": 80, "lda.size": 12, "bottleneck": network}
    run("broadcast", tmp_path / "train", tmp_path / "out", write_language(tmp_path) | small, workers=gpu)
    words = transcribe(sorted((tmp_path / "test").glob("*.flac")), tmp_path / "out").words
    assert scoring.score(tmp_path / "test" / "reference.stm", words).total.rate < 0.15


def test_batches_are_sized_to_the_free_memory(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    sizes = []
    for free in (2**26, 2**26 + 12345, 2**30):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, 2**40))
        devices._thread_memory.cache_clear()
        sizes.append(devices.batch_size(torch.device("cuda"), 7, 1024))
    devices._thread_memory.cache_clear()
    assert sizes == [4096, 4096, 65536]
    assert devices.batch_size(devices.CPU, 7, 1024) == 7


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(InputError, match="finds no CUDA GPU"):
        Workers(device="cuda")
