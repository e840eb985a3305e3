"""Find the times of the words and phones of known transcripts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from pathlib import Path

import numpy as np

from recipes.engine.workers import Workers
from recipes.listening import listen_to_turns
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.recognisers.gmm import Gmm
from recipes.recordings.speech import Aligning, speech_of
from recipes.registry import System
from recipes.settings.layers import Overrides
from recipes.settings.paths import check_paths
from recipes.systems import load_system
from recognizer.data.audio import Report, Track
from recognizer.data.corpus import REFERENCE, Corpus, read_corpus
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.alignment import Alignment
from recognizer.words.dictionary import describe_guesses
from recognizer.words.lexicon import FILLER
from recognizer.words.marks import noise_of
from recognizer.words.matching import places_of, read_aloud, with_confidences
from scoring.files import InputError, StrPath, write_text
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.formats.textgrid import format_textgrid
from scoring.guard import guarded, will_write_in
from scoring.text.non_words import words_of


@dataclass(frozen=True)
class AlignedTurn:
    turn: Turn
    words: list[Word]  # without pauses and marks
    phones: list[list[Word]]  # of each word
    left_out: list[str] = field(default_factory=list)  # words that were not said, or cannot be pronounced


@dataclass(frozen=True)
class Aligned:
    turns: list[AlignedTurn] = field(repr=False)
    skipped: list[Turn]  # whose text does not match their sound, or fit their time
    guessed: list[str] = field(repr=False)  # a line for each pronunciation that came from letter-to-sound
    reports: dict[Path, Report] = field(default_factory=dict, repr=False)  # on each audio file

    @property
    def words(self) -> list[Word]:
        return sorted((word for turn in self.turns for word in turn.words), key=lambda word: word[:3])

    @property
    def phones(self) -> list[Word]:
        return sorted((phone for turn in self.turns for phone in chain(*turn.phones)), key=lambda phone: phone[:3])


def align(
    corpus: StrPath | Corpus,
    system: StrPath | System = "classic",
    settings: Overrides = (),
    *,
    as_given: bool = False,
    track: Track = None,
    workers: Workers | None = None,
) -> Aligned:
    """Align a corpus's reference with a GMM/HMM system.

    It listens first, so that it can pass over speech that has no text, and text that was not said.
    as_given: trust each turn to hold its words and no others. This is quicker, and gives no confidences.
    """
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    reference, loaded = corpus.folder / REFERENCE, load_system(system, settings)
    turns = sorted(corpus.spoken_turns, key=lambda turn: (turn.recording, turn.channel, turn.start, turn.end))
    readings = [read_aloud(words_of(turn)) for turn in turns]
    said = [replace(turn, text=" ".join(chain(*reading))) for turn, reading in zip(turns, readings, strict=True)]
    with workers or Workers() as pool:
        if as_given:
            pieces = [{0: turn} for turn in said]
        else:
            align_turns((), {}, loaded, workers=pool)  # so that a system that cannot align is refused before it listens
            sought = listen_to_turns(said, corpus, track, loaded, pool)
            pieces = [text.turns() for text in sought]
        every_piece = [piece for turn_pieces in pieces for piece in turn_pieces.values()]
        forced = align_turns(every_piece, corpus.audio, loaded, track=track, workers=pool, path=reference)
    timed, aligned = {done.turn: done for done in forced.turns}, Aligned([], [], forced.guessed, forced.reports)
    for number, turn in enumerate(turns):
        words, phones = dict[int, Word](), dict[int, list[Word]]()  # by their places among the turn's spoken words
        for first, piece in pieces[number].items():
            if done := timed.get(piece):
                places = places_of(done.words, words_of(piece), first)
                words |= dict(zip(places, done.words, strict=True))
                phones |= dict(zip(places, done.phones, strict=True))
        if not as_given:
            words = with_confidences(words, sought[number].heard, len(sought[number].script.words))
        if words or all(map(noise_of, words_of(turn))):
            aligned.turns.append(_as_written(turn, readings[number], words, phones))
        else:
            aligned.skipped.append(turn)
    if not any(done.words for done in aligned.turns):
        raise InputError("nothing was aligned: the text of no turn matches its sound", reference)
    return aligned


def _as_written(
    turn: Turn, readings: Sequence[Sequence[str]], words: Mapping[int, Word], phones: Mapping[int, list[Word]]
) -> AlignedTurn:
    """The spoken words of a turn as its written ones: `1931` takes the time and the phones of all three."""
    done, bounds = AlignedTurn(turn, [], []), pairwise(accumulate(map(len, readings), initial=0))
    for text, (first, stop) in zip(words_of(turn), bounds, strict=True):
        if places := [place for place in range(first, stop) if place in words]:
            word = words[places[0]]
            done.words.append(word._replace(text=text, duration=round(words[places[-1]].end - word.start, 2)))
            done.phones.append([phone for place in places for phone in phones[place]])
        elif first < stop and noise_of(text) is None:
            done.left_out.append(text)
    return done


def align_turns(
    turns: Iterable[Turn],
    audio: Mapping[str, Path],
    system: StrPath | System = "classic",
    settings: Overrides = (),
    *,
    track: Track = None,
    workers: Workers | None = None,
    path: StrPath | None = None,
) -> Aligned:
    """Align any turns that have text. `audio` gives each recording's file, and `path` the turns', for errors."""
    system = load_system(system, settings)
    if not isinstance(recogniser := system.recogniser_in_use, Gmm):
        raise InputError("alignment needs a GMM/HMM system, such as classic or tandem")
    check_paths(system)
    phones = acoustic_model(system.models.acoustic).phones
    turns = sorted(turns, key=lambda turn: (turn.recording, turn.channel, turn.start, turn.end))
    dictionary = pronouncing.Dictionary.of(system.models, phones)
    lexicon, guessed = pronouncing.pronunciations(dictionary, {word for turn in turns for word in words_of(turn)})
    channels = speech_of(turns, audio, lexicon, path, track)
    done = Aligned([], [], describe_guesses(guessed, phones))
    with workers or Workers() as pool:
        listener = recogniser.listener(system, pool.device)
        tasks = [Aligning(speech, listener, pool.device) for speech in channels]
        for speech, (alignments, report) in zip(channels, pool.run("align", tasks), strict=True):
            if speech.source.path not in done.reports:
                done.reports[speech.source.path] = report
                report.log(speech.source.path)
            for turn, words, alignment in zip(speech.turns, speech.words, alignments, strict=True):
                if alignment is None:
                    done.skipped.append(turn)
                else:
                    done.turns.append(_timed(turn, words, alignment, phones))
    return done


def _timed(turn: Turn, words: Sequence[str], alignment: Alignment, phones: Sequence[str]) -> AlignedTurn:
    frames = round(turn.start * FRAME_RATE) + np.cumulative_sum(alignment.lengths.sum(1), include_initial=True)

    def span(first: int, last: int, text: str) -> Word:
        start, duration = (int(count) / FRAME_RATE for count in (frames[first], frames[last + 1] - frames[first]))
        return Word(turn.recording, turn.channel, start, duration, text)

    places: dict[int, list[int]] = {}
    for place, word in enumerate(alignment.words.tolist()):
        if word != FILLER and noise_of(words[word]) is None:
            places.setdefault(word, []).append(place)
    return AlignedTurn(
        turn,
        [span(word_places[0], word_places[-1], words[word]) for word, word_places in places.items()],
        [
            [span(place, place, phones[alignment.phones[place]]) for place in word_places]
            for word_places in places.values()
        ],
    )


def will_write_textgrids(folder: StrPath, recordings: Iterable[str]) -> None:
    will_write_in(folder, [f"{recording}.TextGrid" for recording in recordings], "align")


@guarded()
def write_textgrids(folder: StrPath, aligned: Aligned) -> None:
    """`RECORDING.TextGrid` for each recording, with a tier of words and one of phones for each speaker."""
    grids: dict[str, dict[str, list[Word]]] = {}
    ends: dict[str, float] = {}
    for done in aligned.turns:
        tiers, turn = grids.setdefault(done.turn.recording, {}), done.turn
        tiers.setdefault(f"{turn.speaker} - words", []).extend(done.words)
        tiers.setdefault(f"{turn.speaker} - phones", []).extend(chain(*done.phones))
        ends[turn.recording] = max(ends.get(turn.recording, 0), turn.end, *(word.end for word in done.words[-1:]))
    will_write_textgrids(folder, grids)
    for recording, tiers in grids.items():
        write_text(Path(folder, f"{recording}.TextGrid"), format_textgrid(tiers, ends[recording]))
