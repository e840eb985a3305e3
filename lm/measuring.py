"""Perplexity: 10 to the minus mean log10 probability of the known words and the sentence ends.

A word that the model lacks is counted, and left out of the mean. The next words see <unk> in its place,
or begin afresh if the model has no <unk>.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from lm.ngrams import ROOT, START, UNKNOWN, NgramModel, Trie, advance
from lm.text.compounds import Compounds
from lm.text.sources import Source, Text, Texts, sources_of
from lm.unknown_words import NO_ID, rarest_word, word_ids
from lm.word_table import END_ID, START_ID, WordTable
from scoring.kernels import kernel
from scoring.text.non_words import turn_text


@dataclass(frozen=True)
class Perplexity:
    """Counts that can be added; the rates follow from them."""

    sentences: int = 0
    words: int = 0
    unknown: int = 0
    logprob: float = 0.0

    def __add__(self, other: Perplexity) -> Perplexity:
        return Perplexity(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def value(self) -> float:
        scored = self.words - self.unknown + self.sentences
        return 10 ** min(-self.logprob / scored, 308) if scored else math.nan

    @property
    def unknown_rate(self) -> float:
        return self.unknown / self.words if self.words else math.nan


def perplexity(model: NgramModel, texts: Texts) -> Perplexity:
    compounds = Compounds(model.words)
    blocks = (_joined(block, source, compounds) for source in sources_of(texts) for block in source.blocks())
    return _measure(model, blocks)


def perplexity_by_label(model: NgramModel, stm: Text) -> dict[str, Perplexity]:
    """The perplexity of the turns with each label, such as a focus condition. A turn is a sentence."""
    (source,), compounds = sources_of(stm), Compounds(model.words)
    reference = source.read_stm()
    lines: dict[str, list[str]] = {label.id.upper(): [] for label in reference.labels}
    spelling = {label.id.upper(): label.id for label in reference.labels}
    for turn in reference.turns:
        for label in turn.labels:
            lines.setdefault(label.upper(), []).append(turn_text(turn) + "\n")
            spelling.setdefault(label.upper(), label)
    results = {
        spelling[label]: _measure(model, [_joined(source.prepare("".join(turns)), source, compounds)])
        for label, turns in lines.items()
    }
    return {label: result for label, result in results.items() if result.words}


def _joined(block: str, source: Source, compounds: Compounds) -> str:
    return block if source.as_is else compounds.join_lines(block)


def _measure(model: NgramModel, blocks: Iterable[str]) -> Perplexity:
    total = Perplexity()
    for tokens, (logprobs,) in known_word_logprobs([model], blocks):
        sentences, unknown = int((tokens == END_ID).sum()), np.isnan(logprobs)
        total += Perplexity(sentences, len(tokens) - sentences, int(unknown.sum()), float(logprobs[~unknown].sum()))
    return total


def known_word_logprobs(models: Sequence[NgramModel], blocks: Iterable[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each block: its words and sentence ends as ids, and (models, tokens) log10 probabilities, NaN if unknown."""
    table, ids = WordTable(), np.zeros((len(models), 0), np.int32)
    for block in blocks:
        tokens = table.sentences(block)
        ids = np.hstack([ids, [word_ids(model, table.words[ids.shape[1] :]) for model in models]])
        predicted, rows = tokens != START_ID, []
        for model, model_ids in zip(models, ids, strict=True):
            words = model_ids[tokens]
            logprobs = score_words(model.trie, words, model.ids[START], model.start_state)
            rows.append(np.where(words == model.ids.get(UNKNOWN, NO_ID), np.nan, logprobs)[predicted])
        yield tokens[predicted], np.array(rows)


def frequencies(model: NgramModel) -> Callable[[str], float]:
    """A function from a word to its unigram's count in a million words. None is rarer than the model's rarest."""
    per_million = 10 ** (6 + model.trie.logprob[model.nodes(1)].astype(float))
    rarest = rarest_word(model)
    return lambda word: float(max(per_million[model.ids.get(word, rarest)], per_million[rarest]))


@kernel
def score_words(trie: Trie, words: np.ndarray, start: int, start_state: int) -> np.ndarray:
    """The log10 probability of each word of some sentences: 0 for `start`, which begins one, and NaN for NO_ID."""
    logprobs, state = np.zeros(len(words)), start_state
    for position, word in enumerate(words):
        if word == start:
            state = start_state
        elif word < 0:
            logprobs[position], state = np.nan, ROOT
        else:
            logprobs[position], state = advance(trie, state, word)
    return logprobs
