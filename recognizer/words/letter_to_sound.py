"""Pronunciations for words that the lexicon lacks, by a joint-sequence model (Bisani and Ney 2008).

Each letter of the lexicon's words is aligned with none, one or two phones by Viterbi training. An n-gram over these
pairs, the graphones, then scores the ways to read a new word.
"""

import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import lm
from lm.ngrams import END, NgramModel, Trie, advance
from recognizer.words.lexicon import LONGEST, Lexicon, Pronunciations
from scoring.kernels import kernel

# To fit these again, `learn` from nine tenths of a lexicon, and count the other words that `pronounce` gets right.
_ORDER = 5  # of the graphones' n-gram
_ITERATIONS = 4  # of Viterbi training
_BEAM = 30  # readings kept after each letter


def pronounce(graphones: NgramModel, words: Iterable[str]) -> Iterator[tuple[int, ...]]:
    """Each word's likeliest phones. A letter that the lexicon never had loses its accent, or is silent."""
    fields = [[] if name[0] == "<" else [int(part) for part in name.split(":")] for name in graphones.words]
    letters = np.array([parts[0] if parts else -1 for parts in fields])
    known = set(map(chr, letters[letters >= 0]))
    readings = {letter: np.flatnonzero(letters == ord(letter)) for letter in known}
    silent = np.array([len(parts) < 2 for parts in fields])
    for word in words:
        spelt = "".join(
            letter if letter in known else unicodedata.normalize("NFKD", letter) for letter in word[:LONGEST]
        )
        steps = [*(readings[letter] for letter in spelt if letter in known), np.array([graphones.ids[END]])]
        bounds = np.cumsum([0, *map(len, steps)])
        reading = _read(graphones.trie, graphones.start_state, np.concatenate(steps), bounds, silent)
        yield tuple(phone for graphone in reading for phone in fields[graphone][1:])[:LONGEST]


@kernel
def _read(trie: Trie, start: int, choices: np.ndarray, bounds: np.ndarray, silent: np.ndarray) -> np.ndarray:
    """Beam search for one graphone of choices[bounds[i]:bounds[i + 1]] at each step, not all of them silent."""
    steps = len(bounds) - 1
    scores, states, paths = np.zeros(1), np.full(1, start), np.zeros((1, steps), np.int64)
    for step in range(steps):
        options = choices[bounds[step] : bounds[step + 1]]
        totals, reached = np.empty(len(scores) * len(options)), np.empty(len(scores) * len(options), np.int64)
        for i in range(len(totals)):
            logprob, reached[i] = advance(trie, states[i // len(options)], options[i % len(options)])
            totals[i] = scores[i // len(options)] + logprob
        kept = np.argsort(-totals, kind="mergesort")[:_BEAM]
        scores, states, paths = totals[kept], reached[kept], paths[kept // len(options)]
        for i in range(len(kept)):
            paths[i, step] = options[kept[i] % len(options)]
    for path in paths:
        if not silent[path].all():
            return path
    return paths[0]


def learn(lexicon: Lexicon, phones: int) -> NgramModel:
    """The graphone model, whose words are `letter's code:phone:phone`. `phones` is the size of the phone set."""
    alphabet = {letter: number for number, letter in enumerate(sorted(set("".join(lexicon))))}
    sounds = Pronunciations.of(enumerate(lexicon.values()))
    codes = Pronunciations.of((0, {tuple([alphabet[letter] for letter in word[:LONGEST]]): 0.0}) for word in lexicon)
    letters, lengths = codes.phones[sounds.word], codes.length[sounds.word]
    shape = (len(alphabet), phones + 1, phones + 1)  # letter, first phone + 1, second phone + 1
    counts = _co_occurrences(letters, lengths, sounds, shape)
    for _ in range(_ITERATIONS):
        table = np.log((counts + 1e-3) / (counts + 1e-3).sum((1, 2), keepdims=True)).astype(np.float32)
        alignments = _align(letters, lengths, sounds, table)
        counts = np.bincount(alignments[alignments >= 0], minlength=table.size).reshape(shape)
    names = [
        ":".join(map(str, [ord(letter), *(phone - 1 for phone in pair if phone)]))
        for letter in alphabet
        for pair in np.ndindex(phones + 1, phones + 1)
    ]
    lines = (
        " ".join([names[i] for i in row[:length]])
        for row, length in zip(alignments.tolist(), lengths, strict=True)
        if row[0] >= 0
    )
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "graphones.txt")
        text.write_text("\n".join(lines) + "\n")
        return lm.train(lm.Source(text, as_is=True), lm.Training(order=_ORDER, quiet=True))


def _co_occurrences(
    letters: np.ndarray, lengths: np.ndarray, sounds: Pronunciations, shape: tuple[int, ...]
) -> np.ndarray:
    """A first guess: each letter goes with the phone as far into the word as it is, or with nothing."""
    row, place = np.nonzero(letters >= 0)
    phone = sounds.phones[row, ((place + 0.5) * sounds.length[row] / lengths[row]).astype(int)]
    counts = np.zeros(shape)
    np.add.at(counts[..., 0], (letters[row, place], phone + 1), 1)
    single = counts[:, 1:, 0]
    total = single.sum(1) + 1
    counts[:, 0, 0] = 0.1 * total
    counts[:, 1:, 1:] = 0.05 * single[:, :, None] * single[:, None, :] / total[:, None, None]
    return counts


@kernel
def _align(letters: np.ndarray, lengths: np.ndarray, sounds: Pronunciations, table: np.ndarray) -> np.ndarray:
    """Each letter's place in the flattened table, or -1 throughout a word with too many phones."""
    alignments, size = np.full(letters.shape, -1, np.int32), table.shape[1]
    score = np.empty((letters.shape[1] + 1, sounds.phones.shape[1] + 1), np.float32)
    taken, place = np.zeros(score.shape, np.int64), np.zeros(score.shape, np.int64)
    for w in range(len(letters)):
        count = sounds.length[w]
        score[: lengths[w] + 1, : count + 1] = -np.inf
        score[0, 0] = 0
        for i, j, n in np.ndindex(lengths[w], count + 1, 3):
            if j + n <= count:
                first, second = sounds.phones[w, j] + 1 if n else 0, sounds.phones[w, j + 1] + 1 if n > 1 else 0
                if score[i, j] + table[letters[w, i], first, second] > score[i + 1, j + n]:
                    score[i + 1, j + n] = score[i, j] + table[letters[w, i], first, second]
                    taken[i + 1, j + n], place[i + 1, j + n] = n, (letters[w, i] * size + first) * size + second
        if score[lengths[w], count] == -np.inf:
            continue
        for i in range(lengths[w], 0, -1):
            alignments[w, i - 1] = place[i, count]
            count -= taken[i, count]
    return alignments
