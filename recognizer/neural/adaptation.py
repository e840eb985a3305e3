"""MLLR's counterpart: an affine transform of the last hidden states (the linear hidden network of Gemello et al. 2007).

    h' = h + A h + b

A and b start at 0 and minimise the CTC loss of a transcript, known or recognised, plus prior / 2 times their squares.
The encoder is not run again, so adapting costs little.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from recognizer.arrays import load_arrays, save_arrays
from scoring.files import InputError, StrPath

Head = tuple[torch.Tensor, torch.Tensor]  # the output layer: (tokens, width) and (tokens,)
_KIND, _VERSION = "transforms of a CTC model's hidden states", 1
_STEPS = 12


class Transform(NamedTuple):
    matrix: np.ndarray  # (width, width)
    offset: np.ndarray  # (width,)


def emissions(states: np.ndarray, head: Head) -> np.ndarray:
    """(frames, tokens) ln probabilities."""
    return functional.linear(torch.from_numpy(states).to(head[0].device), *head).log_softmax(1).cpu().numpy()


def transformed(states: np.ndarray, transform: Transform) -> np.ndarray:
    return states + states @ transform.matrix + transform.offset


def best_path(logprobs: np.ndarray, blank: int) -> list[int]:
    """The tokens of greedy decoding."""
    best = logprobs.argmax(1)
    return best[(best != blank) & (np.diff(best, prepend=-1) != 0)].tolist()


def estimate(
    states: Sequence[np.ndarray], targets: Sequence[Sequence[int]], head: Head, blank: int, prior: float
) -> Transform:
    """A piece with more tokens than fit its frames is ignored."""
    frames, lengths = torch.from_numpy(np.concatenate(states)), [len(piece) for piece in states]
    # In these units a step changes the logits by about as much in any model.
    unit = 1 / (frames.square().sum(1).mean().sqrt() * head[0].square().sum(1).mean().sqrt())
    length = frames.norm(dim=1).mean()
    matrix, offset = (torch.zeros(size, requires_grad=True) for size in ((frames.shape[1],) * 2, frames.shape[1]))
    labels = [torch.tensor(target, dtype=torch.long) for target in targets]
    optimiser = torch.optim.LBFGS([matrix, offset], max_iter=_STEPS, history_size=6, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        optimiser.zero_grad()
        total = prior / 2 * (matrix.square().sum() + offset.square().sum())
        total.backward()
        for piece, target in zip(frames.split(lengths), labels, strict=True):
            logprobs = functional.linear(piece + unit * (piece @ matrix + length * offset), *head).log_softmax(1)
            frames_in, tokens_in = torch.tensor([[len(piece)], [len(target)]])
            loss = functional.ctc_loss(
                logprobs[:, None], target[None], frames_in, tokens_in, blank, "sum", zero_infinity=True
            )
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimiser.step(objective)
    return Transform((unit * matrix).detach().numpy(), (unit * length * offset).detach().numpy())


def save_transforms(path: StrPath, transforms: Mapping[str, Transform], model: str) -> None:
    """`model` identifies the model whose states they transform."""
    matrices, offsets = (np.stack(column) for column in zip(*transforms.values(), strict=True))
    save_arrays(path, _KIND, _VERSION, {"matrices": matrices, "offsets": offsets}, names=list(transforms), model=model)


def load_transforms(path: StrPath, model: str, width: int) -> dict[str, Transform]:
    arrays, facts = load_arrays(path, _KIND, _VERSION)
    if facts.get("model") != model:
        raise InputError("these transforms were made for another model", path)
    names, matrices, offsets = facts.get("names"), *(arrays.get(key, np.zeros(0)) for key in ("matrices", "offsets"))
    shapes = ((len(names), width, width), (len(names), width)) if isinstance(names, list) else ()
    if (matrices.shape, offsets.shape) != shapes or not matrices.dtype == offsets.dtype == np.float32:
        raise InputError("the transforms are damaged: their parts do not fit together", path)
    return dict(zip(map(str, facts["names"]), map(Transform, matrices, offsets, strict=True), strict=True))
