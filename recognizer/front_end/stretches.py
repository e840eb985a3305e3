"""Features for stretches of a recording, with each speaker's normalised together."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import torch

from recognizer.front_end.features import FrontEnd
from recognizer.front_end.levels import VOWEL_BAND, decibels, gains
from recognizer.front_end.projection import Layer, project
from recognizer.front_end.spectra import mel_edges
from recognizer.pools import pools


def band_energies(blocks: Iterable[np.ndarray], front_end: FrontEnd, device: str) -> np.ndarray:
    """(frames, bands) of a whole recording."""
    spectra = front_end.mel_spectra(blocks, torch.device(device))
    return np.concatenate([np.zeros((0, front_end.bands), np.float32), *spectra])


def levelled_energies(
    stretches: Sequence[np.ndarray], clusters: Sequence[Hashable], front_end: FrontEnd
) -> list[np.ndarray]:
    """The stretches of band energies, with a quiet voice raised where it shares a cluster with a loud one."""
    centres = mel_edges(front_end.bands, front_end.low, front_end.high)[1:-1]
    vowels, levelled = slice(max(int((centres < VOWEL_BAND).sum()), 1)), list(stretches)
    for pool in pools(clusters):
        powers = [stretches[number][:, vowels].sum(1) for number in pool]
        if not any(map(len, powers)):
            continue
        factors = 10 ** (gains(decibels(np.concatenate(powers))) / 10)
        for number, part in zip(pool, np.split(factors, np.cumsum([*map(len, powers)])[:-1]), strict=True):
            levelled[number] = stretches[number] * part[:, None].astype(np.float32)
    return levelled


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


def projected(cepstra: np.ndarray, layers: Sequence[Layer], device: str, is_coarse: bool = False) -> np.ndarray:
    """The features that the Gaussians score: differences, LDA or a bottleneck, as the model's layers have it."""
    return project(torch.tensor(cepstra, dtype=torch.float32, device=device), layers, is_coarse).cpu().numpy()
