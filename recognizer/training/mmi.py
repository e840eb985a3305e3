"""Lattice-free maximum mutual information (Povey et al. 2016), of the network and the Gaussians on it together
(Zhang and Woodland 2017).

    F = ln sum_{paths near the alignment} P(path) p(x | path)^k - ln sum_{all paths} P(path) p(x | path)^k

P is a bigram of tied states, at the network's stride. The gradient of F by a state's ln likelihood at a frame is k
times its posterior in the first sum less that in the second, where paths through the wrong phone are boosted (Povey et
al. 2008).
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from torch import nn

from recognizer.acoustics.estimation import gaussian_posteriors
from recognizer.acoustics.mixtures import Mixtures, Scorer, coefficients_of, powers
from recognizer.devices import add_rows
from recognizer.front_end.projection import Layer
from recognizer.training.bottleneck import STRIDE, BottleneckNetwork, adam

# To fit these again, train with `hub4 train --recipe broadcast`, and compare word error on a development set.
_LAGS = {STRIDE - 1: 0.1, STRIDE: 0.6, STRIDE + 1: 0.3}  # frames between outputs, as the tempo varies, and their shares
_RAREST = 0.65  # the weighted count of an arc
_LEAK = 1e-4  # the probability of starting afresh, so that no path dies
_SCALE, _BOOST = 0.12, 0.3  # k; ln of the boost
_TOLERANCE = 4  # frames by which a path may be early or late
_CROSS_ENTROPY = 0.05  # the weight of the frame-by-frame criterion, which keeps states in their places
_EDGE = 2  # outputs at each end of a chunk, whose context is cut off
_SAMPLED = 0.01  # smaller gradients are sampled, since dropping them would leave the sum biased
_NETWORK_RATE, _GAUSSIAN_RATE = 8e-4, 5e-3


class StateBigram(NamedTuple):
    sources: np.ndarray  # (arcs,)
    targets: np.ndarray  # (arcs,)
    probabilities: np.ndarray  # (arcs,) float32
    prior: np.ndarray  # (states,) float32


def state_bigram(turns: Iterable[np.ndarray], states: int) -> StateBigram:
    """The bigram of the states, counted from each turn's (frames,) alignment."""
    counts, frames = csr_array((states, states)), np.ones(states)
    for alignment in turns:
        frames += np.bincount(alignment, minlength=states)
        for lag, share in _LAGS.items():
            earlier, later = alignment[:-lag], alignment[lag:]
            counts += coo_array((np.full(len(later), share), (earlier, later)), counts.shape)
    arcs = counts.multiply(counts > _RAREST).tocoo()
    probabilities = arcs.data / np.bincount(arcs.row, arcs.data)[arcs.row]
    return StateBigram(arcs.row, arcs.col, probabilities.astype(np.float32), (frames / frames.sum()).astype(np.float32))


class Paths:
    """A bigram laid out on a device."""

    def __init__(self, bigram: StateBigram, device: torch.device) -> None:
        self.prior = torch.tensor(bigram.prior, device=device)[:, None]
        arcs = csr_array((bigram.probabilities, (bigram.sources, bigram.targets)), (len(self.prior),) * 2)
        self._backward, self._forward = (_sparse(matrix).to(device) for matrix in (arcs, arcs.T.tocsr()))

    def posteriors(self, likelihoods: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Forward-backward over (steps, states, chunks) likelihoods, with the ln of each chunk's sum over paths."""
        alpha, total = torch.empty_like(likelihoods), likelihoods.new_zeros(likelihoods.shape[2])
        for step, step_likelihoods in enumerate(likelihoods):
            predicted = torch.addmm(_LEAK * self.prior, self._forward, alpha[step - 1]) if step else self.prior
            reached = step_likelihoods * predicted
            total += (scale := reached.sum(0)).log()
            torch.div(reached, scale, out=alpha[step])
        beta = torch.ones_like(likelihoods[0])
        for step in reversed(range(len(likelihoods))):
            alpha[step].mul_(beta).div_(alpha[step].sum(0))
            beta *= likelihoods[step]
            beta = torch.addmm(_LEAK * (self.prior.T @ beta), self._backward, beta)
            beta /= beta.amax(0)
        return alpha, total


def _sparse(matrix: csr_array) -> torch.Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch calls this layout a beta
        rows, columns = (torch.tensor(array, dtype=torch.int32) for array in (matrix.indptr, matrix.indices))
        return torch.sparse_csr_tensor(rows, columns, torch.tensor(matrix.data), matrix.shape, check_invariants=True)


class Tandem(nn.Module):
    """The network, a fixed affine map, and the Gaussians. Calling it gives -F for each output."""

    def __init__(
        self,
        network: BottleneckNetwork,
        last: Layer,
        start: Mixtures,
        phones: np.ndarray,
        paths: Paths,
        device: torch.device,
    ) -> None:
        """`start` has one stream, and `phones` is (states,)."""
        super().__init__()
        self.network, self._start, self._paths, self._scorer = network.eval(), start, paths, Scorer(start, device)
        self._weights, self._bias, self._means, self._variances, self._phones = (
            torch.tensor(array, device=device) for array in (*last[:2], start.means, start.variances, phones)
        )
        self.moves = nn.ParameterList(torch.zeros(start.means.shape) for _ in range(2))  # in deviations; ln of those
        self._random = np.random.default_rng(0)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [*self.network.optimisers(_NETWORK_RATE, 0), adam(self.moves, _GAUSSIAN_RATE, 0)]

    def _gaussians(self) -> tuple[torch.Tensor, torch.Tensor]:
        shift, spread = self.moves
        return self._means + shift * self._variances.sqrt(), self._variances * (spread / 2).exp()

    def mixtures(self) -> Mixtures:
        means, variances = (tensor.detach().cpu().numpy() for tensor in self._gaussians())
        return replace(self._start, means=means, variances=variances)

    def forward(self, spectra: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        features = (self.network(spectra).float() @ self._weights + self._bias).transpose(0, 1).flatten(0, 1)
        mixtures, fixed = self.mixtures(), features.detach()
        scores = self._scorer.with_gaussians(mixtures)(fixed).unflatten(0, (-1, len(spectra)))
        gradient, objective = state_gradient(scores, states.T, self._phones, self._paths)
        by_frame, by_gaussian = self._chained(mixtures, fixed, gradient)
        # A ln density is powers times coefficients, so this has F's gradient, though not its value.
        linear = (powers(features, 1) * by_frame).sum() + (coefficients_of(*self._gaussians()) * by_gaussian).sum()
        return -objective - (linear - linear.detach()) / len(features)

    def _chained(self, mixtures: Mixtures, features: torch.Tensor, gradient: torch.Tensor) -> list[torch.Tensor]:
        """From the gradient by states, those by each frame's powers and by each Gaussian's coefficients."""
        values = gradient.cpu().numpy().ravel()
        places = np.flatnonzero(abs(values) > _SAMPLED / 1000)
        places = places[abs(values[places]) > _SAMPLED * self._random.random(len(places))]
        steps, states, chunks = np.unravel_index(places, gradient.shape)
        weights = np.copysign(abs(values[places]).clip(_SAMPLED), values[places])
        frames, device = torch.tensor(steps * gradient.shape[2] + chunks, device=features.device), features.device
        sums = [features.new_zeros(rows, 1 + 2 * features.shape[1]) for rows in (len(features), len(mixtures.means[0]))]
        for blocks in gaussian_posteriors(mixtures, features[frames], states, weights, device):
            pairs, gaussians = (torch.tensor(array.ravel(), device=device) for array in blocks[:2])
            add_rows(sums[0], frames[pairs], (blocks.posteriors @ blocks.coefficients).flatten(0, 2))
            add_rows(sums[1], gaussians, (blocks.posteriors.transpose(2, 3) @ blocks.powers).flatten(0, 2))
        return sums


def state_gradient(
    scores: torch.Tensor, states: torch.Tensor, phones: torch.Tensor, paths: Paths
) -> tuple[torch.Tensor, torch.Tensor]:
    """The (steps, states, chunks) gradient, less its factor k, and F for each output.

    `scores` is (steps, chunks, states) ln likelihoods, and `states` the (frames, chunks) alignment.
    """
    relative = scores.sub_(scores.amax(2, keepdim=True)).mul_(_SCALE).clamp_(min=-30)
    likelihoods, aligned = relative.exp_().transpose(1, 2).contiguous(), states[::STRIDE, None]
    frames = torch.arange(len(states), device=states.device)[::STRIDE, None]
    near = states[(frames + torch.arange(-_TOLERANCE, _TOLERANCE + 1, device=states.device)).clamp(0, len(states) - 1)]
    gradient, right = paths.posteriors(torch.zeros_like(likelihoods).scatter_(1, near, likelihoods.gather(1, near)))
    rivals, every = paths.posteriors(likelihoods * torch.where(phones[:, None] == phones[aligned], 1, math.exp(_BOOST)))
    alone = likelihoods.mul_(paths.prior)
    gradient.sub_(rivals).sub_(alone.div_(alone.sum(1, keepdim=True)), alpha=_CROSS_ENTROPY)
    gradient.scatter_add_(1, aligned, gradient.new_full(aligned.shape, _CROSS_ENTROPY))
    gradient[:_EDGE] = gradient[-_EDGE:] = 0
    return gradient, (right - every).mean() / len(gradient)
