"""Class n-grams and the Resource Management grammars (Kubala et al., "BYBLOS Speech Recognition Benchmark Results").

Each is written out as an ordinary word n-gram model, so it goes wherever one does.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

import numpy as np

from lm.backoff import to_logprob, to_probability
from lm.estimation.training import Training, count, estimate, train
from lm.ngrams import END, NEVER, START, UNKNOWN, NgramModel, fold
from lm.tables import Table, from_tables, to_tables
from lm.text.sources import Texts, read_word_lists, sources_of
from scoring.files import InputError, StrPath

MOST_EXPANDED = 30_000_000  # word n-grams
_EXPANSION_BYTES = 140  # for each
_PADDING = 1.0  # added to each word's count in its class, so that a listed word that the text lacks can be said


def null_grammar(words: Iterable[str]) -> NgramModel:
    """Any word, or the end of the sentence, is as likely as any other."""
    listed = [START, END, *sorted(set(map(fold, words)) - {START, END, UNKNOWN})]
    return _unigram(listed, np.append(0, np.full(len(listed) - 1, 1 / (len(listed) - 1))))


def common_words(model: NgramModel, count: int) -> NgramModel:
    """A unigram of a model's likeliest words, in their proportions."""
    likeliest = (model.words[number] for number in np.argsort(-model.trie.logprob[: len(model.words)], kind="stable"))
    listed = [START, END, *sorted([word for word in likeliest if word not in (START, END, UNKNOWN)][:count])]
    probability = np.append(0, to_probability(model.trie.logprob[[model.ids[word] for word in listed[1:]]]))
    return _unigram(listed, probability / probability.sum())


def _unigram(words: Sequence[str], probability: np.ndarray) -> NgramModel:
    ids = np.arange(len(words), dtype=np.int32)[:, None]
    return from_tables(words, [Table(ids, to_logprob(probability), np.zeros(len(words), np.float32))])


def word_pair_grammar(texts: Texts) -> NgramModel:
    """A word can be followed only by those that follow it in the texts, each of them equally likely."""
    seen = train(texts, Training(order=2, quiet=True))
    unigrams, pairs = to_tables(seen)
    followers = np.diff(seen.trie.first_child[: len(seen.words) + 1])
    uniform = np.where(np.array(seen.words) == START, 0, 1 / (len(seen.words) - 1))
    backoff = np.where(followers > 0, NEVER, 0).astype(np.float32)
    pairs = pairs._replace(logprob=to_logprob(1 / followers[pairs.ids[:, 0]]))
    return from_tables(seen.words, [Table(unigrams.ids, to_logprob(uniform), backoff), pairs])


def read_classes(path: StrPath) -> dict[str, list[str]]:
    """Lines of a class's name and some of its words: `weekday monday tuesday`."""
    classes, class_of = dict[str, list[str]](), dict[str, str]()
    for line, (label, *words) in read_word_lists(path):
        name = label.removesuffix(":")
        if not words:
            raise InputError("expected a class's name and then its words", path, line)
        for word in filter(None, (word.removesuffix(",") for word in words)):
            if class_of.setdefault(word, name) != name:
                raise InputError(f"{word!r} is already in the class {class_of[word]!r}", path, line)
            classes.setdefault(name, []).append(word)
    if not classes:
        raise InputError("there are no classes in this file", path)
    return classes


def train_classes(texts: Texts, classes: Mapping[str, Sequence[str]], settings: Training | None = None) -> NgramModel:
    """p(word | history) = p(its class | the history's classes) p(word | its class). Any other word is its own class."""
    settings, class_of = settings or Training(), dict[str, str]()
    for name, words in classes.items():
        token = f"class {name}"  # with a space in it, like no word
        for word in map(fold, words):
            if word in (START, END, UNKNOWN) or class_of.setdefault(word, token) != token:
                raise InputError(f"{word!r} cannot be in the class {name!r}: it is reserved, or in another class")
    with ExitStack() as scratch:
        counted = count(sources_of(texts), settings, scratch, class_of)
        model = estimate(counted, settings)
    return _expand(model, [counted.members.get(word, {word: 0}) for word in model.words], settings)


def _expand(model: NgramModel, members: Sequence[Mapping[str, float]], settings: Training) -> NgramModel:
    """Replace each n-gram of classes by every n-gram of their words, which changes no probability."""
    sizes = np.array([len(words) for words in members])
    first = np.cumsum(sizes) - sizes
    padded = np.array([count + _PADDING for words in members for count in words.values()])
    within_class = to_logprob(padded / np.repeat(np.add.reduceat(padded, first), sizes))

    tables = list(to_tables(model))
    total = int(sum(sizes[table.ids].prod(axis=1, dtype=float).sum() for table in tables))
    if total > MOST_EXPANDED:
        cause = f"these classes make {total:,} word n-grams, and the limit is {MOST_EXPANDED:,}"
        raise InputError(f"{cause}; use smaller classes, cut-offs or a lower order")
    settings.check_memory(_EXPANSION_BYTES * total, f"expanding the classes to {total:,} n-grams")

    for index, (ids, logprob, backoff) in enumerate(tables):
        rows = np.arange(len(ids))
        for column in range(ids.shape[1]):
            copies = sizes[ids[:, column]]
            ids, rows = np.repeat(ids, copies, axis=0), np.repeat(rows, copies)
            ids[:, column] = first[ids[:, column]] + np.arange(len(ids)) - np.repeat(np.cumsum(copies) - copies, copies)
        tables[index] = Table(ids, logprob[rows] + within_class[ids[:, -1]], backoff[rows])
    return from_tables([word for words in members for word in words], tables)
