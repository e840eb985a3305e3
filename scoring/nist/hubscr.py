"""Filter with a GLM, score with `sclite -F -D`, and compare systems, as NIST's hubscr.pl does."""

import getopt
from collections.abc import Sequence

from scoring.alignment.pairing import by_channel, match_channels, place_and_time
from scoring.collector import collector_paused
from scoring.files import InputError, print_text, read_text, write_text
from scoring.formats.ctm import Word, numbered_words
from scoring.guard import guarded, will_write
from scoring.inputs import check_comparable, parse
from scoring.nist.csrfilt import filter_text
from scoring.nist.flags import REPORTS, unsupported
from scoring.nist.sclite import parse_as_sclite, sclite
from scoring.report import comparison
from scoring.results import Result
from scoring.text.mapping import Mapper, load_glm

USAGE = """\
Usage: hub4 hubscr -l LANGUAGE -h hub4|hub5|rt-stt -g GLM -r REF.stm HYP.ctm...

Filter and score with NIST hubscr.pl's flags and output files.
Writes REF.filt, HYP.filt and HYP.filt.{sys,raw,dtl,lur,pra,prf,sgml}; for several systems, Ensemble.stats too.

  -l english|spanish|italian|mandarin|arabic   Arabic needs -d; Mandarin is in GB encoding
  -g GLM                                       a file, or `english` for the built-in rules
  -n NAME                                      the name of the comparison, in place of Ensemble
  -p, -V, -v, -e                               accepted; they change nothing here
"""
_REPORTS = ["sum", "rsum", "sgml", "dtl", "pra", "prf"]
_LANGUAGES = {  # each one's encoding, and sclite's flags for it
    "english": ("utf-8", []),
    "spanish": ("utf-8", []),
    "italian": ("utf-8", []),
    "arabic": ("utf-8", ["-s"]),
    "mandarin": ("gb18030", ["-c", "NOASCII", "DH", "-e", "gb"]),
}
_UNSUPPORTED = dict.fromkeys("aomBCG", "asclite's scoring of overlapping speech") | dict.fromkeys("uM", "md-eval")
_UNSUPPORTED |= dict.fromkeys("Kw", "word weights") | dict.fromkeys("HT", "Arabic spelling normalisation")


def _options(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    try:
        pairs, hypotheses = getopt.gnu_getopt(list(arguments), "VGaCHTdvRl:h:r:g:L:n:e:K:w:p:o:m:f:F:u:M:B:")
    except getopt.GetoptError as error:
        raise InputError(f"{error}; see --help") from None
    options = {flag[1]: value for flag, value in pairs}
    for letter in options:
        if letter in _UNSUPPORTED:
            raise unsupported(f"-{letter} ({_UNSUPPORTED[letter]})")
    if not hypotheses or set("lhgr") - options.keys():
        raise InputError("give -l, -h, -g, -r and at least one hypothesis; see --help")
    for letter, allowed in {"l": _LANGUAGES, "h": ("hub4", "hub5", "rt-stt"), "f": ("ctm",), "F": ("stm",)}.items():
        options[letter] = options.get(letter, next(iter(allowed))).lower()
        if options[letter] not in allowed:
            raise unsupported(f"-{letter} {options[letter]}")
    if options["l"] == "arabic" and "d" not in options:
        raise unsupported("splitting off Arabic articles, which -d turns off,")
    return options, hypotheses


def _scored_fields(text: str, only_lexemes: bool) -> str:
    """A CTM without its type and speaker fields. The RT evaluations score words of type `lex` only."""

    def cut(line: str) -> str:
        fields = line.split()
        if len(fields) < 6 or fields[0].startswith(";;"):
            return line
        if only_lexemes and len(fields) > 6 and fields[6].lower() != "lex":
            return ""
        return " ".join(fields[: 5 if "NA" in fields[5].upper() else 6])

    return "\n".join(map(cut, text.split("\n")))


def _sorted(text: str, words: Sequence[Word]) -> str:
    """The lines of a CTM that holds these words, in order of time. Alternatives move as one."""
    places = list(map(place_and_time, words))
    if places == sorted(places):
        return text
    lines = text.split("\n")
    firsts = [*(line - 1 for line, _ in numbered_words(text)), len(lines)]
    in_order = sorted(range(len(words)), key=places.__getitem__)
    return "\n".join(line for n in in_order for line in lines[firsts[n] : firsts[n + 1]])


@collector_paused()
@guarded()
def hubscr(arguments: Sequence[str]) -> list[Result]:
    """Do what `hubscr.pl ARGUMENTS` does, and return each system's result."""
    options, hypotheses = _options(arguments)
    encoding, extra = _LANGUAGES[options["l"]]
    reference, rules = options["r"], options["g"]
    glm = load_glm(rules, encoding, literal=True)
    texts = {path: read_text(path, encoding, any_bytes=True) for path in (reference, *hypotheses)}
    stats = f"{options.get('n', 'Ensemble')}.stats" if len(hypotheses) > 1 else None
    derived = [f"{path}.filt.{REPORTS[name]}" for path in set(hypotheses) for name in (*_REPORTS, "lur")]
    will_write(*(f"{path}.filt" for path in texts), *derived, stats, through_links=False)
    said = parse_as_sclite(texts[reference], reference, "stm")
    for path in hypotheses:  # faults are reported against the user's own files, before anything is written
        heard = parse(texts[path], path, "ctm")
        check_comparable(said, heard)
        match_channels(by_channel(said.stm.turns), heard)
        texts[path] = _scored_fields(_sorted(texts[path], heard.words), only_lexemes=options["h"] == "rt-stt")
    for path, text in texts.items():
        kinds = ("stm", "ref") if path == reference else ("ctm", "hyp")
        mapper = Mapper(glm, kinds, upper=options["l"] not in ("arabic", "italian"), literal=True)
        write_text(f"{path}.filt", filter_text(text, kinds[0], mapper, path), encoding, any_bytes=True)

    declared = {label.id.casefold() for label in said.stm.labels}
    all_declared = all(name.casefold() in declared for turn in said.stm.turns for name in turn.labels if name)
    reports = [*_REPORTS, "lur"] if all_declared else _REPORTS
    systems = [word for path in hypotheses for word in ("-h", f"{path}.filt", "ctm", path)]
    results = sclite(["-r", f"{reference}.filt", "stm", *systems, "-F", "-D", *extra, "-o", *reports], order=list)
    if stats:
        write_text(stats, comparison(results) + "\n")
        print_text(f"    Writing significance tests to '{stats}'\n")
    return results
