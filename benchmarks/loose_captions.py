"""Whether a test set that is prepared from bad captions gives the error rates of the true reference.

    python -m benchmarks.loose_captions CORPUS RECORDING HYPOTHESIS.ctm...

The recording's transcript becomes captions that start 4 s late and drift later, and that lack a minute and one caption
in thirty. The true reference leaves the same words unscored, and gives the prepared turns their conditions.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import hub4
from recognizer.data.corpus import read_corpus
from recognizer.data.readers.annotations import excluded
from scoring.formats.ctm import read_ctm, write_ctm
from scoring.formats.stm import Turn, write_stm
from scoring.labels import FOCUS_CONDITIONS, condition_of

WORDS, LAG, DRIFT, LOST = 7, 4.0, 0.01, 1 / 30  # of a caption; seconds; seconds a second; the share of captions
LOST_MINUTE = (300, 360)


class Caption(NamedTuple):
    turn: Turn
    start: float
    end: float
    text: str
    is_lost: bool


def captions_of(corpus: Path, recording: str) -> Iterator[Caption]:
    whole, rng = read_corpus(corpus), random.Random(0)
    turns = [turn for turn in whole.spoken_turns if turn.recording == recording]
    for done in hub4.align(replace(whole, reference=replace(whole.reference, turns=turns)), as_given=True).turns:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recording")
    parser.add_argument("hypotheses", nargs="+", type=Path)
    arguments = parser.parse_args()
    name, corpus = arguments.recording, read_corpus(arguments.corpus)
    captions = list(captions_of(arguments.corpus, name))
    turns = [turn for turn in corpus.reference.turns if turn.recording == name]

    def truly_labelled(prepared: Turn) -> Turn:
        most = max(turns, key=lambda turn: min(turn.end, prepared.end) - max(turn.start, prepared.start))
        return replace(prepared, labels=(condition_of(most) or "GAP",)) if prepared.text else prepared

    with TemporaryDirectory() as scratch:
        folder, shown = Path(scratch), (caption for caption in captions if not caption.is_lost)
        text = "".join(f"{clock(cue.start)} --> {clock(cue.end)}\n{cue.text}\n\n" for cue in shown)
        (folder / f"{name}.vtt").write_text(f"WEBVTT\n\n{text}", encoding="utf-8")
        print(
            summary := hub4.prepare("vtt", folder / f"{name}.vtt", folder / "corpus", audio=corpus.audio[name].parent)
        )
        write_stm(folder / "prepared.stm", map(truly_labelled, summary.turns))
        write_stm(folder / "true.stm", [*true_turns(captions), *(turn for turn in turns if not turn.text)])
        for hypothesis in arguments.hypotheses:
            write_ctm(folder / "words.ctm", [word for word in read_ctm(hypothesis) if word.recording == name])
            print(f"\n{hypothesis.name}: errors / words, on the true reference and the prepared one")
            results = [hub4.score(folder / stm, folder / "words.ctm") for stm in ("true.stm", "prepared.stm")]
            for condition in ("All", *FOCUS_CONDITIONS):
                counts = [result.by_label.get(condition, result.total) for result in results]
                print(condition, *(f"{count.errors}/{count.words} {count.rate:.1%}" for count in counts), sep="\t")


if __name__ == "__main__":
    main()
