"""Say why a recogniser missed the words of a corpus. Times that the user does not have come from forced alignment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import scoring
from lm.measuring import frequencies
from recipes.aligning import align_turns
from recipes.engine.workers import Workers
from recipes.models import pronouncing
from recipes.models.language import language_model
from recipes.registry import System
from recipes.reporting import envelope_of, find_sources, will_write_report, write_report
from recipes.settings.layers import Overrides
from recipes.settings.paths import check_paths
from recipes.systems import load_system
from recognizer.data.corpus import REFERENCE, read_corpus
from recognizer.words.lexicon import entries
from scoring.diagnostics import Diagnosis, Knowledge, Times, analyse, write_files
from scoring.diagnostics.aligning import Pronouncer, fitted_phones, plain_words, runs_to_align
from scoring.diagnostics.phone_sets import common_phones, read_phone_map, read_phones, spelled
from scoring.files import InputError, StrPath
from scoring.formats.ctm import read_ctm
from scoring.formats.stm import Turn
from scoring.guard import guarded, will_write_in
from scoring.text.normalise import spoken_text, spoken_words
from scoring.unrecorded import DIAGNOSIS_FILES


@guarded()
def diagnose(
    corpus: StrPath,
    hypothesis: StrPath,
    out: StrPath | None = None,
    *,
    glm: StrPath | None = "english",
    normalise: bool = False,
    ref_words: StrPath | None = None,
    ref_phones: StrPath | None = None,
    hyp_phones: StrPath | None = None,
    phone_map: StrPath | None = None,
    system: StrPath | System = "classic",
    settings: Overrides = (),
    workers: Workers | None = None,
) -> Diagnosis:
    """Diagnose a CTM and, given a folder `out`, write the lists, the matrices, the report and its figures there.

    corpus: a corpus's folder or, if all three CTMs of times are given, just an STM file.
    system: aligns whatever has no times, and gives the canonical pronunciations and the words' frequencies.
    """
    whole = None if Path(corpus).is_file() else read_corpus(corpus)
    if whole is None and not (ref_words and ref_phones and hyp_phones):
        cause = "give the corpus's folder: an STM alone needs --ref-words, --ref-phones and --hyp-phones"
        raise InputError(cause, corpus)
    if out is not None:
        will_write_in(out, DIAGNOSIS_FILES, "diagnose")
        will_write_report(Path(out, "report.html"), Path(out, "plots"))
    reference = whole.folder / REFERENCE if whole else Path(corpus)
    result = scoring.score(
        reference, hypothesis, glm or "none", normalise=normalise, formats=("stm", "ctm"), name=Path(hypothesis).name
    )
    table = read_phone_map(phone_map) if phone_map else {}
    said_words = plain_words(read_ctm(ref_words)) if ref_words else []
    said = Times(said_words, read_phones(ref_phones, table) if ref_phones else [])
    heard = Times(plain_words(read_ctm(hypothesis)), read_phones(hyp_phones, table) if hyp_phones else [])
    loaded = load_system(system, settings)
    check_paths(loaded)
    pronouncer = _pronouncer(loaded, table)

    forced = f"forced alignment with {system if not isinstance(system, System) else 'the given system'}"
    given = {"Reference word times": ref_words, "Reference phones": ref_phones, "Hypothesis phones": hyp_phones}
    notes = {name: f"given in {Path(file).name}" if file else forced for name, file in given.items()}
    notes["Frequencies"] = "the unigrams of the system's language model"
    sources = find_sources(result, whole.folder) if whole else {}
    with workers or Workers() as pool:
        computed = pool.map("envelopes", envelope_of, [(source,) for source in sources.values()])
        envelopes = dict(zip(sources, computed, strict=True))
        if whole and not (ref_words and ref_phones):
            turns = _spoken(whole.spoken_turns) if normalise else whole.spoken_turns
            aligned = align_turns(turns, whole.audio, loaded, workers=pool, path=reference)
            said = Times(
                said.words if ref_words else aligned.words,
                said.phones if ref_phones else common_phones(((None, phone) for phone in aligned.phones), table),
            )
        if whole and not hyp_phones:
            words = spoken_words(heard.words) if normalise else heard.words
            runs = dict(runs_to_align(result, words, envelopes))
            aligned_runs = align_turns(runs, whole.audio, loaded, workers=pool).turns if runs else []
            by_run = {run.turn: list(zip(run.words, run.phones, strict=True)) for run in aligned_runs}
            phones, spread = fitted_phones(runs, by_run, pronouncer, table)
            heard = heard._replace(phones=phones)
            if spread:
                notes["Hypothesis phones"] += f"; evenly spaced in {spread} words that are too brief for it"
    model = language_model(loaded.models.first_pass)
    diagnosis = analyse(
        result, said, heard, glm, Knowledge(envelopes, pronouncer, frequencies(model), model.ids), notes
    )
    if out is not None:
        write_files(out, diagnosis)
        title = f"{result.name} on {Path(corpus).resolve().name}"
        page, plots = Path(out, "report.html"), Path(out, "plots")
        write_report(page, result, sources, title=title, diagnosis=diagnosis, plots=plots, heard=envelopes)
    return diagnosis


def _spoken(turns: Sequence[Turn]) -> list[Turn]:
    return [replace(turn, text=spoken_text(turn.text)) for turn in turns]


def _pronouncer(system: System, table: Mapping[str, str]) -> Pronouncer:
    """Looks a word up in the system's lexicon, with whatever stress marks that has."""
    listed: dict[str, list[tuple[list[str], Path]]] = {}
    for path in filter(None, [pronouncing.lexicon_path(system.models.lexicon), system.models.words]):
        for _, word, _, phones in entries(path):
            if phones:
                listed.setdefault(word, []).append((phones, path))
    return lambda word: [spelled(phones, table, path) for phones, path in listed.get(word.lower(), ())]
