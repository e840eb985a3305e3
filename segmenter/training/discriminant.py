"""A projection and Gaussians that tell the classes apart: linear discriminant analysis, then MMI.

Maximum mutual information (Bahl, Brown, de Souza and Mercer 1986) raises the posterior of the right state,

    sum_t ln [P(s_t) p(A x_t | s_t) / sum_s P(s) p(A x_t | s)],

here by gradient ascent on the projection A, the means, the variances and the weights together.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy import linalg

from recognizer.acoustics.mixtures import Mixtures

# To fit these again, train with `hub4 run segmenter`, and compare frame error by `hub4 segment --reference`.
_RIDGE = 0.1  # added to the within-state covariance
_JITTER = 0.2  # noise added to the features, so that no decision rests on a small difference between two of them
_BATCH = 1024
_RATES = [3e-3, 9e-3]  # of the projection, and of the mixtures


def linear_discriminants(features: torch.Tensor, states: torch.Tensor, width: int) -> torch.Tensor:
    """(features, width): the directions in which the states' means differ most. `features` are standardised."""
    total = sum(batch.double().T @ batch.double() for batch in features.split(16 * _BATCH))
    between = torch.zeros(features.shape[1], features.shape[1], dtype=torch.float64)
    for state in states.unique():
        state_features = features[states == state]
        mean = state_features.mean(0).double()
        between += len(state_features) * torch.outer(mean, mean)
    within = (total - between) / len(features) + _RIDGE * torch.eye(len(between))
    _, directions = linalg.eigh(between.numpy(), within.numpy())
    return torch.from_numpy(directions).flip(1)[:, :width].float()


def state_scores(
    x: torch.Tensor, means: torch.Tensor, log_variances: torch.Tensor, logits: torch.Tensor
) -> torch.Tensor:
    """`Scorer`'s ln likelihoods, less a constant, with gradients. `logits` is (codebooks, gaussians, states of one)."""
    precisions = torch.exp(-log_variances)
    constants = (log_variances + means.square() * precisions).sum(1)
    densities = x @ (means * precisions).T - 0.5 * (x.square() @ precisions.T + constants)
    densities = densities.unflatten(1, logits.shape[:2]).transpose(0, 1)
    best = densities.detach().amax(2, keepdim=True)
    mixed = (densities - best).clamp(min=-30).exp() @ logits.softmax(1)
    return (mixed.log() + best).transpose(0, 1).flatten(1)


def maximise_mutual_information(
    features: torch.Tensor, states: torch.Tensor, projection: torch.Tensor, mixtures: Mixtures, epochs: int, seed: int
) -> tuple[torch.Tensor, Mixtures]:
    """The new projection and mixtures. Every codebook has as many Gaussians and states as the others."""
    weights = mixtures.weights.reshape(len(mixtures.sizes), -1, mixtures.sizes[0]).swapaxes(1, 2)
    projection = projection.clone().requires_grad_()
    means, log_variances, logits = parameters = [
        torch.tensor(a, requires_grad=True) for a in (mixtures.means[0], np.log(mixtures.variances[0]), np.log(weights))
    ]
    priors = (torch.bincount(states, minlength=mixtures.states) + 1).log()
    updates = max(epochs * len(features) // _BATCH, 100)
    optimiser = torch.optim.Adam([{"params": [projection]}, {"params": parameters}])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATES, total_steps=updates, pct_start=0.1)
    generator = torch.Generator().manual_seed(seed)
    for _ in range(updates):
        batch = torch.randint(len(features), (_BATCH,), generator=generator)
        jittered = features[batch] + _JITTER * torch.randn(_BATCH, features.shape[1], generator=generator)
        scores = state_scores(jittered @ projection, *parameters)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores + priors, states[batch]).backward()
        optimiser.step()
        schedule.step()
    return projection.detach(), replace(
        mixtures,
        means=means.detach()[None].numpy(),
        variances=log_variances.detach().exp()[None].numpy(),
        weights=logits.detach().softmax(1).transpose(1, 2).reshape(1, -1).numpy(),
    )
