"""How often each pronunciation of a word is used, from alignments."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from recognizer.search.alignment import Alignment
from recognizer.words.lexicon import FILLER, Lexicon, Variants


def weigh_variants(variants: Mapping[str, Variants], turns: Iterable[tuple[Sequence[str], Alignment]]) -> Lexicon:
    """Each word's pronunciations, weighted by the ln of their use against the commonest's. A turn has its words."""
    uses = Counter[tuple[str, tuple[int, ...]]]()
    for words, alignment in turns:
        spoken: dict[int, list[int]] = {}
        for word, phone in zip(alignment.words.tolist(), alignment.phones.tolist(), strict=True):
            spoken.setdefault(word, []).append(phone)
        uses.update((words[number], tuple(phones)) for number, phones in spoken.items() if number != FILLER)
    weighted = {}
    for word, choices in sorted(variants.items()):
        most = max(uses[word, phones] for phones in choices)
        weighted[word] = {phones: math.log((uses[word, phones] + 1) / (most + 1)) for phones in choices}
    return weighted
