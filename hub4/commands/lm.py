"""`hub4 lm`: from raw text to n-gram language models."""

import re
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lm
from lm.streams import writing
from scoring.files import InputError, note_inputs, print_text
from scoring.guard import will_write
lazy from recipes.models.language import measuring_model
lazy from recipes.systems import load_system

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    help="Train, mix, prune and measure n-gram language models. Files may end in .gz, .bz2 or .xz.",
)

_MODEL = "An ARPA file, a Sphinx .lm.bin, or `seed`."
Texts = Annotated[list[Path], Argument(metavar="TEXT...", help="Raw or normalised text, or an STM.")]
Model = Annotated[str, Argument(metavar="LM", help=_MODEL)]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.", dir_okay=False)]
AsIs = Annotated[bool, Option("--as-is", help="Take each line as a sentence of tokens; only put it in lower case.")]
Language = Annotated[str, Option(metavar="CODE", help="Of the text, such as es, for spelling out its numbers.")]
Weights = Annotated[str | None, Option(metavar="W,W...", help="What each text counts for, such as 1,10.")]


class Grammar(StrEnum):
    WORD_PAIR = "word-pair"
    NULL = "null"


@app.command()
def normalise(
    texts: Texts,
    output: Output,
    wrapped: Annotated[bool, Option("--wrapped", help="Join the lines of each paragraph.")] = False,
    acronyms: Annotated[int | None, Option(min=0, help="Keep this many as words, and spell out the rest.")] = None,
    compounds: Annotated[Path | None, Option(help="Sequences to join into words, one a line.")] = None,
    fillers: Annotated[float, Option(metavar="PERCENT", help="Put in fillers; LIMSI used 0.5.")] = 0,
    fillers_like: Annotated[Path | None, Option(help="A transcript that shows where fillers come.")] = None,
    breaths: Annotated[float, Option(metavar="PERCENT", help="Put in breaths; LIMSI used 4.")] = 0,
    seed: Annotated[int, Option(help="For the random numbers that place them.")] = 0,
    language: Language = "en",
) -> None:
    """Write raw text in spoken form, a sentence a line."""
    will_write(output)
    note_inputs([*texts, compounds, fillers_like])
    joined = lm.read_compounds(compounds) if compounds else ()
    settings = lm.Preparation(wrapped, acronyms, joined, fillers / 100, breaths / 100, fillers_like, seed)
    sentences, words = lm.write_spoken(_sources(texts, None, False, language), output, settings)
    _note(f"{output}: {sentences:,} sentences, {words:,} words")


@app.command()
def vocabulary(
    texts: Texts,
    output: Output,
    size: Annotated[int, Option(help="The most words to take.")] = 65000,
    weights: Weights = None,
    require: Annotated[list[Path] | None, Option(help="A text whose every word is taken. Repeatable.")] = None,
    lexicon: Annotated[Path | None, Option(help="Take only words of this list or pronouncing dictionary.")] = None,
    held_out: Annotated[Path | None, Option(help="Report coverage of this text, not of the TEXTs.")] = None,
    as_is: AsIs = False,
    language: Language = "en",
) -> None:
    """Choose the commonest words, and report how much text they cover."""
    will_write(output)
    note_inputs([*texts, *(require or []), held_out, lexicon])
    sources = _sources(texts, weights, as_is, language)
    required = sorted(lm.count_words(_sources(require, None, as_is, language))) if require else []
    allowed = lm.read_vocabulary(lexicon) if lexicon else None
    counts = lm.count_words(sources)
    words = lm.select_vocabulary(counts, size, required=required, lexicon=allowed)
    _report_coverage(words, lm.count_words(lm.Source(held_out, as_is=as_is, language=language)) if held_out else counts)
    _write_list(output, words)


@app.command()
def compounds(
    texts: Texts, output: Output, size: Annotated[int, Option(min=1, help="How many.")] = 300, language: Language = "en"
) -> None:
    """List the commonest word sequences, for `normalise --compounds`."""
    will_write(output)
    note_inputs(texts)
    _write_list(output, lm.find_compounds(_sources(texts, None, False, language), size))


@app.command()
def train(
    texts: Texts,
    output: Output,
    order: Annotated[int, Option(help="From 1 to 5.")] = 3,
    smoothing: lm.Smoothing = lm.Smoothing.KNESER_NEY,
    cutoffs: Annotated[
        str | None, Option(metavar="N,N...", help="Leave out bigrams, trigrams... seen this often or less: 1,2.")
    ] = None,
    weights: Weights = None,
    vocabulary: Annotated[Path | None, Option(help="A word list or dictionary; other words become <unk>.")] = None,
    classes: Annotated[Path | None, Option(help="Train on classes: lines of a name and its words.")] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="A cap on memory, such as 500M or 2G.")] = None,
    as_is: AsIs = False,
    language: Language = "en",
) -> None:
    """Estimate a model from text."""
    will_write(output)
    note_inputs([*texts, vocabulary, classes])
    words = lm.read_vocabulary(vocabulary) if vocabulary else None
    settings = lm.Training(order, smoothing, _numbers(cutoffs, "--cutoffs"), words, _bytes(memory))
    sources = _sources(texts, weights, as_is, language)
    if classes:
        _save(lm.train_classes(sources, lm.read_classes(classes), settings), output)
    else:
        _describe(lm.train_to_file(sources, output, settings), output)


@app.command()
def grammar(
    kind: Annotated[Grammar, Argument()], texts: Texts, output: Output, as_is: AsIs = False, language: Language = "en"
) -> None:
    """Allow only the texts' word pairs, or any of their words, all equally likely."""
    will_write(output)
    note_inputs(texts)
    sources = _sources(texts, None, as_is, language)
    _save(lm.null_grammar(lm.count_words(sources)) if kind == Grammar.NULL else lm.word_pair_grammar(sources), output)


@app.command()
def mix(
    models: Annotated[list[str], Argument(metavar="LM...", help=_MODEL)],
    output: Output,
    held_out: Annotated[Path | None, Option(help="Fit the weights on this text, which no model has seen.")] = None,
    weights: Annotated[str | None, Option(metavar="W,W...", help="Or give the weights: 0.7,0.3.")] = None,
    as_is: AsIs = False,
    language: Language = "en",
) -> None:
    """Interpolate models into one."""
    if (held_out is None) == (weights is None):
        raise InputError("give either --held-out TEXT, to fit the weights, or --weights")
    will_write(output)
    note_inputs([*map(lm.model_path, models), held_out])
    loaded, shares = [lm.load(model) for model in models], _numbers(weights, "--weights")
    if held_out:
        shares = lm.fit_weights(loaded, lm.Source(held_out, as_is=as_is, language=language)).tolist()
    mixture = lm.mix(loaded, shares)
    for model, share in zip(models, shares, strict=True):
        _note(f"{share / sum(shares):.4f}  {model}")
    _save(mixture, output)


@app.command()
def prune(
    model: Model,
    output: Output,
    threshold: Annotated[float | None, Option(help="The relative rise in perplexity to allow, such as 1e-8.")] = None,
    size: Annotated[int | None, Option(help="Or the number of n-grams to keep, unigrams included.")] = None,
) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    if (threshold is None) == (size is None):
        raise InputError("give either --threshold, such as 1e-8, or --size")
    will_write(output)
    note_inputs([lm.model_path(model)])
    _save(lm.prune(lm.load(model), threshold, size=size), output)


@app.command()
def convert(model: Model, output: Output) -> None:
    """Write a model as ARPA."""
    will_write(output)
    note_inputs([lm.model_path(model)])
    _save(lm.load(model), output)


@app.command()
def perplexity(
    model: Annotated[str, Argument(metavar="LM|SYSTEM", help=f"{_MODEL} Or a system, for its rescoring model.")],
    texts: Texts,
    as_is: AsIs = False,
    language: Language = "en",
) -> None:
    """Report perplexity and unknown words; for an STM, by focus condition too."""
    loaded, rows = _model_or_systems(model), []
    for source in _sources(texts, None, as_is, language):
        rows.append((str(source.path), lm.perplexity(loaded, source)))
        if source.is_stm:
            rows += [(f"  {label}", result) for label, result in lm.perplexity_by_label(loaded, source).items()]
    width = max(len(name) for name, _ in rows)
    print_text(f"{'':{width}} {'sentences':>10} {'words':>11} {'unknown':>9} {'%':>6} {'perplexity':>11}\n")
    for name, result in rows:
        counts = f"{result.sentences:10} {result.words:11} {result.unknown:9} {100 * result.unknown_rate:6.2f}"
        print_text(f"{name:{width}} {counts} {result.value:11.{'2f' if result.value < 1e8 else '3g'}}\n")


def _model_or_systems(name: str) -> lm.NgramModel:
    """A system is a folder, a TOML file, or a bare name that is no file's."""
    path = lm.model_path(name)
    if not (path.is_dir() or path.suffix == ".toml" or not (path.exists() or path.suffix)):
        return lm.load(name)
    system = load_system(name)
    if {"models", "models.rescoring"}.isdisjoint(system.recogniser_in_use.reads):
        raise InputError(f"the recogniser {system.recogniser} rescores with no n-gram model", name)
    return measuring_model(system.models)


def _numbers(text: str | None, option: str) -> list[float]:
    try:
        return [float(number) for number in (text or "").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {text!r}") from None


def _bytes(size: str | None) -> int | None:
    if size is None:
        return None
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([MGT])(?:I?B)?", size.upper())
    if not match:
        raise InputError(f"--memory takes a size such as 500M or 2G, not {size!r}")
    return int(float(match[1]) * 1024 ** (2 + "MGT".index(match[2])))


def _sources(texts: Sequence[Path], weights: str | None, as_is: bool, language: str) -> list[lm.Source]:
    values = _numbers(weights, "--weights") or [1.0] * len(texts)
    if len(values) != len(texts):
        raise InputError(f"--weights needs one number for each text: {len(texts)}, not {len(values)}")
    return [lm.Source(text, weight, as_is, language) for text, weight in zip(texts, values, strict=True)]


def _report_coverage(words: Sequence[str], counts: Mapping[str, float]) -> None:
    print_text(f"{'words':>8} {'coverage':>9}\n")
    for size in [*(size for size in (1000, 5000, 10000, 20000, 40000, 65000) if size < len(words)), len(words)]:
        result = lm.coverage(words[:size], counts)
        print_text(f"{size:8} {result.rate:9.2%}\n")
    if result.missing:
        commonest = [f"{word} {count:.0f}" for word, count in result.missing.items()][:10]
        print_text(f"commonest missing: {', '.join(commonest)}\n")


def _write_list(output: Path, words: Sequence[str]) -> None:
    with writing(output) as file:
        file.write("".join(f"{word}\n" for word in words).encode())
    _note(f"{output}: {len(words):,} words")


def _save(model: lm.NgramModel, output: Path) -> None:
    lm.save(model, output)
    _describe(model.counts, output)


def _describe(counts: Sequence[int], output: Path) -> None:
    _note(f"{output}: " + ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(counts, 1)))


def _note(message: str) -> None:
    print(message, file=sys.stderr)
