"""A projection's layers as a model's file holds them: two arrays for each, and a list of their shapes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recognizer.front_end.projection import Layer

_WIDEST_LAYER = 200  # frames


def layer_arrays(layers: Sequence[Layer], prefix: str = "") -> dict[str, np.ndarray]:
    """All weights but the last layer's are kept in half precision, which is more than they were trained in."""
    arrays: dict[str, np.ndarray] = {}
    for number, layer in enumerate(layers):
        weights = layer.weights if layer is layers[-1] else layer.weights.astype(np.float16)
        arrays |= {f"{prefix}layer{number}.weights": weights, f"{prefix}layer{number}.bias": layer.bias}
    return arrays


def layer_shapes(layers: Sequence[Layer]) -> list[tuple[Any, ...]]:
    return [layer[2:] for layer in layers]


def layers_from(arrays: Mapping[str, np.ndarray], shapes: Sequence[Any], prefix: str = "") -> tuple[Layer, ...]:
    names = (f"{prefix}layer{number}" for number in range(len(shapes)))
    return tuple(
        Layer(arrays[f"{name}.weights"].astype(np.float32), arrays[f"{name}.bias"], *shape)
        for name, shape in zip(names, shapes, strict=True)
    )


def output_width(layers: Sequence[Layer], width: int) -> int:
    """How many features the layers make of `width`. Layers that do not fit together are a ValueError."""
    for weights, bias, taps, step, residual, _ in layers:
        inputs, width = width, len(bias)
        shaped = taps % 2 == 1 and type(taps) is type(step) is int and step > 0 and taps * step <= _WIDEST_LAYER
        shaped &= weights.shape == (taps * inputs, *bias.shape) and bias.dtype == np.float32
        if not shaped or (residual and inputs != width):
            raise ValueError("the layers do not fit together")
    return width
