"""Pair what a reader finds with its audio, check it all, and only then let the corpus appear."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from recipes.preparation.checking import checked, reference_of
from recipes.preparation.kinds import KINDS, LOOSE
from recipes.preparation.pairing import audio_of, check_reach, paired, passed_over, plain_id, take_audio, with_audio
from recipes.preparation.sound import with_track
from recipes.preparation.summary import Summary
from recipes.settings.layers import Overrides
from recognizer.data.audio import Track
from recognizer.data.corpus import REFERENCE
from recognizer.data.readers.annotations import Annotation, Request
from recognizer.data.readers.speaker_table import parse_speaker_table
from scoring.files import InputError, StrPath
from scoring.formats.stm import Stm, write_stm
from scoring.guard import building
from scoring.text.conventions import NOISE
from scoring.text.languages import language_code
lazy from recipes.engine.workers import Workers
lazy from recipes.preparation.labelling import with_labels
lazy from recipes.preparation.timing import timed_by_listening
lazy from recipes.registry import System
lazy from recipes.systems import load_system

_SOLD_APART = ("hub4-1995", "hub4-1996", "hub4-1997", "utf")  # transcripts that come without their audio
_MADE = ("simulated", "shows")


def prepare(
    kind: str,
    source: StrPath,
    out: StrPath,
    settings: Overrides = (),
    *,
    audio: StrPath | None = None,
    track: Track = None,
    speakers: StrPath | None = None,
    encoding: str | None = None,
    language: str = "en",
    copy: bool = False,
    keep_noises: bool = False,
    partial: bool = False,
    system: StrPath | System | None = None,
    as_given: bool = False,
    strict: bool = False,
    workers: Workers | None = None,
) -> Summary:
    """Write a new corpus folder from a file or folder of one of the `KINDS`.

    audio: where the recordings are, if not in the transcripts' folder. They are linked to, unless `copy`.
    track: the audio track to use, which is then written as FLAC.
    speakers: the file that describes the speakers, if it is not with the transcripts.
    language: a code such as "es", in which the numbers of captions, text and Lhotse's manifests are spelt out.
    keep_noises: write `[breath]` and the like, which training can use but scoring would count as words.
    partial: leave out the transcripts that have no recording.

    Captions and text are timed from the sound, and their turns are labelled as by `label`, unless `as_given`.
    system: what listens, in place of `classic`.
    strict: keep only the turns that were recognised nearly word for word. That suits training, and spoils a test set.
    """
    source = Path(source)
    if kind not in KINDS:
        raise InputError(f"the kind of corpus is one of {', '.join(KINDS)}, not {kind!r}")
    if settings and kind not in _MADE:
        raise InputError(f"settings are for the kinds {' and '.join(_MADE)}")
    listens = kind in LOOSE and not as_given
    if (system or strict) and not listens:
        raise InputError(f"--system and --strict are for listening to the kinds {', '.join(LOOSE)}")
    for path in filter(None, (source, audio, speakers)):
        if not Path(path).exists():
            raise InputError("no such file or folder", path)
    with building(out) as folder:
        request = Request(
            source, folder, Path(speakers) if speakers else None, encoding, settings, language_code(language)
        )
        annotations = [
            _cleaned(annotation, keep_noises) for annotation in KINDS[kind].read(request) if annotation.turns
        ]
        if not annotations:
            raise InputError(
                f"there is no transcribed speech here of the kind {kind} ({KINDS[kind].description})", source
            )
        request.notes.extend(passed_over(annotations, request) if kind not in (*_MADE, "kaldi", "lhotse") else ())
        annotations = paired(annotations, Path(audio or request.home), request, kind in _SOLD_APART)
        if kind not in _MADE:
            check_reach(annotations, [request.home, *([Path(audio)] if audio else [])])
        if kind in _SOLD_APART and audio is None and not any(annotation.audio for annotation in annotations):
            request.notes.append("No recording was found, so only the reference is written; give --audio FOLDER.")
        else:
            annotations = with_audio(annotations, partial, request.notes)
            annotations = annotations if track is None else with_track(annotations, track, folder)
        if listens and request.language != "en" and not system:
            listens = False
            request.notes.append("The times are as given, since classic hears only English; name a --system.")
        if listens:
            reference, seconds = _listened(annotations, request, system or "classic", strict, workers)
        else:
            turns, seconds = checked(annotations)
            reference = reference_of(turns, [annotation.declared for annotation in annotations])
        take_audio({name: path for name, path in audio_of(annotations).items() if name in seconds}, folder, copy)
        write_stm(folder / REFERENCE, reference)
    return Summary(Path(out), reference.turns, seconds, request.notes)


def _listened(
    annotations: Sequence[Annotation], request: Request, system: StrPath | System, strict: bool, workers: Workers | None
) -> tuple[Stm, dict[str, float]]:
    """The timed and labelled reference, and the seconds of each recording that is in it."""
    table = parse_speaker_table(request.text(request.speakers), request.speakers) if request.speakers else {}
    untimed = [replace(loose, turns=[replace(loose.turns[0], start=0.0, end=0.0)]) for loose in annotations]
    _, seconds = checked(untimed)  # late captions may well go on after the sound
    with workers or Workers() as pool:
        timed = timed_by_listening(annotations, seconds, load_system(system), strict, request, pool)
        if not timed:
            raise InputError("no text matches its recording; to take it on trust, give --as-given", request.source)
        audio, turns = audio_of(timed), [turn for annotation in timed for turn in annotation.turns]
        reference = with_labels(reference_of(turns, ()), audio, table, pool, request.notes)
    return reference, {name: seconds[name] for name in audio}


def _cleaned(transcript: Annotation, keep_noises: bool) -> Annotation:
    def cleaned(text: str) -> str:
        return text if keep_noises or transcript.declared else " ".join(NOISE.sub("", text).split())

    turns = [
        replace(turn, recording=plain_id(turn.recording), speaker=plain_id(turn.speaker), text=cleaned(turn.text))
        for turn in transcript.turns
    ]
    sentences = [sentence._replace(text=cleaned(sentence.text)) for sentence in transcript.sentences]
    return replace(transcript, turns=turns, sentences=sentences)
