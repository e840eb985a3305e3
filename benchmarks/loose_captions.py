"""Whether a test set that is prepared from bad captions gives the error rates of the true reference.

    python -m benchmarks.loose_captions CORPUS HYPOTHESIS.ctm...

Each recording's transcript becomes captions that start 4 s late and drift later, and that lack a minute and one caption
in thirty. The true reference leaves the same words unscored, and gives the prepared turns their conditions.
"""

import argparse
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import hub4
from recognizer.data.corpus import read_corpus
from recognizer.data.readers.annotations import excluded
from scoring.formats.stm import Turn, write_stm
from scoring.labels import FOCUS_CONDITIONS, condition_of
lazy from recipes.aligning import AlignedTurn

WORDS, LAG, DRIFT, LOST = 7, 4.0, 0.01, 1 / 30  # of a caption; seconds; seconds a second; the share of captions
LOST_MINUTE = (300, 360)


class Caption(NamedTuple):
    turn: Turn
    start: float
    end: float
    text: str
    is_lost: bool


def captions_of(turns: Iterable[AlignedTurn], seed: int) -> Iterator[Caption]:
    rng = random.Random(seed)
    for done in turns:
        for words in batched(done.words, WORDS, strict=False):
            is_lost = rng.random() < LOST or LOST_MINUTE[0] < words[0].start < LOST_MINUTE[1]
            yield Caption(done.turn, words[0].start, words[-1].end, " ".join(word.text for word in words), is_lost)


def clock(time: float) -> str:
    minutes, seconds = divmod(LAG + (1 + DRIFT) * time, 60)
    return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def true_turns(captions: Sequence[Caption]) -> Iterator[Turn]:
    for turn, group in groupby(captions, lambda caption: caption.turn):
        runs, start = [list(run) for _, run in groupby(group, lambda caption: caption.is_lost)], turn.start
        for run, following in zip(runs, [*runs[1:], None], strict=True):
            end = (run[-1].end + following[0].start) / 2 if following else turn.end
            kept = replace(turn, start=start, end=end, text=" ".join(caption.text for caption in run))
            yield excluded(turn.recording, turn.channel, start, end) if run[0].is_lost else kept
            start = end


def write_captions(folder: Path, captions: Sequence[Caption]) -> None:
    for recording, cues in groupby((cue for cue in captions if not cue.is_lost), lambda cue: cue.turn.recording):
        text = "".join(f"{clock(cue.start)} --> {clock(cue.end)}\n{cue.text}\n\n" for cue in cues)
        (folder / f"{recording}.vtt").write_text(f"WEBVTT\n\n{text}", encoding="utf-8")


def truly_labelled(prepared: Turn, truth: Sequence[Turn]) -> Turn:
    """With the condition of the true turn that shares most of its time."""
    turns = (turn for turn in truth if turn.recording == prepared.recording)
    most = max(turns, key=lambda turn: min(turn.end, prepared.end) - max(turn.start, prepared.start))
    return replace(prepared, labels=(condition_of(most) or "GAP",)) if prepared.text else prepared


def compare(folder: Path, hypothesis: Path) -> None:
    print(f"\n{hypothesis.name}: errors / words, on the true reference and the prepared one")
    results = [hub4.score(folder / stm, hypothesis) for stm in ("true.stm", "prepared.stm")]
    for condition in (*FOCUS_CONDITIONS, "All"):
        counts = [result.total if condition == "All" else result.by_label.get(condition) for result in results]
        print(condition, *(f"{n.errors}/{n.words} {n.rate:.1%}" if n and n.words else "-" for n in counts), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("hypotheses", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="chooses the captions that are lost")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--keep", type=Path, help="a new folder for the captions and the two references")
    arguments = parser.parse_args()
    truth = read_corpus(arguments.corpus).reference.turns
    with TemporaryDirectory() as scratch, hub4.Workers(arguments.jobs) as workers:
        (folder := arguments.keep or Path(scratch, "captions")).mkdir()
        captions = list(captions_of(hub4.align(arguments.corpus, as_given=True, workers=workers).turns, arguments.seed))
        write_captions(folder, captions)
        print(summary := hub4.prepare("vtt", folder, Path(scratch, "corpus"), audio=arguments.corpus, workers=workers))
        write_stm(folder / "prepared.stm", [truly_labelled(turn, truth) for turn in summary.turns])
        write_stm(folder / "true.stm", [*true_turns(captions), *(turn for turn in truth if not turn.text)])
        for hypothesis in arguments.hypotheses:
            compare(folder, hypothesis)


if __name__ == "__main__":
    main()
