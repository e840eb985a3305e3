"""sclite's listings: the alignments (`pra`, and `prf` with times) and the lists of errors (`dtl`)."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import compress, count, pairwise
from operator import ne

from scoring.files import encoded
from scoring.formats.sgml import Run, column_words
from scoring.nist.tables import percent
from scoring.results import Alignment, Result, half_up

_TIME_WIDTH = 7


class AlignmentLines:
    """Lays out alignments. As in sclite, errors are in upper case and widths are counted in bytes."""

    def __init__(self, run: Run, upper: Callable[[str], str], encoding: str, line_width: int, full: bool) -> None:
        self.run, self.line_width, self.full = run, line_width, full
        self.columns = run.columns() if full else []
        self._least = _TIME_WIDTH if self.columns else 0
        self._size = size = cache(lambda text: len(encoded(text, encoding, any_bytes=True)))
        self._blank = cache(lambda text: " " * size(text))
        self._upper = cache(str if run.case_sensitive else upper)

    def _cells(self, turn: Alignment) -> tuple[list[str], list[str], list[str]]:
        """The REF, HYP and Eval rows. A word that both sides share needs no padding, and most do."""
        said, heard, edits = list(turn.reference), list(turn.hypothesis), list(map(self._blank, turn.reference))
        size, upper = self._size, self._upper
        differing = compress(count(), map(ne, turn.reference, turn.hypothesis, strict=True))
        for n in range(len(said)) if self._least else differing:  # the others need no padding
            edit, ref, hyp = turn.edits[n], said[n], heard[n]
            width = max(size(ref), size(hyp), self._least)
            if edit != "C":
                ref, hyp = upper(ref) or "*" * size(hyp), upper(hyp) or "*" * size(ref)
            said[n], heard[n] = ref + " " * (width - size(ref)), hyp + " " * (width - size(hyp))
            edits[n] = edit.strip("C").ljust(width)
        return said, heard, edits

    def _heading(self, turn: Alignment) -> Iterator[str]:
        yield f"id: ({turn.id})\n"
        if turn.labels:
            yield f"Labels: <{','.join(turn.labels)}>\n"
        if turn.recording:
            yield f"File: {turn.recording}\nChannel: {turn.channel}\n"
        yield "Scores: (#C #S #D #I) {} {} {} {}\n".format(*map(turn.edits.count, "CSDI"))
        attributes = "Character_align " if self.full and self.run.result.unit == "character" else ""
        if self.run.case_sensitive:
            attributes += "Case_sensitve "  # sic
        if attributes:
            yield f"Attributes: {attributes}\n"
        if self.full and turn.start is not None:
            yield f"Ref times: t1= {turn.start:.2f} t2= {turn.end:.2f}\n"

    def _figures(self, turn: Alignment, side: str, widths: list[int]) -> Iterator[tuple[str, list[str]]]:
        for column in (column for column in self.columns if column[0] == side):
            words = column_words(turn, column)
            if column.endswith("conf"):
                rows = {"RCNF" if side == "r" else "CONF": [w and f"{w.confidence or 0:.4f}" for w in words]}
            else:
                rows = {f"{side.upper()}_T1": [w and f"{w.start:.2f}" for w in words]}
                rows[f"{side.upper()}_T2"] = [w and f"{w.end:.2f}" for w in words]
            for name, cells in rows.items():
                yield name, [(cell or "").ljust(width) for cell, width in zip(cells, widths, strict=True)]

    def _line_ends(self, widths: list[int]) -> Iterator[int]:
        first = 0
        while first < len(widths):
            stop, length = first, 9 if first else 6
            while stop < len(widths) and length < self.line_width:
                length += widths[stop] + 1
                stop += 1
            first = stop if stop == len(widths) else max(stop - 1, first + 1)
            yield first

    def turn(self, turn: Alignment) -> str:
        parts = list(self._heading(turn))
        said, heard, edits = self._cells(turn)
        if edits and not self.columns and len(marks := " ".join(edits)) + 7 < self.line_width:
            return f"{''.join(parts)}REF:  {' '.join(said)} \nHYP:  {' '.join(heard)} \nEval: {marks} \n\n"
        widths = list(map(len, edits))
        rows = [("REF", said), *self._figures(turn, "r", widths), ("HYP", heard), *self._figures(turn, "h", widths)]
        for first, stop in pairwise([0, *self._line_ends(widths)]):
            gap, continued = ("\n", ">> ") if first else ("", "")
            parts.append(gap)
            for name, cells in (*rows, ("Eval", edits)):
                parts.append(f"{continued}{name + ':':<6}{' '.join(cells[first:stop])} \n")
        return "".join(parts) + "\n"


def _speaker_list(result: Result) -> str:
    return "Speakers: \n" + "".join(f"   {n:2}:  {name}\n" for n, name in enumerate(result.speakers)) + "\n"


def _title(result: Result) -> str:
    return f"\n\n\t\tDUMP OF SYSTEM ALIGNMENT STRUCTURE\n\nSystem name:   {result.name}\n"


def by_speaker(lines: AlignmentLines) -> str:
    """The `pra` report."""
    result = lines.run.result
    parts = [_title(result), "\n", _speaker_list(result)]
    for n, (name, turns) in enumerate(result.speakers.items()):
        parts += [f"Speaker sentences{n:4}:  {name}   #utts: {len(turns)}\n", *map(lines.turn, turns)]
    return "".join(parts) + "\n"


def in_order(lines: AlignmentLines) -> str:
    """The `prf` report."""
    run, result = lines.run, lines.run.result
    parts = ["NIST_TEXT_ALIGNMENT\nVERSION 0.1\n", _title(result)]
    parts += [f"Ref file:      {run.reference_file}\nHyp file:      {run.hypothesis_file}\n"]
    if run.fragments:
        parts.append("Fragment Correct Flag Set\n")
    if run.optional:
        parts.append("Optionally Deletable Flag Set\n")
    parts += [f"\nSpeaker Count: {len(result.speakers)}\n", _speaker_list(result)]
    declared = [("Category", c.id, c.title, c.description) for c in result.categories]
    declared += [("Label", label.id, label.heading, label.description) for label in result.labels]
    if declared:
        parts.append("Utterance Label definitions:\n")
    parts += ['    {}: id: "{}" title: "{}" description: "{}"\n'.format(*fields) for fields in declared]
    parts.append("\n")
    numbers, done = {name: n for n, name in enumerate(result.speakers)}, Counter[str]()
    for turn in result.turns:
        name = turn.speaker
        place = f"utt# {done[name]} of {len(result.speakers[name])}"
        parts += [f"Speaker sentences{numbers[name]:4}:  {name}   {place}\n", lines.turn(turn)]
        done[name] += 1
    return "".join(parts) + "\n"


def _share(part: int, whole: int) -> str:
    return f"{half_up(percent(part, whole), 1):5.1f}%   ({part:4})" if whole else f"UNDEF%   ({part:4})"


def _ranking(title: str, counts: Counter[str], encoding: str) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], encoded(item[0], encoding, any_bytes=True)))
    heading = f"\n{title:<33}Total                 ({len(ranked)})\n{'':33}With >=  1 occurrences ({len(ranked)})\n\n"
    rows = "".join(f"{rank:4}: {n:4}  ->  {text}\n" for rank, (text, n) in enumerate(ranked, 1))
    return f"{heading}{rows}     -------\n     {counts.total():5}\n\n\n"


def details(result: Result, encoding: str) -> str:
    """The `dtl` report."""
    total = result.total
    with_s, with_d, with_i = (_share(sum(e in turn.edits for turn in result.turns), total.turns) for e in "SDI")
    accuracy = f"{half_up(100 - percent(total.errors, total.words), 1):5.1f}" if total.words else "UNDEF"
    pairs, inserted, deleted, replaced, intruding = (Counter[str]() for _ in range(5))
    for (said, heard), n in result.confusions.items():
        if said and heard:
            pairs[f"{said} ==> {heard}"] += n
            replaced[said] += n
            intruding[heard] += n
        else:
            (deleted if said else inserted)[said or heard] += n
    return f"""\
DETAILED OVERALL REPORT FOR THE SYSTEM: {result.name}

SENTENCE RECOGNITION PERFORMANCE

 sentences                                        {total.turns:4}
 with errors                            {_share(total.wrong_turns, total.turns)}

   with substitutions                   {with_s}
   with deletions                       {with_d}
   with insertions                      {with_i}


WORD RECOGNITION PERFORMANCE

Percent Total Error       =  {_share(total.errors, total.words)}

Percent Correct           =  {_share(total.correct, total.words)}

Percent Substitution      =  {_share(total.substituted, total.words)}
Percent Deletions         =  {_share(total.deleted, total.words)}
Percent Insertions        =  {_share(total.inserted, total.words)}
Percent Word Accuracy     =  {accuracy}%


Ref. words                =           ({total.words:4})
Hyp. words                =           ({total.words - total.deleted + total.inserted:4})
Aligned words             =           ({total.words + total.inserted:4})
{_ranking("CONFUSION PAIRS", pairs, encoding)}\
{_ranking("INSERTIONS", inserted, encoding)}\
{_ranking("DELETIONS", deleted, encoding)}\
{_ranking("SUBSTITUTIONS", replaced, encoding)}\
* NOTE: The 'Substitution' words are those reference words
        for which the recognizer supplied an incorrect word.

{_ranking("FALSELY RECOGNIZED", intruding, encoding)}\
* NOTE: The 'Falsely Recognized' words are those hypothesis words
        which the recognizer incorrectly substituted for a reference word.

"""
