"""Make the base of the language model that classic and tandem mix into the seed's.

    python scripts/make_mixed_in.py TRANSCRIPTS.stm ADDRESSES.txt BRIEFINGS.txt OUT.arpa.xz

Half of it is the acoustic training transcripts, and a quarter each is the two texts, cut to the seed's vocabulary.
"""

import sys

import lm

transcripts, addresses, briefings, out = sys.argv[1:]
vocabulary = lm.load("seed").words
parts = [
    lm.train(transcripts, lm.Training(order=3)),
    lm.train(addresses, lm.Training(order=3, vocabulary=vocabulary, cutoffs=(0, 1))),
    lm.train(briefings, lm.Training(order=3, vocabulary=vocabulary, cutoffs=(1, 2))),
]
lm.save(lm.prune(lm.mix(parts, [0.5, 0.25, 0.25]), size=420_000), out)
