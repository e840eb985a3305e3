"""The default model's features: what tells speech from music and noise, over spans of 0.3 to 5 seconds.

- The envelope in seven bands: its peaks, its floor, which is what plays behind the speech, and its modulation, which
  in speech is strongest near the syllable rate of 4 Hz (Scheirer and Slaney 1997).
- Voicing, and how the pitch moves.
- Harmonic persistence and rhythm.

Every power is relative to the loudest sound within 1.5 s. A frame is 20 ms and a step is 100 ms. Arrays are
(cues, time) until the last line of `class_cues`.

The spans, floors and scales are design choices that a trained model's projection has been fitted to. So a change to any
of them needs a new model: train one with `hub4 run segmenter`, and compare the two by `hub4 segment --reference`.
"""

from itertools import pairwise

import torch
from torch.nn.functional import max_pool1d, pad

from recognizer.front_end.spectra import dct_matrix, difference
from segmenter.features import tones
from segmenter.features.frames import MELS, PER_STEP, WINDOW, Frames
from segmenter.features.windows import TINY, moving_max, moving_mean, moving_min

# Spans in steps, over which each kind of cue is summed up.
_LEVEL_SPAN = 31
_MOVEMENT_SPANS = 5, 15
_TEXTURE_SPANS = 3, 11
_PAUSE_SPAN = 11  # within which a pause is the quietest sound
_BACKGROUND_SPANS = 21, 51
_PEAK_SPANS = 5, 15, 41
_FLOOR_SPANS = 5, 15
_STEADY_FLOOR_SPAN = 31

# Spans in frames.
_SMOOTHINGS = 3, 9, 25  # of the envelope; the differences between them pass modulation near 20, 7 and 2.5 Hz
_SYLLABLE_SMOOTHINGS = 3, 15  # of the cepstra; their difference passes the syllable rate
_RHYTHM_WINDOW, _RHYTHM_HOP = 200, 50
_BEAT_LAGS = slice(12, 101)  # 0.25 to 2 s
_RHYTHM_FFT = 320  # at least the window and the longest lag, so that the autocorrelation does not wrap round

# Floors, which keep a logarithm or a quotient steady where there is next to nothing.
_BAND_FLOOR, _MEL_FLOOR = 5e-7, 1e-8  # of the level: -63 and -80 dB
_MOVEMENT_FLOOR = 0.02
_PAUSE_WEIGHT_FLOOR = 0.01
_ONSET_ENERGY_FLOOR = 0.1

_LOUDNESS_POWER = 0.25  # loudness grows as about this power of intensity
_CEPSTRUM_GROUPS = 4, 3  # c1 to c12, as four groups of three
_NOISE_VOICING, _VOWEL_VOICING = 4, 8  # typical values of `Frames.voicing`
_PITCH_CHANGES = 0, 0.01, 0.035, 0.2  # in ln Hz: the bounds of a pitch that holds, that drifts and that sweeps
_MIDDLE_PITCH = 5  # ln Hz, which is 148 Hz
_RHYTHM_SCALE = 4  # brings a correlation to the size of the other cues


def class_cues(samples: torch.Tensor, frames: Frames) -> torch.Tensor:
    """(steps, 374) for `samples`, which are a whole number of steps."""
    bands = frames.bands.T.contiguous()  # (7, frames) power
    total = bands.sum(0, keepdim=True)
    step_level = moving_max(_by_step(total), _LEVEL_SPAN) + TINY  # (1, steps) the loudest power nearby
    level = step_level.repeat_interleave(PER_STEP, 1)  # (1, frames)

    envelope = (torch.cat([bands, total]) / level + _BAND_FLOOR).log() / 2  # (8, frames) ln amplitude, the total last
    smoothed = [moving_mean(envelope, span) for span in _SMOOTHINGS]
    slope = difference(envelope.T, 1).T
    onsets, decays = slope.clamp(min=0), slope.clamp(max=0)

    modulation = [(fine - coarse).abs() for fine, coarse in pairwise([envelope, *smoothed])]
    articulation = _articulation(frames.mels / level.T)
    movement = _by_step(torch.cat([*modulation, onsets.square(), decays.square(), articulation]))  # (44, steps)

    loudness = (total / level).clamp(max=1) ** _LOUDNESS_POWER
    tonality = tones.tone_cues(samples, step_level[0] * (tones.WINDOW / WINDOW) ** 2)  # a longer window has more power
    texture = torch.cat([_by_step(torch.cat([envelope, _intonation(frames) * loudness, loudness])), tonality])

    cues = [
        *((moving_mean(movement, span) + _MOVEMENT_FLOOR).log() for span in _MOVEMENT_SPANS),
        *(moving_mean(texture, span) for span in _TEXTURE_SPANS),
        *_in_pauses(tonality, _by_step(envelope[-1:])),
        *_peaks_and_floors(smoothed[0]),
        _rhythm(onsets),
    ]
    return torch.cat(cues).T


def _by_step(cues: torch.Tensor) -> torch.Tensor:
    """(cues, steps): the mean of each step's frames."""
    return cues.unflatten(1, (-1, PER_STEP)).mean(2)


def _articulation(mels: torch.Tensor) -> torch.Tensor:
    """(4, frames): how much the spectrum's shape changes at the rate of syllables. `mels` is (frames, MELS)."""
    groups, group_size = _CEPSTRUM_GROUPS
    cepstra = ((mels + _MEL_FLOOR).log() @ dct_matrix(MELS, 1 + groups * group_size).to(mels.device)).T[1:]
    fine, coarse = (moving_mean(cepstra, span) for span in _SYLLABLE_SMOOTHINGS)
    return (fine - coarse).abs().unflatten(0, _CEPSTRUM_GROUPS).mean(1)


def _intonation(frames: Frames) -> torch.Tensor:
    """(16, frames): voicing; whether the pitch holds, drifts or sweeps; its height; and the motion of the harmonics."""
    voicing_range = _VOWEL_VOICING - _NOISE_VOICING
    voiced = ((frames.voicing - _NOISE_VOICING) / voicing_range).clamp(0, 1)
    change = difference(frames.pitch, 1).abs()
    contours = [voiced * ((change >= low) & (change < high)) for low, high in pairwise(_PITCH_CHANGES)]
    height = voiced * (frames.pitch - _MIDDLE_PITCH)
    return torch.cat([torch.stack([frames.voicing / voicing_range, *contours, height]), frames.motion.T])


def _in_pauses(cues: torch.Tensor, log_amplitude: torch.Tensor) -> list[torch.Tensor]:
    """Means of (cues, steps) that favour the pauses, where a background is best heard.

    A step's weight is the quietest power nearby, over its own.
    """
    weights = torch.exp(-2 * (log_amplitude - moving_min(log_amplitude, _PAUSE_SPAN))) + _PAUSE_WEIGHT_FLOOR
    return [moving_mean(cues * weights, span) / moving_mean(weights, span) for span in _BACKGROUND_SPANS]


def _peaks_and_floors(envelope: torch.Tensor) -> list[torch.Tensor]:
    """Each is (8, steps): the highest and the lowest that the (8, frames) envelope reaches nearby."""
    step_peaks, step_floors = max_pool1d(envelope, PER_STEP), -max_pool1d(-envelope, PER_STEP)
    peaks = [moving_max(step_peaks, span) for span in _PEAK_SPANS]
    floors = [moving_min(step_floors, span) for span in _FLOOR_SPANS]
    return [*peaks, *floors, moving_mean(floors[-1], _STEADY_FLOOR_SPAN)]


def _rhythm(onsets: torch.Tensor) -> torch.Tensor:
    """(8, steps): the highest autocorrelation of the onsets at the lag of a beat, in the 4 s around each second."""
    margin = (_RHYTHM_WINDOW - _RHYTHM_HOP) // 2
    padded = pad(onsets, (margin, margin + _RHYTHM_HOP - 1))  # so that a last part of a second has a window too
    windows = padded.unfold(1, _RHYTHM_WINDOW, _RHYTHM_HOP)  # (8, seconds, window)
    spectrum = torch.fft.rfft(windows - windows.mean(2, keepdim=True), _RHYTHM_FFT)
    autocorrelation = torch.fft.irfft(torch.view_as_real(spectrum).square().sum(3))  # (8, seconds, lags)
    strength = autocorrelation[..., _BEAT_LAGS].amax(2) / (autocorrelation[..., 0] + _ONSET_ENERGY_FLOOR)
    steps = onsets.shape[1] // PER_STEP
    return _RHYTHM_SCALE * strength.repeat_interleave(_RHYTHM_HOP // PER_STEP, 1)[:, :steps]
