"""The features of LIMSI's 1996 model: 12 cepstra and log energy, with their first and second differences."""

import torch

from recognizer.front_end.spectra import dct_matrix, difference, mel_filters, power_spectra
from segmenter.features.windows import TINY, moving_max


def class_cepstra(samples: torch.Tensor) -> torch.Tensor:
    """(frames, 39) at 100 a second, from 30 ms windows. Energy is relative to the loudest frame within 1.5 s."""
    filters = mel_filters(24, 75, 7600).to(samples.device)
    mels = torch.cat([power @ filters for power in power_spectra([samples.cpu().numpy()], samples.device, window=480)])
    relative = mels / (moving_max(mels.sum(1)[None], 301).T + TINY) + 1e-8
    statics = relative.log() @ dct_matrix(24, 13).to(samples.device)
    statics[:, 0] = relative.sum(1).log()
    deltas = difference(statics, 2)
    return torch.cat([statics, deltas, difference(deltas, 1)], 1)
