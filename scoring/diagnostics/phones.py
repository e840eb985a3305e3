"""The common phone set, CMU's 39 of ARPAbet, with each phone's articulation; and a word's syllables."""

import operator
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple


class Articulation(NamedTuple):
    manner: str
    place: str  # of a vowel, its height
    backness: str  # of vowels only; a diphthong has that of its end
    voicing: str
    rounding: str


_PLACES = {
    "stop": "P labial, B labial, T alveolar, D alveolar, K velar, G velar",
    "affricate": "CH postalveolar, JH postalveolar",
    "fricative": "F labiodental, V labiodental, TH dental, DH dental, S alveolar, Z alveolar, SH postalveolar, "
    "ZH postalveolar, HH glottal",
    "nasal": "M labial, N alveolar, NG velar",
    "approximant": "L alveolar, R postalveolar, W labial, Y palatal",
    "vowel": "IY high front, IH near-high front, EH mid front, AE low front, AH mid central, ER rhotic central, "
    "AA low back, AO mid back, UH near-high back, UW high back",
    "diphthong": "EY mid front, AY low front, OY mid front, AW low back, OW mid back",
}
_VOICELESS = {"P", "T", "K", "CH", "F", "TH", "S", "SH", "HH"}
_ROUNDED = {"W", "AO", "UH", "UW", "OY", "AW", "OW"}

ARTICULATION = {
    phone: Articulation(
        manner,
        place,
        "".join(backness) or "none",
        "voiceless" if phone in _VOICELESS else "voiced",
        "rounded" if phone in _ROUNDED else "unrounded",
    )
    for manner, listed in _PLACES.items()
    for phone, place, *backness in map(str.split, listed.split(","))
}
MANNERS = {manner: [phone for phone, how in ARTICULATION.items() if how.manner == manner] for manner in _PLACES}
VOWELS = frozenset(MANNERS["vowel"] + MANNERS["diphthong"])

# The runs of consonants that can begin an English syllable: what may follow each beginning.
_FOLLOWERS = {"P": "R L Y", "B": "R L Y", "T": "R W", "D": "R W", "K": "R L W Y", "G": "R L W", "F": "R L Y", "V": "Y"}
_FOLLOWERS |= {"TH": "R W", "SH": "R", "HH": "W Y", "M": "Y", "S": "P T K F M N L W"}
_FOLLOWERS |= {"S P": "R L Y", "S T": "R", "S K": "R L W Y"}
_ONSETS = {(*first.split(), last) for first, followers in _FOLLOWERS.items() for last in followers.split()}
_ONSETS |= {(), *((phone,) for phone in ARTICULATION.keys() - VOWELS - {"NG"})}


@cache
def distance(said: str | None, heard: str | None) -> int:
    """In how many of the five features two phones differ. A deleted or inserted phone differs in all."""
    if said is None or heard is None:
        return len(Articulation._fields)
    return sum(map(operator.ne, ARTICULATION[said], ARTICULATION[heard], strict=False))


def syllables(phones: Sequence[str]) -> list[Sequence[str]]:
    """One for each vowel, each taking the longest onset that English allows. A word with no vowel is one syllable."""
    nuclei = [place for place, phone in enumerate(phones) if phone in VOWELS]
    cuts = [
        next(cut for cut in range(before + 1, vowel + 1) if tuple(phones[cut:vowel]) in _ONSETS)
        for before, vowel in pairwise(nuclei)
    ]
    return [phones[first:stop] for first, stop in pairwise([0, *cuts, len(phones)]) if stop > first]


def structure(phones: Sequence[str]) -> str:
    """The consonants and vowels of each syllable, such as `CV.CVC`."""
    return ".".join("".join("V" if phone in VOWELS else "C" for phone in syllable) for syllable in syllables(phones))


def syllable_parts(phones: Sequence[str]) -> list[str]:
    """Whether each phone is an onset, a nucleus or a coda."""
    return [
        "nucleus" if kind == "V" else "coda" if "V" in shape[:place] else "onset"
        for shape in structure(phones).split(".")
        for place, kind in enumerate(shape)
    ]
