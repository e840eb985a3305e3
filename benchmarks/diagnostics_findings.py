"""Run `hub4 diagnose` on several CTMs of one corpus, and print the findings side by side as Markdown.

python -m benchmarks.diagnostics_findings CORPUS OUT PocketSphinx=peer.ctm classic=ours.ctm
"""

import csv
import json
import sys
from pathlib import Path

from benchmarks.timing import HUB4, timed
from scoring.report import percent

FREQUENCY, DURATION = "Frequency (per million words)", "Duration (s)"


def findings(out: Path) -> dict[str, str]:
    found = json.loads((out / "diagnosis.json").read_text(encoding="utf-8"))
    rates = [percent(found[name]["rate"]) for name in ("words", "words_by_time", "phones")]
    rows = {"word error; paired by time; phone error (%)": "; ".join(rates)}
    for title, name, edit in ((FREQUENCY, "frequency", "substituted"), (DURATION, "duration", "deleted")):
        bands = list(found["factors"][title].values())
        shares = [band[edit] / (band["correct"] + band["substituted"] + band["deleted"]) for band in bands]
        rows[f"{edit} (%), from the lowest band of {name} to the highest"] = ", ".join(map(percent, shares))
    for kind, suffix in (("trees", ""), ("full_trees", ", knowing phone errors")):
        for tree in filter(lambda tree: tree["root"], found[kind]):
            figures = f"{percent(tree['accuracy'])} / {percent(tree['base_rate'])} / {tree['auc']:.2f}"
            rows[tree["question"] + suffix] = f"{', '.join(list(tree['factors'])[:3])}<br>{figures}"
    with (out / "phone_confusions.csv").open(encoding="utf-8") as file:
        (_, *heard, _), *matrix, _ = csv.reader(file)
    pairs = [(int(n), said, other) for said, *row in matrix for other, n in zip(heard, row, strict=False)]
    commonest = sorted((pair for pair in pairs if pair[1] != pair[2]), reverse=True)[:5]
    return rows | {"phones most confused": ", ".join(f"{said}→{other} {n}" for n, said, other in commonest)}


def main(corpus: str, out: str, *systems: str) -> None:
    columns = {}
    for name, ctm in (system.split("=", 1) for system in systems):
        cost = timed([*HUB4, "diagnose", corpus, ctm, "--out", Path(out, name)])
        columns[name] = findings(Path(out, name)) | {"CPU seconds (wall)": f"{cost.cpu:.0f} ({cost.wall:.0f})"}
    print("| |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        print(f"| {row} |", " | ".join(column.get(row, "") for column in columns.values()), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
