"""sclite's command line. A flag takes the words up to the next flag, which no argument parser expresses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from scoring.alignment.rules import Rules
from scoring.files import InputError

USAGE = """\
Usage: hub4 sclite -r REF [trn|stm|ctm] -h HYP [trn|ctm [TITLE]]... [OPTIONS]

Score with NIST sclite's flags and report layouts.

  -i rm|swb|spu_id|wsj|atis|sp   how a trn id names its speaker
  -F                             a fragment such as `pre-` matches `press`
  -D                             leaving out a `(word)` is correct
  -s                             letter case counts
  -c [NOASCII] [DH]              characters; keep ASCII words whole; delete hyphens
  -T                             align two CTMs by their times
  -m [ref] [hyp]                 drop the turns, or the words, outside the other side's times
  -e utf-8|gb|euc|extascii [LANGUAGE]
  -o REPORT...                   sum rsum pra prf dtl lur sgml nl.sgml all none stdout
  -O FOLDER, -n NAME             where reports go; beside HYP by default
  -l WIDTH, -f LEVEL             line width of alignments; -f 0 is silent
  -p, -P                         write SGML to standard output; read it from standard input
"""
REPORTS = {"sum": "sys", "rsum": "raw", "dtl": "dtl", "lur": "lur", "pra": "pra", "prf": "prf", "sgml": "sgml"}
REPORTS["nl.sgml"] = "nl.sgml"
_ENCODINGS = {"utf-8": "utf-8", "ascii": "utf-8", "gb": "gb18030", "euc": "euc-jp", "extascii": "latin-1"}
_UNSUPPORTED = {
    "-d": "alignment by GNU diff",
    "-L": "word weights from a language model",
    "-S": "inferred word segmentation",
    "-w": "word weights",
    "-C": "confidence plots",
}
_MOST_VALUES = dict.fromkeys("FDsTpP", 0) | dict.fromkeys("ilfOn", 1) | dict.fromkeys("recm", 2) | {"h": 3, "o": 99}


class File(NamedTuple):
    path: str
    format: str = "trn"
    title: str | None = None


@dataclass
class Flags:
    reference: File | None = None
    hypotheses: list[File] = field(default_factory=list)
    rules: Rules = field(default_factory=lambda: Rules(tags=True, language=None, literal=True))
    ids: str = "spu_id"
    reduce: set[str] = field(default_factory=set)
    encoding: str = "utf-8"
    reports: set[str] = field(default_factory=set)
    folder: str | None = None
    name: str | None = None
    line_width: int = 1000
    feedback: bool = True
    pipe_in: bool = False
    pipe_out: bool = False


def unsupported(what: str) -> InputError:
    return InputError(f"{what} is not supported")


def _groups(arguments: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    starts = [n for n, argument in enumerate(arguments) if n == 0 or argument.startswith("-")]
    for first, stop in zip(starts, [*starts[1:], len(arguments)], strict=True):
        flag, *values = arguments[first:stop]
        if flag == "-C" and values == ["none"]:
            continue
        if flag in _UNSUPPORTED:
            raise unsupported(f"{flag} ({_UNSUPPORTED[flag]})")
        if not flag.startswith("-") or flag[1:] not in _MOST_VALUES:
            raise InputError(f"there is no flag {flag!r}; --help lists them")
        if len(values) > _MOST_VALUES[flag[1]]:
            raise InputError(f"{values[_MOST_VALUES[flag[1]]]!r} is one word too many after {flag}")
        if not values and flag[1] in "ilfOnrheo":
            raise InputError(f"{flag} needs a value; see --help")
        yield flag[1], values


def _chosen(letter: str, values: Sequence[str], *allowed: str) -> set[str]:
    for value in values:
        if value not in allowed:
            raise InputError(f"-{letter} takes {', '.join(allowed)}, not {value!r}")
    return set(values)


def _whole_number(letter: str, value: str) -> int:
    if not value.isdecimal() or len(value) > 9:
        raise InputError(f"-{letter} takes a whole number of up to 9 digits, not {value!r}")
    return int(value)


def _file(letter: str, values: list[str], *formats: str) -> File:
    if values[1:2] in (["txt"], ["tmk"]):
        raise unsupported(f"the {values[1]} format")
    _chosen(letter, values[1:2], *formats)
    return File(*values)


def _toggle_reports(reports: set[str], names: list[str]) -> None:
    for name in names:
        if name in ("snt", "spk", "wws"):
            raise unsupported(f"the {name} report")
        _chosen("o", [name], *REPORTS, "pralign", "all", "none", "stdout")
        reports ^= {"all": {"sum", "rsum", "pra"}, "pralign": {"pra"}, "none": set(reports)}.get(name, {name})


def _apply(flags: Flags, letter: str, values: list[str]) -> None:
    match letter:
        case "r":
            flags.reference = _file(letter, values, "trn", "stm", "ctm")
        case "h":
            flags.hypotheses.append(_file(letter, values, "trn", "ctm"))
        case "i":
            (flags.ids,) = _chosen(letter, values, "rm", "swb", "spu_id", "wsj", "atis", "sp")
        case "c":
            options = _chosen(letter, values, "NOASCII", "DH")
            flags.rules = replace(flags.rules, characters="non-ascii" if "NOASCII" in options else "all")
            flags.rules = replace(flags.rules, drop_hyphens="DH" in options)
        case "m":
            flags.reduce = _chosen(letter, values, "ref", "hyp") or {"ref"}
        case "e":
            flags.encoding = _ENCODINGS[_chosen(letter, [values[0].lower()], *_ENCODINGS).pop()]
            language = values[1].lower() if values[1:] else "" if flags.encoding == "latin-1" else None
            flags.rules = replace(flags.rules, language=language)
        case "o":
            _toggle_reports(flags.reports, values)
        case "O":
            flags.folder = values[0]
        case "n":
            flags.name = values[0]
        case "l":
            flags.line_width = _whole_number(letter, values[0])
        case "f":
            flags.feedback = _whole_number(letter, values[0]) > 0


def parse_flags(arguments: Sequence[str]) -> Flags:
    flags, given = Flags(), set()
    for letter, values in _groups(arguments):
        _apply(flags, letter, values)
        given.add(letter)
    flags.rules = replace(
        flags.rules, fragments="F" in given, optional="D" in given, case_sensitive="s" in given, by_time="T" in given
    )
    flags.pipe_in, flags.pipe_out = "P" in given, "p" in given
    if flags.pipe_out or ("stdout" in flags.reports and "f" not in given):
        flags.feedback = False
    if not given & {"o", "p"}:
        flags.reports = {"sum", "stdout"}
    if ("r" in given) != ("h" in given) or not given & {"r", "P"}:
        raise InputError("give a reference with -r and a hypothesis with -h; see --help")
    if flags.pipe_out and "stdout" in flags.reports:
        raise InputError("-p and `-o stdout` cannot share standard output")
    for letter, needed in (("T", "ctm"), ("m", "stm")):
        if letter in given and flags.reference and flags.reference.format != needed:
            raise InputError(f"-{letter} needs a reference in {needed} format")
    return flags
