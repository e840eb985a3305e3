"""A FastConformer's weights, laid out for inference.

Batch normalisation and constant factors are folded into the layers beside them, the three projections of attention
become one, and each matrix is stored as (inputs, outputs). In int8 each output of a matrix has its own scale.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from recognizer.neural.checkpoint import CONFIG, WEIGHTS, is_transducer, read_json
from scoring.files import InputError

EPSILON = 1e-5  # of every normalisation
Read = Callable[[str], torch.Tensor]


class Linear(NamedTuple):
    weight: Any  # (inputs, outputs): float32, the bits of bfloat16 as int16, int8, or int8 as `avx2.pack` gives it
    bias: np.ndarray  # (outputs,)
    scale: np.ndarray  # (outputs,) what a step of an int8 weight is worth
    total: np.ndarray  # (outputs,) the sum of each output's weights


class Norm(NamedTuple):
    gain: np.ndarray
    bias: np.ndarray


class Filter(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray


class FeedForward(NamedTuple):
    norm: Norm
    widen: Linear
    narrow: Linear


class Attention(NamedTuple):
    norm: Norm
    project: Linear  # to queries that seek content, keys and values
    to_position: np.ndarray  # (heads, 1, size) added to those queries to seek a position
    position: Linear
    merge: Linear


class Convolution(NamedTuple):
    norm: Norm
    widen: Linear
    filter: Filter  # (taps, width)
    merge: Linear


class Block(NamedTuple):
    first: FeedForward
    attention: Attention
    convolution: Convolution
    second: FeedForward
    norm: Norm


class Weights(NamedTuple):
    bands: int
    subsampling: list[Filter]
    embed: Linear
    blocks: list[Block]
    head: Filter  # (outputs, width): to the tokens of CTC, or to a transducer's joint network
    positions: Sequence[np.ndarray] = ()  # from `conformer.with_positions`


def as_tensor(weight: np.ndarray) -> torch.Tensor:
    tensor = torch.from_numpy(weight)
    return tensor.view(torch.bfloat16) if weight.dtype == np.int16 else tensor


def read_tensor(folder: Path, name: str) -> torch.Tensor:
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:  # anew each time, so that what was read can be let go
            return file.get_tensor(name).float().clone()
    except SafetensorError as error:
        raise InputError(f"not a whole model ({error})", folder / WEIGHTS) from None


def read_weights(folder: Path, precision: str) -> Weights:
    """From a checkpoint in transformers' layout. Under int8, what is not in a block stays float32."""
    config = read_json(folder / CONFIG)["encoder_config"]
    unbiased: tuple[str, ...] = ()
    unbiased += () if config.get("attention_bias", True) else ("_proj.bias", "linear1.bias", "linear2.bias")
    unbiased += () if config.get("convolution_bias", True) else ("conv1.bias", "conv2.bias", "depthwise_conv.bias")

    def read(name: str) -> torch.Tensor:
        if name.endswith(unbiased):
            return torch.zeros(len(read_tensor(folder, name.removesuffix("bias") + "weight")))
        return read_tensor(folder, name)

    subsampling = [Filter(*_numpy(*_pair(read, f"encoder.subsampling.layers.{n}"))) for n in (0, 2, 3, 5, 6)]
    weight, bias = _pair(read, "encoder.subsampling.linear")
    weight = weight.unflatten(1, (len(subsampling[0].bias), -1)).transpose(1, 2).flatten(1)  # channels last
    gain = len(bias) ** 0.5 if config.get("scale_input", True) else 1.0
    blocks = [_block(read, n, precision) for n in range(config["num_hidden_layers"])]
    head, head_bias = _pair(read, "encoder_projector" if is_transducer(folder) else "ctc_head")
    embed = _linear(gain * weight, gain * bias, "float32")
    return Weights(config["num_mel_bins"], subsampling, embed, blocks, Filter(*_numpy(head.flatten(1), head_bias)))


def _block(read: Read, number: int, precision: str) -> Block:
    block = f"encoder.layers.{number}"

    def normed(
        name: str, weight: torch.Tensor, bias: torch.Tensor, sizes: torch.Tensor | float = 1.0
    ) -> tuple[Norm, Linear]:
        gain, shift = _pair(read, f"{block}.norm_{name}")
        if precision == "int8":
            balance = _balance(torch.hypot(gain * sizes, shift), weight)
            gain, shift, weight = gain / balance, shift / balance, weight.mul_(balance)
        return Norm(*_numpy(gain, shift)), _linear(weight, bias, precision)

    def matrix(name: str, gain: float = 1.0) -> tuple[torch.Tensor, torch.Tensor]:
        weight, bias = _pair(read, f"{block}.{name}")
        return weight.flatten(1).mul_(gain), gain * bias

    def feed_forward(name: str, sizes: torch.Tensor | float = 1.0) -> FeedForward:
        narrow = _linear(*matrix(f"{name}.linear2", 0.5), precision)
        return FeedForward(*normed(name, *matrix(f"{name}.linear1"), sizes), narrow)

    content, position = (read(f"{block}.self_attn.bias_{name}") for name in "uv")
    gain = content.shape[1] ** -0.5
    weights, biases = zip(*(matrix(f"self_attn.{n}_proj", gain if n == "q" else 1) for n in "qkv"), strict=True)
    biases[0].add_(gain * content.flatten())
    relative = read(f"{block}.self_attn.relative_k_proj.weight")
    attention = Attention(
        *normed("self_att", torch.cat(weights), torch.cat(biases)),
        (gain * (position - content))[:, None].numpy(),
        _linear(relative, torch.zeros(len(relative)), "float32" if precision == "float32" else "bfloat16"),
        _linear(*matrix("self_attn.o_proj"), precision),
    )
    convolution = Convolution(
        *normed("conv", *matrix("conv.pointwise_conv1")),
        _filter(read, f"{block}.conv"),
        _linear(*matrix("conv.pointwise_conv2"), precision),
    )
    # The norm that ends a block makes a few channels far larger than the rest, and the next block hears them so.
    sizes = torch.hypot(*_pair(read, f"encoder.layers.{number - 1}.norm_out")) if number else torch.ones(1)
    first = feed_forward("feed_forward1", sizes / sizes.square().mean().sqrt())
    last = Norm(*_numpy(*_pair(read, f"{block}.norm_out")))
    return Block(first, attention, convolution, feed_forward("feed_forward2"), last)


def _balance(sizes: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """What to divide each input by, and multiply its weights by, so that the two share its size (Xiao et al. 2023).

    `sizes` are the inputs' typical values. They follow from the norms' own parameters, so no audio is needed.
    """
    sizes, columns = (v.clamp(min=0.1 * float(v.median()) + 1e-12) for v in (sizes, weight.norm(dim=0)))
    return (sizes / columns).sqrt()


def _filter(read: Read, name: str) -> Filter:
    (taps, bias), (gain, shift) = _pair(read, f"{name}.depthwise_conv"), _pair(read, f"{name}.norm")
    gain = gain / (read(f"{name}.norm.running_var") + EPSILON).sqrt()
    return Filter(*_numpy(taps[:, 0].T * gain, (bias - read(f"{name}.norm.running_mean")) * gain + shift))


def _linear(weight: torch.Tensor, bias: torch.Tensor, precision: str) -> Linear:
    """`weight` is (outputs, inputs), and is used up."""
    scale = torch.ones(len(weight))
    if precision == "int8":
        scale = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-20) / 127
        weight.div_(scale[:, None]).round_()
    stored = weight.to(getattr(torch, precision))
    stored = stored.view(torch.int16) if precision == "bfloat16" else stored
    return Linear(*_numpy(stored.T, bias, scale, weight.sum(1) * scale))


def _pair(read: Read, name: str) -> tuple[torch.Tensor, torch.Tensor]:
    return read(f"{name}.weight"), read(f"{name}.bias")


def _numpy(*tensors: torch.Tensor) -> list[np.ndarray]:
    return [tensor.contiguous().numpy() for tensor in tensors]
