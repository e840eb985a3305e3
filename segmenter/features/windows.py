"""Windows over samples, over frequency and over time, which the other features share."""

from collections.abc import Iterator
from functools import cache

import torch
from torch.nn.functional import max_pool1d, pad

from recognizer.data.audio import RATE
from recognizer.devices import batch_size
from recognizer.front_end.spectra import dct_matrix
from segmenter.segments import STEP

TINY = 1e-20
_BATCH = 200  # steps: few enough to stay in the processor's cache


def steps_at_a_time(device: torch.device) -> int:
    return batch_size(device, _BATCH, 100 * STEP)


def excerpt(x: torch.Tensor, start: int, stop: int) -> torch.Tensor:
    """x[start:stop], with zeros for what lies outside x."""
    inside, zeros = x[max(start, 0) : stop], (max(-start, 0), max(stop - len(x), 0))
    return pad(inside, (0, 0) * (x.ndim - 1) + zeros) if any(zeros) else inside


def centred_spectra(samples: torch.Tensor, window: int, hop: int, bins: int, context: int) -> Iterator[torch.Tensor]:
    """Batches of the lowest `bins` of power spectra, centred on each hop, with `context` more frames at both ends."""
    taper = torch.hann_window(window, device=samples.device)
    margin = context * hop + (window - hop) // 2
    batch = steps_at_a_time(samples.device) * STEP
    for start in range(0, len(samples), batch):
        piece = excerpt(samples, start - margin, min(start + batch, len(samples)) + margin)
        squares = torch.view_as_real(torch.fft.rfft(piece.unfold(0, window, hop) * taper)[:, :bins]).square_()
        yield squares[..., 0] + squares[..., 1]


@cache
def band_sums(edges: tuple[int, ...], window: int, bins: int, device: torch.device) -> torch.Tensor:
    """(bins, bands): adds up the bins between each two edges, which are in Hz."""
    hertz, corners = torch.arange(bins) * RATE / window, torch.tensor(edges)[:, None]
    inside = (hertz >= corners[:-1]) & (hertz < corners[1:])
    return inside.float().to(device).T  # laid out by columns, it is 4 times as fast to apply


def ripple_of(log_spectra: torch.Tensor, cepstra: int) -> torch.Tensor:
    """(frames, bins) less their envelope, which is their first `cepstra`: the peaks and valleys of the harmonics."""
    basis, fading = _lifter(log_spectra.shape[1], cepstra, log_spectra.device)
    return torch.addmm(log_spectra, log_spectra @ basis, fading, alpha=-1)


@cache
def _lifter(bins: int, cepstra: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    basis = dct_matrix(bins, cepstra).to(device)
    return basis, (basis * torch.hann_window(2 * cepstra, device=device)[cepstra:]).T.contiguous()


def moving_mean(x: torch.Tensor, width: int) -> torch.Tensor:
    """Along the time of (rows, time), the ends repeated outward. `width` is odd, here and below."""
    sums = pad(x, (width // 2 + 1, width // 2), "replicate").cumsum(1, dtype=torch.float64)
    return (sums[:, width:] - sums[:, :-width]).float() / width


def moving_max(x: torch.Tensor, width: int) -> torch.Tensor:
    return max_pool1d(x, width, 1, width // 2)


def moving_min(x: torch.Tensor, width: int) -> torch.Tensor:
    return -moving_max(-x, width)
