"""The one Gaussian mixture type: states that share codebooks, over one or more feature streams.

    p(x | s) = prod_streams sum_{g in codebook(s)} w[s, g] N(x_stream; mean[g], diag variance[g])

One codebook is a tied mixture (Bellegarda and Nahamoo 1990), one for each phone is the Sphinx seed, and
one for each state is a continuous-density model. A log density is linear in (1, x, x^2), so scoring is
two matrix products with an exponential between them.
"""

import math
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from recognizer.devices import CPU, batch_size
from recognizer.front_end.projection import interpolated
from scoring.kernels import compiler, inline_kernel, kernel

_NEGLIGIBLE = -44.0  # log2 density below a codebook's best; a floor here keeps denormal numbers away
_BATCH, _GROUP = 512, 768  # frames and Gaussians at a time: few enough to stay in the processor's cache
_LN2 = math.log(2)
_on_vectors = compiler(_nrt=False, fastmath={"contract", "nnan", "nsz"})


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Features are (frames, streams * width), one stream after another."""

    means: np.ndarray  # (streams, gaussians, width) float32, codebook after codebook
    variances: np.ndarray  # like means
    weights: np.ndarray  # (streams, entries) float32, state after state: one entry for each Gaussian of its codebook
    sizes: np.ndarray  # (codebooks,) how many Gaussians each has
    codebooks: np.ndarray  # (states,) the codebook of each state

    @property
    def states(self) -> int:
        return len(self.codebooks)

    @cached_property
    def first_gaussian(self) -> np.ndarray:
        """(codebooks + 1,) where each codebook starts in `means`."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def first_weight(self) -> np.ndarray:
        """(states + 1,) where each state starts in `weights`."""
        return np.concatenate([[0], np.cumsum(self.sizes[self.codebooks])])

    @cached_property
    def shares(self) -> np.ndarray:
        """(streams, gaussians) each Gaussian's weight, averaged over the states of its codebook."""
        gaussians = ranges(self.first_gaussian[self.codebooks], self.sizes[self.codebooks])
        shares = np.stack([np.bincount(gaussians, weights, self.means.shape[1]) for weights in self.weights])
        return shares / np.bincount(self.codebooks, minlength=len(self.sizes)).clip(1).repeat(self.sizes)

    def fits(self, states: int, features: int) -> bool:
        """Whether it is a whole model of this size. Kernels check no bounds, so a file's numbers are checked here."""
        sizes, codebooks, streams = self.sizes, self.codebooks, len(self.means)
        return bool(
            sizes.dtype.kind == codebooks.dtype.kind == "i"
            and (sizes.ndim, codebooks.shape) == (1, (states,))
            and 0 <= codebooks.min() <= codebooks.max() < len(sizes)
            and 0 < sizes.min() <= sizes.max() <= self.means.size
            and self.means.shape == self.variances.shape == (streams, sizes.sum(), features / streams)
            and self.weights.shape == (streams, sizes[codebooks].sum())
            and all(a.dtype == np.float32 and np.isfinite(a).all() for a in (self.means, self.variances, self.weights))
            and self.variances.min() > 0
            and self.weights.min() >= 0
        )

    def select(self, states: np.ndarray) -> Mixtures:
        """The model of just these states, in this order. Codebooks are ordered as the states first use them."""
        used, first, renumbered = np.unique(self.codebooks[states], return_index=True, return_inverse=True)
        order = np.argsort(first)
        gaussians = ranges(self.first_gaussian[used[order]], self.sizes[used[order]])
        weights = self.weights[:, ranges(self.first_weight[states], self.sizes[self.codebooks[states]])]
        means, variances = self.means.take(gaussians, 1), self.variances.take(gaussians, 1)
        return Mixtures(means, variances, weights, self.sizes[used[order]], np.argsort(order)[renumbered])

    def to_arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Mixtures:
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """start, start + 1, ... for each start and length, one after another."""
    return (starts - np.cumsum(lengths) + lengths).repeat(lengths) + np.arange(lengths.sum())


def density_coefficients(mixtures: Mixtures, device: torch.device) -> torch.Tensor:
    """(streams, gaussians, 1 + 2 width): the product of a row with `powers(x)` is that Gaussian's ln density."""
    means, variances = (
        torch.tensor(a, dtype=torch.float32, device=device) for a in (mixtures.means, mixtures.variances)
    )
    return coefficients_of(means, variances)


def coefficients_of(means: torch.Tensor, variances: torch.Tensor) -> torch.Tensor:
    constant = -0.5 * (torch.log(2 * torch.pi * variances) + means.square() / variances).sum(2, keepdim=True)
    return torch.cat([constant, means / variances, -0.5 / variances], 2)


def powers(features: torch.Tensor, streams: int) -> torch.Tensor:
    """(streams, frames, 1 + 2 width): 1, x and x squared."""
    x = features.unflatten(1, (streams, -1)).transpose(0, 1)
    return torch.cat([torch.ones_like(x[..., :1]), x, x.square()], 2)


class _Group(NamedTuple):
    """Codebooks of one size with equally many states, which are scored as one batch."""

    gaussians: torch.Tensor  # (size * codebooks,) the first Gaussian of each, then the second, and so on
    weights: torch.Tensor  # (streams, codebooks, size, states of a codebook)
    states: torch.Tensor | slice


class Scorer:
    """A model laid out on a device. Call it on (frames, features) for (frames, states) ln likelihoods."""

    def __init__(self, mixtures: Mixtures, device: torch.device = CPU) -> None:
        self.device, self.states, self.streams = device, mixtures.states, len(mixtures.means)
        self._groups = list(_groups(mixtures, device))
        self._coefficients = self._grouped_coefficients(mixtures)

    def _grouped_coefficients(self, mixtures: Mixtures) -> list[torch.Tensor]:
        coefficients = density_coefficients(mixtures, self.device) / _LN2  # exp2 is faster than exp
        grouped = [coefficients.index_select(1, group.gaussians) for group in self._groups]
        for of_group, group in zip(grouped, self._groups, strict=True):
            if group.weights.shape[3] == 1:  # weights that no other state shares can join their Gaussians
                of_group[..., 0] += group.weights.transpose(1, 2).flatten(1).log2()
        return [of_group.transpose(1, 2) for of_group in grouped]

    def with_gaussians(self, mixtures: Mixtures) -> Scorer:
        """A scorer, made quickly, for a model that differs from this one in its means and variances alone."""
        other = copy(self)
        other._coefficients = self._grouped_coefficients(mixtures)
        return other

    def __call__(self, features: torch.Tensor | np.ndarray) -> torch.Tensor:
        features = torch.as_tensor(features, dtype=torch.float32, device=self.device)
        scores = features.new_empty(len(features), self.states)
        batch = batch_size(self.device, _BATCH, 8 * self.streams * max(len(group.gaussians) for group in self._groups))
        for first in range(0, len(features), batch):
            x = powers(features[first : first + batch], self.streams)
            for group, coefficients in zip(self._groups, self._coefficients, strict=True):
                scores[first : first + batch, group.states] = _mix(x @ coefficients, group.weights)
        return scores

    def coarsely(self, features: np.ndarray, stride: int) -> torch.Tensor:
        """The scores of one frame in `stride`, with those between them on straight lines."""
        return interpolated(self(features[::stride]), stride)[: len(features)]


def _groups(mixtures: Mixtures, device: torch.device) -> Iterator[_Group]:
    by_codebook = np.argsort(mixtures.codebooks, kind="stable")
    members = np.bincount(mixtures.codebooks, minlength=len(mixtures.sizes))
    first_member = np.cumsum(members) - members
    for size, count in sorted(set(zip(mixtures.sizes.tolist(), members.tolist(), strict=True))):
        alike = np.flatnonzero((mixtures.sizes == size) & (members == count) & (count > 0))
        together = 1 if count > 8 else max(_GROUP // size, 1)  # a codebook with many states is work enough alone
        together = batch_size(device, together, 8 * len(mixtures.means) * size * _BATCH)
        for codebooks in (alike[first : first + together] for first in range(0, len(alike), together)):
            gaussians = np.arange(size)[:, None] + mixtures.first_gaussian[codebooks]
            states = by_codebook[first_member[codebooks, None] + np.arange(count)]
            weights = mixtures.weights[:, mixtures.first_weight[states][:, None, :] + np.arange(size)[:, None]]
            order = states.ravel()
            yield _Group(
                torch.tensor(gaussians.ravel(), device=device),
                torch.tensor(weights, dtype=torch.float32, device=device).contiguous(),
                slice(order[0], order[-1] + 1) if (np.diff(order) == 1).all() else torch.tensor(order, device=device),
            )


def _mix(densities: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """(frames, a group's states) ln likelihoods from its (streams, frames, gaussians) log2 densities."""
    _, codebooks, size, states = weights.shape
    if states == 1:
        densities, axis = densities.unflatten(2, (size, codebooks)), 2
    else:
        densities, axis = densities.unflatten(2, (size, codebooks)).permute(0, 3, 1, 2).contiguous(), 3
    if states == 1 and densities.device == CPU:
        best, sums = map(torch.from_numpy, _best_and_sums(densities.numpy()))
    else:
        best = densities.amax(axis, keepdim=True)
        relative = densities.sub_(best).clamp_(min=_NEGLIGIBLE).exp2_()
        sums = relative.sum(2, keepdim=True) if states == 1 else relative @ weights
    product, *others = sums
    for stream in others:
        product.mul_(stream)
    scores = product.log_().add_(best.sum(0) if others else best[0], alpha=_LN2)
    return scores.flatten(1) if states == 1 else scores.transpose(0, 1).flatten(1)


@kernel
def _best_and_sums(densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over axis 2 of (streams, frames, size, codebooks): the best, and the sum of 2 ** (density - best).

    torch takes five passes over memory for this, and twice the time of the product that made the densities.
    """
    streams, frames, size, codebooks = densities.shape
    best = np.full((streams, frames, 1, codebooks), np.finfo(np.float32).min, np.float32)
    sums = np.zeros_like(best)
    for stream, frame in np.ndindex(streams, frames):
        for g in range(size):
            _raise(best[stream, frame, 0], densities[stream, frame, g])
        for g in range(size):
            _add_relative(sums[stream, frame, 0], densities[stream, frame, g], best[stream, frame, 0])
    return best, sums


@_on_vectors
def _raise(best: np.ndarray, densities: np.ndarray) -> None:
    for c in range(len(best)):
        best[c] = np.maximum(best[c], densities[c])


@_on_vectors
def _add_relative(sums: np.ndarray, densities: np.ndarray, best: np.ndarray) -> None:
    for c in range(len(sums)):
        sums[c] += _exp2(max(densities[c] - best[c], np.float32(_NEGLIGIBLE)))


@inline_kernel
def _exp2(x: np.float32) -> np.float32:
    """2 ** x within 3e-6 for x <= 0, as the 32nd power of a Taylor series, which unlike `exp` runs on vectors."""
    t, one = x * np.float32(_LN2 / 32), np.float32(1)
    y = one + t * (one + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * np.float32(1 / 24))))
    for _ in range(5):
        y *= y
    return y
