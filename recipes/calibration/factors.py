"""What NIST's 2000 report suspected of making a set hard, measured for each speaker."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import lm
from lm.formats import is_kenlm_binary
from lm.measuring import known_word_logprobs
from lm.text.compounds import Compounds
from recipes.aligning import AlignedTurn, align
from recipes.calibration import snr
from recipes.engine.workers import Workers
from recipes.models.language import language_model, mixed
from recipes.recordings.speech import speech_of
from recipes.registry import System
from recognizer.corpus import REFERENCE, Corpus
from recognizer.words.marks import FILLED_PAUSE, noise_of, words_of
from scoring.files import StrPath
from scoring.formats.stm import Turn, read_stm

FACTORS = {
    "peak_snr": "Peak speech to noise, dB",
    "mean_snr": "Mean speech to noise, dB",
    "unaligned": "Turns not aligned, %",
    "disfluencies": "Disfluencies, % of words",
    "turn_length": "Words a turn",
    "speaking_rate": "Words a minute",
    "perplexity": "Perplexity",
    "unknown_words": "Unknown words, %",
    "seen": "Seen in training, %",
    "training_minutes": "Minutes in training",
}
_HESITATIONS = frozenset(System().unwritten)


@dataclass
class Tally:
    """Each factor as a sum and what it is divided by, so that speakers pool into a set."""

    sums: dict[str, np.ndarray] = field(default_factory=lambda: defaultdict(lambda: np.zeros(2)))

    def add(self, factor: str, amount: float, out_of: float) -> None:
        self.sums[factor] += (amount, out_of)

    def values(self) -> dict[str, float | None]:
        means = {factor: float(amount / out_of) for factor, (amount, out_of) in self.sums.items() if out_of}
        if "perplexity" in means:
            means["perplexity"] = 10 ** means["perplexity"]
        return {factor: means.get(factor) for factor in FACTORS}


def pooled(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        for factor, parts in tally.sums.items():
            total.add(factor, *parts)
    return total


def training_minutes(corpora: Iterable[StrPath]) -> dict[str, float]:
    """For each speaker id, in lower case, of some corpora or STM files."""
    minutes: dict[str, float] = defaultdict(float)
    for path in map(Path, corpora):
        for turn in read_stm(path / REFERENCE if path.is_dir() else path).turns:
            if turn.text.strip() and not turn.ignored:
                minutes[turn.speaker.casefold()] += (turn.end - turn.start) / 60
    return dict(minutes)


def disfluencies(turns: Iterable[Turn]) -> tuple[int, int]:
    """Hesitations and word fragments, and all the words, with those among them."""
    kinds = Counter(_kind(token) for turn in turns for token in words_of(turn))
    return kinds["disfluency"], kinds["disfluency"] + kinds["word"]


def measure_speakers(
    corpus: Corpus, system: System, trained: Mapping[str, float], workers: Workers
) -> dict[str, Tally]:
    """By the speaker's id in lower case."""
    turns: dict[str, list[Turn]] = {}
    for turn in corpus.spoken_turns:
        turns.setdefault(turn.speaker.casefold(), []).append(turn)
    tallies = {speaker: Tally() for speaker in turns}
    for (speaker, own), (logprobs, unknown) in zip(turns.items(), _surprises(turns.values(), system), strict=True):
        tally, (disfluent, words) = tallies[speaker], disfluencies(own)
        tally.add("disfluencies", 100 * disfluent, words)
        tally.add("turn_length", words, len(own))
        tally.add("perplexity", -logprobs.sum(), len(logprobs))
        tally.add("unknown_words", 100 * unknown, words - disfluent)
        if trained:
            tally.add("seen", 100 * (speaker in trained), 1)
            tally.add("training_minutes", trained.get(speaker, 0), 1)
    alignment = align(corpus, system, {"recogniser": "gmm"}, workers=workers)
    aligned, skipped = alignment.turns, Counter(turn.speaker.casefold() for turn in alignment.skipped)
    for speaker, own in turns.items():
        tallies[speaker].add("unaligned", 100 * skipped[speaker], len(own))
    for done in aligned:
        if done.words:
            minutes = (done.words[-1].end - done.words[0].start) / 60
            tallies[done.turn.speaker.casefold()].add("speaking_rate", disfluencies([done.turn])[1], minutes)
    for speaker, ratios, words in _noise_ratios(corpus, aligned, workers):
        tallies[speaker].add("peak_snr", words * ratios.peak, words)
        tallies[speaker].add("mean_snr", words * ratios.mean, words)
    return tallies


def _kind(token: str) -> str:
    if token in _HESITATIONS or "-" in (token[0], token[-1]) or noise_of(token) == FILLED_PAUSE:
        return "disfluency"
    return "noise" if noise_of(token) else "word"


def _surprises(speakers: Iterable[Sequence[Turn]], system: System) -> Iterator[tuple[np.ndarray, int]]:
    """For each speaker: the log10 probabilities of known words and turn ends, and how many words the search lacks."""
    chosen = system.models
    first = language_model(mixed("first_pass", chosen))
    is_binary = is_kenlm_binary(lm.model_path(chosen.rescoring))
    both = [first, first if is_binary else language_model(mixed("rescoring", chosen))]
    compounds = Compounds(both[0].words)

    def sentence(turn: Turn) -> str:
        return " ".join(token for token in words_of(turn) if _kind(token) == "word").replace("-", " ") + "\n"

    texts = (compounds.join_lines("".join(map(sentence, own))) for own in speakers)
    for _, (first_pass, logprobs) in known_word_logprobs(both, texts):
        yield logprobs[~np.isnan(logprobs)], int(np.isnan(first_pass).sum())


def _noise_ratios(
    corpus: Corpus, aligned: Sequence[AlignedTurn], workers: Workers
) -> Iterator[tuple[str, snr.Ratios, int]]:
    """For each speaker on each channel of each recording, with the number of their words there."""
    times = {done.turn: [(word.text, word.start, word.end) for word in done.words] for done in aligned}
    channels = []
    for speech in speech_of(times, corpus.audio, {}, corpus.folder / REFERENCE):
        speakers: dict[str, snr.Marked] = {}
        for turn in speech.turns:
            marked = speakers.setdefault(turn.speaker.casefold(), snr.Marked([], []))
            marked.words.extend(word[1:] for word in times[turn])
            marked.pauses.append(list(snr.pauses_in((turn.start, turn.end), words_of(turn), times[turn])))
        channels.append((speech.source, speakers))
    measured = workers.map("noise ratios", snr.measure, [(source, list(own.values())) for source, own in channels])
    for (_, speakers), found in zip(channels, measured, strict=True):
        for (speaker, marked), ratios in zip(speakers.items(), found, strict=True):
            if ratios:
                yield speaker, ratios, len(marked.words)
