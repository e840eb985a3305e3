"""Say why a recogniser missed the words of a corpus. Times that the user does not have come from forced alignment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import scoring
from recipes.aligning import align_turns
from recipes.engine.workers import Workers
from recipes.models import pronouncing
from recipes.models.language import language_model
from recipes.registry import System
from recipes.reporting import envelope_of, find_sources, will_write_report, write_report
from recipes.settings.layers import Overrides
from recipes.settings.paths import check_paths
from recipes.systems import load_system
from recognizer.corpus import REFERENCE, read_corpus
from recognizer.words.lexicon import entries
from recognizer.words.marks import noise_of, words_of
from scoring.alignment.pairing import Channel
from scoring.diagnostics import Diagnosis, Knowledge, Times, analyse, write_files
from scoring.diagnostics.acoustics import FRAME_RATE
from scoring.diagnostics.pairing import Timeline
from scoring.diagnostics.phone_sets import Phone, common_phones, read_phone_map, read_phones, spelled
from scoring.files import InputError, StrPath
from scoring.formats.ctm import Word, read_ctm
from scoring.formats.stm import Turn
from scoring.guard import guarded, will_write_in
from scoring.text.normalise import spoken_text, spoken_words
from scoring.unrecorded import DIAGNOSIS_FILES

Pronouncer = Callable[[str], list[list[Phone]]]
_MARGIN = 0.05  # seconds around a run of the hypothesis's words; a pause of twice this ends the run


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
    said = Times(_plain(read_ctm(ref_words)) if ref_words else [], read_phones(ref_phones, table) if ref_phones else [])
    heard = Times(_plain(read_ctm(hypothesis)), read_phones(hyp_phones, table) if hyp_phones else [])
    chosen = load_system(system, settings)
    check_paths(chosen)
    pronouncer = _pronouncer(chosen, table)

    forced = f"forced alignment with {system if not isinstance(system, System) else 'the given system'}"
    given = {"Reference word times": ref_words, "Reference phones": ref_phones, "Hypothesis phones": hyp_phones}
    notes = {name: f"given in {Path(file).name}" if file else forced for name, file in given.items()}
    notes["Frequencies"] = "the unigrams of the system's language model; a word that it lacks counts as its rarest"
    sources = find_sources(result, whole.folder) if whole else {}
    with workers or Workers() as pool:
        found = pool.map("envelopes", envelope_of, [(source,) for source in sources.values()])
        envelopes = dict(zip(sources, found, strict=True))
        if whole and not (ref_words and ref_phones):
            turns = _spoken(whole.spoken_turns) if normalise else whole.spoken_turns
            aligned = align_turns(turns, whole.audio, chosen, workers=pool, path=reference)
            said = Times(
                said.words if ref_words else aligned.words,
                said.phones if ref_phones else common_phones(((None, phone) for phone in aligned.phones), table),
            )
        if whole and not hyp_phones:
            runs = dict(_runs(result, spoken_words(heard.words) if normalise else heard.words, envelopes))
            phones, spread = _phones_of(runs, whole.audio, chosen, pool, pronouncer, table)
            heard = heard._replace(phones=phones)
            if spread:
                notes["Hypothesis phones"] += f"; evenly spaced in {spread} words that are too brief for it"
    diagnosis = analyse(result, said, heard, glm, Knowledge(envelopes, pronouncer, _frequencies(chosen)), notes)
    if out is not None:
        write_files(out, diagnosis)
        title = f"{result.name} on {Path(corpus).resolve().name}"
        page, plots = Path(out, "report.html"), Path(out, "plots")
        write_report(page, result, sources, title=title, diagnosis=diagnosis, plots=plots, heard=envelopes)
    return diagnosis


def _plain(words: Iterable[Word]) -> list[Word]:
    """In order of time, with the first of any alternatives."""
    chosen = (part for word in words for part in (next(filter(None, word.branches)) if word.branches else [word]))
    return sorted(chosen, key=lambda word: word[:3])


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


def _frequencies(system: System) -> Callable[[str], float]:
    model = language_model(system.models.first_pass)
    per_million = 10 ** (6 + model.trie.logprob[: len(model.words)].astype(float))
    rarest = per_million[per_million > 1e-30].min()  # `<s>` is never predicted
    return lambda word: float(max(per_million[model.ids[word]], rarest) if word in model.ids else rarest)


def _token(word: Word) -> str | None:
    """A word as the aligner will spell it. None for a mark such as `[noise]`, which has no phones."""
    tokens = words_of(Turn("", "", "", 0, 0, text=word.text.strip("-")))
    return tokens[0] if len(tokens) == 1 and noise_of(tokens[0]) is None and not {*"{/}"} & {*tokens[0]} else None


def _runs(
    result: scoring.Result, words: Iterable[Word], envelopes: Mapping[Channel, np.ndarray]
) -> Iterator[tuple[Turn, list[Word]]]:
    """The hypothesis as turns to align, cut at its pauses so that no word can spread over speech that it left out."""
    timeline = Timeline(word._replace(text=token) for word in words if (token := _token(word)))
    for turn in result.turns:
        channel, scored = (turn.recording, turn.channel), [word for word in turn.hypothesis_words or () if word]
        runs: list[list[Word]] = []
        for word in timeline.between(channel, scored[0].start, scored[-1].end + 1e-3) if scored else ():
            if not runs or word.start - runs[-1][-1].end > 2 * _MARGIN:
                runs.append([])
            runs[-1].append(word)
        length = len(envelopes[channel]) / FRAME_RATE
        for run in runs:
            start, end = (min(max(time, 0), length) for time in (run[0].start - _MARGIN, run[-1].end + _MARGIN))
            yield Turn(*channel, turn.speaker, start, end, turn.labels, " ".join(word.text for word in run)), run


def _phones_of(
    runs: Mapping[Turn, list[Word]],
    audio: Mapping[str, Path],
    system: System,
    workers: Workers,
    pronouncer: Pronouncer,
    table: Mapping[str, str],
) -> tuple[list[Phone], int]:
    """Each word's phones, fitted to the time that its CTM gives it; and how many words could not be aligned."""
    aligned = {done.turn: done for done in align_turns(runs, audio, system, workers=workers).turns} if runs else {}
    phones: list[Phone] = []
    spread = 0
    for turn, run in runs.items():
        found = list(zip(aligned[turn].words, aligned[turn].phones, strict=True))[::-1] if turn in aligned else []
        for word in run:
            if found and found[-1][0].text == word.text:
                own = common_phones(((None, phone) for phone in found.pop()[1]), table)
            else:
                own = next(iter(pronouncer(word.text)), [])
                spread += bool(own)
            phones += _fitted(own, word)
    return phones, spread


def _fitted(phones: Sequence[Phone], word: Word) -> Iterator[Phone]:
    for phone in phones:
        scale = word.duration / (phones[-1].end - phones[0].start)
        start = word.start + scale * (phone.start - phones[0].start)
        yield Phone(word.recording, word.channel, start, scale * phone.duration, phone.text, phone.stress, phone.also)
