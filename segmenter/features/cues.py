"""The default model's features: what tells speech from music and noise, over spans of 0.3 to 5 seconds.

- The envelope in seven bands: its peaks, its floor, which is what plays behind the speech, and its modulation, which
  in speech is strongest near the syllable rate of 4 Hz.
- Voicing, and how the pitch moves.
- Harmonic persistence and rhythm.

Every power is relative to the loudest sound within 1.5 s. Arrays are (cues, time) until the last line.
"""

from itertools import pairwise

import torch
from torch.nn.functional import max_pool1d, pad

from recognizer.front_end.spectra import dct_matrix, difference
from segmenter.features import tones
from segmenter.features.frames import MELS, PER_STEP, WINDOW, Frames
from segmenter.features.windows import TINY, moving_max, moving_mean, moving_min


def class_cues(samples: torch.Tensor, frames: Frames) -> torch.Tensor:
    """(steps, 374) for `samples`, which are a whole number of steps."""
    bands = frames.bands.T.contiguous()
    total = bands.sum(0, keepdim=True)
    level = moving_max(_by_step(total), 31) + TINY
    frame_level = level.repeat_interleave(PER_STEP, 1)
    envelope = (torch.cat([bands, total]) / frame_level + 5e-7).log() / 2
    smoothed = [envelope, *(moving_mean(envelope, width) for width in (3, 9, 25))]
    slope = difference(envelope.T, 1).T
    onsets, decays = slope.clamp(min=0), slope.clamp(max=0)

    modulation = [(fine - coarse).abs() for fine, coarse in pairwise(smoothed)]  # near 20, 7 and 2.5 Hz
    articulation = _articulation(frames.mels / frame_level.T)
    movement = _by_step(torch.cat([*modulation, onsets.square(), decays.square(), articulation]))

    loudness = (total / frame_level).clamp(max=1) ** 0.25
    tonality = tones.tone_cues(samples, level[0] * (tones.WINDOW / WINDOW) ** 2)
    texture = torch.cat([_by_step(torch.cat([envelope, _intonation(frames) * loudness, loudness])), tonality])

    peaks, floor = max_pool1d(smoothed[1], PER_STEP), -max_pool1d(-smoothed[1], PER_STEP)
    overall = _by_step(envelope[-1:])
    pauses = torch.exp(-2 * (overall - moving_min(overall, 11))) + 0.01  # where a background is best heard
    spans = [
        *((moving_mean(movement, width) + 0.02).log() for width in (5, 15)),
        *(moving_mean(texture, width) for width in (3, 11)),
        *(moving_mean(tonality * pauses, width) / moving_mean(pauses, width) for width in (21, 51)),
        *(moving_max(peaks, width) for width in (5, 15, 41)),
        *(moving_min(floor, width) for width in (5, 15)),
        moving_mean(moving_min(floor, 15), 31),
        _rhythm(onsets),
    ]
    return torch.cat(spans).T


def _by_step(x: torch.Tensor) -> torch.Tensor:
    return x.unflatten(1, (-1, PER_STEP)).mean(2)


def _articulation(mels: torch.Tensor) -> torch.Tensor:
    """How much the spectrum's shape changes at the rate of syllables, in four groups of three cepstra."""
    cepstra = ((mels + 1e-8).log() @ dct_matrix(MELS, 13).to(mels.device)).T[1:]
    return (moving_mean(cepstra, 3) - moving_mean(cepstra, 15)).abs().unflatten(0, (4, 3)).mean(1)


def _intonation(frames: Frames) -> torch.Tensor:
    """Voicing; whether the pitch holds, drifts or sweeps; its height; and the motion of the harmonics."""
    voiced = ((frames.voicing - 4) / 4).clamp(0, 1)
    change = difference(frames.pitch, 1).abs()
    tracks = [voiced * ((change >= low) & (change < high)) for low, high in pairwise([0, 0.01, 0.035, 0.2])]
    return torch.cat([torch.stack([frames.voicing / 4, *tracks, voiced * (frames.pitch - 5)]), frames.motion.T])


def _rhythm(onsets: torch.Tensor) -> torch.Tensor:
    """The highest autocorrelation of the onsets at lags of 0.25 to 2 s, in the 4 s around each second."""
    windows = pad(onsets, (75, 124)).unfold(1, 200, 50)
    spectrum = torch.view_as_real(torch.fft.rfft(windows - windows.mean(2, keepdim=True), 320)).square().sum(3)
    correlation = torch.fft.irfft(spectrum)
    strength = correlation[..., 12:101].amax(2) / (correlation[..., 0] + 0.1)
    return 4 * strength.repeat_interleave(10, 1)[:, : onsets.shape[1] // PER_STEP]
