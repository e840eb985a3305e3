"""Inputs, cut from the given corpora and texts or drawn from seeded random numbers, and kept on disk."""

import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby, product
from pathlib import Path

import numpy as np
import soundfile

import lm
from benchmarks.timing import HUB4, timed
from lm.streams import read_blocks
from recipes.engine.cache import Cache, Entry
from recipes.engine.fingerprints import fingerprint
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import REFERENCE, Corpus, channel_numbers, read_corpus
from scoring.formats.ctm import Word, write_ctm
from scoring.formats.stm import Stm, Turn, write_stm
from scoring.guard import building

VOCABULARY = ["".join(syllables) for syllables in product([c + v for c in "bdgklmn" for v in "aiou"], repeat=3)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
_WORD_SECONDS, _PAUSE_SECONDS, _TURNS_A_SHOW = 0.3, 1.5, 100
_HELD_OUT = 20  # one sentence in so many


@dataclass(frozen=True)
class Inputs:
    """Each method gives a folder, which is made when it is first asked for."""

    folder: Path
    corpora: Sequence[Path]  # to test on
    training: Sequence[Path]  # to train, adapt and tune on
    texts: Sequence[Path]
    code: str  # a hash of hub4, for the inputs that hub4's recogniser makes

    def _kept(self, write: Callable[..., None], *arguments: object, by_hub4: bool = False) -> Path:
        key = fingerprint([repr(arguments), self.code * by_hub4])[:10]
        folder = self.folder / f"{write.__name__.removeprefix('_write_')}-{key}"
        if not folder.is_dir():
            with building(folder) as scratch:
                write(scratch, *arguments)
        return folder

    def test_set(self, seconds: int) -> Corpus:
        return read_corpus(self._kept(_write_excerpt, self.corpora, seconds))

    def training_set(self, seconds: int) -> Corpus:
        return read_corpus(self._kept(_write_excerpt, self.training, seconds))

    def unlabelled(self, corpus: Corpus) -> Corpus:
        return read_corpus(self._kept(_write_unlabelled, corpus.folder))

    def transcript(self, corpus: Corpus) -> Path:
        """`classic.ctm`."""
        return self._kept(_write_transcript, list(corpus.audio.values()), by_hub4=True)

    def frozen(self, probe: Path) -> Path:
        """`system/`, which is `classic` frozen."""
        return self._kept(_write_frozen, probe, by_hub4=True)

    def raw_text(self, words: int) -> Path:
        """`raw.txt`."""
        return self._kept(_write_raw_text, self.texts, words)

    def spoken_text(self, words: int) -> Path:
        """`train.txt` and `held-out.txt`, normalised, and a trigram of each as `.arpa`."""
        return self._kept(_write_spoken_text, self.raw_text(words) / "raw.txt")

    def utterances(self, turns: int, length: int) -> Path:
        """`ref.trn` and `hyp.trn`, with about 20% errors."""
        return self._kept(_write_utterances, turns, length)

    def shows(self, turns: int, length: int = 20) -> Path:
        """`ref.stm`, and three systems' words as `a.ctm`, `b.ctm` and `c.ctm`, each with about 20% errors."""
        return self._kept(_write_shows, turns, length)

    def stage_cache(self, entries: int) -> Path:
        return self._kept(_write_stage_cache, entries)


def _recordings(corpora: Sequence[Path]) -> Iterator[tuple[Path, int | None, list[Turn]]]:
    """Each recording's file, and the number and turns of one of its channels."""
    seen = set()
    for corpus in map(read_corpus, corpora):
        ordered = sorted(corpus.reference.turns, key=lambda turn: (turn.recording.casefold(), turn.end))
        audio = {name.casefold(): path for name, path in corpus.audio.items()}
        for name, group in groupby(ordered, key=lambda turn: turn.recording.casefold()):
            turns = list(group)
            channel, number = next(iter(channel_numbers(turns, corpus.folder / REFERENCE).items()))
            if name not in seen:
                seen.add(name)
                yield audio[name], number, [replace(t, channel="1") for t in turns if t.channel.upper() == channel]


def _write_excerpt(folder: Path, corpora: Sequence[Path], seconds: float) -> None:
    """The recordings in order, each up to the end of its last turn that fits; failing that, the shortest first turn."""
    chosen, openings = [], []
    for path, channel, turns in _recordings(corpora):
        first = next((n for n, turn in enumerate(turns) if turn.text and not turn.ignored), None)
        if first is not None:
            openings.append((path, channel, turns[: first + 1]))
            if turns[first].end <= seconds:
                chosen.append((path, channel, fitting := [turn for turn in turns if turn.end <= seconds]))
                seconds -= fitting[-1].end
    chosen = chosen or [min(openings, key=lambda opening: opening[2][-1].end)]
    for path, channel, turns in chosen:
        samples = read_audio(path, channel)[: round(turns[-1].end * RATE)]
        soundfile.write(folder / f"{turns[0].recording}.wav", samples.clip(-1, 1), RATE)
    write_stm(folder / REFERENCE, Stm([turn for *_, turns in chosen for turn in turns]))


def _write_unlabelled(folder: Path, labelled: Path) -> None:
    corpus = read_corpus(labelled)
    for path in corpus.audio.values():
        shutil.copy(path, folder)
    write_stm(folder / REFERENCE, [replace(turn, labels=()) for turn in corpus.reference.turns])


def _write_transcript(folder: Path, audio: Sequence[Path]) -> None:
    timed([*HUB4, "transcribe", *audio, "--system", "classic", "-o", folder / "classic.ctm"])


def _write_frozen(folder: Path, probe: Path) -> None:
    timed([*HUB4, "freeze", "classic", "--probe", probe, "--out", folder / "system"])


def _said(chance: random.Random, length: int) -> list[str]:
    return chance.choices(VOCABULARY, cum_weights=_ZIPF, k=length)


def _heard(chance: random.Random, said: Sequence[str]) -> list[list[str]]:
    """For each word: itself, another, nothing, or itself and another."""
    fates = chance.choices(range(4), (80, 12, 4, 4), k=len(said))
    return [([a], [b], [], [a, b])[fate] for a, b, fate in zip(said, _said(chance, len(said)), fates, strict=True)]


def _write_raw_text(folder: Path, texts: Sequence[Path], words: int) -> None:
    """The texts, and invented sentences when they run out."""
    chance = random.Random(0)
    real = (line for text in texts for block in read_blocks(text) for line in block.splitlines())
    invented = iter(lambda: " ".join(_said(chance, chance.randint(3, 30))).capitalize() + ".", None)
    with (folder / "raw.txt").open("w", encoding="utf-8") as file:
        for line in chain(real, invented):
            print(line, file=file)
            if (words := words - len(line.split())) <= 0:
                return


def _write_spoken_text(folder: Path, raw: Path) -> None:
    lm.write_spoken(raw, whole := folder / "whole.txt")
    paths = folder / "train.txt", folder / "held-out.txt"
    with whole.open("rb") as lines, paths[0].open("wb") as train, paths[1].open("wb") as held_out:
        for number, line in enumerate(lines):
            (train if number % _HELD_OUT else held_out).write(line)
    whole.unlink()
    for path in paths:
        lm.train_to_file(path, path.with_suffix(".arpa"))


def _write_utterances(folder: Path, turns: int, length: int) -> None:
    chance = random.Random(turns)
    with (folder / "ref.trn").open("w") as reference, (folder / "hyp.trn").open("w") as hypothesis:
        for turn in range(turns):
            said, name = _said(chance, length), f"(speaker{turn * 100 // turns}-{turn})"
            print(*said, name, file=reference)
            print(*chain(*_heard(chance, said)), name, file=hypothesis)


def _write_shows(folder: Path, count: int, length: int) -> None:
    chance, turns = random.Random(count), []
    for number in range(count):
        show, place = divmod(number, _TURNS_A_SHOW)
        start = place * (length * _WORD_SECONDS + _PAUSE_SECONDS)
        times = round(start, 2), round(start + length * _WORD_SECONDS, 2)
        turns.append(Turn(f"show{show:05}", "1", f"voice{number % 40}", *times, (), " ".join(_said(chance, length))))
    write_stm(folder / "ref.stm", turns)
    for system in "abc":
        write_ctm(folder / f"{system}.ctm", [word for turn in turns for word in _timed_words(chance, turn)])


def _timed_words(chance: random.Random, turn: Turn) -> Iterator[Word]:
    for place, texts in enumerate(_heard(chance, turn.text.split())):
        for part, text in enumerate(texts):
            start = turn.start + (place + part / len(texts)) * _WORD_SECONDS
            yield Word(turn.recording, "1", start, _WORD_SECONDS / len(texts), text, round(chance.uniform(0.1, 0.9), 2))


def _write_stage_cache(folder: Path, entries: int) -> None:
    for number in range(entries):
        Cache(folder).put(f"stage {number % 8}", fingerprint(number), Entry(np.arange(256), 1.0))
