"""Find the times of the words and phones of known transcripts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.engine.workers import Workers
from recipes.listening import Sought, listen_to_turns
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
from recognizer.search.fit import worst_second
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

_LONGEST = 120.0  # seconds of a turn that is tried whole; a longer one is seldom all transcribed
_SURE_FIT = 0.55  # of a turn's worst second. With five words missing from its text, it is under 0.5


@dataclass(frozen=True)
class AlignedTurn:
    turn: Turn
    words: list[Word]  # without pauses and marks
    phones: list[list[Word]]  # of each word
    left_out: list[str] = field(default_factory=list)  # words that were not said, or cannot be pronounced
    worst_fit: float = field(default=0.0, repr=False)  # of any second, if it was judged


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

    A turn whose words do not fit all of its sound is listened to, so as to pass over speech that has no text, and text
    that was not said.
    as_given: trust each turn to hold its words and no others. This is quicker, and gives no confidences.
    """
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    loaded = load_system(system, settings)
    turns = sorted(corpus.spoken_turns, key=lambda turn: (turn.recording, turn.channel, turn.start, turn.end))
    readings = [read_aloud(words_of(turn)) for turn in turns]
    said = [replace(turn, text=" ".join(chain(*reading))) for turn, reading in zip(turns, readings, strict=True)]
    with workers or Workers() as pool:
        aligner = _Aligner(corpus, loaded, track, pool)
        placed = aligner.trusting(said) if as_given else aligner.checking(said)
    aligned = Aligned([], [], sorted(aligner.guessed), aligner.reports)
    for turn, spoken, reading in zip(turns, said, readings, strict=True):
        words, phones = placed.get(spoken, _Placed({}, {}))
        if words or all(map(noise_of, words_of(turn))):
            aligned.turns.append(_as_written(turn, reading, words, phones))
        else:
            aligned.skipped.append(turn)
    if not any(done.words for done in aligned.turns):
        raise InputError("nothing was aligned: the text of no turn matches its sound", corpus.folder / REFERENCE)
    return aligned


class _Placed(NamedTuple):
    """What was aligned of a turn, by the places of the words in its spoken text."""

    words: dict[int, Word]
    phones: dict[int, list[Word]]

    @classmethod
    def of(cls, pieces: Mapping[int, AlignedTurn]) -> _Placed:
        """From the turn's pieces, by the places of their first words."""
        placed = cls({}, {})
        for first, done in pieces.items():
            places = places_of(done.words, words_of(done.turn), first)
            placed.words.update(zip(places, done.words, strict=True))
            placed.phones.update(zip(places, done.phones, strict=True))
        return placed


@dataclass(frozen=True)
class _Aligner:
    """Places the words of a corpus's turns, which it is given in spoken form, and collects what there is to report."""

    corpus: Corpus
    system: System
    track: Track
    workers: Workers
    guessed: set[str] = field(default_factory=set)
    reports: dict[Path, Report] = field(default_factory=dict)

    def trusting(self, turns: Sequence[Turn]) -> dict[Turn, _Placed]:
        return {turn: _Placed.of({0: done}) for turn, done in self._forced(turns, is_judged=False).items()}

    def checking(self, turns: Sequence[Turn]) -> dict[Turn, _Placed]:
        """A turn is kept whole if every second of it fits. The others are listened to."""
        whole = self._forced([turn for turn in turns if turn.end - turn.start <= _LONGEST], is_judged=True)
        sure = {turn: _Placed.of({0: done}) for turn, done in whole.items() if done.worst_fit >= _SURE_FIT}
        doubted = [turn for turn in turns if turn not in sure]
        return sure | self._in_pieces(doubted) if doubted else sure

    def _in_pieces(self, turns: Sequence[Turn]) -> dict[Turn, _Placed]:
        """Find which parts of each text were said, and when, and align those."""
        texts = listen_to_turns(turns, self.corpus, self.track, self.system, self.workers)
        pieces = [text.turns() for text in texts]
        forced = self._forced([piece for of_turn in pieces for piece in of_turn.values()], is_judged=True)
        placed = {}
        for turn, text, of_turn in zip(turns, texts, pieces, strict=True):
            words, phones = _Placed.of({first: forced[piece] for first, piece in of_turn.items() if piece in forced})
            placed[turn] = _Placed(_confirmed(words, text), phones)
        return placed

    def _forced(self, turns: Sequence[Turn], is_judged: bool) -> dict[Turn, AlignedTurn]:
        audio, path = self.corpus.audio, self.corpus.folder / REFERENCE
        aligned = align_turns(
            turns, audio, self.system, track=self.track, workers=self.workers, path=path, is_judged=is_judged
        )
        self.guessed.update(aligned.guessed)
        self.reports.update(aligned.reports)
        return {done.turn: done for done in aligned.turns}


def _confirmed(words: Mapping[int, Word], text: Sought) -> dict[int, Word]:
    """Each with its fit or, if higher, its agreement with what was heard; or none, if the text is another's."""
    return {
        place: word._replace(confidence=max(word.confidence or 0, words[place].confidence or 0))
        for place, word in with_confidences(words, text.heard, len(text.script.words)).items()
    }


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
    is_judged: bool = False,
) -> Aligned:
    """Align any turns that have text. `audio` gives each recording's file, and `path` the turns', for errors.

    is_judged: give each word its fit to the sound, as its confidence.
    """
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
        tasks = [Aligning(speech, listener, is_judged, pool.device) for speech in channels]
        for speech, (alignments, fits, report) in zip(channels, pool.run("align", tasks), strict=True):
            if speech.source.path not in done.reports:
                done.reports[speech.source.path] = report
                report.log(speech.source.path)
            for turn, words, alignment, fit in zip(speech.turns, speech.words, alignments, fits, strict=True):
                if alignment is None:
                    done.skipped.append(turn)
                else:
                    done.turns.append(_timed(turn, words, alignment, fit, phones))
    return done


def _timed(
    turn: Turn, words: Sequence[str], alignment: Alignment, fits: np.ndarray | None, phones: Sequence[str]
) -> AlignedTurn:
    origin = round(turn.start * FRAME_RATE)
    frames = np.cumulative_sum(alignment.lengths.sum(1), include_initial=True).tolist()  # where each phone starts

    def span(first: int, last: int, text: str, fits: np.ndarray | None = None) -> Word:
        start, stop = frames[first], frames[last + 1]
        fit = None if fits is None else round(float(fits[start:stop].mean().clip(0.001, 0.999)), 3)
        return Word(turn.recording, turn.channel, (origin + start) / FRAME_RATE, (stop - start) / FRAME_RATE, text, fit)

    places: dict[int, list[int]] = {}
    for place, word in enumerate(alignment.words.tolist()):
        if word != FILLER and noise_of(words[word]) is None:
            places.setdefault(word, []).append(place)
    return AlignedTurn(
        turn,
        [span(word_places[0], word_places[-1], words[word], fits) for word, word_places in places.items()],
        [
            [span(place, place, phones[alignment.phones[place]]) for place in word_places]
            for word_places in places.values()
        ],
        worst_fit=0.0 if fits is None else worst_second(fits),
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
