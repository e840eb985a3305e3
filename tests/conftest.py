import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants  # noqa: F401  # it finds its cache on import, and some tests change HOME
import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # small tensors gain nothing, and threads spin on a busy machine
SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """The tests share one cache, which is not the user's, in all their processes."""
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUB4_CACHE", os.environ.get("HUB4_TEST_CACHE") or str(cache))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech and NIST's test files that may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the corpus and NIST's test files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def hub4():
    """Run the `hub4` command as its own process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "hub4", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def default_system():
    """`neural` with its real model, which is downloaded if this machine lacks it."""
    from recipes.systems import load_system
    from scoring.files import InputError

    system = load_system("neural")
    try:
        system.neural.checkpoint()
    except InputError as error:
        pytest.skip(f"needs {system.neural.model} from Hugging Face: {error}")
    return system


@pytest.fixture(params=["probing", "trie"])
def kenlm_binary(request, tmp_path):
    """Turn an ARPA file into each of KenLM's binary structures, with KenLM's own program."""
    pytest.importorskip("kenlm")
    program = shutil.which("build_binary", path=Path(sys.executable).parent) or shutil.which("build_binary")
    if not program:
        pytest.skip("needs KenLM's build_binary, which scripts/install-kenlm makes")

    def build(arpa):
        binary = tmp_path / f"{request.param}.bin"
        subprocess.run([program, request.param, arpa, binary], check=True, capture_output=True)
        return binary

    return build


@pytest.fixture(params=["pretended", "cuda"])
def gpu(request, monkeypatch):
    """Workers on a GPU. The test fails if they did nothing there."""
    import torch

    from recipes.engine import workers as engine
    from tests.pretend_gpu import DEVICE, Pretending, pretending

    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        yield engine.Workers(device="cuda")
        assert torch.cuda.max_memory_allocated() > held
        return
    workers, before, timed = engine.Workers(1, "cpu"), Pretending.operations, engine._timed
    workers.device = DEVICE.type
    monkeypatch.setattr(engine, "_timed", lambda *task: pretending()(timed)(*task))
    monkeypatch.setattr("recognizer.devices._thread_memory", lambda _: 2**26)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: False)
    yield workers
    assert Pretending.operations > before
