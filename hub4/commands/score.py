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
from scoring.files import check_output, print_text, real, write_text

app = command()


class Breakdown(StrEnum):
    LABEL = "label"
    RECORDING = "recording"
    SPEAKER = "speaker"
    SPEAKER_LABEL = "speaker-label"


class Format(StrEnum):
    STM = "stm"
    CTM = "ctm"
    TRN = "trn"
    KALDI = "kaldi"


@app.command()
@collector_paused(last_job=True)
def score(
    reference: Annotated[Path, Argument(help="An STM, CTM, trn or Kaldi text file.")],
    hypotheses: Annotated[list[Path], Argument(help="CTMs for an STM or CTM; otherwise trn or Kaldi text files.")],
    glm: Annotated[str | None, Option(metavar="FILE", help="Mapping rules; `english` names the built-in set.")] = None,
    normalise: Annotated[
        bool, Option("--normalise", "--normalize", help="Spell out digits and drop punctuation, as for Whisper.")
    ] = False,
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
    ref_format: Annotated[Format | None, Option(help="By default, told from the extension or the lines.")] = None,
    hyp_format: Annotated[Format | None, Option(help="Likewise.")] = None,
) -> None:
    """Word error rates by condition and speaker. With several hypotheses, significance tests too."""
    printed = json_path == Path("-")
    for output in filter(None, (html, None if printed else json_path)):
        check_output(output, [reference, *hypotheses, glm, uem, utt2spk, *(segments or ())])
    if html and json_path and real(html) == real(json_path):
        raise typer.BadParameter("--json and --html name the same file")
    if (audio or segments or plots) and not html:
        raise typer.BadParameter("--audio, --segments and --plots need --html")
    distinct = len({path.name for path in hypotheses}) == len(hypotheses)
    results = [
        scoring.score(
            reference,
            hypothesis,
            glm,
            normalise=normalise,
            uem=uem,
            speakers=utt2spk,
            characters="non-ascii" if mixed else "all" if characters else None,
            case_sensitive=case_sensitive,
            by_time=by_time,
            tags=tags,
            formats=(ref_format, hyp_format),
            name=hypothesis.name if distinct else str(hypothesis),
        )
        for hypothesis in hypotheses
    ]
    if html:
        from recipes.reporting import audio_beside, write_report  # loads matplotlib

        write_report(html, results, audio or audio_beside(reference, results[0]), segments=segments or (), plots=plots)
    if json_path:
        text = json.dumps(scoring.as_json(*results), ensure_ascii=False, allow_nan=False) + "\n"
        if printed:
            print_text(text)
            return
        write_text(json_path, text)
    print_text(scoring.as_text(*results, by=by or None, confusions=confusions, alignments=alignments))
