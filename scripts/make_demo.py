"""Make the synthetic demo show in recipes/demo: invented news, two Piper voices and generated music.

    pip install piper-tts huggingface_hub
    python scripts/make_demo.py recipes/demo

Both voices were trained on public-domain LibriVox recordings. Piper draws random numbers that cannot be seeded, so
each run gives slightly different speech, with references to match.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy import signal

from recognizer.data.audio import RATE
from recognizer.data.conditions import Condition, Sources, active_power, scaled, simulate
from scoring.files import write_text

SHOW = "demo"
SPEECH_POWER = 10 ** (-23 / 10)
VOICES = {"anchor": ("ljspeech", "female"), "reporter": ("john", "male")}
CLASS_OF = {"F0": "speech", "F2": "telephone", "F3": "music+speech", "GAP": "music"}
HEADER = """\
;; A synthetic show: invented news, read by two Piper voices, with generated music.
;; CATEGORY "0" "" ""
;; LABEL "O" "Overall" "The whole show"
;; CATEGORY "1" "Focus condition" ""
;; LABEL "F0" "Studio" "Read in a quiet studio"
;; LABEL "F2" "Telephone" "Read down a G.711 line"
;; LABEL "F3" "Over//music" "Read over a music bed"
;; LABEL "GAP" "Music//alone" "Nobody speaks"
;; CATEGORY "2" "Sex" ""
;; LABEL "female" "Female" ""
;; LABEL "male" "Male" ""
;; LABEL "unknown" "Unknown" ""
"""


@dataclass(frozen=True)
class Turn:
    focus: str
    speaker: str = "music"
    copy: str = ""
    seconds: float = 0.0  # of music alone


RUNNING_ORDER = [
    Turn("GAP", seconds=6),
    Turn(
        "F3",
        "anchor",
        "Good evening, and welcome to the news. Tonight, the city votes to build a new bridge. "
        "Heavy rain closes roads in the north. And the price of food falls for the third month in a row.",
    ),
    Turn(
        "F0",
        "anchor",
        "The city council has agreed to spend forty million dollars on a new bridge across the river. "
        "The old bridge was built more than ninety years ago, and engineers say that it is no longer safe for trucks. "
        "Work will begin in the spring and should take about three years. "
        "The mayor said that the state would pay half of the cost, and that there would be no increase in local taxes. "
        "Some business owners are worried that they will lose customers while the main street is closed. "
        "In the north, two days of heavy rain have forced hundreds of people to leave their homes. "
        "Our reporter is on the line.",
    ),
    Turn(
        "F2",
        "reporter",
        "The water is still rising here, and the police have closed every road into the town. "
        "About two hundred families will spend the night at the high school. "
        "Nobody has been hurt, but officials say that it could be a week before the power is back.",
    ),
    Turn("GAP", seconds=5),
    Turn(
        "F0",
        "reporter",
        "Now the business news. The government said today that food prices fell again last month. "
        "Bread, milk and coffee all cost less than they did a year ago. "
        "Economists believe that the central bank may now cut interest rates before the end of the year. "
        "The stock market closed higher, and the dollar was little changed.",
    ),
    Turn(
        "F0",
        "anchor",
        "And the weather. The rain will move east during the night. "
        "Tomorrow should be cold and clear, with a strong wind along the coast.",
    ),
    Turn("F3", "anchor", "That is all for this evening. We will be back at the same time tomorrow. Good night."),
    Turn("GAP", seconds=6),
]


def load_voice(name: str) -> PiperVoice:
    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", model + suffix) for suffix in ("", ".json")))


def speak(voice: PiperVoice, copy: str) -> np.ndarray:
    """The copy at 16 kHz, with a pause around each sentence."""
    sentences = [
        np.pad(signal.resample_poly(sentence.audio_float_array, RATE, sentence.sample_rate), RATE // 6)
        for sentence in voice.synthesize(copy)
    ]
    samples = np.concatenate(sentences)
    samples = np.pad(samples, (0, -len(samples) % (RATE // 100)))
    return samples * (SPEECH_POWER / active_power(samples)) ** 0.5


def note(pitch: int, seconds: float, decay: float) -> np.ndarray:
    """Eight harmonics of a MIDI pitch, the higher ones dying sooner."""
    time = np.arange(round(seconds * RATE)) / RATE
    harmonics = np.arange(1, 9)[:, None]
    partials = np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * harmonics * time) / harmonics
    envelope = np.minimum(1, np.minimum(time / 0.01, (seconds - time) / 0.05))
    return envelope * (partials * np.exp(-decay * np.sqrt(harmonics) * time)).sum(axis=0)


def theme(length: int, rng: np.random.Generator) -> np.ndarray:
    """Held chords, a bass, a plucked tune and a cymbal, at 120 beats a minute."""
    chords = [(57, 60, 64), (53, 57, 60), (55, 60, 64), (55, 59, 62)]
    music = np.zeros(length + 4 * RATE)
    for eighth, start in enumerate(range(0, length, RATE // 4)):
        chord = chords[eighth // 8 % len(chords)]
        sounds = [0.6 * note(rng.choice(chord) + 12, 0.5, 4)]
        if eighth % 8 == 0:
            sounds += [0.35 * note(pitch, 2, 0.3) for pitch in chord]
        if eighth % 2 == 0:
            sounds.append(0.8 * note(chord[0] - 12, 0.5, 2))
        else:
            sounds.append(0.08 * np.diff(rng.standard_normal(1601)) * np.exp(-np.arange(1600) / 300))
        for sound in sounds:
            music[start : start + len(sound)] += sound
    return scaled(music[:length], SPEECH_POWER)


def record(turn: Turn, voices: dict[str, PiperVoice]) -> np.ndarray:
    """One turn without its music."""
    if turn.focus == "GAP":
        return np.zeros(round(turn.seconds * RATE))
    samples = speak(voices[turn.speaker], turn.copy)
    return simulate(samples, Condition(codec="mulaw"), Sources()) if turn.focus == "F2" else samples


def mix(takes: list[np.ndarray]) -> np.ndarray:
    """The turns end to end, with the theme faded up between them and 14 dB down under the headlines."""
    rng = np.random.default_rng(1996)
    speech = np.concatenate(takes)
    faders = [{"GAP": 0.8, "F3": 0.2}.get(turn.focus, 0.0) for turn in RUNNING_ORDER]
    fader = signal.oaconvolve(np.repeat(faders, list(map(len, takes))), np.full(RATE // 5, 5 / RATE), mode="same")
    room_tone = scaled(rng.standard_normal(len(speech)), SPEECH_POWER * 1e-5)
    return speech + fader * theme(len(speech), rng) + room_tone


def write_references(takes: list[np.ndarray], folder: Path) -> None:
    stm, pem, rttm = HEADER, "", ""
    edges = np.cumsum([0, *map(len, takes)]) / RATE
    for turn, start, end in zip(RUNNING_ORDER, edges[:-1], edges[1:], strict=True):
        speaker, sex = (turn.speaker, VOICES[turn.speaker][1]) if turn.copy else ("inter_segment_gap", "unknown")
        place = f"{SHOW} 1 {speaker} {start:.2f} {end:.2f}"
        stm += " ".join([place, f"<O,{turn.focus},{sex}>", *re.findall(r"[a-z']+", turn.copy.lower())]) + "\n"
        pem += f"{place} {turn.focus}\n" if turn.copy else ""
        rttm += f"SPEAKER {SHOW} 1 {start:.2f} {end - start:.2f} <NA> <NA> {CLASS_OF[turn.focus]} <NA> <NA>\n"
    for name, text in [("reference.stm", stm), ("partitions.pem", pem), ("classes.rttm", rttm)]:
        write_text(folder / name, text)


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the synthetic demo show.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    voices = {speaker: load_voice(name) for speaker, (name, _) in VOICES.items()}
    takes = [record(turn, voices) for turn in RUNNING_ORDER]
    write_references(takes, folder)
    soundfile.write(folder / f"{SHOW}.opus", mix(takes), RATE, format="OGG", subtype="OPUS", compression_level=0.9)


if __name__ == "__main__":
    main()
