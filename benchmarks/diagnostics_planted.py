"""Plant errors in a corpus's own words by a known rule, and see whether a diagnosis finds the rule.

    python -m benchmarks.diagnostics_planted CORPUS OUT

Words of up to 0.12 s are deleted. Where the lexicon has a word that differs only by Z for S, that word is heard.
"""

import sys
import time
from pathlib import Path

from recipes.aligning import align
from recipes.diagnosing import diagnose
from recipes.models.pronouncing import lexicon_path
from recognizer.words.lexicon import entries
from scoring.diagnostics import as_text
from scoring.formats.ctm import write_ctm


def main(corpus: str, out: str) -> None:
    spelling = {" ".join(phones): word for _, word, _, phones in entries(lexicon_path("seed")) if word.isalpha()}
    heard = []
    for turn in align(corpus, as_given=True).turns:
        for word, phones in zip(turn.words, turn.phones, strict=True):
            names = [phone.text for phone in phones]
            voiced = " ".join("Z" if name == "S" else name for name in names)
            if word.duration <= 0.12:
                continue
            heard.append(word._replace(text=spelling.get(voiced, word.text)) if "S" in names else word)
    write_ctm(Path(out, "planted.ctm"), heard)
    began = time.process_time()
    print(as_text(diagnose(corpus, Path(out, "planted.ctm"), out)))
    print(f"{time.process_time() - began:.0f} CPU s")


if __name__ == "__main__":
    main(*sys.argv[1:])
