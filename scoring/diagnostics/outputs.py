"""A diagnosis as text, JSON and CSV."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import fill
from typing import Any

from scoring.diagnostics.analysis import Diagnosis
from scoring.diagnostics.findings import findings, glossary
from scoring.diagnostics.rows import PhoneFacts, PhoneScore, SpeakerFacts, TurnFacts, WordFacts, WordScore
from scoring.diagnostics.trees import Node, Tree
from scoring.files import StrPath, replacing, write_text
from scoring.guard import guarded, will_write_in
from scoring.report import aligned_table, first_few, percent
from scoring.results import Counts
from scoring.unrecorded import DIAGNOSIS_FILES

JSON_VERSION = 1
_LINE = 110  # columns
_FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that begins so


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 4) + 0.0
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA) else value
    return int(value) if isinstance(value, bool) else value


def _write_csv(path: Path, head: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(head)
        writer.writerows(map(_cell, row) for row in rows)


def _both(fields: Sequence[str]) -> list[str]:
    return [f"{side}_{name}" for name in fields for side in ("ref", "hyp")]


def _interleaved(ref: Sequence[object] | None, hyp: Sequence[object] | None) -> Iterator[object]:
    blank = [None] * len(ref or hyp or ())
    return (value for pair in zip(ref or blank, hyp or blank, strict=True) for value in pair)


@guarded()
def write_files(folder: StrPath, diagnosis: Diagnosis) -> None:
    """The word list, the phone list and the confusion matrices as CSV, and the rest as JSON and text."""
    folder = Path(folder)
    will_write_in(folder, (name for name in DIAGNOSIS_FILES if name != "report.html"), "diagnose")
    _write_csv(
        folder / "words.csv",
        [*TurnFacts._fields, *_both(WordFacts._fields), *WordScore._fields, *SpeakerFacts._fields],
        ((*row.turn, *_interleaved(row.ref, row.hyp), *row.score, *row.speaker) for row in diagnosis.words),
    )
    context = ["turn", "step", "speaker", "condition", "ref_word", "hyp_word", "word_error"]
    _write_csv(
        folder / "phones.csv",
        [*context, *_both(PhoneFacts._fields), *PhoneScore._fields],
        (
            (
                *(word.turn.turn, word.score.step, word.speaker.speaker, word.turn.condition),
                *(word.ref and word.ref.word, word.hyp and word.hyp.word, word.score.error),
                *_interleaved(ref, hyp),
                *score,
            )
            for word, ref, hyp, score in diagnosis.phones
        ),
    )
    for name, (said, heard, counts) in diagnosis.confusions.items():
        rows = ([label, *row] for label, row in zip([*said, "inserted"], counts.tolist(), strict=True))
        _write_csv(folder / f"{name}_confusions.csv", ["said", *heard, "deleted"], rows)
    write_text(folder / "diagnosis.json", json.dumps(as_json(diagnosis), ensure_ascii=False, indent=1) + "\n")
    write_text(folder / "summary.txt", as_text(diagnosis))


def as_json(diagnosis: Diagnosis) -> dict[str, Any]:
    """All but the lists and the matrices. Rates are fractions."""

    def counts(total: Counts) -> dict[str, Any]:
        return {"rate": total.rate} | {name: n for name, n in asdict(total).items() if "turns" not in name}

    def node(branch: Node) -> dict[str, Any]:
        return branch._asdict() | {"branches": list(map(node, branch.branches))}

    def tree(grown: Tree) -> dict[str, Any]:
        return grown._asdict() | {"root": grown.root and node(grown.root), "factors": dict(grown.factors)}

    return {
        "version": JSON_VERSION,
        "findings": findings(diagnosis),
        "sources": diagnosis.sources,
        "empty": diagnosis.empty,
        "words": counts(diagnosis.result.total),
        "words_by_time": counts(diagnosis.word_total),
        "phones": counts(diagnosis.phone_total),
        "factors": {title: {b.name: counts(b.counts) for b in bands} for title, bands in diagnosis.factors.items()},
        "trees": list(map(tree, diagnosis.trees)),
        "full_trees": list(map(tree, diagnosis.full_trees)),
    }


def _trees(title: str, trees: Iterable[Tree]) -> str:
    rows = [["Tree", "Leading factors", "Accuracy", "Base rate", "AUC"]]
    for tree in trees:
        factors = ", ".join(name for name, _ in tree.factors) or ("none" if tree.root else "too few words")
        area = "-" if tree.auc is None else f"{tree.auc:.2f}"
        rows.append([tree.question, factors, percent(tree.accuracy), percent(tree.base_rate), area])
    return f"{title}\n{aligned_table(rows, left=2)}"


def as_text(diagnosis: Diagnosis) -> str:
    """What `hub4 diagnose` prints."""
    notes = [f"{name}: {source}" for name, source in diagnosis.sources.items()]
    notes += [f"Left empty, as {reason}: {', '.join(columns)}" for reason, columns in diagnosis.empty.items()]
    if missing := diagnosis.result.missing:
        notes.append(f"Not in the hypothesis, so counted as deleted: {first_few(missing)}")
    totals = {"Words": diagnosis.result.total, "Words, by time": diagnosis.word_total, "Phones": diagnosis.phone_total}
    rates = [
        [name, *map(str, (c.words, c.substituted, c.deleted, c.inserted)), percent(c.rate)]
        for name, c in totals.items()
    ]
    risks = []
    for tree, fate in zip(diagnosis.trees, ("substituted", "deleted"), strict=False):
        if tree.root and tree.root.branches:
            test, words, rate, _ = tree.root.branches[0]
            share = f"{percent(rate)}% of {words} words, against {percent(tree.root.rate)}% of all"
            risks.append(f"Most often {fate}: {test} ({share})")
    confused = [f"{said} -> {heard} {times}" for said, heard, times, _ in diagnosis.confusions["phone"].commonest(8)]
    blocks = [
        "\n".join(fill(f"- {sentence}", _LINE, subsequent_indent="  ") for sentence in findings(diagnosis)),
        aligned_table([["", "Count", "Sub", "Del", "Ins", "Err%"], *rates]),
        _trees("From the word, its sound and its speaker (cross-validated)", diagnosis.trees),
        "\n".join(risks),
        _trees("With the errors of its phones and neighbours too", diagnosis.full_trees),
        f"Phones most confused: {', '.join(confused) or 'none'}",
        aligned_table(list(glossary(diagnosis).items()), left=2),
        "\n".join(notes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
