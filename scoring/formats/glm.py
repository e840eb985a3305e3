"""GLM: NIST's global mapping rules, which give spellings that should count as equal one form.

    ;; The first token of the file is its comment mark.
    * case_sensitive = 'F'
    [COLOUR] => [COLOR] / [ ] __ [ ]                source => target / left context __ right context
    ;; INPUT_DEPENDENT_APPLICATION = "hyp"          the rules below are for these formats or roles only
    [IT'S] => [{IT'S / IT IS / IT HAS}] / [ ] __ [ ]

Brackets or double quotes keep blanks at the ends of a field. NIST's tools take a file as bytes, and its own files are
in several encodings, so bytes that are not UTF-8 are kept: their rules match only the same bytes.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.fields import warn
from scoring.spelling import plain

MOST_RULES = 50_000  # NIST's English file has about 2,000
LONGEST_RULE = 1000  # characters
_MOST_WARNINGS = 10

_SCOPE = re.compile(r';;\s+INPUT_DEPENDENT_APPLICATION\s*=\s*"([^"]*)"')
_MEANT_AS_SCOPE = re.compile(r'\s*;;\s*INPUT_DEPENDENT_APPLICATION\s*=\s*"', re.IGNORECASE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_SETTING = re.compile(r"""\*\s*(\w+)\s*+=?\s*["'](.*)["']""")
_CONTEXT = re.compile(r"/\s*+(\[[^]]*\]|[^][/_]*+)\s*+_++(?:[A-Za-z]+(?=\s))?\s*+(\[[^]]*\]|[^][/]*+)$")


class Rule(NamedTuple):
    source: str
    target: str
    left: str = ""
    right: str = ""
    scope: str = ""  # a regular expression over `stm`, `ctm`, `trn`, `ref` and `hyp`; empty for every input


@dataclass(frozen=True)
class Glm:
    rules: tuple[Rule, ...]
    case_sensitive: bool = True
    copy_no_hit: bool = True  # whether text that no rule matches is kept
    path: StrPath | None = field(default=None, compare=False, repr=False)


def _field(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in ("[]", '""') else text


def _rule(line: str, scope: str, path: StrPath | None, number: int) -> Rule:
    """A rule as it was meant."""
    if len(line) > LONGEST_RULE:
        raise InputError(f"this rule is past the limit of {LONGEST_RULE:,} characters", path, number)
    source, arrow, target = line.partition("=>")
    if not arrow or not _field(source):
        raise InputError("expected a rule, `source => target` or `source => target / left __ right`", path, number)
    left = right = ""
    if context := _CONTEXT.search(target):
        target, left, right = target[: context.start()], context[1], context[2]
    if "]" not in target:  # NIST's own English rules leave a bracket open
        target = target.strip().removeprefix("[")
    if "/" in target and "{" not in target and _field(target) == target.strip():
        raise InputError("a rule's context is written `/ left __ right`", path, number)
    return Rule(_field(source), _field(target), _field(left), _field(right), scope)


def _as_rfilter_reads(line: str, scope: str) -> Rule:
    """To NIST's rfilter1 the last `/` nearly always begins a context, and `=>`, `/` and `__` run on to a blank."""

    def after_mark(text: str) -> str:
        return _field(text.partition(" ")[2])

    source, _, rest = line.partition("=>")
    target, slash, context = rest.rpartition("/")
    if not slash or context.find("]") < context.find("["):
        target, context = rest, ""
    left, slot, right = context.partition("_")
    return Rule(_field(source), after_mark(target), after_mark(left) if slot else "", after_mark(right), scope)


def _with_matched_braces(rule: Rule) -> Rule:
    """Where a target's braces do not match, each `/` parts its alternatives, as in a CTM that csrfilt writes."""
    if rule.target.count("{") == rule.target.count("}"):
        return rule
    bare = " ".join(re.sub("[{}]", " ", rule.target).split())
    return rule._replace(target=f"{{{bare}}}" if "/" in bare else bare)


def _scope(pattern: str, path: StrPath | None, number: int) -> str:
    try:
        return re.compile(pattern).pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}", path, number) from None


def parse_glm(text: str, path: StrPath | None = None, literal: bool = False) -> Glm:
    """With `literal`, each rule is read as NIST's tools read it, even where something else was surely meant."""
    first = next(iter(text.split(None, 1)), ";;")
    comment = first if re.fullmatch(r"[;#%!/]+", first) and not first.startswith(";;") else ";;"
    rules, settings, scope = [], {}, ""
    doubts: dict[str, list[int]] = defaultdict(list)
    text = re.sub(r"[^\S\n]", " ", text if literal else plain(text))  # transcripts have only spaces between words
    for number, line in enumerate(text.split("\n"), 1):
        if limited := _SCOPE.match(line):
            scope = _scope(limited[1], path, number)
        elif _MEANT_AS_SCOPE.match(line):
            doubts["only a comment, as to NIST's tools; to limit rules, write `;; INPUT_DEPENDENT_APPLICATION`"] += [
                number
            ]
        line = line.partition(comment)[0].strip()
        if setting := _SETTING.match(line):
            settings[setting[1].lower()] = setting[2].upper().startswith(("T", "Y"))
        elif line:
            rule = meant = _rule(line, scope, path, number)
            if literal and (rule := _as_rfilter_reads(line, scope)) != meant:
                doubts[f"as in NIST's tools, this rule writes {rule.target!r}; check its brackets and blanks"] += [
                    number
                ]
            rules.append(_with_matched_braces(rule))
            if rules[-1] != rule == meant:
                doubts[f"the braces do not match, so this rule writes {rules[-1].target!r}"] += [number]
            if _STRAY_BYTE.search(line):
                doubts["this rule is in another encoding, and matches only the same bytes"] += [number]
        if len(rules) > MOST_RULES:
            raise InputError(f"the file is past the limit of {MOST_RULES:,} rules", path, number)
    for cause, numbers in islice(doubts.items(), _MOST_WARNINGS):
        warn(cause, path, numbers)
    return Glm(tuple(rules), settings.get("case_sensitive", True), settings.get("copy_no_hit", True), path)


def read_glm(path: StrPath, encoding: str = "utf-8", literal: bool = False) -> Glm:
    return parse_glm(read_text(path, encoding, any_bytes=True), path, literal)


def format_glm(glm: Glm) -> str:
    lines = [";; Global mapping rules", "* format = 'NIST1'", f"* max_nrules = '{len(glm.rules) + 1}'"]
    lines += [f"* {name} = '{'FT'[getattr(glm, name)]}'" for name in ("copy_no_hit", "case_sensitive")]
    scope = ""
    for rule in glm.rules:
        if rule.scope != scope:
            scope = rule.scope
            lines.append(f';; INPUT_DEPENDENT_APPLICATION = "{scope}"')
        lines.append(f"[{rule.source}] => [{rule.target}] / [{rule.left}] __ [{rule.right}]")
    return "\n".join(lines) + "\n"


def write_glm(path: StrPath, glm: Glm) -> None:
    write_text(path, format_glm(glm))
