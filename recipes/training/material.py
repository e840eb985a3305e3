"""A corpus made ready for training: checked all through first, with a pronunciation for each of its words."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from recipes.engine.workers import Workers
from recipes.models import pronouncing
from recipes.recordings.sources import Measuring
from recipes.recordings.speech import Speech, speech_of
from recipes.settings.sections import Models
from recipes.training.shards import Alignments, Channels, grouped
from recognizer.acoustics.hmms import MOST_PHONES, SILENCE
from recognizer.data.corpus import REFERENCE, overrun, read_corpus
from recognizer.training.variants import weigh_variants
from recognizer.words.dictionary import describe_guesses
from recognizer.words.lexicon import Lexicon, phones_in
from recognizer.words.marks import noise_of
from scoring.files import InputError
from scoring.formats.stm import Turn
from scoring.text.non_words import words_of


@dataclass(frozen=True)
class Material:
    channels: list[Speech]
    groups: list[Channels]  # of each shard, as far as they are used
    dictionary: pronouncing.Dictionary
    guessed: list[str]  # a line for each pronunciation that came from letter-to-sound

    def skipped(self, alignments: Alignments) -> list[str]:
        """A line for each turn that has no alignment."""
        return [
            f"{speech.listed_in}:{turn.line}: {turn.recording} {turn.start:.2f} to {turn.end:.2f}"
            for group in self.groups
            for channel, speech in group
            for number, turn in enumerate(speech.turns)
            if (channel, number) not in alignments
        ]


def gather(
    workers: Workers, folder: Path, models: Models, phones: Sequence[str] | None = None, hours: float | None = None
) -> Material:
    """Without `phones`, the phone set is the lexicon's, a pause, and each noise that the transcripts mark."""
    faults: list[str] = []
    corpus = read_corpus(folder, faults)
    reference, turns = folder / REFERENCE, [turn for turn in corpus.spoken_turns if words_of(turn)]
    if not turns:
        faults.append(f"{reference}: no turn has any words")
    audio = {name.casefold(): path for name, path in corpus.audio.items()}
    if recorded := [turn for turn in turns if turn.recording.casefold() in audio]:
        faults += _faults_of_audio(workers, grouped(speech_of(recorded, audio, {}, reference), hours), reference)
    words = sorted({word for turn in turns for word in words_of(turn)})
    if phones is None:
        phones = sorted(
            {*phones_in(pronouncing.lexicon_path(models.lexicon)), SILENCE, *filter(None, map(noise_of, words))}
        )
    dictionary = pronouncing.Dictionary.of(models, phones)
    try:
        if len(phones) > MOST_PHONES:
            raise InputError(f"{len(phones)} phones are more than the limit of {MOST_PHONES}", models.lexicon)
        lexicon, guessed = pronouncing.pronunciations(dictionary, [] if faults else words)
    except InputError as error:
        faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))
    channels = speech_of(turns, audio, lexicon, reference)
    return Material(channels, grouped(channels, hours), dictionary, describe_guesses(guessed, phones))


def _faults_of_audio(workers: Workers, groups: Sequence[Channels], reference: Path) -> Iterator[str]:
    """Only the recordings that will be trained on are decoded."""
    by_file: dict[Path, list[Turn]] = {}
    for _, speech in chain(*groups):
        by_file.setdefault(speech.source.path, []).extend(speech.turns)
    reports = workers.run("measure", [Measuring(path, None) for path in by_file], keep_going=True)
    for (path, turns), report in zip(by_file.items(), reports, strict=True):
        if isinstance(report, Exception):
            yield str(report)
            continue
        report.log(path)
        if error := overrun(turns, path, report.reach, reference):
            yield str(error)


def weighted_lexicon(material: Material, alignments: Alignments) -> Lexicon:
    """The corpus's words that have variants, each weighted by its use against the commonest, and those guessed."""
    lexicon, channels = pronouncing.listed(material.dictionary), material.channels
    variants = {
        word: choices
        for word, choices in ChainMap(*(speech.variants for speech in channels)).items()
        if not noise_of(word) and (len(choices) > 1 or word not in lexicon)
    }
    turns = ((channels[channel].words[turn], alignment) for (channel, turn), alignment in alignments.items())
    return weigh_variants(variants, turns)
