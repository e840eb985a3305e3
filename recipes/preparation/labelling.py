"""Give focus conditions and sex to the turns of a corpus that lack them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from recipes.engine.workers import Workers
from recipes.preparation.pairing import take_audio
from recipes.preparation.summary import Summary
from recipes.recordings.sources import Source
from recipes.recordings.speech import speech_of
from recipes.segmenters import GmmSegmenter
from recognizer.data.audio import Reading, Report
from recognizer.data.corpus import REFERENCE, overrun, read_corpus
from recognizer.data.readers.annotations import DECLARATIONS
from recognizer.data.readers.speaker_table import Traits, parse_speaker_table
from scoring.files import StrPath, read_text
from scoring.formats.stm import Category, Stm, Turn, write_stm
from scoring.guard import building
from scoring.labels import MODEL_LABELLED, condition_of, condition_of_factors, sex_of
from scoring.text.non_words import sounds_spontaneous
from segmenter.factors import Sound, frame_levels, sound_between


class HeardTurns(NamedTuple):
    sounds: list[Sound]
    report: Report


class Hearing(NamedTuple):
    source: Source
    spans: list[tuple[float, float]]
    device: str

    def run(self) -> HeardTurns:
        segments = GmmSegmenter().segments(self.source, self.device)
        levels = frame_levels(self.source.blocks)
        return HeardTurns([sound_between(*span, segments, levels) for span in self.spans], self.source.report())


def label(
    corpus: StrPath,
    out: StrPath,
    *,
    speakers: StrPath | None = None,
    copy: bool = False,
    workers: Workers | None = None,
) -> Summary:
    """Write a new corpus in which the turns that lacked them have a focus condition and a sex, from the sound.

    speakers: a table of who is non-native or spontaneous.
    """
    given, notes = read_corpus(corpus), list[str]()
    table = parse_speaker_table(read_text(speakers), speakers) if speakers else {}
    with building(out) as folder, workers or Workers() as pool:
        reference = with_labels(given.reference, given.audio, table, pool, notes, given.folder / REFERENCE)
        take_audio(given.audio, folder, copy)
        write_stm(folder / REFERENCE, reference)
    seconds = {name: Reading(path).report.seconds for name, path in given.audio.items()}
    return Summary(Path(out), reference.turns, seconds, notes)


def with_labels(
    reference: Stm,
    audio: Mapping[str, Path],
    table: Mapping[str, Traits],
    workers: Workers,
    notes: list[str],
    path: Path | None = None,
) -> Stm:
    """The reference, in which every spoken turn has a condition and, if it can be heard, a sex.

    `table` is by speaker, with or without the recording's id in front. `path` is the reference's, for errors.
    """
    lacking = [t for t in reference.turns if t.text.strip() and not t.ignored and not (condition_of(t) and sex_of(t))]
    channels = speech_of(lacking, audio, {}, path)
    tasks = [Hearing(speech.source, [(t.start, t.end) for t in speech.turns], workers.device) for speech in channels]
    labels, listed = {}, set()
    for speech, heard in zip(channels, workers.run("label", tasks), strict=True):
        heard.report.log(speech.source.path)
        if error := overrun(speech.turns, speech.source.path, heard.report.reach, path):
            raise error
        spontaneous = set(_spontaneous_speakers(speech.turns))
        for turn, sound in zip(speech.turns, heard.sounds, strict=True):
            speaker = turn.speaker.casefold()
            name = speaker if speaker in table else speaker.removeprefix(f"{turn.recording.casefold()}_")
            listed.add(name)
            labels[turn] = _labels(turn, sound, table.get(name, Traits()), turn.speaker in spontaneous)
    if unheard := sorted(table.keys() - listed):
        notes.append(f"{len(unheard)} speakers of the table, such as {unheard[0]}, have no turn to label.")
    labelled = replace(
        reference, turns=[replace(turn, labels=labels.get(turn, turn.labels)) for turn in reference.turns]
    )
    for ours, label_of in zip(DECLARATIONS.categories[1:], (condition_of, sex_of), strict=True):
        if guessed := sum(not label_of(turn) for turn in lacking):
            labelled = _declared(labelled, ours)
            notes.append(f"{ours.title}: {guessed} turns are {MODEL_LABELLED}.")
    return labelled


def _spontaneous_speakers(turns: Sequence[Turn]) -> Iterator[str]:
    by_speaker: dict[str, list[Turn]] = {}
    for turn in turns:
        by_speaker.setdefault(turn.speaker, []).append(turn)
    return (speaker for speaker, said in by_speaker.items() if sounds_spontaneous(said))


def _labels(turn: Turn, sound: Sound, traits: Traits, is_spontaneous: bool) -> tuple[str, ...]:
    """In NIST's order, with any others after them."""
    mode = traits.mode or ("spontaneous" if is_spontaneous else "planned")
    fidelity = "low" if sound.is_telephone else "high"
    condition = condition_of(turn) or condition_of_factors(
        traits.dialect != "non-native", fidelity, mode, sound.background
    )
    sex = sex_of(turn) or ("child" if "child" in turn.labels else traits.sex or sound.sex or "unknown")
    standard = ("o", condition.lower(), sex)
    others = [label for label in turn.labels if label.lower() not in (*standard, "", "unknown", sex[0])]
    return (*standard, *others)


def _declared(reference: Stm, ours: Category) -> Stm:
    """With one of our categories, or the reference's own for those labels, marked as the model's."""
    declared = {label.id.lower(): label for label in reference.labels}
    used = {label.lower() for turn in reference.turns for label in turn.labels}
    members = [label for label in DECLARATIONS.labels if label.category == ours.id]
    categories = {category.id: category for category in reference.categories}
    homes = (declared[label.id.lower()].category for label in members if label.id.lower() in declared)
    home = next(filter(None, homes), None) or (ours.title if ours.id in categories else ours.id)
    categories[home] = replace(categories.get(home, ours), id=home, description=MODEL_LABELLED)
    added = [replace(label, category=home) for label in members if label.id.lower() in used - declared.keys()]
    order = {label.id.lower(): place for place, label in enumerate(DECLARATIONS.labels)}
    labels = sorted([*reference.labels, *added], key=lambda label: order.get(label.id.lower(), len(order)))
    return Stm(reference.turns, labels, sorted(categories.values(), key=lambda category: category.id))
