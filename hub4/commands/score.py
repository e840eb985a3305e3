"""`hub4 score`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import scoring
from hub4.commands.options import command
from scoring.collector import collector_paused
from scoring.files import note_inputs, print_text, write_text
from scoring.formats.registry import FORMATS
from scoring.guard import will_write
from scoring.results import NormaliserName
lazy from recipes.reporting import audio_beside, will_write_report, write_report

app = command()


class Breakdown(StrEnum):
    LABEL = "label"
    RECORDING = "recording"
    SPEAKER = "speaker"
    SPEAKER_LABEL = "speaker-label"


@app.command()
@collector_paused(last_job=True)
def score(
    reference: Annotated[Path, Argument(help="What was said: a file, or a folder of files.")],
    hypotheses: Annotated[list[Path], Argument(help="Each system's output, as a file or a folder.")],
    glm: Annotated[str | None, Option(metavar="FILE", help="Mapping rules: a file, `english` or `none`.")] = None,
    normalise: Annotated[
        bool | None,
        Option(
            "--normalise/--no-normalise",
            "--normalize/--no-normalize",
            help="Spell out digits and drop punctuation. By default, if either side is written text.",
        ),
    ] = None,
    normaliser: Annotated[
        NormaliserName,
        Option(
            "--normaliser",
            "--normalizer",
            help="`whisper` counts as whisper-normalizer and jiwer do; `whisper-original` keeps to OpenAI's rules.",
        ),
    ] = "hub4",
    language: Annotated[str | None, Option(metavar="CODE", help="Of the text, such as es; English by default.")] = None,
    strict: Annotated[bool, Option("--strict", help="Fail if a recording or an utterance is missing.")] = False,
    by: Annotated[list[Breakdown] | None, Option(help="A table to print, however long. May be repeated.")] = None,
    confusions: Annotated[int, Option(min=0, metavar="N", help="Print the N commonest errors of each kind.")] = 0,
    alignments: Annotated[bool, Option("--alignments", help="Print each turn word by word.")] = False,
    json_path: Annotated[Path | None, Option("--json", help="Write everything as JSON; `-` prints it.")] = None,
    html: Annotated[Path | None, Option(help="Write the report as one HTML page.")] = None,
    audio: Annotated[Path | None, Option(help="The recordings' folder, for the page; the reference's if none.")] = None,
    segments: Annotated[list[Path] | None, Option(help="An RTTM to draw under the page's timelines.")] = None,
    plots: Annotated[Path | None, Option(help="Save the page's figures in this folder, as SVG and PNG.")] = None,
    uem: Annotated[Path | None, Option(help="Score only these regions.")] = None,
    utt2spk: Annotated[Path | None, Option(help="Each utterance's speaker, for trn and Kaldi text.")] = None,
    characters: Annotated[bool, Option("--characters", help="Score characters instead of words.")] = False,
    mixed: Annotated[bool, Option("--mixed", help="Score characters, but keep ASCII words whole.")] = False,
    case_sensitive: Annotated[bool, Option("--case-sensitive", help="Count other letter case as an error.")] = False,
    by_time: Annotated[bool, Option("--by-time", help="Pair the words of two CTMs by their times.")] = False,
    tags: Annotated[bool, Option("--tags", help="Read `word;tag` as `word`.")] = False,
    collar: Annotated[float, Option(metavar="S", help="For RTTMs: seconds not scored around each boundary.")] = 0.0,
    skip_overlap: Annotated[bool, Option("--skip-overlap", help="For RTTMs: leave out overlapping talk.")] = False,
    ref_format: Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(FORMATS)}.")] = None,
    hyp_format: Annotated[str | None, Option(metavar="NAME", help="Likewise. By default, told from the file.")] = None,
) -> None:
    """Word error rates by condition and speaker. With several hypotheses, significance tests too.

    Reads NIST's formats, captions, JSON, manifests, tables and plain text. RTTMs give the diarisation error.
    """
    printed = json_path == Path("-")
    will_write(html, None if printed else json_path)
    note_inputs([reference, *hypotheses, *(segments or ())])
    if html:
        will_write_report(html, plots)
    if (audio or segments or plots) and not html:
        raise typer.BadParameter("--audio, --segments and --plots need --html")
    distinct = len({path.name for path in hypotheses}) == len(hypotheses)
    names = [path.name if distinct and path.name else str(path) for path in hypotheses]
    numbered = [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    results = scoring.score_alike(
        reference,
        dict(zip(numbered, hypotheses, strict=True)),
        glm=glm,
        normalise=normalise,
        normaliser=normaliser,
        language=language,
        strict=strict,
        uem=uem,
        speakers=utt2spk,
        characters="non-ascii" if mixed else "all" if characters else None,
        case_sensitive=case_sensitive,
        by_time=by_time,
        tags=tags,
        collar=collar,
        overlap=not skip_overlap,
        formats=(ref_format, hyp_format),
    )
    if (html or alignments or confusions) and not isinstance(results[0], scoring.Result):
        raise typer.BadParameter("--html, --alignments and --confusions are for words, and an RTTM has none")
    if html:
        write_report(html, results, audio or audio_beside(reference, results[0]), segments=segments or (), plots=plots)
    if json_path:
        text = json.dumps(scoring.as_json(*results), ensure_ascii=False, allow_nan=False) + "\n"
        if printed:
            print_text(text)
            return
        write_text(json_path, text)
    print_text(scoring.as_text(*results, by=by or None, confusions=confusions, alignments=alignments))
