"""How each word is pronounced, and the search network that is compiled from that."""

import logging
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lm
from lm.ngrams import END, START, UNKNOWN
from recipes.engine.resident import compiled, resident
from recipes.settings.sections import Model, Models
from recipes.stages import models
from recognizer.search.bigram import bigram_of
from recognizer.search.network import Network, compile_network
from recognizer.words import letter_to_sound
from recognizer.words.lexicon import FILLER, Lexicon, Pronunciations, Variants, read_lexicon
from recognizer.words.marks import mark_phone
from recognizer.words.reductions import compound_variants
from scoring.files import InputError
from scoring.report import first_few

_UNSPOKEN = {START, END, UNKNOWN, "ngo's"}  # the last is the one word of the seed's trigram that its lexicon lacks


class Dictionary(NamedTuple):
    lexicon: Model
    words: Path | None  # the user's additions
    phones: tuple[str, ...]
    variants: Path | None = None  # weights for the lexicon's pronunciations, and words that it lacks

    @classmethod
    def of(cls, chosen: Models, phones: Sequence[str]) -> "Dictionary":
        return cls(chosen.lexicon, chosen.words, tuple(phones), chosen.variants)


class NetworkSources(NamedTuple):
    """What a search network is compiled from."""

    acoustic: Model
    dictionary: Dictionary
    language_model: Model | models.Grammar
    pause: float
    filler: float
    hesitations: tuple[str, ...]
    hesitation: float


def lexicon_path(lexicon: Model) -> Path:
    return lm.seed_path().with_name("cmudict-en-us.dict") if lexicon == "seed" else Path(lexicon)


def listed(dictionary: Dictionary) -> Lexicon:
    """The lexicon, with the user's pronunciations beside its own."""
    lexicon = read_lexicon(lexicon_path(dictionary.lexicon), dictionary.phones)
    for word, weights in read_lexicon(dictionary.variants, dictionary.phones).items() if dictionary.variants else ():
        lexicon[word] = {phones: weights.get(phones, own) for phones, own in (lexicon.get(word) or weights).items()}
    for word, variants in read_lexicon(dictionary.words, dictionary.phones).items() if dictionary.words else ():
        lexicon[word] = lexicon.get(word, {}) | variants
    lexicon = {word: variants for word, variants in lexicon.items() if variants}
    if not lexicon:
        raise InputError("there is no word with a pronunciation", dictionary.lexicon)
    return lexicon


@compiled
def graphones(dictionary: Dictionary) -> lm.NgramModel:
    return letter_to_sound.learn(listed(dictionary), len(dictionary.phones))


def pronunciations(dictionary: Dictionary, words: Collection[str]) -> tuple[Lexicon, Lexicon]:
    """The pronunciations of these words, and those among them that come from letter-to-sound.

    A mark such as `{breath}` is its noise. A compound or hyphenated word is its parts.
    A word with no letter is left out.
    """
    lexicon, found = listed(dictionary), Lexicon()
    marks = {
        word: phone
        for word in words
        if word not in lexicon and (phone := mark_phone(word, dictionary.phones)) is not None
    }
    parts = {
        word: word.replace("-", " ").replace("_", " ").split()
        for word in words
        if word not in lexicon and word not in marks
    }
    unknown = sorted({part for own in parts.values() for part in own if part not in lexicon})
    read = letter_to_sound.pronounce(graphones(dictionary), unknown) if unknown else ()
    guessed = {word: {phones: 0.0} for word, phones in zip(unknown, read, strict=True) if phones}
    lexicon |= guessed
    for word in words:
        if word in marks:
            found[word] = {(marks[word],): 0.0}
        elif word in lexicon:
            found[word] = lexicon[word]
        elif parts[word] and all(part in lexicon for part in parts[word]):
            found[word] = compound_variants(parts[word], lexicon, dictionary.phones)
    return found, guessed


def describe_guesses(guessed: Lexicon, phones: Sequence[str]) -> list[str]:
    return [" ".join([word, *(phones[p] for p in next(iter(variants)))]) for word, variants in guessed.items()]


@cache
def report_guesses(*guesses: str) -> None:
    """Once, however many runs share the words."""
    if guesses:
        logging.getLogger("hub4").warning(
            "pronounced from their spelling, as the lexicon lacks them: %s", first_few(guesses)
        )


@resident(keep=2)
@compiled
def network(sources: NetworkSources) -> tuple[Network, list[str]]:
    """With a line for each pronunciation that was guessed."""
    acoustic, grammar = models.acoustic_model(sources.acoustic), models.language_model(sources.language_model)
    variants, guessed = pronunciations(sources.dictionary, [w for w in grammar.words if w not in _UNSPOKEN])
    spoken = [(number, variants[word]) for number, word in enumerate(grammar.words) if word in variants]
    if not spoken:
        raise InputError(f"no word of the language model can be said with the lexicon {sources.dictionary.lexicon}")
    pause: tuple[int, ...] = (acoustic.hmms.silence,)
    fillers: Variants = {pause: sources.pause} | {(phone,): sources.filler for phone in acoustic.noises}
    for sound in map(str.split, sources.hesitations):
        if not sound or not set(sound) <= set(acoustic.phones):
            raise InputError(f"search.hesitations: the acoustic model lacks a phone of {' '.join(sound)!r}")
        fillers[tuple(map(acoustic.phones.index, sound))] = sources.hesitation
    words = Pronunciations.of([(FILLER, dict.fromkeys(fillers, 0.0)), (grammar.ids[END], {pause: 0.0}), *spoken])
    weights = np.array(list(fillers.values()), np.float32)
    return compile_network(acoustic.hmms, words, bigram_of(grammar), weights), describe_guesses(
        guessed, acoustic.phones
    )
