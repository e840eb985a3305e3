"""The same work on the CPU and on a GPU: a real one where there is one, and always a pretended one."""

from types import SimpleNamespace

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
    assert scoring.score(tmp_path / "test" / "reference.stm", words).total.rate < 0.03


def test_batches_are_sized_by_the_gpu_alone(monkeypatch):
    sizes = []
    for memory in (2**32, 2**36):
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _, n=memory: SimpleNamespace(total_memory=n))
        devices._thread_memory.cache_clear()
        sizes.append(devices.batch_size(torch.device("cuda"), 7, 1024))
    devices._thread_memory.cache_clear()
    assert sizes == [65536, 262144]
    assert devices.batch_size(devices.CPU, 7, 1024) == 7


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over_unless_it_was_asked_for(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert Workers(device="auto").device == "cpu"
    assert "no kernel image" in caplog.text and "the CPU is used" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image .* device\); use --device cpu"):
        Workers(device="cuda")


def test_running_out_of_gpu_memory_is_one_plain_line():
    def allocate():
        if torch.cuda.is_available():
            torch.empty(2**45, device="cuda")
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")

    with pytest.raises(InputError, match="GPU has run out of memory; try fewer --jobs"):
        list(Workers(1).map("encode", allocate, [()], keep_going=True))


def test_a_processor_without_mkldnn_computes_in_float32(monkeypatch):
    """As on Apple silicon."""
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    monkeypatch.setattr(devices, "_processor_has", devices._processor_has.__wrapped__)
    assert (devices.fast_type(devices.CPU), devices.has_int8(), devices.has_avx2()) == (torch.float32, False, False)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_gives_the_same_bytes_for_any_jobs(small_corpus, tmp_path):
    write_corpus(tmp_path / "train", 1, speakers=3, turns=10)
    network = {"width": 24, "copies": 1, "epochs": 4, "mmi_copies": 1, "mmi_epochs": 2}
    small = write_language(tmp_path) | {
        "model.states": 40,
        "model.gaussians": 80,
        "lda.size": 12,
        "bottleneck": network,
    }
    words, models = [], []
    for jobs in (1, 4):
        words.append(transcribe(small_corpus / "weather.wav", "classic", workers=Workers(jobs, "cuda")).words)
        run("broadcast", tmp_path / "train", tmp_path / f"{jobs}", small, workers=Workers(jobs, "cuda"))
        models.append((tmp_path / f"{jobs}" / "acoustic.safetensors").read_bytes())
    assert words[0] == words[1]
    assert models[0] == models[1]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(InputError, match="finds no CUDA GPU"):
        Workers(device="cuda")
