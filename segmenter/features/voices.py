"""What tells one voice from another, and a woman's from a man's, at 50 frames a second."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from recognizer.data.audio import RATE
from recognizer.front_end.spectra import dct_matrix
from segmenter.features.frames import PER_STEP, Frames
from segmenter.features.harmonics import HIGHEST, best_comb, harmonic_ripple
from segmenter.features.windows import TINY, centred_spectra, moving_max
from segmenter.segments import STEP

_PITCH_WINDOW = 1024  # samples: 64 ms resolves the harmonics of a low voice, and 40 ms does not
_TELEPHONE_MELS = slice(2, 22)  # 250 to 3,400 Hz
_FORMANT_MELS = slice(2, 27)  # 250 to 5,000 Hz


class Voices(NamedTuple):
    mels: np.ndarray  # (frames, 32) ln power, relative to the loudest frame within a second
    pitch: np.ndarray  # (frames,) ln Hz, less 5, times 5: on the scale of the cepstra
    loud: np.ndarray  # (frames,) whether within 35 dB of that frame
    voiced: np.ndarray  # (frames,) whether clearly pitched, and within 13 dB: what is quieter may be music or hum

    def of_speaker(self, steps: slice, telephone: bool) -> np.ndarray:
        """(loud frames, features): the pitch, and 19 cepstra or 14 of the telephone band."""
        frames = slice(PER_STEP * steps.start, PER_STEP * steps.stop)
        cepstra = _cepstra(self.mels[frames, _TELEPHONE_MELS], 14) if telephone else _cepstra(self.mels[frames], 19)
        return np.column_stack([self.pitch[frames], cepstra])[self.loud[frames]]

    def of_sex(self, steps: np.ndarray, telephone: bool) -> tuple[np.ndarray, np.ndarray]:
        """The pitch (voiced frames, 1), and (voiced frames, 14) cepstra less their mean. `steps` is a mask."""
        frames = self.voiced & steps.repeat(PER_STEP)
        cepstra = _cepstra(self.mels[frames, _TELEPHONE_MELS if telephone else _FORMANT_MELS], 14)
        return self.pitch[frames, None], cepstra - cepstra.sum(0) / max(len(cepstra), 1)


def voice_features(samples: torch.Tensor, frames: Frames) -> Voices:
    spectra = centred_spectra(samples, _PITCH_WINDOW, STEP // PER_STEP, HIGHEST * _PITCH_WINDOW // RATE, context=0)
    combs = [best_comb(harmonic_ripple(power, _PITCH_WINDOW), fade=700) for power in spectra]
    fit, pitch = map(torch.cat, zip(*combs, strict=True))
    total = frames.bands.sum(1)
    level = moving_max(total[None], 101)[0] + TINY
    loud = total > level * 10**-3.5
    mels = (frames.mels / level[:, None] + 4e-8).log()
    return Voices(*(x.cpu().numpy() for x in (mels, 5 * (pitch - 5), loud, (total > level / 20) & (fit > 7))))


def _cepstra(log_mels: np.ndarray, count: int) -> np.ndarray:
    """From c1, since c0 is the level."""
    return log_mels @ _cosines(log_mels.shape[1], count + 1)[:, 1:]


@cache
def _cosines(mels: int, count: int) -> np.ndarray:
    return dct_matrix(mels, count).numpy()
