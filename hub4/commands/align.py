"""`hub4 align`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hub4.commands.options import AudioTrack, Device, Jobs, Scheduler, Set, SystemName, command, working
from recognizer.torch_import import import_torch_quickly
from scoring.guard import will_write
lazy from recipes.aligning import align, will_write_textgrids, write_textgrids
lazy from recipes.models.pronouncing import report_guesses
lazy from recognizer.data.corpus import REFERENCE, read_corpus
lazy from scoring.dispatch import sparing
lazy from scoring.formats.ctm import write_ctm
lazy from scoring.report import first_few

app = command()


@app.command()
def main(
    corpus: Annotated[Path, typer.Argument(help="A folder of recordings with a reference.stm.", show_default=False)],
    out: Annotated[Path, typer.Option("--out", "-o", help="The words, as CTM.", show_default=False)],
    phones: Annotated[Path | None, typer.Option(help="Also write the phones, as CTM.")] = None,
    textgrid: Annotated[Path | None, typer.Option(help="Also write a Praat TextGrid of each recording here.")] = None,
    as_given: Annotated[bool, typer.Option("--as-given", help="Trust each turn's text; do not check it.")] = False,
    system: SystemName = "classic",
    track: AudioTrack = None,
    settings: Set = None,
    device: Device = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the times of a corpus's words and phones."""
    import_torch_quickly()
    given = read_corpus(corpus)
    will_write(out, phones)
    if textgrid:
        will_write_textgrids(textgrid, {turn.recording for turn in given.spoken_turns})
    with working(jobs, device, scheduler, None) as workers:
        aligned = align(given, system, settings or (), as_given=as_given, track=track, workers=workers)
    is_partial = any(report.truncation for report in aligned.reports.values())
    write_ctm(written := sparing(out, is_partial), aligned.words)
    if written != out:
        print(f"hub4: wrote {written}", file=sys.stderr)
    if phones:
        write_ctm(sparing(phones, is_partial), aligned.phones)
    if textgrid:
        write_textgrids(textgrid, aligned)
    report_guesses(*aligned.guessed)
    for turn in aligned.skipped:
        print(f"hub4: {corpus / REFERENCE}:{turn.line}: skipped, as its words do not fit its sound", file=sys.stderr)
    for done in aligned.turns:
        if done.left_out:
            cause = f"these words were not found in its sound: {first_few(done.left_out)}"
            print(f"hub4: {corpus / REFERENCE}:{done.turn.line}: {cause}", file=sys.stderr)
