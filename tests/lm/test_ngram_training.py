import math
import random
import shutil
import subprocess
from collections import Counter, defaultdict

import numpy as np
import pytest

import lm
from lm.estimation import training
from lm.estimation.smoothing import Smoother, katz_discounts
from lm.ngrams import END, START, UNKNOWN
from scoring.files import InputError

ORDERS = [1, 2, 3, 4, 5]


def occurrences(text, order):
    sentences = [(START, *line.split(), END) for line in text.splitlines()]
    return Counter(s[i : i + n] for s in sentences for n in range(1, order + 1) for i in range(len(s) - n + 1))


def slow_kneser_ney(text, order):
    """Chen and Goodman's equations, with dictionaries."""
    seen = occurrences(text, order)
    left = Counter(ngram[1:] for ngram in seen)
    counts = {g: c if len(g) == order or g[0] == START else left[g] for g, c in seen.items() if g != (START,)}
    probability = {(): 1 / (sum(len(ngram) == 1 for ngram in counts) + 1)}
    for length in range(1, order + 1):
        n = Counter(c for ngram, c in counts.items() if len(ngram) == length)
        discount = {c: c - (c + 1) * n[1] / (n[1] + 2 * n[2]) * n[c + 1] / n[c] for c in (1, 2, 3)}
        contexts = defaultdict(dict)
        for ngram, c in counts.items():
            if len(ngram) == length:
                contexts[ngram[:-1]][ngram] = c
        for group in contexts.values():
            total, freed = sum(group.values()), sum(discount[min(c, 3)] for c in group.values())
            for ngram, c in group.items():
                probability[ngram] = (c - discount[min(c, 3)] + freed * probability[ngram[1:]]) / total
    return {ngram: math.log10(p) for ngram, p in probability.items() if ngram}


@pytest.mark.parametrize("order", ORDERS)
def test_kneser_ney_follows_the_equations(order, write, babble, listed):
    text = babble(1, 4000, 900)
    ours = {ngram: logprob for ngram, (logprob, _) in listed(lm.train(write(text), lm.Training(order))).items()}
    del ours[START,], ours[UNKNOWN,]
    assert ours == pytest.approx(slow_kneser_ney(text, order), abs=1e-5)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz on the PATH")
@pytest.mark.parametrize(("order", "cutoffs"), [*((order, []) for order in ORDERS), (3, [1, 2]), (4, [0, 1])])
def test_kneser_ney_is_lmplz_s(order, cutoffs, write, babble, listed, tmp_path):
    text, theirs = write(babble(1, 4000, 900) + "a newcomer\n"), tmp_path / "lmplz.arpa"
    command = ["lmplz", "-o", order, "-S", "50M", "-T", tmp_path, "--text", text, "--arpa", theirs, "--prune", 0]
    subprocess.run([str(part) for part in command + cutoffs], check=True, capture_output=True)
    ours, expected = listed(lm.train(text, lm.Training(order, cutoffs=cutoffs))), listed(lm.load(theirs))
    expected[START,] = -99, expected[START,][1]
    assert ours.keys() == expected.keys()
    np.testing.assert_allclose([ours[ngram] for ngram in expected], list(expected.values()), atol=1e-5)


def test_katz_discounts_free_the_mass_of_the_singletons():
    n = np.array([0, 138741, 25413, 10531, 5997, 3565, 2486])
    assert katz_discounts(n) @ n == pytest.approx(n[1])


def test_katz_gives_discounted_frequencies_and_trusts_large_counts(write, babble):
    text = babble(3, 1500, 900)
    model, seen = lm.train(write(text), lm.Training(2, lm.Smoothing.KATZ)), occurrences(text, 2)
    n = Counter(c for ngram, c in seen.items() if len(ngram) == 2)
    common = 6 * n[6] / n[1]
    for ngram, c in seen.items():
        if ngram[:-1] == ("a",) and (c == 1 or c > 5):
            kept = (2 * n[2] / n[1] - common) / (1 - common) if c == 1 else c
            assert 10 ** model.logprob(ngram[1], ["a"]) == pytest.approx(kept / seen["a",], rel=1e-5)


@pytest.mark.parametrize("seed", range(60))
def test_every_context_sums_to_one(seed, write, babble, worst_sum, tmp_path):
    choose = random.Random(seed).choice
    order = choose(ORDERS)
    cutoffs, vocabulary = choose([[], [1], [0, 2], [50]])[: order - 1], choose([None, ["a", "b", "unseen"]])
    settings = lm.Training(order, choose(list(lm.Smoothing)), cutoffs, vocabulary)
    texts = [babble(seed + part, choose([1, 5, 80]), choose([1, 3, 8])) for part in range(2)]
    sources = [lm.Source(write(text), choose([0.3, 1, 10])) for text in texts]
    lm.train_to_file(sources, tmp_path / "streamed.arpa", settings)
    lm.save(lm.train(sources, settings), tmp_path / "held.arpa")
    assert (tmp_path / "streamed.arpa").read_bytes() == (tmp_path / "held.arpa").read_bytes()
    assert worst_sum(lm.load(tmp_path / "streamed.arpa")) < 1e-5


@pytest.mark.parametrize("smoothing", lm.Smoothing)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("text", ["Rain today.\nRain again tomorrow.", "yes\n" * 20])
def test_tiny_texts_give_whole_models_that_forbid_nothing(text, order, smoothing, write, worst_sum):
    model = lm.train(write(text), lm.Training(order, smoothing))
    assert worst_sum(model) < 1e-5
    assert model.trie.backoff.min() > -5


def test_a_huge_back_off_weight_does_not_magnify_rounding(write, worst_sum):
    model = lm.train(write("a b c\na b d\na b e\n" * 30_000 + "x a b c\nx a b d\nx a b e\n"), lm.Training(4, "katz"))
    assert model.trie.backoff.max() > 4
    assert worst_sum(model) < 1e-5


def test_the_size_of_the_buckets_changes_nothing(write, babble, listed, monkeypatch):
    sources = [lm.Source(write(babble(4, 300, 200)), 0.7), lm.Source(write(babble(5, 300, 200)), 3)]
    whole = listed(lm.train(sources, lm.Training(4)))
    monkeypatch.setattr(training, "BUCKET_ROWS", 30)
    assert listed(lm.train(sources, lm.Training(4))) == whole


def test_more_words_than_sixteen_bits_hold(write, listed):
    text = "".join(f"w{number} w{number + 1}\n" for number in range(70_000))
    assert listed(lm.train(lm.Source(write(text), as_is=True))).keys() == {*occurrences(text, 3), (UNKNOWN,)}


def test_cutoffs_apply_to_weighted_counts(write, listed):
    news, transcript = write("a b\na b\na c\n"), write("a d\n")
    model = lm.train([news, lm.Source(transcript, 10)], lm.Training(2, cutoffs=[1]))
    assert {ngram[1] for ngram in listed(model) if ngram[:-1] == ("a",)} == {"b", "d"}


@pytest.mark.parametrize("smoothing", lm.Smoothing)
def test_a_weight_multiplies_its_source_s_share(smoothing, write):
    model = lm.train([write("a b\n" * 99), lm.Source(write("a c\n" * 99), 4)], lm.Training(2, smoothing))
    assert 10 ** (model.logprob("c", ["a"]) - model.logprob("b", ["a"])) == pytest.approx(4, rel=0.01)


def test_words_outside_the_vocabulary_become_unk(write, listed):
    model = lm.train(write("rain today\n"), lm.Training(2, vocabulary=["RAIN", "snow"]))
    assert set(model.words) == {START, END, UNKNOWN, "rain", "snow"}
    assert ("rain", UNKNOWN) in listed(model)


@pytest.mark.parametrize("as_is", [False, True])
@pytest.mark.parametrize(
    "text",
    ["\ufeffa b\r\nb \u00e9\r\n", "a\tb\n\n \n b  e\u0301", "<s> a b </s>\n<S> B \u00c9 </S>\n", "a b\rb \u00e9"],
)
def test_text_as_people_save_it(text, as_is, write, listed):
    assert listed(lm.train(lm.Source(write(text), as_is=as_is))) == listed(lm.train(write("a b\nb \u00e9\n")))


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (b" \n...\n", ".txt", "no words"),
        (b"one\ntwo\ncaf\xe9\n", ".txt", ":3: not UTF-8"),
        ("rain".encode("utf-16-le"), ".txt", "not UTF-8"),
        (b"plain", ".gz", "cannot be read"),
        (b"plain", ".xz", "cannot be read"),
    ],
)
def test_bad_text_is_named_and_the_old_model_kept(content, suffix, message, write):
    old = write("the old model")
    with pytest.raises(InputError, match=message):
        lm.train_to_file(write(content, suffix), old)
    assert old.read_text() == "the old model"


def test_sentence_marks_alone_are_no_text(write):
    with pytest.raises(InputError, match="no words"):
        lm.train(lm.Source(write("<s> </s>\n\x1a"), as_is=True))


@pytest.mark.parametrize(
    "settings", [{"order": 0}, {"order": 6}, {"cutoffs": [2, 1]}, {"cutoffs": [0, 1, 2]}, {"memory": 1 << 20}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        lm.Training(**settings)


def test_a_model_past_the_memory_cap_is_refused_with_what_it_needs(write, babble, monkeypatch):
    monkeypatch.setattr(training, "_NODE_BYTES", 1 << 20)
    with pytest.raises(InputError, match=r"n-grams needs at least \d+M of memory, and the cap is 300M"):
        lm.train(write(babble(0)), lm.Training(memory=300 << 20))


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
def test_fixed_discounts_are_not_taken_in_silence(smoothing, tmp_path, caplog):
    (tmp_path / "text.txt").write_text("the same line again\n" * 50)
    lm.train(tmp_path / "text.txt", lm.Training(order=2, smoothing=smoothing))
    assert "discounts cannot be estimated for this text's 1-grams and 2-grams" in caplog.text


def test_only_an_order_without_an_estimate_takes_fixed_discounts():
    counts_of_counts = np.array([[0, 1000, 300, 150, 90, 60, 40], [0, 1000, 0, 0, 0, 0, 0]])
    assert Smoother("kneser-ney", counts_of_counts).fixed_orders == [2]
