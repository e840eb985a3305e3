"""N-gram language models, from raw text to a trie that the search can walk. Probabilities are log10.

model = lm.train("news.txt.gz", lm.Training(order=3))
models = [lm.load("seed"), model]
lm.save(lm.mix(models, lm.fit_weights(models, "held-out.txt")), "mixed.arpa")
"""

lazy from lm.estimation.grammars import null_grammar, read_classes, train_classes, word_pair_grammar
lazy from lm.estimation.sequences import find_compounds
lazy from lm.estimation.smoothing import Smoothing
lazy from lm.estimation.training import Training, train, train_to_file
lazy from lm.formats import load, model_path
lazy from lm.formats.arpa_writer import save
lazy from lm.formats.sphinx import seed_path
lazy from lm.measuring import Perplexity, perplexity, perplexity_by_label
lazy from lm.mixing import fit_weights, mix
lazy from lm.ngrams import NgramModel
lazy from lm.pruning import prune
lazy from lm.rescoring import SentenceScorer, sentence_scorer
lazy from lm.text.compounds import read_compounds
lazy from lm.text.normalising import normalise
lazy from lm.text.preparing import Preparation, write_spoken
lazy from lm.text.sources import Source
lazy from lm.text.vocabulary import Coverage, count_words, coverage, read_vocabulary, select_vocabulary

__all__ = [
    "Coverage",
    "NgramModel",
    "Perplexity",
    "Preparation",
    "SentenceScorer",
    "Smoothing",
    "Source",
    "Training",
    "count_words",
    "coverage",
    "find_compounds",
    "fit_weights",
    "load",
    "mix",
    "model_path",
    "normalise",
    "null_grammar",
    "perplexity",
    "perplexity_by_label",
    "prune",
    "read_classes",
    "read_compounds",
    "read_vocabulary",
    "save",
    "seed_path",
    "select_vocabulary",
    "sentence_scorer",
    "train",
    "train_classes",
    "train_to_file",
    "word_pair_grammar",
    "write_spoken",
]
