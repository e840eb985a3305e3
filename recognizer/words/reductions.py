"""Compound words such as `let_me`: their parts' pronunciations joined, and the reduced forms of fluent speech."""

from collections.abc import Sequence
from itertools import islice, product

from recognizer.words.lexicon import LONGEST, Lexicon, Variants

_MOST_VARIANTS = 8
# The first six follow Figure 2 of Gauvain et al. (1997), in CMU's phones.
_REDUCED = {
    "what did you": ["W AH T D IH D Y AH", "W AH D IH JH AH", "W AH JH AH"],
    "i don't know": ["AY D AH N OW", "AY D N OW"],
    "don't know": ["D AH N OW", "D OW N OW"],
    "let me": ["L EH M IY"],
    "let him": ["L EH T AH M", "L EH M"],
    "going to": ["G AH N AH", "G AO N AH"],
    "want to": ["W AA N AH"],
    "got to": ["G AA T AH"],
    "have to": ["HH AE F T AH"],
    "give me": ["G IH M IY"],
    "kind of": ["K AY N D AH"],
    "out of": ["AW T AH"],
    "did you": ["D IH JH UW", "D IH JH AH"],
}


def compound_variants(parts: Sequence[str], lexicon: Lexicon, phones: Sequence[str]) -> Variants:
    joined = islice(product(*(lexicon[part].items() for part in parts)), _MOST_VARIANTS)
    variants = {sum((said for said, _ in choice), ())[:LONGEST]: sum(p for _, p in choice) for choice in joined}
    for reduced in map(str.split, _REDUCED.get(" ".join(parts), ())):
        if set(reduced) <= set(phones):
            variants.setdefault(tuple(map(phones.index, reduced)), 0.0)
    return variants
