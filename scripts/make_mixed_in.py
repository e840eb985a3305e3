"""Make the language model that classic and tandem mix into the seed's, and pronounce the words that it adds.

    python scripts/make_mixed_in.py OUT TEXT=WEIGHT ...

A word of the texts joins the seed's vocabulary if the dictionary has it, or if it is common. The folder OUT gets
`mixed-in.arpa.xz`, and `variants.txt`: classic's, with a guess for each word that the dictionary lacks.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import lm
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recipes.systems import load_system
from recognizer.words.lexicon import format_lexicon

NGRAMS = 1_200_000
LONG_TEXT = 5_000_000  # words; pruning would keep next to none of the trigrams that such a text has once
FEWEST_UNLISTED = 3  # occurrences of a word that the dictionary lacks; rarer ones are often misprints
PLAIN = re.compile(r"(?=.*[aeiouy])[a-z]{3,}('s)?")

out, *arguments = sys.argv[1:]
weights = {text: float(weight) for text, _, weight in (argument.rpartition("=") for argument in arguments)}
classic = load_system("classic").models
dictionary = pronouncing.Dictionary.of(classic, acoustic_model(classic.acoustic).phones)
listed = pronouncing.listed(dictionary)
by_text = {text: lm.count_words([text]) for text in weights}
counts = sum(map(Counter, by_text.values()), Counter())
unlisted = sorted(w for w, n in counts.items() if w not in listed and n >= FEWEST_UNLISTED and PLAIN.fullmatch(w))
_, guessed = pronouncing.pronunciations(dictionary, unlisted)
vocabulary = {*lm.load("seed").words, *(listed.keys() & counts.keys()), *guessed}

parts = []
for text in weights:
    is_long = sum(by_text[text].values()) > LONG_TEXT
    parts.append(lm.train(text, lm.Training(order=3, vocabulary=vocabulary, cutoffs=(0, 1) if is_long else ())))
lm.save(lm.prune(lm.mix(parts, list(weights.values())), size=NGRAMS), Path(out, "mixed-in.arpa.xz"))
Path(out, "variants.txt").write_text(classic.variants.read_text() + format_lexicon(guessed, dictionary.phones))
