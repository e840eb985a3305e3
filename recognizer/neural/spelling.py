"""How a pretrained model would spell the words of a user's list."""

import logging
import re
import unicodedata
from pathlib import Path

from recognizer.neural.tokens import Tokens, letters_of
from recognizer.words.lexicon import entries

_PHONE = re.compile(r"[A-Za-z]{1,2}[0-2]?")


def read_spellings(path: Path, tokens: Tokens) -> dict[str, str]:
    """How each spelling is written (`zurich` is `zürich` if the model has no ü). It warns of words with none."""
    alphabet, written, unspelt = set(tokens.texts), {}, []
    for _, entry, _, rest in entries(path):
        phrase = [entry] if all(map(_PHONE.fullmatch, rest)) else [entry, *rest]
        for word in filter(None, map(letters_of, re.split(r"[-_,;]", "_".join(phrase)))):
            plain = letters_of(unicodedata.normalize("NFKD", word.casefold()).encode("ascii", "ignore").decode())
            if spelling := next((form for form in (word, plain) if form and set(form) <= alphabet), None):
                written[spelling] = word
            else:
                unspelt.append(word)
    if unspelt:
        logging.getLogger("hub4").warning("%s: the model cannot spell %s", path, ", ".join(unspelt[:10]))
    return written
