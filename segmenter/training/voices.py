"""Train the network that gives speaker vectors, to name each training speaker and their sex from 1.6 s of speech.

Speakers are told apart by the cosine of their vectors, with an additive margin (Wang, Cheng, Liu and Liu 2018). Music,
noise, rooms and channels are put on each excerpt's mel spectrum as it is drawn, which costs far less than on its
samples. So that the sex rests on the vocal tract, each voice is also heard at another pitch with the same formants.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, interpolate, normalize, one_hot

from recognizer.data.audio import RATE
from recognizer.data.conditions import Sources, change_speed
from recognizer.front_end.projection import Layer
from recognizer.training.bottleneck import folded
from recognizer.training.descent import Batch
from segmenter.features.frames import FINE_MELS, PER_STEP, WINDOW, fine_filters
from segmenter.features.vectors import INPUTS, network_inputs
from segmenter.features.windows import TINY
from segmenter.segments import SEXES, STEP
from segmenter.training.networks import Shape, TimeDelay, learn
from segmenter.training.simulation import Voice
from segmenter.training.sounds import Random, random_music, random_noise

# To fit these again, train with `hub4 run segmenter`, and compare by `hub4 segment --turns`.
_SHAPES = Shape(160), Shape(160, 3), Shape(160, 3, 2), Shape(320)
_WIDTH = 128  # of a speaker vector
_EXCERPT, _EXCERPTS = 80, 128  # frames of one, and how many make a batch
_SHARPNESS, _MARGIN = 24.0, 0.12  # of the softmax over cosines
_SEX_WEIGHT = 3.0  # of its loss, beside the speaker's
_WRONG_SEX = 0.02  # the share of labels that are taken to be wrong
_RATE, _DECAY = 8e-3, 0.05

_HOP = STEP // PER_STEP
_REPITCHED_SECONDS = 15  # of each voice
_PITCH_RATIOS = [Fraction(40, hop) for hop in range(24, 56) if hop != 40]  # 0.73 to 1.67
_SAME_VOICE = 0.86, 1.22  # the ratios within which a voice is still its speaker's
_ENVELOPE_HERTZ = 130  # the deviation of the Gaussian that smooths harmonics away
_REPITCHED_BELOW = 4000  # Hz
_BACKGROUNDS, _BACKGROUND_SECONDS = 300, 4
UNKNOWN = -1  # as a speaker or a sex


class Spectra(NamedTuple):
    """One voice, to draw excerpts from."""

    mels: np.ndarray  # (frames, FINE_MELS) ln power, float16
    name: str | None  # None if the pitch has moved too far
    sex: str | None


def spectra_of(voice: Voice, rng: Random) -> list[Spectra]:
    """The voice as it is, and its beginning at a random pitch. A voice too short for an excerpt gives nothing."""
    if len(voice.samples) <= (_EXCERPT + 2) * _HOP:
        return []
    power, ratio = _power(voice.samples), _PITCH_RATIOS[rng.integers(len(_PITCH_RATIOS))]
    moved = repitched(voice.samples[: _REPITCHED_SECONDS * RATE], ratio)
    name = voice.name if _SAME_VOICE[0] <= ratio <= _SAME_VOICE[1] else None
    both = Spectra(_stored(power), voice.name, voice.sex), Spectra(_stored(moved), name, voice.sex)
    return [spectra for spectra in both if spectra.name or spectra.sex]


def repitched(samples: np.ndarray, ratio: Fraction) -> torch.Tensor:
    """(frames, bins) power spectra, with the pitch `ratio` times as high, and the same formants and timing.

    Playing faster raises the pitch and the formants alike. So its harmonics are given the original's envelope.
    That is smoothed over the harmonics, so a trace of a narrow formant moves with the pitch.
    """
    original, faster = _power(samples), _power(change_speed(samples, ratio), int(_HOP / ratio))
    frames, bins = min(len(original), len(faster)), _REPITCHED_BELOW * WINDOW // RATE
    low, harmonics = original[:frames, :bins], faster[:frames, :bins]
    hertz = torch.arange(bins) * RATE / WINDOW
    smoothing = torch.exp(-0.5 * ((hertz[:, None] - hertz) / _ENVELOPE_HERTZ).square().clamp(max=40))
    return torch.cat([harmonics * (low @ smoothing) / (harmonics @ smoothing + TINY), original[:frames, bins:]], 1)


def backgrounds(sources: Sources, rng: Random) -> np.ndarray:
    """(backgrounds, frames, FINE_MELS) ln power: half of them music, and half noise."""
    draws = (random_music, random_noise) * (_BACKGROUNDS // 2)
    return np.stack([_stored(_power(draw(_BACKGROUND_SECONDS * RATE, sources, rng))) for draw in draws])


def _power(samples: np.ndarray, hop: int = _HOP) -> torch.Tensor:
    waveform = torch.from_numpy(samples).float()
    spectra = torch.stft(waveform, WINDOW, hop, window=torch.hann_window(WINDOW), return_complex=True).T
    return spectra.real.square() + spectra.imag.square()


def _stored(power: torch.Tensor) -> np.ndarray:
    return (power @ fine_filters() + TINY).log().half().numpy()


class _Learner(nn.Module):
    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.network = TimeDelay(INPUTS, _SHAPES)
        self.narrowing, self.norm = nn.Linear(_SHAPES[-1].width, _WIDTH, bias=False), nn.BatchNorm1d(_WIDTH)
        self.speakers, self.sex = nn.Linear(_WIDTH, speakers, bias=False), nn.Linear(_SHAPES[-1].width, 1)

    def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        pooled, (speakers, sexes) = self.network(inputs).mean(1), labels.T
        named, sexed = speakers != UNKNOWN, sexes != UNKNOWN
        cosines = normalize(self.norm(self.narrowing(pooled))[named]) @ normalize(self.speakers.weight).T
        logits = _SHARPNESS * (cosines - _MARGIN * one_hot(speakers[named], cosines.shape[1]))
        is_male = sexes[sexed].float().clamp(_WRONG_SEX, 1 - _WRONG_SEX)
        sex_loss = binary_cross_entropy_with_logits(self.sex(pooled)[sexed, 0], is_male, reduction="sum")
        return (cross_entropy(logits, speakers[named], reduction="sum") + _SEX_WEIGHT * sex_loss) / len(inputs)

    def last_layer(self) -> Layer:
        weights, bias = folded(self.narrowing, self.norm)
        weights, bias = torch.cat([weights, self.sex.weight.T], 1), torch.cat([bias, self.sex.bias])
        return Layer(weights.detach().numpy(), bias.detach().numpy())


def fit_voices(voices: Sequence[Spectra], behind: np.ndarray, updates: int, seed: int) -> tuple[Layer, ...]:
    """The layers of `step_vectors`. `behind` are the `backgrounds`."""
    names = {name: number for number, name in enumerate(sorted({voice.name for voice in voices if voice.name}))}
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        batches = _batches(voices, names, behind, np.random.default_rng(seed))
        sample = torch.cat([next(batches)[0].flatten(0, 1) for _ in range(5)])
        centre, (variances, axes) = sample.mean(0), torch.linalg.eigh(sample.T.cov())
        scaling = axes / (variances + 1) ** 0.5  # whitening, but for the smallest differences
        learner = _Learner(len(names))
        learn(learner, (((inputs - centre) @ scaling, labels) for inputs, labels in batches), updates, _RATE, _DECAY)
    return (*learner.network.layers(centre, scaling), learner.last_layer())


def _batches(voices: Sequence[Spectra], names: dict[str, int], behind: np.ndarray, rng: Random) -> Iterator[Batch]:
    """Longer voices are drawn more often, and each sex as often as the other."""
    sexes = np.array([SEXES.index(voice.sex) if voice.sex in SEXES else UNKNOWN for voice in voices])
    labels = torch.tensor([[names.get(voice.name or "", UNKNOWN) for voice in voices], sexes.tolist()]).T
    chances = np.array([len(voice.mels) ** 0.6 * (1 if voice.name else 0.6) for voice in voices])
    shares = [chances[sexes == sex].sum() for sex in range(len(SEXES))]
    for sex, share in enumerate(shares):
        chances[sexes == sex] *= np.mean(shares) / share

    def excerpts(recordings: list[np.ndarray]) -> torch.Tensor:
        starts = rng.integers([len(mels) - _EXCERPT + 1 for mels in recordings])
        cut = np.stack([mels[start : start + _EXCERPT] for mels, start in zip(recordings, starts, strict=True)])
        return torch.from_numpy(cut).float().exp()

    while True:
        drawn = rng.choice(len(voices), _EXCERPTS, p=chances / chances.sum())
        speech = excerpts([voices[number].mels for number in drawn])
        sounds = excerpts([behind[number] for number in rng.integers(len(behind), size=_EXCERPTS)])
        yield network_inputs(_degraded(speech, sounds)), labels[drawn]


def _degraded(speech: torch.Tensor, sounds: torch.Tensor) -> torch.Tensor:
    """Each of (excerpts, frames, FINE_MELS) power spectra may get a room, its sound behind it, and a channel."""

    def between(low: float, high: float) -> torch.Tensor:
        return low + (high - low) * torch.rand(len(speech), 1, 1)

    def sometimes(chance: float) -> torch.Tensor:
        return between(0, 1) < chance

    def level(power: torch.Tensor) -> torch.Tensor:
        return power.mean((1, 2), keepdim=True) + TINY

    lags = torch.arange(_EXCERPT)[:, None] - torch.arange(_EXCERPT)
    tails = torch.exp(-(lags / between(1, 4)).clamp(0, 30)) * (lags > 0)  # reverberation times of 0.3 to 1.1 s
    speech = speech + sometimes(0.2) * between(0.02, 0.4) * (tails @ speech)
    speech = speech + sometimes(0.5) * 10 ** -between(0.5, 2.8) * level(speech) / level(sounds) * sounds
    speech = speech / level(speech)
    equaliser = interpolate(torch.randn(len(speech), 1, 7), FINE_MELS, mode="linear", align_corners=True)
    hertz = torch.arange(WINDOW // 2 + 1) * RATE / WINDOW @ normalize(fine_filters(), p=1, dim=0)  # of each filter
    is_telephone = sometimes(0.15)
    lowest = torch.where(is_telephone, between(100, 350), sometimes(0.2) * between(50, 200))
    highest = torch.where(is_telephone, between(3300, 3900), torch.where(sometimes(0.25), between(4500, 7500), RATE))
    band = 1 / (1 + (lowest / hertz) ** 10) * torch.sigmoid(((highest - hertz) / 40).clamp(min=-30))
    return speech * band * 10 ** (sometimes(0.6) * 0.35 * equaliser)
