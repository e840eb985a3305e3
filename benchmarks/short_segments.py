"""Whether unsupervised adaptation harms very short segments, each of which it hears alone.

    python -m benchmarks.short_segments CORPUS [--system S] [--seconds 2] [--glm RULES] [--set KEY=VALUE...]

The corpus's turns are cut between their words, by forced alignment, and each piece is given a speaker of its own.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from recipes.aligning import align
from recipes.engine.workers import Workers
from recipes.experiments.running import ablate
from recognizer.data.corpus import REFERENCE, read_corpus
from scoring.formats.stm import write_stm


def pieces(turn, words, seconds):
    """Runs of the turn's words that last at least so long, meeting halfway between words."""
    start, run = max(turn.start, words[0].start - 0.2), []
    for word, following in zip(words, [*words[1:], None], strict=True):
        run.append(word.text)
        end = min((word.end + following.start) / 2 if following else turn.end, word.end + 0.2)
        if end - start >= seconds:
            yield replace(turn, start=start, end=end, text=" ".join(run), speaker=f"{turn.speaker}-{start:.2f}")
            start, run = max(end, following.start - 0.2) if following else end, []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--system", default="classic")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--glm", default="english")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    corpus, aligned, cut = (
        read_corpus(arguments.corpus),
        align(arguments.corpus, arguments.system, as_given=True).words,
        [],
    )
    for turn in corpus.spoken_turns:
        if own := [
            word for word in aligned if word.recording == turn.recording and turn.start <= word.start < turn.end
        ]:
            cut += pieces(turn, own, arguments.seconds)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_stm(folder / REFERENCE, replace(corpus.reference, turns=cut))
        for path in corpus.audio.values():
            (folder / path.name).write_bytes(path.read_bytes())
        settings = [f"system={arguments.system}", f"glm={arguments.glm}", "turns=given", *arguments.set]
        settings += ["adaptation.mllr=false", "sweep.adaptation.mllr=[true]"]
        print(f"{len(cut)} segments of {sum(turn.end - turn.start for turn in cut) / len(cut):.1f} s on average")
        print(ablate("classic", folder, folder / "run", settings, workers=Workers(), report=False).summary)


if __name__ == "__main__":
    main()
