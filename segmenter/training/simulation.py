"""Labelled shows to train on, made from speech, music and noise through the simulated conditions.

A show is a string of short scenes, so that it holds many voices, backgrounds and boundaries.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, signal

from recognizer.data.audio import RATE
from recognizer.data.conditions import Condition, Sources, active_power, compress, reverberate, scaled, simulate
from recognizer.front_end.power import frame_power, frames_of
from recognizer.front_end.spectra import HOP
from segmenter.segments import STEP, Segment, Show
from segmenter.training.songs import random_beat, random_song
from segmenter.training.sounds import (
    Random,
    amplitude,
    equalised,
    filtered,
    played,
    random_crowd,
    random_music,
    random_noise,
    random_room,
    samples_in,
)

SHOW_SECONDS = 120


@dataclass(frozen=True, eq=False)
class Voice:
    """Speech of one person, 16 kHz."""

    name: str
    samples: np.ndarray
    sex: str | None = None
    telephone: bool = False


def simulate_show(voices: Sequence[Voice], sources: Sources, seed: int) -> Show:
    """At least `SHOW_SECONDS` of scenes, each at its own level. A voice is drawn in proportion to its length."""
    rng = np.random.default_rng(seed)
    pieces: list[np.ndarray] = []
    segments: list[Segment] = []
    now = 0.0
    lengths = np.array([len(voice.samples) for voice in voices])
    is_over = False
    while not is_over:
        choice, voice = rng.random(), voices[rng.choice(len(voices), p=lengths / lengths.sum())]
        if is_over := now >= SHOW_SECONDS:
            scene = _plain_call_scene(voice, rng)
        elif choice < 0.50:
            scene = _speech_scene(voice, sources, rng)
        elif choice < 0.62:
            scene = _crowd_scene(voice, sources, rng)
        elif choice < 0.655:
            scene = _lone_word_scene(voice, sources, rng)
        elif choice < 0.70:
            scene = _phrase_scene(voice, sources, rng)
        else:
            scene = _scene_without_speech(sources, rng)
        off_microphone = rng.uniform(10, 30) if rng.random() < 0.1 else 0
        pieces.append(scene.samples * 0.05 * amplitude(rng.normal(0, 3) - off_microphone))
        segments += [replace(s, start=now + s.start, end=now + s.end) for s in scene.segments if s.end > s.start]
        now += len(scene.samples) / RATE
    return Show(np.concatenate(pieces, dtype=np.float32), segments)


def _speech_scene(voice: Voice, sources: Sources, rng: Random) -> Show:
    """Speech of unit power, over a background that may start before it and go on after it."""
    speech = _utterance(voice, rng.uniform(0.8, 3) if rng.random() < 0.2 else rng.uniform(5, 18), rng)
    lead, tail = (samples_in(rng.uniform(1.5, 4)) if rng.random() < 0.2 else 0 for _ in range(2))
    telephone = voice.telephone or rng.random() < 0.2
    over_music = rng.random() < (0.1 if telephone else 0.42)
    samples = np.pad(speech, (lead, tail))
    if rng.random() < (0.08 if over_music or telephone else 0.22):
        samples = reverberate(samples, random_room(sources, rng))
    if over_music:
        samples += _faded_bed(len(samples), slice(lead, lead + len(speech)), sources, rng)
    if rng.random() < (0.1 if over_music else 0.55):
        samples += amplitude(-rng.uniform(20 if over_music else 5, 30)) * random_noise(len(samples), sources, rng)
    kind = "telephone" if telephone else "music+speech" if over_music else "speech"
    around = "music" if over_music else "noise"
    start, end, length = lead / RATE, (lead + len(speech)) / RATE, len(samples) / RATE
    spans = [Segment(0, start, around), Segment(start, end, kind, voice.name, voice.sex), Segment(end, length, around)]
    return Show(_channel(samples, telephone, rng), spans)


def _phrase_scene(voice: Voice, sources: Sources, rng: Random) -> Show:
    """A few words over music that plays on as it was."""
    speech = _utterance(voice, rng.uniform(0.8, 3), rng)
    lead, tail = (samples_in(rng.uniform(2.5, 5)) for _ in range(2))
    samples = np.pad(speech, (lead, tail))
    samples += amplitude(-rng.uniform(3, 14)) * _bed(len(samples), sources, rng)
    start, end, length = lead / RATE, (lead + len(speech)) / RATE, len(samples) / RATE
    spoken = Segment(start, end, "telephone" if voice.telephone else "music+speech", voice.name)
    spans = [Segment(0, start, "music"), spoken, Segment(end, length, "music")]
    return Show(_channel(samples, voice.telephone, rng), spans)


def _plain_call_scene(voice: Voice, rng: Random) -> Show:
    """Speech over the standard line. The other calls vary widely, so a short training might draw none like it."""
    line = Condition(band=(300, 3400), codec="mulaw")
    samples = scaled(simulate(_utterance(voice, rng.uniform(4, 8), rng), line, Sources()), 1)
    return Show(samples, [Segment(0, len(samples) / RATE, "telephone", voice.name, voice.sex)])


def _faded_bed(length: int, spoken: slice, sources: Sources, rng: Random) -> np.ndarray:
    """Music that dips under the speech. At a party or a concert it does not, and is about as loud as the voice."""
    if rng.random() < 0.18:
        return amplitude(rng.uniform(-4, 4)) * random_music(length, sources, rng)
    fader = np.full(length, amplitude(rng.uniform(-6, 0)), np.float32)
    fader[spoken] = amplitude(-rng.uniform(4, 21))
    return ndimage.uniform_filter1d(fader, samples_in(rng.uniform(0.1, 0.6))) * _bed(length, sources, rng)


def _bed(length: int, sources: Sources, rng: Random) -> np.ndarray:
    """Music to speak over. Some is rap's beat, so that a beat alone does not make a voice music.

    It has unit power, unless its bass is turned up: that masks little of a voice, and can be the louder of the two.
    """
    bed = (random_beat if rng.random() < 0.15 else random_music)(length, sources, rng)
    if rng.random() < 0.2:
        bass = rng.uniform(5, 16)
        bed = filtered(bed, [0, 130, 300, RATE / 2], [bass, bass, 0, 0])
    return bed


def _crowd_scene(voice: Voice, sources: Sources, rng: Random) -> Show:
    """A crowd or a din, alone or with speech that hardly stands out. The sex model learns nothing from it."""
    speech = _utterance(voice, rng.uniform(4, 15), rng)
    seconds = len(speech) / RATE
    is_crowd = rng.random() < 0.75
    samples = (random_crowd if is_crowd else random_noise)(len(speech), sources, rng)
    if rng.random() < 0.47:
        return Show(_channel(samples, False, rng), [Segment(0, seconds, "noise")])
    samples = scaled(speech + amplitude(-rng.uniform(0.5 if is_crowd else -6, 7)) * samples, 1)
    span = Segment(0, seconds, "telephone" if voice.telephone else "speech", voice.name)
    return Show(_channel(samples, voice.telephone, rng), [span])


def _lone_word_scene(voice: Voice, sources: Sources, rng: Random) -> Show:
    """A syllable or two, between digital silences or in a quiet room."""
    speech = _utterance(voice, 2, rng)
    first = max(int(frame_power(speech, STEP, centred=True).argmax() - rng.integers(1, 4)), 0)
    word = frames_of(speech, STEP)[first : first + rng.integers(4, 9)].ravel()
    lead, tail = (samples_in(rng.uniform(1.5, 3)) for _ in range(2))
    samples = np.pad(word * signal.windows.tukey(len(word), 0.3).astype(np.float32), (lead, tail))
    if rng.random() < 0.6:
        samples += amplitude(-rng.uniform(20, 50)) * random_noise(len(samples), sources, rng)
    start, end, length = lead / RATE, (lead + len(word)) / RATE, len(samples) / RATE
    telephone = voice.telephone or rng.random() < 0.2
    spoken = Segment(start, end, "telephone" if telephone else "speech", voice.name)
    return Show(_channel(samples, telephone, rng), [Segment(0, start, "noise"), spoken, Segment(end, length, "noise")])


def _scene_without_speech(sources: Sources, rng: Random) -> Show:
    kind = "music" if rng.random() < 0.74 else "noise"
    length = samples_in(rng.uniform(3, 20 if kind == "music" else 15))
    samples = random_song(length, sources, rng) if kind == "music" else random_noise(length, sources, rng)
    if kind == "noise" and rng.random() < 0.3:  # a quiet room, or digital silence
        samples *= amplitude(-rng.uniform(20, 60)) if rng.random() < 0.7 else 0
    elif rng.random() < 0.3:
        samples *= np.linspace(length / samples_in(rng.uniform(0.3, 2.5)), 0, length, dtype=np.float32).clip(0, 1)
    samples *= amplitude(rng.uniform(-8, 1))
    return Show(_channel(samples, rng.random() < 0.1, rng), [Segment(0, length / RATE, kind)])


def _utterance(voice: Voice, seconds: float, rng: Random) -> np.ndarray:
    """About `seconds` of speech of unit power, which starts and ends between words."""
    speed = 1 if voice.telephone else rng.uniform(0.93, 1.07) if rng.random() < 0.7 else rng.uniform(0.88, 1.3)
    samples = equalised(
        played("speech", samples_in(seconds + 1.6), speed, Sources(speech=[voice.samples]), rng), 3, rng
    )
    if rng.random() < 0.15:  # a presenter's voice is compressed before it is mixed
        samples = compress(samples, rng.uniform(2, 5))
    if rng.random() < 0.15:  # a muffled microphone is no telephone
        samples = filtered(samples, [0, rng.uniform(2000, 3800), 4200, RATE / 2], [0, 0, *rng.uniform(-24, -8, 2)])
    powers = ndimage.uniform_filter1d(frame_power(samples), 5).clip(0)
    loud = np.flatnonzero(powers >= powers.max() / 300)
    first, last = powers[:80].argmin(), len(powers) - 80 + powers[-80:].argmin()
    if len(inside := loud[(loud >= first) & (loud <= last)]):
        first, last = max(first, inside[0] - 25), min(last, inside[-1] + 25)
    if rng.random() < 0.15:  # a noise gate, as on conference calls
        gate = ndimage.maximum_filter1d(powers > powers.max() / 1000, rng.integers(5, 30)).astype(np.float32)
        samples *= ndimage.uniform_filter1d(gate.repeat(HOP), 3 * HOP) + amplitude(-rng.uniform(20, 60))
    samples = samples[first * HOP : last * HOP]
    if len(samples) > 4 * RATE and rng.random() < 0.3:  # a hesitation
        pause = (100 + powers[first + 100 : last - 100].argmin()) * HOP
        samples = np.insert(samples, pause, np.zeros(samples_in(rng.uniform(0.2, 1.3)), np.float32))
    samples = np.pad(samples, (0, STEP - len(samples) % STEP))
    return samples / (active_power(samples) or 1) ** 0.5


def _channel(samples: np.ndarray, telephone: bool, rng: Random) -> np.ndarray:
    band, codec = None, None
    if telephone:
        band = (rng.choice([0, rng.uniform(100, 400)]), rng.uniform(3200, 4000))
        codec = (None, "mulaw", "alaw", "gsm")[rng.integers(4)]
    elif rng.random() < 0.3:
        band = (rng.choice([0, rng.uniform(60, 200)]), rng.uniform(4800, 7800))
    elif rng.random() < 0.08:
        codec = "mp3" if rng.random() < 0.7 else "opus"
    compression = rng.uniform(1.5, 4) if rng.random() < 0.25 else 1
    samples = simulate(samples, Condition(compression=compression, band=band, codec=codec), Sources())
    if samples.any() and rng.random() < 0.5:
        samples += amplitude(-rng.uniform(42, 70)) * rng.standard_normal(len(samples), np.float32)
    return samples
