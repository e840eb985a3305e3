"""Pretrained encoders and their tokens."""

from typing import NamedTuple

import torch

from recipes.engine.resident import compiled, resident
from recognizer.devices import has_avx2, has_int8
from recognizer.neural.batched import BatchedConformer
from recognizer.neural.checkpoint import Checkpoint, folder_of, is_conformer
from recognizer.neural.conformer import Conformer, with_positions
from recognizer.neural.other_models import OtherModel
from recognizer.neural.quantised import QuantisedConformer, for_avx2
from recognizer.neural.tdt.networks import Decoder
from recognizer.neural.tokens import Tokens, read_tokens
from recognizer.neural.weights import Weights, read_weights


class Encoder(NamedTuple):
    """A pretrained model, as it is run on this machine."""

    checkpoint: Checkpoint
    precision: str
    device: str


@resident(keep=1)
def load_encoder(encoder: Encoder) -> Conformer | OtherModel:
    checkpoint, precision, device = encoder
    folder = folder_of(checkpoint)
    if not is_conformer(folder):
        return OtherModel(folder, getattr(torch, precision), device)
    if precision == "int8":
        return QuantisedConformer(neural_weights(checkpoint, precision, has_avx2() and not has_int8()))
    # In float32, a copy on disk would be as large as the model.
    weights = (
        read_weights(folder, precision) if precision == "float32" else neural_weights(checkpoint, precision, False)
    )
    return (Conformer if device == "cpu" else BatchedConformer)(weights, getattr(torch, precision), device)


@compiled
def neural_weights(checkpoint: Checkpoint, precision: str, is_packed: bool) -> Weights:
    weights = read_weights(folder_of(checkpoint), precision)
    return with_positions(for_avx2(weights)) if is_packed else weights


@resident(keep=1)
def tokens(checkpoint: Checkpoint) -> Tokens:
    return read_tokens(folder_of(checkpoint))


@resident(keep=1)
def load_decoder(checkpoint: Checkpoint, device: str) -> Decoder:
    return Decoder(folder_of(checkpoint), device)
