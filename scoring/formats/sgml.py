"""sclite's SGML: whole alignments, which NIST's sc_stats and `sclite -P` read.

<SYSTEM title="first" ref_fname="ref.stm" hyp_fname="first.ctm" ...>
<SPEAKER id="anchor">
<PATH id="(anchor-000)" word_cnt="2" file="show1" channel="1" sequence="0" R_T1="1.000" R_T2="2.000" word_aux="h_t1+t2">
C,"good","good",1.020+1.310:D,"evening",,
</PATH>
</SPEAKER>
</SYSTEM>
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from scoring.files import InputError, StrPath, read_text, write_text
from scoring.formats.ctm import Word
from scoring.formats.fields import number
from scoring.formats.marks import Tagged, retag, untag
from scoring.formats.stm import Category, Label
from scoring.results import Alignment, Result

MOST_COLUMNS = 12  # that `word_aux` may list; sclite writes up to six
LONGEST_WORD = 1000  # characters

_TAG = re.compile(r"^[ \t]*<(/?)(SYSTEM|SPEAKER|PATH|LABEL|CATEGORY)\b(.*)>[ \t]*$", re.MULTILINE)
_QUOTED = rf'(?:"(.{{0,{LONGEST_WORD}}}?)"(?=[,:\n]|$))?'


@dataclass(frozen=True)
class Run:
    """A result, and how sclite came by it."""

    result: Result
    reference_file: str = ""
    hypothesis_file: str = ""
    fragments: bool = False
    optional: bool = False
    case_sensitive: bool = False

    def columns(self) -> list[str]:
        """What is known of each word besides its spelling, by sclite's names."""
        turns = self.result.turns
        sides = {"r": [t.reference_words for t in turns], "h": [t.hypothesis_words for t in turns]}
        timed = [side for side, by_turn in sides.items() if any(words is not None for words in by_turn)]
        sure = [side for side in timed if any(map(_has_confidence, sides[side]))]
        return [f"{side}_t1+t2" for side in timed] + [f"{side}_conf" for side in sure]


def _has_confidence(words: Iterable[Word | None] | None) -> bool:
    return any(word and word.confidence is not None for word in words or ())


def column_words(turn: Alignment, column: str) -> list[Word | None]:
    """The words behind one of `Run.columns`, None where that side has none. A left-out optional word is all zeros."""
    words, absent = (turn.reference_words, "I") if column[0] == "r" else (turn.hypothesis_words, "D")
    steps = zip(turn.edits, words or [None] * len(turn.edits), strict=True)
    return [None if edit == absent else word or Word("", "", 0, 0, "") for edit, word in steps]


def _tag(name: str, /, **attributes: object) -> str:
    given = "".join(f' {key}="{value}"' for key, value in attributes.items() if value is not None)
    return f"<{name}{given}>\n"


def _quoted(word: str) -> str:
    return f'"{retag(word) if ";" in word or isinstance(word, Tagged) else word}"'


def _value(word: Word | None, column: str) -> str:
    if word is None:
        return ""
    return f"{word.confidence or 0:f}" if column.endswith("conf") else f"{word.start:.3f}+{word.end:.3f}"


def _path(run: Run, turn: Alignment, sequence: int, columns: list[str], separators: str) -> str:
    fields: list[Iterable[str]] = [turn.edits]
    for words, absent in ((turn.reference, "I"), (turn.hypothesis, "D")):
        fields.append(["" if edit == absent else _quoted(w) for edit, w in zip(turn.edits, words, strict=True)])
    fields += [[_value(word, column) for word in column_words(turn, column)] for column in columns]
    head = _tag(
        "PATH",
        id=f"({turn.id})",
        word_cnt=len(turn.edits),
        labels=f"<{','.join(turn.labels)}>" if turn.labels else None,
        file=turn.recording or None,
        channel=turn.channel or None,
        sequence=sequence,
        R_T1=None if turn.start is None else f"{turn.start:.3f}",
        R_T2=None if turn.end is None else f"{turn.end:.3f}",
        char_align=1 if run.result.unit == "character" else None,
        case_sense=1 if run.case_sensitive else None,
        word_aux=",".join(columns) or None,
    )
    return head + separators[0].join(map(separators[1].join, zip(*fields, strict=True))) + "\n</PATH>\n"


def _system(run: Run, separators: str) -> Iterator[str]:
    result, columns = run.result, run.columns()
    files = {"ref_fname": run.reference_file, "hyp_fname": run.hypothesis_file, "creation_date": "", "format": "2.4"}
    flags = {"frag_corr": str(run.fragments).upper(), "opt_del": str(run.optional).upper(), "weight_ali": "FALSE"}
    yield _tag("SYSTEM", title=result.name, **files, **flags, weight_filename="")
    for label in result.labels:
        yield _tag("LABEL", id=label.id, title=label.heading, desc=label.description) + "</LABEL>\n"
    for category in result.categories:
        yield _tag("CATEGORY", id=category.id, title=category.title, desc=category.description) + "</CATEGORY>\n"
    sequence = {turn.id: n for n, turn in enumerate(result.turns)}
    for speaker, turns in result.speakers.items():
        yield _tag("SPEAKER", id=speaker)
        yield from (_path(run, turn, sequence[turn.id], columns, separators) for turn in turns)
        yield "</SPEAKER>\n"
    yield "</SYSTEM>\n"


def format_sgml(runs: Iterable[Run], field_a_line: bool = False) -> str:
    """`field_a_line` gives sclite's nl.sgml."""
    return "".join(part for run in runs for part in _system(run, "\n\n" if field_a_line else ":,"))


def write_sgml(path: StrPath, runs: Iterable[Run]) -> None:
    write_text(path, format_sgml(runs))


def _steps(body: str, columns: int, path: StrPath | None, line: int) -> Iterator[tuple[str, ...]]:
    pattern = re.compile(rf"([CSDI])[,\n]{_QUOTED}[,\n]?{_QUOTED}" + r"[,\n]?([^,:\n]*+)" * columns + r"(?:[:\n]|$)")
    position = 0
    while position < len(body):
        step = pattern.match(body, position)
        if step is None or (step[2] is None) != (step[1] == "I") or (step[3] is None) != (step[1] == "D"):
            cause = f'expected a step such as S,"said","heard", not {body[position : position + 30]!r}'
            raise InputError(cause, path, line + body.count("\n", 0, position))
        yield step.groups("")
        position = step.end()


def _turn(given: dict[str, str], speaker: str, body: str, path: StrPath | None, line: int) -> Alignment:
    columns = list(filter(None, given.get("word_aux", "").split(",")))
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"word_aux is past the limit of {MOST_COLUMNS} columns", path, line)
    if ("R_T1" in given) != ("R_T2" in given):
        raise InputError("a <PATH> needs both R_T1 and R_T2, or neither", path, line)
    steps = list(_steps(body.strip(), len(columns), path, line + 1))
    place = given.get("file", ""), given.get("channel", "")

    def word(step: tuple[str, ...], side: str) -> Word | None:
        text, values = step[1 + (side == "h")], dict(zip(columns, step[3:], strict=True))
        if not text:
            return None
        start, end = (number(time, "time", path, line) for time in values[f"{side}_t1+t2"].partition("+")[::2])
        confidence = number(values[f"{side}_conf"], "confidence", path, line) if f"{side}_conf" in values else None
        return Word(*place, start, end - start, untag(text), confidence)

    start, end = (number(given[key], "time", path, line) if key in given else None for key in ("R_T1", "R_T2"))
    labels = tuple(filter(None, given.get("labels", "").strip("<>").split(",")))
    said, heard = ([untag(step[n]) for step in steps] for n in (1, 2))
    timed = ([word(step, side) for step in steps] if f"{side}_t1+t2" in columns else None for side in "rh")
    name = given.get("id", "").removeprefix("(").removesuffix(")")
    return Alignment(name, speaker, *place, start, end, labels, "".join(step[0] for step in steps), said, heard, *timed)


def parse_sgml(text: str, path: StrPath | None = None) -> list[Run]:
    runs: list[Run] = []
    run: Run | None = None
    turns: list[tuple[float, Alignment]] = []
    speaker, line, tags = "", 1, list(_TAG.finditer(text))
    for n, tag in enumerate(tags):
        line += text.count("\n", tags[n - 1].start() if n else 0, tag.start())
        name, given = tag[1] + tag[2], dict(re.findall(r'\b(\w+)="([^"]*)"', tag[3]))
        described = given.get("id", ""), given.get("title", ""), given.get("desc", "")
        if (name == "SYSTEM") != (run is None):
            raise InputError(f"<{name}> is out of place: a <SYSTEM> or a </SYSTEM> is missing", path, line)
        if run is None:
            flags = (given.get(flag) == "TRUE" for flag in ("frag_corr", "opt_del"))
            files = given.get("ref_fname", ""), given.get("hyp_fname", "")
            run, turns = Run(Result([], described[1]), *files, *flags), []
        elif name == "SPEAKER":
            speaker = described[0]
        elif name == "LABEL":
            run.result.labels.append(Label(*described))
        elif name == "CATEGORY":
            run.result.categories.append(Category(*described))
        elif name == "PATH":
            if n + 1 == len(tags) or tags[n + 1].group(1, 2) != ("/", "PATH"):
                raise InputError("<PATH> has no </PATH>", path, line)
            turn = _turn(given, speaker, text[tag.end() : tags[n + 1].start()], path, line)
            turns.append((number(given.get("sequence", "0"), "sequence", path, line), turn))
            result = replace(run.result, unit="character") if "char_align" in given else run.result
            run = replace(run, result=result, case_sensitive="case_sense" in given)
        elif name == "/SYSTEM":
            run.result.turns.extend(turn for _, turn in sorted(turns, key=lambda numbered: numbered[0]))
            runs.append(run)
            run = None
    if run is not None or not runs:
        raise InputError("expected sclite's SGML, from <SYSTEM> to </SYSTEM>", path, line)
    return runs


def read_sgml(path: StrPath) -> list[Run]:
    """Each system in the file."""
    return parse_sgml(read_text(path), path)
