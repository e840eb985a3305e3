"""Map other phone sets to the common one: ARPAbet with stress or Kaldi's positions, TIMIT, ICSI's, triphones and IPA.

The mapping is conservative, so that no system pays for its symbols: a flap is right for both T and D.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from scoring.diagnostics.phones import ARTICULATION, VOWELS
from scoring.files import InputError, StrPath, read_text
from scoring.formats.ctm import Word, numbered_words
from scoring.formats.fields import rows


class Phone(NamedTuple):
    """A phone of the common set. Times are in seconds."""

    recording: str
    channel: str
    start: float
    duration: float
    text: str
    stress: float | None = None  # 1 primary, 0.5 secondary, 0 none
    also: str = ""  # another phone that the original symbol may stand for

    @property
    def end(self) -> float:
        return self.start + self.duration


def _table(text: str) -> dict[str, str]:
    return {symbol: " ".join(phones) for symbol, *phones in map(str.split, text.split(","))}


# `A/B` is A, and is right for B too. A symbol with no phones is not speech.
_ARPABET = {phone: phone for phone in ARTICULATION} | _table(
    "AX AH/IH, AX-H AH/IH, IX IH/AH, AXR ER, UX UW, OH AA/AO, DX T/D, NX N, HV HH, WH W, HW W, LG L, EL AH L, EM AH M, "
    "EN AH N, ENG IH NG, PCL P, BCL B, TCL T, DCL D, KCL K, GCL G, Q, H#, PAU, EPI, SIL, SP, SPN, NSN, LAU, BRH, NOISE"
)
_RELEASES = {"PCL": "P", "BCL": "B", "TCL": "T CH", "DCL": "D JH", "KCL": "K", "GCL": "G"}
_IPA = _table(
    "i IY, ɪ IH, ɨ IH/AH, ᵻ IH/AH, e EY, eɪ EY, ej EY, ɛ EH, æ AE, a AA/AE, ɑ AA, ɒ AA/AO, ɔ AO, o OW, oʊ OW, ow OW, "  # noqa: RUF001
    "əʊ OW, əw OW, ʊ UH, u UW, ʉ UW, ʌ AH, ɐ AH, ə AH/IH, ɚ ER, ɝ ER, ɜ ER, aɪ AY, aj AY, aʊ AW, aw AW, ɔɪ OY, ɔj OY, "  # noqa: RUF001
    "ɡ G, ɟ G, c K, ʔ T, ɾ T/D, ʈ T, ɖ D, tʃ CH, ʧ CH, dʒ JH, ʤ JH, θ TH, ð DH, ʃ SH, ʒ ZH, h HH, ç HH, ɦ HH, ɱ M, "  # noqa: RUF001
    "ɲ N, ŋ NG, ɫ L, ʎ L, ɹ R, ɻ R, ʍ W, j Y, əl AH L, ɪə IH AH, eə EH AH, ʊə UH AH, iə IY AH, ɑɹ AA R, ɔɹ AO R, "
    "oɹ AO R, ɛɹ EH R, ɪɹ IH R, ʊɹ UH R"
)
_STRESS = {"1": 1.0, "2": 0.5, "0": 0.0, "\N{MODIFIER LETTER VERTICAL LINE}": 1.0}
_STRESS["\N{MODIFIER LETTER LOW VERTICAL LINE}"] = 0.5
_SYLLABIC, _RHOTIC = "\N{COMBINING VERTICAL LINE BELOW}", "\N{MODIFIER LETTER RHOTIC HOOK}"
_NOT_SPEECH = re.compile(r"\+.*\+|<.*>|\[.*\]|\{.*\}|!SIL|#\d+", re.IGNORECASE)
_TRIPHONE = re.compile(r"(?:[^-+]+-)?([^-+]+)(?:\+[^-+]+)?")


@cache
def _plain(symbol: str) -> tuple[str, float | None]:
    """A symbol without its context, its position or diacritic after `_`, and its stress; and that stress."""
    if symbol.upper() not in _ARPABET and (triphone := _TRIPHONE.fullmatch(symbol)):
        symbol = triphone[1]
    symbol = symbol.partition("_")[0]
    stress = next((_STRESS[mark] for mark in symbol if mark in _STRESS), None)
    return "".join(letter for letter in symbol if letter not in _STRESS), stress


@cache
def _built_in(symbol: str) -> str | None:
    if _NOT_SPEECH.fullmatch(symbol) or _NOT_SPEECH.fullmatch(symbol.partition("_")[0]):
        return ""
    symbol = _plain(symbol)[0]
    bare = "".join(c for c in unicodedata.normalize("NFC", symbol) if unicodedata.category(c) not in ("Mn", "Lm", "Sk"))
    phones = _IPA.get(bare, _ARPABET.get(bare.upper()) if bare.isascii() else None)
    if phones and (_SYLLABIC in symbol or _RHOTIC in symbol):
        return "ER" if _RHOTIC in symbol or phones == "R" else f"AH {phones}"
    return phones


def read_phone_map(path: StrPath) -> dict[str, str]:
    """Lines of `symbol PHONE...`, which come before the built-in sets. A symbol alone is not speech."""
    table = {}
    for line, (symbol, *phones) in rows(read_text(path)):
        table[symbol] = " ".join(phones).upper()
        if unknown := [name for phone in phones for name in phone.upper().split("/", 1) if name not in ARTICULATION]:
            cause = f"{unknown[0] or 'an empty name'} is not one of the common phones, {' '.join(ARTICULATION)}"
            raise InputError(cause, path, line)
    return table


def common_phones(
    marks: Iterable[tuple[int | None, Word]], table: Mapping[str, str] | None = None, path: StrPath | None = None
) -> list[Phone]:
    """Map timed symbols, each with its line in `path`. Pauses and noises go; a closure joins its release.

    `table` is not applied to phones that are all of the common set, for its `D` may be another set's, such as SAMPA's.
    """
    marks = sorted(marks, key=lambda pair: pair[1][:3])
    if not table or all(_built_in(mark.text) in ("", _plain(mark.text)[0].upper()) for _, mark in marks):
        table = {}
    phones: list[Phone] = []
    closure = ""
    for line, mark in marks:
        plain, stress = _plain(mark.text)
        mapped = table.get(mark.text, table.get(plain, _built_in(mark.text)))
        if mapped is None:
            hint = "Kaldi's int2sym.pl turns numbers into names" if mark.text.isdigit() else "--phone-map can name it"
            raise InputError(f"{mark.text!r} is not a phone of ARPAbet, TIMIT or English IPA; {hint}", path, line)
        start, duration = mark.start, mark.duration
        releases = mapped in _RELEASES.get(closure, "").split()
        if releases and phones[-1][:2] == mark[:2] and start - phones[-1].end < 0.01:
            start = phones.pop().start
            duration = mark.end - start
        parts = [part.partition("/") for part in mapped.split()]
        for number, (name, _, also) in enumerate(parts):
            each = duration / len(parts)
            phones.append(Phone(*mark[:2], start + number * each, each, name, stress if name in VOWELS else None, also))
        closure = plain.upper() if parts else ""
    return phones


def read_phones(path: StrPath, table: Mapping[str, str] | None = None) -> list[Phone]:
    """A CTM with a phone in place of each word."""
    return common_phones(numbered_words(read_text(path), path), table, path)


def spelled(symbols: Iterable[str], table: Mapping[str, str] | None = None, path: StrPath | None = None) -> list[Phone]:
    """A dictionary's pronunciation, with a second for each symbol."""
    return common_phones(((None, Word("", "", n, 1, symbol)) for n, symbol in enumerate(symbols)), table, path)
