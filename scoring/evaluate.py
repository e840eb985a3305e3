"""`score`: from a reference and a hypothesis to a Result, as NIST's evaluations did it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast, get_args

from scoring.alignment.align import align
from scoring.alignment.rules import Characters, Rules
from scoring.alignment.sharing import has_guessed_times
from scoring.collector import collector_paused
from scoring.comparison import Comparison
from scoring.files import InputError, StrPath
from scoring.formats.glm import Glm
from scoring.formats.marks import check_parentheses
from scoring.formats.registry import FORMATS
from scoring.formats.uem import Region, read_uem
from scoring.inputs import Source, Transcripts, load, with_known_ids
from scoring.labels import MODEL_LABELLED
from scoring.names import name_finder, renamed
from scoring.regions import Regions
from scoring.report import first_few
from scoring.results import Normalisation, NormaliserName, Result
from scoring.speakers.diarisation import Diarisation, diarisation_error
from scoring.text.forms import Form, Mapped, Whisper, WithoutStops
from scoring.text.languages import guess_language, language_code
from scoring.text.letters import stops_differ
from scoring.text.mapping import Mapper, load_glm
from scoring.text.normalise import Normaliser, Role, english_normaliser, is_written


@collector_paused()
def score(
    reference: Source,
    hypothesis: Source,
    glm: StrPath | Glm | None = None,
    *,
    normalise: bool | None = None,
    normaliser: NormaliserName = "hub4",
    language: str | None = None,
    strict: bool = False,
    uem: StrPath | Iterable[Region] | None = None,
    speakers: StrPath | Mapping[str, str] | None = None,
    characters: Characters | None = None,
    case_sensitive: bool = False,
    by_time: bool = False,
    tags: bool = False,
    collar: float = 0.0,
    overlap: bool = True,
    formats: tuple[str | None, str | None] = (None, None),
    name: str | None = None,
) -> Result:
    """Align a hypothesis with its reference. The reference may mark optional words and fragments.

    Each is a file or a folder in any format, a list of records, or `{utterance id: text}`. Whatever the hypothesis
    lacks counts as deleted, and is named in `Result.missing`. With an RTTM, the result is that of `diarisation_error`,
    which code that checks types should call itself.

    glm: mapping rules; "english" for ours, which normalised English has by default; or "none".
    normalise: put both sides into spoken form. By default, that is done if either is written text.
    normaliser: "whisper" counts as jiwer does after the `whisper-normalizer` package; "whisper-original" as it does
        after OpenAI's own rules.
    language: a code such as "es", for the numbers. By default English, unless the text is in another script.
    strict: refuse a hypothesis that lacks a recording or an utterance.
    uem: score only the turns and words that lie in these regions.
    speakers: each utterance's speaker, or Kaldi's utt2spk. By default, what its id has before a `-`, or else a `_`.
    characters: align "all" characters, or only the "non-ascii" ones, which keeps English words in Mandarin whole.
    by_time: pair the words of two CTMs by their times instead of their spelling.
    tags: read `word;tag` as `word`.
    collar, overlap: for the diarisation error.
    formats: a name from `scoring.formats.registry.FORMATS` for each side, where its name and its text leave doubt.
    """
    if normaliser not in get_args(NormaliserName):
        raise InputError(f"the normaliser {normaliser!r} is not one of {', '.join(get_args(NormaliserName))}")
    as_whisper = normaliser != "hub4"
    if as_whisper and (normalise is False or glm not in (None, "none") or case_sensitive or by_time or tags):
        raise InputError("Whisper's normaliser cannot be turned off, nor go with a GLM, letter case, times or tags")
    said, heard = _load_both(reference, hypothesis, formats, keep_labels=as_whisper)
    name = str(heard.path or "hypothesis") if name is None else name
    regions = read_uem(uem) if isinstance(uem, str | os.PathLike) else uem
    if said.spans or heard.spans:
        return cast(Result, _checked(_diarisation(said, heard, collar, regions, overlap, name), strict))
    if collar or not overlap:
        raise InputError("a collar, or leaving out overlap, is for the diarisation error, so give an RTTM", heard.path)

    rules = Rules(tags=tags, case_sensitive=case_sensitive, characters=characters, by_time=by_time)
    language = language_code(language) if language else None
    if glm is not None and glm not in ("english", "none"):
        glm = load_glm(glm)
    drops_stops = False
    if normalise is None and not (as_whisper or case_sensitive or tags):
        texts = [_texts(side) for side in (said, heard)]
        normalise = any(_needs_normalising(side, glm) for side in texts)
        drops_stops = stops_differ(*map(" ".join, texts))
    normalisation = None
    if normalise or as_whisper:
        normalisation = Normalisation(normaliser, language or guess_language(_texts(said)))
    else:
        for record in said.texts():
            check_parentheses(record.text, said.path, record.line)
    if as_whisper:
        rules = replace(rules, optional=False, fragments=False, unit_costs=True)

    forms = _form(said, "ref", normalisation, glm, rules), _form(heard, "hyp", normalisation, glm, rules)
    if drops_stops or (normalise and isinstance(glm, Glm)):
        forms = WithoutStops(forms[0]), WithoutStops(forms[1])
    guessed = bool(normalisation) and has_guessed_times(heard.words) and is_written(_texts(heard))
    comparison = Comparison(said, heard, *forms, rules, None if regions is None else Regions(regions), guessed)
    if drops_stops and not normalise:
        comparison.notes.append("Spelt letters have stops on one side only, so `F.` is taken for `F`.")
    if heard.passed_over:
        files = first_few([file.name for file in heard.passed_over])
        comparison.notes.append(f"Not in the reference, so not scored: {files}")
    if guessed_labels := [category.title for category in said.stm.categories if category.description == MODEL_LABELLED]:
        comparison.notes.append(f"These labels are a model's guesses, not an annotator's: {', '.join(guessed_labels)}.")
    paired = comparison.paired(None if speakers is None else _speaker_table(speakers, said))
    turns = align(paired.pairs, rules, heard.path)
    result = Result(turns, name, said.stm.labels, said.stm.categories, paired.missing)
    result = replace(result, unit="character" if characters else "word", normalisation=normalisation)
    return _checked(replace(result, notes=comparison.notes, attributed=comparison.attributed(name)), strict)


def score_alike(reference: Source, hypotheses: Mapping[str, Source], **options: Any) -> list[Result]:
    """Score several systems, by name, so that they can be compared: if one has to be normalised, all are."""
    results = [score(reference, hypothesis, name=name, **options) for name, hypothesis in hypotheses.items()]
    if len({type(result) for result in results}) > 1:
        raise InputError("RTTMs say who spoke and transcripts say what; score the two kinds apart")
    if isinstance(results[0], Diarisation) or not any(result.normalisation for result in results):
        return results
    options["normalise"] = True
    return [
        result if result.normalisation else score(reference, hypothesis, name=result.name, **options)
        for result, hypothesis in zip(results, hypotheses.values(), strict=True)
    ]


def _load_both(
    reference: Source, hypothesis: Source, formats: tuple[str | None, str | None], keep_labels: bool
) -> tuple[Transcripts, Transcripts]:
    """The two sides, with the hypothesis's recordings under the reference's names."""
    among = {name: format for name, format in FORMATS.items() if not (keep_labels and name == "script")}
    said = load(reference, formats[0], formats=among)
    heard = load(hypothesis, formats[1], is_hypothesis=True, formats=among, wanted=name_finder(said.names()))
    if formats[0] is None and not heard.named_by_file:
        said = with_known_ids(said, heard.names())
    if formats[1] is None and not said.named_by_file:
        heard = with_known_ids(heard, said.names())
    if not (said.words or said.spans or said.texts() or any(passage.text for passage in said.passages)):
        raise InputError("the reference is empty", said.path)
    if said.format == "ctm" and not said.passages and heard.format == "stm":
        raise InputError("this is an STM, and the reference a CTM; put the reference first", heard.path)
    as_nist_pairs = heard.utterances if said.utterances else heard.words and not heard.passages
    if said.spans or heard.spans or (as_nist_pairs and not said.passages):  # these have ids, which must match
        return said, heard
    return said, renamed(heard, said.names(), any_name=said.named_by_file)


def _texts(side: Transcripts) -> list[str]:
    return [record.text for record in side.texts() or side.passages or side.words]


def _needs_normalising(texts: list[str], glm: StrPath | Glm | None) -> bool:
    """Whether this is written text, apart from the words that the user's own rules spell out."""
    if not isinstance(glm, Glm):
        return is_written(texts)
    mapped = {rule.source.strip().casefold() for rule in glm.rules}
    return is_written(word for text in texts for word in text.split() if word.casefold() not in mapped)


def _form(
    side: Transcripts, role: Role, normalisation: Normalisation | None, glm: StrPath | Glm | None, rules: Rules
) -> Form:
    if normalisation and normalisation.normaliser != "hub4":
        return Whisper(normalisation.language, original=normalisation.normaliser == "whisper-original")
    if normalisation and glm in (None, "english") and normalisation.language == "en":
        return Mapped(role, None, english_normaliser(role))
    kind = "ctm" if side.words else "stm" if side.stm.turns else "trn"
    mapping = None if glm is None or glm == "none" else load_glm(glm)
    mapper = Mapper(mapping, (kind, role), upper=not rules.case_sensitive)
    return Mapped(role, mapper, normalisation and Normaliser(role, normalisation.language))


def _speaker_table(speakers: StrPath | Mapping[str, str], said: Transcripts) -> Mapping[str, str]:
    path = None if isinstance(speakers, Mapping) else speakers
    table = speakers if isinstance(speakers, Mapping) else {u.id: u.text for u in load(speakers, "kaldi").utterances}
    for name in () if said.stm.turns or said.words else said.names():
        if not table.get(name):
            raise InputError(f"no speaker is given for the utterance {name!r}", path)
    return table


def _diarisation(
    said: Transcripts, heard: Transcripts, collar: float, regions: Iterable[Region] | None, overlap: bool, name: str
) -> Diarisation:
    for side, other in ((said, heard), (heard, said)):
        if side.names() and not side.spans and not side.stm.turns:
            cause = "this looks like an RTTM, which says who spoke and not what; it goes with an RTTM or an STM"
            raise InputError(f"{cause}, not with {FORMATS[side.format or 'text'].description}", other.path)
    sides = (side.spans or side.stm.turns for side in (said, heard))
    return diarisation_error(*sides, collar=collar, uem=regions, overlap=overlap, name=name)


def _checked[Scored: (Result, Diarisation)](result: Scored, strict: bool) -> Scored:
    if strict and result.missing:
        raise InputError(
            f"strict scoring needs every recording, and this lacks {first_few(result.missing)}", result.name
        )
    return result
