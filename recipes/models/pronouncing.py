"""A system's pronunciations, and the search network that is compiled from them."""

import logging
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import lm
from lm.ngrams import END, START, UNKNOWN
from recipes.engine.resident import compiled, resident
from recipes.models.acoustic import acoustic_model
from recipes.models.language import LanguageModel, language_model
from recipes.settings.sections import Model, Models
from recognizer.search.fillers import Fillers, network_with_fillers
from recognizer.search.network import Network
from recognizer.words import letter_to_sound
from recognizer.words.dictionary import FlatLexicon, describe_guesses, pronounce, read_dictionary
from recognizer.words.lexicon import Lexicon
from scoring.files import InputError
from scoring.report import first_few

_UNSPOKEN = {START, END, UNKNOWN, "ngo's"}  # the last is the one word of the seed's trigram that its lexicon lacks


class Dictionary(NamedTuple):
    lexicon: Model
    words: Path | None  # the user's additions
    phones: tuple[str, ...]
    variants: Path | None = None  # weights for the lexicon's pronunciations, and words that it lacks

    @classmethod
    def of(cls, models: Models, phones: Sequence[str]) -> Dictionary:
        return cls(models.lexicon, models.words, tuple(phones), models.variants)


class NetworkSources(NamedTuple):
    """What a search network is compiled from."""

    acoustic: Model
    dictionary: Dictionary
    language_model: LanguageModel
    fillers: Fillers


def lexicon_path(lexicon: Model) -> Path:
    return lm.seed_path().with_name("cmudict-en-us.dict") if lexicon == "seed" else Path(lexicon)


@resident(keep=1)
def listed(dictionary: Dictionary) -> Lexicon:
    return read_dictionary(lexicon_path(dictionary.lexicon), dictionary.phones, dictionary.variants, dictionary.words)


@resident(keep=1)
@compiled
def flat_lexicon(dictionary: Dictionary) -> FlatLexicon:
    return FlatLexicon.of(listed(dictionary))


@resident(keep=1)
@compiled
def graphones(dictionary: Dictionary) -> lm.NgramModel:
    return letter_to_sound.learn(listed(dictionary), len(dictionary.phones))


def pronunciations(dictionary: Dictionary, words: Collection[str]) -> tuple[Lexicon, Lexicon]:
    """The pronunciations of these words, and those among them that come from letter-to-sound."""
    lexicon = flat_lexicon(dictionary).entries_for(words)
    return pronounce(words, lexicon, dictionary.phones, lambda: graphones(dictionary))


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
    acoustic, ngrams = acoustic_model(sources.acoustic), language_model(sources.language_model)
    lexicon, guessed = pronunciations(sources.dictionary, [word for word in ngrams.words if word not in _UNSPOKEN])
    if not lexicon:
        raise InputError(f"no word of the language model can be said with the lexicon {sources.dictionary.lexicon}")
    return network_with_fillers(acoustic, lexicon, ngrams, sources.fillers), describe_guesses(guessed, acoustic.phones)
