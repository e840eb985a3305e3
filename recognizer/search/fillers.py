"""Pauses, noises and hesitations, which may come between any two words and which the language model does not see."""

from typing import NamedTuple

import numpy as np

from lm.ngrams import END, NgramModel
from recognizer.acoustics.hmms import AcousticModel
from recognizer.search.bigram import bigram_of
from recognizer.search.network import Network, compile_network
from recognizer.words.lexicon import FILLER, Lexicon, Pronunciations, Variants
from scoring.files import InputError


class Fillers(NamedTuple):
    """The numbers are ln probabilities."""

    pause: float
    noise: float
    hesitations: tuple[str, ...]  # each as its phones, such as "AH M"
    hesitation: float


def network_with_fillers(acoustic: AcousticModel, lexicon: Lexicon, ngrams: NgramModel, fillers: Fillers) -> Network:
    """The search network of the language model's words that are in `lexicon`. A sentence's end sounds as a pause."""
    pause: tuple[int, ...] = (acoustic.hmms.silence,)
    sounds: Variants = {pause: fillers.pause} | {(phone,): fillers.noise for phone in acoustic.noises}
    for phones in map(str.split, fillers.hesitations):
        if not phones or not set(phones) <= set(acoustic.phones):
            raise InputError(f"search.hesitations: the acoustic model lacks a phone of {' '.join(phones)!r}")
        sounds[tuple(map(acoustic.phones.index, phones))] = fillers.hesitation
    spoken = [(number, lexicon[word]) for number, word in enumerate(ngrams.words) if word in lexicon]
    words = Pronunciations.of([(FILLER, dict.fromkeys(sounds, 0.0)), (ngrams.ids[END], {pause: 0.0}), *spoken])
    return compile_network(acoustic.hmms, words, bigram_of(ngrams), np.array(list(sounds.values()), np.float32))
