import gzip
import itertools
import random
import sys

import numpy as np
import pytest

import lm
from lm import streams
from lm.ngrams import END, START
from scoring.files import InputError

CLEAN = """\\data\\
ngram 1=3
ngram 2=2

\\1-grams:
-99\t<s>\t-0.25
-0.5\train\t0.125
-0.25\t</s>

\\2-grams:
-0.125\t<s> rain
-0.75\train rain

\\end\\
"""
ENTRIES = {
    (START,): (-99, -0.25),
    ("rain",): (-0.5, 0.125),
    (END,): (-0.25, 0),
    (START, "rain"): (-0.125, 0),
    ("rain", "rain"): (-0.75, 0),
}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("ngram 1=3", "ngram  1=   3"),
        ("\t", " "),
        ("\n\n", "\n"),
        ("\n", "\r\n"),
        ("\n", " \n\n "),
        ("\\data", "\ufeff\\data"),
        ("\\data", "Made by some toolkit, with \\1-grams:\n\n\\data"),
        ("\\end\\\n", "\\end\\"),
        ("rain", "RAIN"),
        ("s>", "S>"),
        ("-99", "-inf"),
        ("-0.125", "-1.25E-01"),
        ("0.125\n", "+.125\n"),
    ],
)
def test_arpa_as_toolkits_write_it(old, new, write, listed):
    assert listed(lm.load(write(CLEAN.replace(old, new)))) == ENTRIES


def test_gzip(write, listed):
    assert listed(lm.load(write(gzip.compress(CLEAN.encode()), ".arpa.gz"))) == ENTRIES


def test_headings_at_the_edges_of_blocks(write, listed, monkeypatch):
    for size in range(1, 40):
        monkeypatch.setattr(streams, "BLOCK", size)
        assert listed(lm.load(write(CLEAN))) == ENTRIES
        with pytest.raises(InputError, match=":12: "):
            lm.load(write(CLEAN.replace("-0.75", "x")))


def test_unigrams_only_with_no_marks(write):
    model = lm.load(write("\\data\\\nngram 1=2\n\\1-grams:\n-0.25 rain\n-0.5 snow\n\\end\\\n"))
    assert model.order == 1
    assert lm.sentence_scorer(model)([["rain", "snow"]]).tolist() == [-1.25]


def test_the_highest_order_loads_with_none_of_its_contexts_listed(write):
    counts = "".join(f"ngram {n}={int(n in (1, 20))}\n" for n in range(1, 21))
    empty = "".join(f"\\{n}-grams:\n" for n in range(2, 21))
    model = lm.load(write(f"\\data\\\n{counts}\\1-grams:\n-1 a\n{empty}-0.5{' a' * 20}\n\\end\\\n"))
    assert (model.logprob("a", ["a"] * 19), model.logprob("a", ["a"] * 18)) == (-0.5, -1)


def test_an_upper_case_model_meets_a_lower_case_word_list(write):
    model = lm.load(write(CLEAN.replace("rain", "RAIN")))
    assert [model.logprob(word) for word in lm.read_vocabulary(write("rain R EY N\n"))] == [-0.5]


def test_spellings_that_differ_in_case_become_one_word(write, worst_sum):
    text = CLEAN.replace("1=3", "1=4").replace("-0.25\t</s>", "-0.25\t</s>\n-0.5\tRain")
    model = lm.load(write(text))
    assert model.words == (START, "rain", END)
    assert model.logprob("rain") - model.logprob(END) == pytest.approx(np.log10(2) - 0.25)
    assert worst_sum(model) < 1e-6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA model"),
        ("\\end\\", "", "cut short"),
        ("ngram 2=2", "ngram 2=5", ":3: the header promises 5 2-grams and there are 2"),
        ("ngram 2=2", "ngram 2=1999999999", ":3: the header is past the limit of 2,000,000,000 n-grams"),
        ("ngram 2=2", "ngram 2=1999999997", ":3: the header promises 1999999997 2-grams and there are 2"),
        ("ngram 2=2", "ngram 2=1", ":3: the header promises 1 2-grams and there are more"),
        ("ngram 2=2", "ngram 2=2\nngram 21=0", ":4: 21-grams are past the limit of order 20"),
        pytest.param("rain rain", "rain " + "n" * 10_001, ":12: a word is past the limit", id="long word"),
        ("ngram 2=2", "ngrams", ":3: expected a count"),
        ("\\2-grams", "\\3-grams", ":10: expected .2-grams"),
        ("rain rain", "rain snow", ":12: the word 'snow'"),
        ("rain rain", "rain", ":12: expected"),
        ("rain rain", "rain rain -1 -1", ":12: expected"),
        ("-0.5", "-0,5", ":7: expected"),
        ("-0.5", "nan", ":7: expected"),
        ("-0.5", "0.5", ":7: expected"),
        ("0.125\n", "inf\n", ":7: expected"),
        ("</s>", "rain", "'rain' is listed more than once"),
    ],
)
def test_damage_is_named(old, new, message, write):
    with pytest.raises(InputError, match=message):
        lm.load(write(CLEAN.replace(old, new)))


def test_random_damage_loads_or_is_an_input_error(write):
    source, refused = random.Random(0), 0
    for _ in range(300):
        start = source.randrange(len(CLEAN))
        text = CLEAN[:start] + "".join(source.choices("\n\\ -.e1", k=source.randrange(3))) + CLEAN[start + 2 :]
        try:
            assert np.isfinite(lm.load(write(text)).trie.logprob).all()
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("seed", range(10))
def test_scores_follow_the_back_off_rule_whatever_is_listed(seed, write):
    """The n-grams are random and shuffled, so that contexts and suffixes are often missing."""
    source, words = random.Random(seed), [START, END, "a", "b"]
    orders = [source.sample(list(itertools.product(words, repeat=n)), 4 * n) for n in (1, 2, 3, 4)]
    entries = {g: (-source.random(), (source.random() - 0.7) * (len(g) < 4)) for g in itertools.chain(*orders)}
    lines = ["\\data\\", *(f"ngram {n}={4 * n}" for n in (1, 2, 3, 4))]
    for n, ngrams in enumerate(orders, 1):
        lines += [f"\\{n}-grams:", *(f"{entries[g][0]} {' '.join(g)} {entries[g][1]}" for g in ngrams)]
    model = lm.load(write("\n".join([*lines, "\\end\\"])))

    def slow(ngram):
        return entries[ngram][0] if ngram in entries else entries.get(ngram[:-1], (0, 0))[1] + slow(ngram[1:])

    for ngram in itertools.product(words, repeat=5):
        assert model.logprob(ngram[-1], ngram[:-1]) == pytest.approx(slow(ngram), abs=1e-5)


@pytest.mark.parametrize("suffix", [".arpa", ".gz", ".bz2", ".xz"])
def test_saving_loses_nothing_and_repeats_its_bytes(suffix, write, listed):
    first, second = write("", suffix), write("", suffix)
    lm.save(lm.load(write(CLEAN)), first)
    lm.save(lm.load(first), second)
    assert listed(lm.load(second)) == ENTRIES
    assert first.read_bytes() == second.read_bytes()


MAKERS = {
    **{f"order {n}": lambda text, n=n: lm.train(text, lm.Training(n)) for n in (1, 2, 3, 4, 5)},
    "katz": lambda text: lm.train(text, lm.Training(4, lm.Smoothing.KATZ, [1, 2])),
    "all cut off": lambda text: lm.train(text, lm.Training(cutoffs=[9999])),
    "pruned": lambda text: lm.prune(lm.train(text, lm.Training(5)), 1e-4),
    "mixed": lambda text: lm.mix([lm.train(text, lm.Training(4)), lm.null_grammar(["x", "y"])], [1, 1]),
    "classes": lambda text: lm.train_classes(text, {"vowel": ["a", "e", "u"]}),
    "word pairs": lm.word_pair_grammar,
    "null": lambda text: lm.null_grammar(lm.count_words(text)),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_kenlm_loads_what_we_write_and_scores_it_alike(kind, write, babble):
    kenlm = pytest.importorskip("kenlm")
    model, path = MAKERS[kind](write(babble(0, 300))), write("", ".arpa")
    lm.save(model, path)
    sentences, peer = babble(1).splitlines(), kenlm.Model(str(path))
    ours = lm.sentence_scorer(path)([sentence.split() for sentence in sentences])
    assert ours == pytest.approx([peer.score(sentence) for sentence in sentences], abs=1e-4)


def test_an_upper_case_kenlm_binary_rescores_lower_case_words(kenlm_binary, write):
    binary = kenlm_binary(write(CLEAN.replace("rain", "RAIN"), ".arpa"))
    assert lm.sentence_scorer(binary)([["rain", "rain"], []]) == pytest.approx([-1, -0.5])


def test_a_kenlm_binary_where_it_cannot_serve(write, monkeypatch):
    binary = write(b"mmap lm http://kheafield.com/code format version 5\n\0")
    with pytest.raises(InputError, match="only for rescoring"):
        lm.load(binary)
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(InputError, match="scripts/install-kenlm"):
        lm.sentence_scorer(binary)
