"""Transforms of the hidden states, between the encoder and the search."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.fingerprints import fingerprint
from recipes.engine.workers import Workers
from recipes.models.encoders import Encoder, load_encoder, tokens
from recipes.recognisers.neural.encoding import Piece
from recipes.recordings.turns import Recording, Turn
from recipes.settings.sections import Adaptation
from recognizer.neural import adaptation
from recognizer.neural.adaptation import Transform, load_transforms, transformed
from recognizer.neural.tokens import tokenise
from recognizer.pools import adaptation_pools
from scoring.files import InputError

EVERYONE = "all"  # the transform for a turn that has no nearer one


class Fitting(NamedTuple):
    """The transform that best fits a pool's pieces to their words or, without any, to the model's own best guess."""

    states: Sequence[np.ndarray]
    transcripts: Sequence[Sequence[str]] | None
    encoder: Encoder
    prior: float

    def run(self) -> Transform:
        (weight, bias), alphabet = load_encoder(self.encoder).head, tokens(self.encoder.checkpoint)
        head = weight.cpu(), bias.cpu()
        if self.transcripts is None:
            targets = [adaptation.best_path(adaptation.emissions(piece, head), alphabet.blank) for piece in self.states]
        else:
            targets = [tokenise(words, alphabet) for words in self.transcripts]
        return adaptation.estimate(self.states, targets, head, alphabet.blank, self.prior)


class Transforming(NamedTuple):
    states: np.ndarray
    transform: Transform

    def run(self) -> np.ndarray:
        return transformed(self.states, self.transform)


def identity(encoder: Encoder) -> str:
    """What ties transforms to a model, wherever its files are and whatever its precision: its output layer."""
    return fingerprint(load_encoder(encoder).head[0].bfloat16().float().cpu().numpy())


def transform_names(turn: Turn, speaker_is_known: bool = True) -> list[str]:
    """The transforms that would suit a turn, the nearest first. The segmenter's S1 is not a corpus's S1."""
    names = [f"condition {turn.condition}", f"class {turn.segment.kind}", EVERYONE]
    return [f"speaker {turn.segment.speaker}", *names] if speaker_is_known else names


def apply_stored_transforms(
    pieces: Sequence[Piece], recordings: Sequence[Recording], path: Path, encoder: Encoder, workers: Workers
) -> list[Piece]:
    """Each piece after the nearest of the transforms that `hub4 adapt` wrote."""
    stored, tasks = load_transforms(path, identity(encoder), load_encoder(encoder).head[0].shape[1]), []
    for piece in pieces:
        names = transform_names(piece.turn, recordings[piece.place.recording].turns_are_given)
        if (nearest := next((name for name in names if name in stored), None)) is None:
            raise InputError(f"neural.transforms has no transform called {EVERYONE!r}")
        tasks.append(Transforming(piece.encoded.states, stored[nearest]))
    moved = workers.run("transform", tasks, cached=False)
    return [piece.with_states(states) for piece, states in zip(pieces, moved, strict=True)]


def adapt_to_best_guess(
    pieces: Sequence[Piece], settings: Adaptation, prior: float, encoder: Encoder, workers: Workers
) -> list[Piece]:
    """Each piece after a transform that is fitted to its pool."""
    keys = [(piece.place.recording, piece.turn.pool(settings.pool, piece.place.turn)) for piece in pieces]
    shared = adaptation_pools(keys, [piece.encoded.end - piece.encoded.start for piece in pieces], settings.shortest)
    tasks = [Fitting([pieces[number].encoded.states for number in pool], None, encoder, prior) for pool in shared]
    adapted = list(pieces)
    for pool, transform in zip(shared, workers.run("adapt", tasks), strict=True):
        for number in pool:
            adapted[number] = pieces[number].with_states(transformed(pieces[number].encoded.states, transform))
    return adapted
