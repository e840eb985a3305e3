"""Measure each speaker's factors of difficulty, with a system's aligner and language models."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lm.measuring import known_word_logprobs
from lm.text.compounds import Compounds
from recipes.aligning import AlignedTurn, align_turns
from recipes.engine.workers import Workers
from recipes.models.language import language_model, measuring_model, mixed
from recipes.recognisers.gmm import Gmm
from recipes.recordings.sources import Source
from recipes.recordings.speech import speech_of
from recipes.registry import System
from recognizer.data.audio import RATE
from recognizer.data.corpus import REFERENCE, Corpus
from recognizer.front_end.power import streamed_power
from recognizer.words.matching import read_aloud
from scoring.calibration import snr
from scoring.calibration.factors import Tally
from scoring.files import StrPath
from scoring.formats.stm import Turn, read_stm
from scoring.text.non_words import disfluencies, fluent_words, words_of


class MeasuringNoise(NamedTuple):
    source: Source
    speakers: list[snr.Marked]

    def run(self) -> list[snr.Ratios | None]:
        return snr.measure(streamed_power(self.source.blocks(), RATE // snr.FRAME_RATE), self.speakers)


def training_minutes(corpora: Iterable[StrPath]) -> dict[str, float]:
    """For each speaker id, in lower case, of some corpora or STM files."""
    minutes: dict[str, float] = defaultdict(float)
    for path in map(Path, corpora):
        for turn in read_stm(path / REFERENCE if path.is_dir() else path).turns:
            if turn.text.strip() and not turn.ignored:
                minutes[turn.speaker.casefold()] += (turn.end - turn.start) / 60
    return dict(minutes)


def measure_speakers(
    corpus: Corpus, system: System, trained: Mapping[str, float], workers: Workers
) -> dict[str, Tally]:
    """By the speaker's id in lower case."""
    turns: dict[str, list[Turn]] = {}
    said = list(map(_as_said, corpus.spoken_turns))
    for turn in said:
        turns.setdefault(turn.speaker.casefold(), []).append(turn)
    tallies = {speaker: Tally() for speaker in turns}
    surprises = _surprises(turns.values(), system)
    for (speaker, speaker_turns), (logprobs, unknown) in zip(turns.items(), surprises, strict=True):
        tally, (disfluent, words) = tallies[speaker], disfluencies(speaker_turns)
        tally.add("disfluencies", 100 * disfluent, words)
        tally.add("turn_length", words, len(speaker_turns))
        tally.add("perplexity", -logprobs.sum(), len(logprobs))
        tally.add("unknown_words", 100 * unknown, words - disfluent)
        if trained:
            tally.add("seen", 100 * (speaker in trained), 1)
            tally.add("training_minutes", trained.get(speaker, 0), 1)
    alignment = align_turns(
        said,
        corpus.audio,
        system,
        {"recogniser": system.recogniser if isinstance(system.recogniser_in_use, Gmm) else "gmm"},
        workers=workers,
        path=corpus.folder / REFERENCE,
    )
    aligned, skipped = alignment.turns, Counter(turn.speaker.casefold() for turn in alignment.skipped)
    for speaker, speaker_turns in turns.items():
        tallies[speaker].add("unaligned", 100 * skipped[speaker], len(speaker_turns))
    for done in aligned:
        if done.words:
            minutes = (done.words[-1].end - done.words[0].start) / 60
            tallies[done.turn.speaker.casefold()].add("speaking_rate", disfluencies([done.turn])[1], minutes)
    for speaker, ratios, words in _noise_ratios(corpus, aligned, workers):
        tallies[speaker].add("peak_snr", words * ratios.peak, words)
        tallies[speaker].add("mean_snr", words * ratios.mean, words)
    return tallies


def _as_said(turn: Turn) -> Turn:
    """With any digits read out, or `1931` would be one word that neither the lexicon nor the language model has."""
    if not any(map(str.isdigit, turn.text)):
        return turn
    return replace(turn, text=" ".join(chain(*read_aloud(words_of(turn)))))


def _surprises(speakers: Iterable[Sequence[Turn]], system: System) -> Iterator[tuple[np.ndarray, int]]:
    """For each speaker: the log10 probabilities of known words and turn ends, and how many words the search lacks."""
    both = [language_model(mixed("first_pass", system.models)), measuring_model(system.models)]
    compounds = Compounds(both[0].words)

    def sentence(turn: Turn) -> str:
        return " ".join(fluent_words(turn)).replace("-", " ") + "\n"

    texts = (compounds.join_lines("".join(map(sentence, turns))) for turns in speakers)
    for _, (first_pass, logprobs) in known_word_logprobs(both, texts):
        yield logprobs[~np.isnan(logprobs)], int(np.isnan(first_pass).sum())


def _noise_ratios(
    corpus: Corpus, aligned: Sequence[AlignedTurn], workers: Workers
) -> Iterator[tuple[str, snr.Ratios, int]]:
    """For each speaker on each channel of each recording, with the number of their words there."""
    times = {done.turn: [(word.text, word.start, word.end) for word in done.words] for done in aligned}
    speakers_by_channel, tasks = [], []
    for speech in speech_of(times, corpus.audio, {}, corpus.folder / REFERENCE):
        speakers: dict[str, snr.Marked] = {}
        for turn in speech.turns:
            marked = speakers.setdefault(turn.speaker.casefold(), snr.Marked([], []))
            marked.words.extend(word[1:] for word in times[turn])
            marked.pauses.append(list(snr.pauses_in((turn.start, turn.end), words_of(turn), times[turn])))
        speakers_by_channel.append(speakers)
        tasks.append(MeasuringNoise(speech.source, list(speakers.values())))
    for speakers, measured in zip(speakers_by_channel, workers.run("noise ratios", tasks), strict=True):
        for (speaker, marked), ratios in zip(speakers.items(), measured, strict=True):
            if ratios:
                yield speaker, ratios, len(marked.words)
