"""Make a training corpus of spontaneous speech from the questions and answers of Earnings-21.

    python scripts/make_calls_corpus.py EARNINGS21 OUT

EARNINGS21 is that folder of revdotcom/speech-datasets. Its transcripts have no times, so they are matched with the CTMs
that come with them, and cut at pauses between matching words. Digits are replaced by the words that the CTM has for
them. A turn is kept if the two mostly agree and the dictionary has every word. Each speaker becomes one recording.
"""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.systems import load_system
from recognizer.data.audio import RATE, read_audio
from scoring.formats.ctm import read_ctm

PAUSE, MARGIN = 0.2, 0.25  # seconds: the least pause to cut at, and the most of it that is kept on each side
LONGEST_TURN, MOST_OF_A_SPEAKER = 20, 120  # seconds
LEAST_AGREEMENT = 0.8  # of a turn's words


class Word(NamedTuple):
    text: str
    speaker: str
    start: float | None = None  # only where the CTM has the same word
    end: float | None = None


class Turn(NamedTuple):
    speaker: str
    start: float
    end: float
    text: str


def timed_words(folder: Path, call: str) -> list[Word]:
    with (folder / "transcripts/nlp_references" / f"{call}.nlp").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE))
    written = [Word(part, row["speaker"]) for row in rows for part in re.split(r"-(?=\w)", row["token"].lower())]
    heard = read_ctm(folder / "output/rev/kaldi/ctm" / f"{call}.ctm")
    matcher = SequenceMatcher(None, [word.text for word in written], [word.text.lower() for word in heard], False)
    words = []
    for kind, first, last, first_heard, last_heard in matcher.get_opcodes():
        has_only_digits = kind == "replace" and all(re.search(r"\d", word.text) for word in written[first:last])
        if kind == "equal" or has_only_digits:
            for offset, word in enumerate(heard[first_heard:last_heard]):
                speaker = written[min(first + offset, last - 1)].speaker
                words.append(Word(word.text.lower(), speaker, word.start, word.end))
        else:
            words += written[first:last]
    return words


def turns_of(words: list[Word], listed: set[str]) -> Iterator[Turn]:
    pauses = {
        place: after.start - before.end
        for place, (before, after) in enumerate(pairwise(words), 1)
        if before.end is not None and after.start is not None and after.start - before.end >= PAUSE
    }
    for first, last in pairwise(pauses):
        turn = words[first:last]
        start, end = turn[0].start - min(pauses[first] / 2, MARGIN), turn[-1].end + min(pauses[last] / 2, MARGIN)
        is_sound = np.mean([word.start is not None for word in turn]) >= LEAST_AGREEMENT
        is_plain = all(word.text in listed and word.speaker == turn[0].speaker for word in turn)
        if is_sound and is_plain and end - start <= LONGEST_TURN:
            yield Turn(turn[0].speaker, start, end, " ".join(word.text for word in turn))


def joined(turns: Iterator[Turn]) -> list[Turn]:
    """Neighbours become one turn, so that the encoder hears words in their context."""
    longer: list[Turn] = []
    for turn in turns:
        last = longer[-1] if longer else None
        if (
            last
            and last.speaker == turn.speaker
            and turn.start - last.end < 0.3
            and turn.end - last.start < LONGEST_TURN
        ):
            longer[-1] = last._replace(end=turn.end, text=f"{last.text} {turn.text}")
        else:
            longer.append(turn)
    return longer


def write_speaker(out: Path, name: str, samples: np.ndarray, turns: list[Turn]) -> Iterator[str]:
    """Write the speaker's last turns end to end, since a call opens with a script, and yield their STM lines."""
    clips, seconds = [], 0.0
    for turn in reversed(turns):
        if seconds < MOST_OF_A_SPEAKER:
            clips.append(samples[round(turn.start * RATE) : round(turn.end * RATE)])
            start, seconds = seconds, seconds + len(clips[-1]) / RATE
            yield f"{name} 1 {name} {start:.2f} {seconds - 0.005:.2f} <O,F1,unknown> {turn.text}\n"
    soundfile.write(out / f"{name}.flac", np.concatenate(clips).clip(-1, 1), RATE)


def main(folder: Path, out: Path) -> None:
    classic = load_system("classic").models
    listed = set(pronouncing.listed(pronouncing.Dictionary.of(classic, acoustic_model(classic.acoustic).phones)))
    out.mkdir(parents=True, exist_ok=True)
    lines: list[str] = []
    for audio in sorted(folder.glob("media/*.mp3")):
        samples, by_speaker = read_audio(audio), defaultdict(list)
        for turn in joined(turns_of(timed_words(folder, audio.stem), listed)):
            by_speaker[turn.speaker].append(turn)
        for speaker, turns in by_speaker.items():
            if any(word in ("uh", "um") for turn in turns for word in turn.text.split()):  # else all was read out
                lines += write_speaker(out, f"call{audio.stem}-{speaker}", samples, turns)
    (out / "reference.stm").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
