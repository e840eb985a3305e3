"""Where the dense arithmetic runs."""

import math
import os
from functools import cache

import torch

from scoring.files import InputError

CPU = torch.device("cpu")
_MOST_BYTES = 2**28  # of one thread's batch


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or `auto` for a GPU where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device is auto, cpu or cuda, not {name!r}")
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("torch finds no CUDA GPU on this machine; use --device cpu")
    return CPU


def batch_size(device: torch.device, on_cpu: int, bytes_each: int) -> int:
    """How many items to take at a time: `on_cpu` suits a processor's cache, and a GPU takes what fits its memory."""
    return on_cpu if device.type == "cpu" else max(_thread_memory(device) // bytes_each, 1)


@cache
def _thread_memory(device: torch.device) -> int:
    """A thread's share of half the bytes that are free at first: a power of two, so that reruns batch alike."""
    free, _ = torch.cuda.mem_get_info(device)
    return min(2 ** int(math.log2(free / 2 / (os.cpu_count() or 1))), _MOST_BYTES)


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
