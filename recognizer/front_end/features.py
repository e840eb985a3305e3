"""The front end: mel cepstra (Davis and Mermelstein 1980), or LIMSI's PLP cepstra (Hermansky 1990)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, model_validator

from recognizer.data.audio import RATE
from recognizer.devices import CPU
from recognizer.front_end.noise_removal import remove_noise
from recognizer.front_end.spectra import dct_matrix, mel_filters, power_spectra

# Every acoustic model was trained on features made with these. To fit them again, train a model for each value with
# `hub4 train`, and compare word error on a development set. The seed model cannot be trained again.
_LEVEL = 1.2e7  # the mean power of a band to which loud frames are scaled
_FLOOR = 30.0  # then added to each band, so that digital silence looks like a quiet room
_PAUSE_SHARE = 0.15  # of the cepstral mean, however much of the audio is pause


class FrontEnd(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["mfcc", "plp"] = Field("mfcc", description="of cepstra")
    window: float = Field(0.025625, ge=0.01, le=0.032, description="seconds")
    bands: int = Field(25, ge=4, le=48, description="mel filters")
    low: float = Field(130.0, ge=0, description="Hz")
    high: float = Field(6800.0, le=RATE / 2, description="Hz")
    cepstra: int = Field(13, ge=2, description="the first is the energy")
    lifter: int = Field(22, ge=0, description="0 for none")
    remove_noise: bool = Field(True, description="suppress the noise floor in each band")
    unit_variance: bool = Field(False, description="normalise the cepstra's variance as well as their mean")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.cepstra > self.bands:
            raise ValueError("there are more cepstra than bands")
        with np.errstate(all="ignore"):
            if self.low >= self.high or not mel_filters(self.bands, self.low, self.high).isfinite().all():
                raise ValueError(f"{self.bands} bands do not fit between {self.low:g} and {self.high:g} Hz")
        return self

    def mel_spectra(
        self, blocks: Iterable[np.ndarray], device: torch.device = CPU, warp: float = 1.0
    ) -> Iterator[np.ndarray]:
        """Yield (frames, bands) band energies. `warp` scales the filters' frequencies, as another vocal tract would."""
        filters = mel_filters(self.bands, warp * self.low, min(warp * self.high, RATE / 2)).to(device)
        for spectra in power_spectra(blocks, device, round(self.window * RATE)):
            yield (spectra @ filters).cpu().numpy()

    def raw_cepstra(self, energies: np.ndarray) -> torch.Tensor:
        """(frames, cepstra) of one stretch of audio."""
        bands = torch.from_numpy(remove_noise(energies) if self.remove_noise else energies) + 1e-4
        cepstra = (
            bands.log() @ dct_matrix(self.bands, self.cepstra) if self.kind == "mfcc" else _plp(bands, self.cepstra)
        )
        return cepstra * (1 + self.lifter // 2 * torch.sin(torch.pi * torch.arange(self.cepstra) / max(self.lifter, 1)))

    def normalised_cepstra(self, stretches: Sequence[np.ndarray]) -> list[torch.Tensor]:
        """The cepstra for the band energies of each of one speaker's stretches, normalised together."""
        power = np.concatenate([energies.mean(1, dtype=float) for energies in stretches])
        gain = np.float32(_LEVEL / max(np.mean(power, where=power >= 0.999 * power.mean()), 1e-6))
        cepstra = [self.raw_cepstra(gain * energies + _FLOOR) for energies in stretches]
        together = torch.cat(cepstra).numpy()
        weights = _frame_weights(together[:, 0])
        mean = weights @ together
        deviation = np.sqrt(weights @ (together - mean) ** 2) + 1e-3 if self.unit_variance else np.ones_like(mean)
        return [(stretch - torch.from_numpy(mean)) / torch.from_numpy(deviation) for stretch in cepstra]


def _frame_weights(energy: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 and give pauses a fixed share, so that long ones do not move a mean."""
    quiet, loud = np.percentile(energy, 5), np.percentile(energy[energy >= energy.mean(dtype=float) - 1e-3], 85)
    pause = energy < quiet + 0.3 * (loud - quiet)
    weights = np.where(pause, _PAUSE_SHARE / max(pause.sum(), 1), (1 - _PAUSE_SHARE) / max((~pause).sum(), 1))
    return (weights / weights.sum()).astype(np.float32)


def _plp(bands: torch.Tensor, count: int) -> torch.Tensor:
    """The ln energy, then the cepstra of an all-pole fit to the cube root of the mel spectrum."""
    size = bands.shape[1]
    cosines = torch.cos(torch.pi / size * torch.outer(torch.arange(count), torch.arange(size) + 0.5)).double()
    correlation = cosines @ bands.double().pow(1 / 3).T  # (count, frames)
    predictor, error = correlation[:0], correlation[0]
    for n in range(1, count):  # Levinson and Durbin
        reflection = (correlation[n] - (predictor * correlation[1:n].flip(0)).sum(0)) / error
        predictor = torch.cat([predictor - reflection * predictor.flip(0), reflection[None]])
        error = error * (1 - reflection**2)
    cepstra = torch.empty_like(correlation)
    cepstra[0] = bands.sum(1).log()
    for n in range(1, count):
        earlier = torch.arange(1, n)[:, None] / n * cepstra[1:n] * predictor[: n - 1].flip(0)
        cepstra[n] = predictor[n - 1] + earlier.sum(0)
    return cepstra.T.float()
