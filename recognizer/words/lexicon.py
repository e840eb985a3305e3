"""Pronunciation dictionaries: `word [probability] P1 P2 ...`, a variant being `word(2)` or the word again."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lm.ngrams import fold
from scoring.files import InputError, StrPath, read_text

Variants = dict[tuple[int, ...], float]  # a word's pronunciations as phone numbers, and the ln probability of each
Lexicon = dict[str, Variants]
FILLER = -1  # the word of a pause or a noise, which the language model does not see
LONGEST = 100  # phones in a word
_MOST_FAULTS = 20  # that one message lists
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"-?[\d.,]*\d([eE][-+]?\d+)?")
_STRESSED = re.compile(r"(A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]")


class Pronunciations(NamedTuple):
    word: np.ndarray  # (pronunciations,) int32: the language model's number for it, or FILLER
    phones: np.ndarray  # (pronunciations, longest) int16, padded with -1
    length: np.ndarray  # (pronunciations,) int32
    logprob: np.ndarray  # (pronunciations,) float32

    @classmethod
    def of(cls, words: Iterable[tuple[int, Variants]]) -> Pronunciations:
        word, spoken, logprob = zip(*((n, *item) for n, variants in words for item in variants.items()), strict=True)
        length = np.array([len(phones) for phones in spoken], np.int32)
        table = np.full((len(word), max(2, int(length.max()))), -1, np.int16)
        table[np.arange(table.shape[1]) < length[:, None]] = [phone for phones in spoken for phone in phones]
        return cls(np.array(word, np.int32), table, length, np.array(logprob, np.float32))


def entries(path: StrPath) -> Iterator[tuple[int, str, float, list[str]]]:
    """Each line's number, folded word, ln probability and phones, which a word that is only listed lacks."""
    for line, text in enumerate(read_text(path).split("\n"), 1):
        word, *phones = text.partition(" # ")[0].split() or [";;"]
        if word.startswith((";;", "##")) or word == "#":
            continue
        probability = 1.0
        if phones and not phones[0][0].isalpha() and _NUMBER.fullmatch(phones[0]):
            given = phones.pop(0)
            probability = float(given.replace(",", ".")) if given.count(".") + given.count(",") < 2 else 0
            if not 0 < probability <= 1:
                raise InputError(f"a pronunciation's probability is above 0 and at most 1, not {given}", path, line)
        if len(phones) > LONGEST:
            raise InputError(f"a word may have at most {LONGEST} phones", path, line)
        yield line, fold(_VARIANT.sub("", word) if word[-1] == ")" else word), math.log(probability), phones


def phones_in(path: StrPath) -> list[str]:
    """The phones that a lexicon uses, without the stress digits of CMU's vowels."""
    used = {phone for *_, phones in entries(path) for phone in phones}
    return sorted({phone[:-1] if _STRESSED.fullmatch(phone) else phone for phone in used})


def read_lexicon(path: StrPath, phones: Sequence[str]) -> Lexicon:
    """A phone may be in another case, or carry a stress digit, if that is no other phone. All faults are named."""
    numbers = {
        spelling + stress: number
        for stress in ("2", "1", "0", "")
        for spell in (str.lower, str.upper, str)
        for number, spelling in enumerate(map(spell, phones))
    }
    lexicon: Lexicon = {}
    faults = []
    for line, word, logprob, spelt in entries(path):
        variants = lexicon.setdefault(word, {})
        try:
            if spelt:
                variants.setdefault(tuple([numbers[phone] for phone in spelt]), logprob)
        except KeyError as error:
            faults.append(str(InputError(f"the acoustic model has no phone {error}", path, line)))
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"and {len(faults) - _MOST_FAULTS} more"]
    if faults:
        raise InputError("\n".join(faults))
    return lexicon


def format_lexicon(lexicon: Lexicon, phones: Sequence[str]) -> str:
    def line(word: str, spoken: Sequence[int], logprob: float) -> str:
        probability = [f"{math.exp(logprob):.3g}"] if logprob < 0 else []
        return " ".join([word, *probability, *(phones[phone] for phone in spoken)])

    return "".join(f"{line(word, *item)}\n" for word, variants in lexicon.items() for item in variants.items())
