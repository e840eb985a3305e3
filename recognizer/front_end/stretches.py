"""Features for stretches of a recording, with each speaker's normalised together."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import torch

from recognizer.front_end.features import FrontEnd
from recognizer.front_end.projection import Layer, project
from recognizer.pools import pools


def band_energies(blocks: Iterable[np.ndarray], front_end: FrontEnd, device: str) -> np.ndarray:
    """(frames, bands) of a whole recording."""
    spectra = front_end.mel_spectra(blocks, torch.device(device))
    return np.concatenate([np.zeros((0, front_end.bands), np.float32), *spectra])


def normalised_cepstra(
    stretches: Sequence[np.ndarray], clusters: Sequence[Hashable], front_end: FrontEnd
) -> list[np.ndarray]:
    """(frames, cepstra) for each stretch of band energies. Those of one cluster are normalised together."""
    features = [stretch[:, : front_end.cepstra] for stretch in stretches]
    for pool in pools(clusters):
        if members := [number for number in pool if len(stretches[number])]:
            normalised = front_end.normalised_cepstra([stretches[number] for number in members])
            for number, cepstra in zip(members, normalised, strict=True):
                features[number] = cepstra.numpy()
    return features


def projected(cepstra: np.ndarray, layers: Sequence[Layer], device: str) -> np.ndarray:
    """The features that the Gaussians score: differences, LDA or a bottleneck, as the model's layers have it."""
    return project(torch.tensor(cepstra, dtype=torch.float32, device=device), layers).cpu().numpy()
