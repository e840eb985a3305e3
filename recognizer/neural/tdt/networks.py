"""A transducer's two small networks (Graves 2012).

The prediction network, an LSTM, reads the tokens so far. The joint network takes its output g and one frame f of the
encoder, and gives the next token or a blank, and how many frames to move on:

    p(token | f, g), p(duration | f, g) = the softmaxes of two parts of W relu(f + g) + b
"""

from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from recognizer.neural.checkpoint import CONFIG, is_conformer, is_transducer, read_json
from recognizer.neural.tokens import Tokens, read_names, written_as
from recognizer.neural.weights import read_tensor
from scoring.files import InputError

_LONGEST_DURATION = 100  # frames
_MOST_LAYERS = 16


def transducer_config(folder: Path) -> dict[str, Any]:
    """Refuses any other kind of model."""
    config = read_json(folder / CONFIG)
    if not (is_transducer(folder) and is_conformer(folder)) or config.get("hidden_act", "relu") != "relu":
        raise InputError("not a Parakeet token-and-duration transducer; --system neural runs CTC models", folder)
    return config


def _by_input(weight: torch.Tensor) -> torch.Tensor:
    """The same matrix with each input's weights together, which a few rows multiply twice as fast."""
    return weight.T.contiguous().T


class Decoder:
    """A path's `memory` is (2 layers + 1, width): each layer's output and cell, and then g."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        config = transducer_config(folder)
        names, blank = read_names(folder, "blank_token_id")
        self.device, self.tokens, self.texts = device, Tokens.of(names, blank), list(map(written_as, names))
        self.durations: list[int] = config.get("durations", [])
        layers, width = config.get("num_decoder_layers", 0), config.get("decoder_hidden_size", 0)
        are_frames = isinstance(self.durations, list) and all(n in range(_LONGEST_DURATION) for n in self.durations)
        if not (are_frames and self.durations and layers in range(1, _MOST_LAYERS) and isinstance(width, int)):
            raise InputError("not a whole model: its durations or its decoder's sizes are impossible", folder)

        def read(name: str, *shape: int) -> torch.Tensor:
            if (tensor := read_tensor(folder, name)).shape != shape:
                raise InputError(
                    f"{name} has the shape {list(tensor.shape)}, where the model needs {list(shape)}", folder
                )
            return tensor.to(device)

        def linear(name: str, outputs: int, inputs: int) -> tuple[torch.Tensor, torch.Tensor]:
            return _by_input(read(f"{name}.weight", outputs, inputs)), read(f"{name}.bias", outputs)

        def gates(layer: int) -> tuple[torch.Tensor, torch.Tensor]:
            weights = [read(f"decoder.lstm.weight_{part}_l{layer}", 4 * width, width) for part in ("ih", "hh")]
            first, second = (read(f"decoder.lstm.bias_{part}_l{layer}", 4 * width) for part in ("ih", "hh"))
            return _by_input(torch.cat(weights, 1)), first + second

        self._embedding = read("decoder.embedding.weight", len(names), width)
        self._gates = [gates(layer) for layer in range(layers)]
        self._from_tokens = linear("decoder.decoder_projector", width, width)
        self._from_frames = linear(
            "encoder_projector", width, len(read_tensor(folder, "encoder.subsampling.linear.bias"))
        )
        self._joint = linear("joint.head", len(names) + len(self.durations), width)

    def project(self, states: torch.Tensor) -> torch.Tensor:
        """(frames, width) of f, from the encoder's states."""
        return functional.linear(states.to(self.device), *self._from_frames)

    def empty_memory(self, paths: int) -> torch.Tensor:
        return torch.zeros(paths, 2 * len(self._gates) + 1, self._embedding.shape[1], device=self.device)

    def predict(self, tokens: list[int], memory: torch.Tensor) -> torch.Tensor:
        """Each path's memory after one more token."""
        below, parts = self._embedding[torch.tensor(tokens)], []
        for layer, weights in enumerate(self._gates):
            gates = functional.linear(torch.cat([below, memory[:, 2 * layer]], 1), *weights)
            admit, keep, candidate, show = gates.chunk(4, 1)
            cell = keep.sigmoid() * memory[:, 2 * layer + 1] + admit.sigmoid() * candidate.tanh()
            below = show.sigmoid() * cell.tanh()
            parts += [below, cell]
        return torch.stack([*parts, functional.linear(below, *self._from_tokens)], 1)

    def join(self, frames: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, list[int]]:
        """(paths, tokens) of ln probabilities, and each path's likeliest duration in frames."""
        logits = functional.linear((frames + memory[:, -1]).relu_(), *self._joint)
        tokens, durations = logits.split([len(self.texts), len(self.durations)], 1)
        return tokens.log_softmax(1), [self.durations[n] for n in durations.argmax(1).tolist()]
