"""What a model's tokens spell."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lm.ngrams import fold
from recognizer.neural.checkpoint import CONFIG, is_transducer, read_json
from scoring.files import InputError

_OPENERS = "▁| "  # SentencePiece puts its mark before a word's first token, and wav2vec 2.0 has one between words
_MOST_TOKENS = 1_000_000
EMPTY = 0  # the spelling with no letter


class Tokens(NamedTuple):
    """Token k adds `letters[first[k]:first[k + 1]]` to a word, or to a new word if it `opens` one."""

    blank: int
    opens: np.ndarray  # (tokens,) bool
    first: np.ndarray  # (tokens + 1,)
    letters: np.ndarray  # code points, in lower case

    @classmethod
    def of(cls, names: Sequence[str], blank: int) -> Tokens:
        """Punctuation, and special tokens such as `<unk>`, spell nothing."""
        texts = [letters_of(written_as(name)) for name in names]
        opens = np.array([bool(name) and name[0] in _OPENERS for name in names])
        return cls(blank, opens, np.cumsum([0, *map(len, texts)]), np.array([*map(ord, "".join(texts))], np.int64))

    @property
    def texts(self) -> list[str]:
        return ["".join(map(chr, letters)) for letters in np.split(self.letters, self.first[1:-1])]


def written_as(name: str) -> str:
    """What a token adds to a written word."""
    return "" if len(name) > 2 and name[0] + name[-1] in ("<>", "[]") else name.lstrip(_OPENERS)


def letters_of(text: str) -> str:
    return "".join(letter for letter in fold(text).replace("\u2019", "'") if letter.isalnum() or letter == "'")


def read_tokens(folder: Path) -> Tokens:
    if is_transducer(folder):
        raise InputError("this is a transducer, and not a CTC model; use --system transducer", folder)
    return Tokens.of(*read_names(folder, "pad_token_id"))


def read_names(folder: Path, blank_key: str) -> tuple[list[str], int]:
    """Each token's name, and the number of the blank, which the configuration has under `blank_key`."""
    config = read_json(folder / CONFIG)
    size, blank = config.get("vocab_size", 0), config.get(blank_key, -1)
    try:
        names = {number: name for name, number in _vocabulary(folder).items()}
        if all(type(n) is int for n in (*names, size, blank)) and blank in range(size) and size <= _MOST_TOKENS:
            return [names.get(number, "") for number in range(size)], blank
    except KeyError, TypeError:
        pass
    raise InputError("not a model with one vocabulary and a blank", folder)


def _vocabulary(folder: Path) -> dict[str, int]:
    if (folder / "vocab.json").is_file() or not (folder / "tokenizer.json").is_file():
        return read_json(folder / "vocab.json")
    listed = read_json(folder / "tokenizer.json")["model"]["vocab"]
    return listed if isinstance(listed, dict) else {name: number for number, (name, *_) in enumerate(listed)}


class Listed(NamedTuple):
    """The user's words as a tree of letters, with every token that leads from one node to another.

    The search numbers its spellings on from these nodes, so a spelling below `len(parent)` begins a listed word.
    """

    parent: np.ndarray  # (nodes,)
    letter: np.ndarray  # (nodes,)
    whole: np.ndarray  # (nodes,) bool: the node ends a word
    first: np.ndarray  # (nodes + 1,) each node's tokens are onward[first[n]:first[n + 1]]
    onward: np.ndarray  # those that open a word are among the root's


def list_words(words: Iterable[str], tokens: Tokens) -> Listed:
    whole = set(words)
    prefixes = sorted({word[:length] for word in whole for length in range(len(word) + 1)} | {""})
    node = {prefix: number for number, prefix in enumerate(prefixes)}
    spelling: dict[str, list[int]] = {}
    for token, text in enumerate(tokens.texts):
        spelling.setdefault(text, []).append(token)
    onward: list[list[int]] = [[] for _ in prefixes]
    for prefix in prefixes:
        for cut in range(len(prefix)):
            onward[node[prefix[:cut]]] += [k for k in spelling.get(prefix[cut:], ()) if not (cut and tokens.opens[k])]
    return Listed(
        np.array([node[prefix[:-1]] for prefix in prefixes]),
        np.array([ord(prefix[-1:] or " ") for prefix in prefixes]),
        np.array([prefix in whole for prefix in prefixes]),
        np.cumsum([0, *map(len, onward)]),
        np.array([token for node_tokens in onward for token in node_tokens], np.int64),
    )


def tokenise(words: Iterable[str], tokens: Tokens) -> list[int]:
    """The words in the fewest tokens, which is nearly always how the model learnt them. Other letters are left out."""
    known: dict[str, int] = {}  # the first token of each text, with a space in front if it opens a word
    for token, letters in enumerate(tokens.texts):
        known.setdefault(f" {letters}" if tokens.opens[token] else letters, token)
    spelt = []
    for word in words:
        text = " " + "".join(letter for letter in letters_of(word) if letter in known)
        best: list[list[int]] = [[]]
        for end in range(1, len(text) + 1):
            ways = [[*best[cut], known[text[cut:end]]] for cut in range(end - 1, -1, -1) if text[cut:end] in known]
            best.append(min(ways, key=len, default=best[-1]))
        spelt += best[-1] if len(text) > 1 else []
    return spelt
