"""Where the dense arithmetic runs, and in what precision."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from scoring.files import InputError

CPU = torch.device("cpu")
_MOST_BYTES = 2**28  # of one thread's batch
_BATCHES_A_GPU = 64  # leaves room for a dozen threads, each with a batch and a few results of its size


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or `auto` for a GPU where there is one that works."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device is auto, cpu or cuda, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    if not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU on this machine; use --device cpu")
    if (fault := _gpu_fault()) is None:
        return torch.device("cuda")
    if name == "cuda":
        raise InputError(f"this torch cannot compute on the GPU ({fault}); use --device cpu")
    logging.getLogger("hub4").warning("this torch cannot compute on the GPU (%s), so the CPU is used", fault)
    return CPU


def _gpu_fault() -> str | None:
    """torch lists a GPU that it has no kernels for, or whose memory is taken, so one kernel is tried."""
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(8, 8, device="cuda")
            (square @ square).sum().item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


@contextmanager
def repeatable() -> Iterator[None]:
    """Keep a GPU from trading float32's precision, or the same result every time, for speed."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
        yield


def add_rows(totals: torch.Tensor, places: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`totals[places[n]] += rows[n]` in a fixed order, which a GPU's `index_add_` does not keep."""
    if totals.device == CPU:
        return totals.index_add_(0, places, rows)
    return totals.index_put_((places,), rows, accumulate=True)


def batch_size(device: torch.device, on_cpu: int, bytes_each: int) -> int:
    """How many items to take at a time: `on_cpu` suits a processor's cache, and a GPU takes what suits its memory."""
    return on_cpu if device.type == "cpu" else max(_thread_memory(device) // bytes_each, 1)


@cache
def _thread_memory(device: torch.device) -> int:
    """By the GPU's size, and not by what is free: batches decide the order of sums, and so the last digits."""
    return min(torch.cuda.get_device_properties(device).total_memory // _BATCHES_A_GPU, _MOST_BYTES)


def has_bfloat16(device: torch.device = CPU) -> bool:
    """Whether the hardware has instructions for it."""
    if device.type == "cpu":
        return _processor_has("avx512_bf16")
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def has_int8() -> bool:
    """Whether torch has a fast and exact product of int8 matrices on this processor."""
    return _processor_has("vnni") and hasattr(torch, "_int_mm")


def has_avx2() -> bool:
    """Whether the processor has AVX2, and Numba has not been told to compile for another."""
    is_capped = any(name in os.environ for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX"))
    return not is_capped and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def fast_type(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_bfloat16(device) else torch.float32


@cache
def _processor_has(instructions: str) -> bool:
    """For an extension of AVX-512, which torch and its oneDNN must both be free to use. torch's tests are private."""
    is_capped = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper().startswith(("SSE", "AVX2"))
    if is_capped or not torch.backends.mkldnn.is_available() or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    return getattr(torch.cpu, f"_is_{instructions}_supported", bool)()
