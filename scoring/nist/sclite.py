"""Score and report as sclite does."""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from scoring.alignment.align import Pair, align
from scoring.alignment.pairing import (
    Order,
    Paired,
    by_channel,
    in_time_order,
    match_channels,
    match_utterances,
    pair_turns,
    pair_words,
    speaker_in_id,
)
from scoring.collector import collector_paused
from scoring.files import InputError, print_text, read_stream, read_text, write_text
from scoring.formats.ctm import Word
from scoring.formats.fields import warn
from scoring.formats.sgml import Run, format_sgml, parse_sgml
from scoring.formats.stm import IGNORE, Turn
from scoring.guard import guarded, will_write
from scoring.inputs import Transcripts, check_comparable, parse
from scoring.nist import listings, tables
from scoring.nist.flags import REPORTS, File, Flags, parse_flags
from scoring.report import first_few
from scoring.results import Result
from scoring.spelling import caseless, plain

_ALTERNATION = re.compile(r"\{([^{}]*)\}")
_SPEAKER_OF: dict[str, Callable[[str], str]] = {
    "wsj": lambda name: name[:3],
    "atis": lambda name: name[:3],
    "sp": lambda name: f"({name})",
}


def _reduced(said: Transcripts, heard: Transcripts, sides: set[str]) -> tuple[list[Turn], Transcripts]:
    """-m: ignore the turns outside the time that the hypothesis covers, and the words outside the turns that remain."""
    channels = by_channel(said.stm.turns)
    turns: list[Turn] = []
    words: list[Word] = []
    for channel, channel_words in match_channels(channels, heard)[0].items():
        kept = channels[channel]
        if "ref" in sides and channel_words:
            kept = [turn for turn in kept if channel_words[0].start < turn.end and turn.start < channel_words[-1].end]
        if "hyp" in sides:
            start, end = min((t.start for t in kept), default=0), max((t.end for t in kept), default=-1)
            channel_words = [word for word in channel_words if word.start <= end and start <= word.end]
        scored = set(kept)
        turns += [turn if turn in scored else replace(turn, text=IGNORE) for turn in channels[channel]]
        words += channel_words
    return turns, replace(heard, words=words)


def _sclites_order(words: list[Word]) -> list[Word]:
    """sclite keeps a file's order, and NIST's own files step back a little here and there. Worse is sorted."""
    latest = accumulate((word.start for word in words), max)
    steps_back = [reached - word.start for word, reached in zip(words, latest, strict=True) if word.start < reached]
    return words if len(steps_back) <= len(words) / 50 and max(steps_back, default=0) < 0.5 else in_time_order(words)


def _paired(said: Transcripts, heard: Transcripts, flags: Flags, order: Order) -> Paired:
    if said.format == "ctm":
        return pair_words(said.words, heard, order)
    if said.format == "stm":
        turns, heard = _reduced(said, heard, flags.reduce) if flags.reduce else (said.stm.turns, heard)
        return pair_turns(turns, heard, order)
    texts, references = match_utterances(said.utterances, heard), {name: text for name, text, _ in said.utterances}
    speaker_of = _SPEAKER_OF.get(flags.ids, speaker_in_id)
    pairs = [Pair(references[name], text, name, speaker_of(name)) for name, text in texts.items()]
    return Paired(pairs, [name for name in references if name not in texts])


def parse_as_sclite(text: str, path: str, format: str) -> Transcripts:
    """To sclite `{ a / }` is just `a`: an empty alternative is not the choice of no word."""

    def filled(alternation: re.Match[str]) -> str:
        return "{" + "/".join(filter(str.strip, alternation[1].split("/"))) + "}" if alternation[1].strip("/ ") else ""

    if format != "ctm" and "{" in text:
        lines = text.split("\n")
        changed = {n: new for n, old in enumerate(lines, 1) if (new := _ALTERNATION.sub(filled, old)) != old}
        warn("as in sclite, an empty alternative is ignored; write `@` for no word", path, list(changed))
        text = "\n".join(changed.get(n, line) for n, line in enumerate(lines, 1))
    return parse(text, path, format)


def _warn_of_spelling(result: Result, file: File, flags: Flags) -> None:
    """Say so where sclite counts errors in words that differ only in how they were typed or saved."""

    def folded(word: str) -> str:
        word = re.sub("[\udc80-\udcff]", lambda stray: chr(ord(stray[0]) - 0xDC00), word)  # Latin-1, most likely
        return plain(word) if flags.rules.case_sensitive else caseless(word)

    unusual = (pair for pair in result.confusions if not "".join(pair).isascii())
    if alike := [pair for pair in unusual if folded(pair[0]) == folded(pair[1])]:
        times, (said, heard) = sum(result.confusions[pair] for pair in alike), alike[0]
        cause = (
            "%s: as in sclite, a difference of case, apostrophe or encoding, such as %r for %r, is an error (%d in all)"
        )
        logging.getLogger("hub4").warning(cause, file.path, heard, said, times)


def _run(said: Transcripts, file: File, flags: Flags, order: Order) -> Run:
    heard = parse_as_sclite(read_text(file.path, flags.encoding, any_bytes=True), file.path, file.format)
    check_comparable(said, heard)
    pairs, missing = _paired(said, heard, flags, order)
    if missing:
        fate = "not scored, as in sclite; `hub4 score` counts them" if said.utterances else "counted as deleted"
        print(f"hub4: {file.path} lacks {first_few(missing, 5)}; those words are {fate}", file=sys.stderr)
    if not pairs:
        raise InputError("there is nothing to score", file.path)
    rules, lower = flags.rules, cache(flags.rules.lower)
    pairs = [Pair._make((*p[:2], *map(lower, p[2:6]), p.start, p.end, tuple(map(lower, p.labels)))) for p in pairs]
    unit = "character" if rules.characters else "word"
    turns = align(pairs, rules, file.path)
    result = Result(turns, file.title or file.path, said.stm.labels, said.stm.categories, missing, unit)
    _warn_of_spelling(result, file, flags)
    return Run(result, str(said.path), file.path, rules.fragments, rules.optional, rules.case_sensitive)


def report(run: Run, name: str, flags: Flags) -> str:
    """One of REPORTS."""
    if name in ("sum", "rsum"):
        return tables.summary(run.result, raw=name == "rsum")
    if name == "lur":
        return tables.by_label(run.result, centre=bool(flags.reports & {"sum", "rsum"}))
    if name == "dtl":
        return listings.details(run.result, flags.encoding)
    if name in ("pra", "prf"):
        lines = listings.AlignmentLines(run, flags.rules.upper, flags.encoding, flags.line_width, full=name == "prf")
        return listings.in_order(lines) if lines.full else listings.by_speaker(lines)
    return format_sgml([run], field_a_line=name == "nl.sgml")


def _runs(flags: Flags, order: Order) -> Iterator[tuple[Run, Path]]:
    """Each system, and the path that its reports are named after."""
    if flags.pipe_in:
        text = read_stream(sys.stdin.buffer, "standard input", flags.encoding, any_bytes=True)
        yield from ((run, Path(run.result.name)) for run in parse_sgml(text, "standard input"))
    if flags.reference:
        path, format, _ = flags.reference
        said = parse_as_sclite(read_text(path, flags.encoding, any_bytes=True), path, format)
        yield from ((_run(said, file, flags, order), Path(file.path)) for file in flags.hypotheses)


@collector_paused()
@guarded()
def sclite(arguments: Sequence[str], order: Order = _sclites_order) -> list[Result]:
    """Do what `sclite ARGUMENTS` does, and return each system's result."""
    flags = parse_flags(arguments)
    runs = list(_runs(flags, order))
    roots = [Path(flags.folder or source.parent, flags.name or source.name) for _, source in runs]
    if flags.reports and "stdout" not in flags.reports and len(set(roots)) < len(roots):
        raise InputError("two systems' reports would have the same file names; score them one at a time")
    if "stdout" not in flags.reports:  # these are NIST's names, and as NIST's program does, we write over them
        endings = [ending for name, ending in REPORTS.items() if name in flags.reports]
        will_write(*(f"{root}.{ending}" for root in roots for ending in endings), through_links=False)
    for (run, _), root in zip(runs, roots, strict=True):
        for name in (name for name in REPORTS if name in flags.reports):
            if "stdout" in flags.reports:
                print_text(report(run, name, flags), flags.encoding, any_bytes=True)
                continue
            write_text(target := f"{root}.{REPORTS[name]}", report(run, name, flags), flags.encoding, any_bytes=True)
            if flags.feedback:
                print_text(f"    Writing {name} report to '{target}'\n")
    if flags.pipe_out:
        print_text(format_sgml(run for run, _ in runs), flags.encoding, any_bytes=True)
    if flags.feedback:
        print_text("\nSuccessful Completion\n")
    return [run.result for run, _ in runs]
