"""Transcribers' conventions, turned into NIST's: `(optional)`, `(frag-)`, `(%hesitation)`, and `[noise]` for noises."""

import re
import unicodedata

from scoring.spoken import spoken
from scoring.text.non_words import SOUND_MARK, is_fragment

NOISE = re.compile(r"(?<!\S)\[[^\s\[\]]+\](?!\S)")
_UNKNOWN = ("unk", "oov")
_LDC_TOKEN = re.compile(
    r"\(\(|\)\)|\[+(?:[^\[\]]{1,80}\]|[^\s\[\]]*)\]*|\{(?:[^{}]{1,80}\}|[^\s{}]*)|(?:(?!\(\(|\)\))[^\s\[{])+"
)  # UTF leaves its marks open: `{breath`
_SPLIT_ENDING = re.compile(r"(?<=\w) +(?='(?:s|t|d|m|re|ve|ll|clock)\b(?!'))", re.IGNORECASE)
_KEPT_AS_WRITTEN = re.compile(r"(?<!\S)(\[[^\s\[\]]+\]|\(<unk>\)|[^\W\d_]+-|%[^\W\d_]+)(?!\S)")


def noise(name: str) -> str:
    name = re.sub(r"\W+", "_", name).strip("_").lower()
    return "(<unk>)" if name in _UNKNOWN else f"[{name}]" if name else ""  # a word was said, which nobody could spell


def with_noises(text: str) -> str:
    """Text that is already as spoken, with its `<noise>`, `{NOISE}` and `[noise]` in one form."""
    return " ".join(SOUND_MARK.sub(lambda mark: f" {noise(mark[0])} ", text).split())


def with_endings_joined(text: str) -> str:
    """TED-LIUM's `it 's` as `it's`."""
    return _SPLIT_ENDING.sub("", text)


def from_writing(text: str, language: str = "en") -> str:
    """Cased, punctuated text with digits, in spoken form."""
    pieces = _KEPT_AS_WRITTEN.split(with_noises(text))
    return " ".join(" ".join(piece if n % 2 else spoken(piece, language) for n, piece in enumerate(pieces)).split())


def from_ldc(text: str) -> str:
    """LDC's `((unclear))`, `{breath}`, `[noise]`, `%uh`, `^Name`, `_F_B_I` and `frag-`, as utf_filt.pl reads them."""
    words, unclear = [], 0
    for token in _LDC_TOKEN.findall(re.sub("-{2,}", " ", unicodedata.normalize("NFC", text))):
        if token in ("((", "))"):
            unclear = max(unclear + (1 if token == "((" else -1), 0)
        elif token[0] in "[{":
            words.append("" if "/" in token else noise(token))  # `[noise/] ... [/noise]` goes on under the words
        else:
            for word in _spelt(re.sub(r"[^\w'%&-]", "", token.replace("\u2019", "'"))):
                is_optional = unclear or is_fragment(word)
                words.append("(%hesitation)" if word[0] == "%" else f"({word})" if is_optional else word)
    return " ".join(filter(None, words))


def _spelt(token: str) -> list[str]:
    """`_C_N_N's` is C. N. N.'s."""
    words = re.sub(r"_([^\W_])(?=(?:'?s)?(?:[_-]|$)|')", r" \1.", token).replace("_", " ").split()
    return [word for word in words if word.strip("-'%")]
