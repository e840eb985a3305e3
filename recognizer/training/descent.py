"""Gradient descent for the network: Muon for its matrices (Jordan et al. 2024), and AdamW for the rest.

Muon replaces a matrix's momentum by the nearest orthogonal matrix, so that rare directions learn as fast as common
ones. torch's own always computes that in bfloat16, which is very slow on processors that lack it.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import nn

from recognizer.devices import fast_type

_WARM_UP = 0.03  # of the steps
_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 4  # takes each singular value near to 1
Batch = tuple[torch.Tensor, torch.Tensor]  # inputs and targets


class Muon(torch.optim.Optimizer):
    """The optimiser for weight matrices. `lr` is on AdamW's scale."""

    def __init__(self, matrices: Sequence[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(orthogonalised(ahead), alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Roughly U V^T of its singular value decomposition, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x, (a, b, c) = (matrix / (matrix.norm() + 1e-12)).to(fast_type(matrix.device)), _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def descend(
    learner: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    data: Iterator[Batch],
    steps: range,
    total: int,
    device: torch.device,
) -> None:
    """Take some of `total` steps against `learner(inputs, targets)`.

    Each learning rate rises quickly to the value that its optimiser was made with, and falls in a straight line.
    """
    rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    for step, (inputs, targets) in zip(steps, data, strict=False):
        done = (step + 1) / total
        for group, peak in rates:
            group["lr"] = peak * min(done / _WARM_UP, (1.01 - done) / (1 - _WARM_UP))
        loss = learner(inputs.to(device), targets.to(device))
        learner.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
