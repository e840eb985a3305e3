"""A language of whistled vowels, whose words and times are known exactly and which can be learnt in seconds."""

import numpy as np
import soundfile

import lm
from recognizer.data.audio import RATE

FORMANTS = {"A": (700, 1200), "E": (500, 1900), "I": (300, 2400), "O": (450, 850), "U": (320, 1500), "S": (2900, 3300)}
WORDS = ["ai", "eso", "isa", "oue", "sea", "usi", "aosu", "iei", "so", "ua"]


def say(rng, words, scale):
    """The samples, and each word's start in seconds."""
    pieces, starts = [np.zeros(RATE // 4)], []
    for word in words:
        starts.append(sum(map(len, pieces)) / RATE)
        for letter in word.upper():
            time = np.arange(160 * rng.integers(7, 14)) / RATE
            pitches = scale * np.array(FORMANTS[letter]) * rng.normal(1, 0.02, 2)
            pieces.append(0.1 * np.sin(2 * np.pi * np.outer(time, pitches)).sum(1) * np.hanning(len(time)) ** 0.3)
        pieces.append(np.zeros(160 * rng.choice([0, 0, 15])))
    samples = np.concatenate([*pieces, np.zeros(RATE // 4)])
    return samples + rng.normal(0, 0.002, len(samples)), starts


def write_corpus(folder, seed, speakers, turns, scale=None):
    """Returns the start of every word, in the order of a CTM."""
    rng, lines, starts = np.random.default_rng(seed), [], []
    folder.mkdir(parents=True)
    for speaker in range(speakers):
        name, sex, audio = f"talk{seed}-{speaker}", ["female", "male"][speaker % 2], np.zeros(0)
        own = scale or rng.normal(1.03 if sex == "female" else 0.97, 0.01)
        for _ in range(turns):
            words, now = rng.choice(WORDS, rng.integers(3, 9)), len(audio) / RATE
            samples, times = say(rng, words, own)
            audio, starts = np.append(audio, samples), starts + [now + time for time in times]
            lines.append(f"{name} 1 {name} {now:.2f} {len(audio) / RATE:.2f} <O,F0,{sex}> {' '.join(words)}\n")
        soundfile.write(folder / f"{name}.flac", audio, RATE)
    (folder / "reference.stm").write_text("".join(lines))
    return np.array(starts)


def write_language(folder):
    """The settings that name its lexicon and a grammar in which any word can follow any other."""
    (folder / "lexicon.txt").write_text("".join(f"{word} {' '.join(word.upper())}\n" for word in WORDS))
    lm.save(lm.null_grammar(WORDS), folder / "grammar.arpa")
    grammars = dict.fromkeys(["models.first_pass", "models.rescoring"], folder / "grammar.arpa")
    return {"models.lexicon": folder / "lexicon.txt", "segment": False} | grammars
