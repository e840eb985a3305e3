from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

import lm
from recognizer.neural import adaptation
from recognizer.neural.graphs import OpenVocabulary, Weighting, join_words, lists_of, retimed
from recognizer.neural.hearing import sounding
from recognizer.neural.spotting import Beams, spot_words
from recognizer.neural.timing import Times, loudness, word_times
from recognizer.neural.tokens import Tokens, list_words, tokenise
from recognizer.words.lexicon import FILLER
from scoring.files import InputError

NAMES = ["<pad>", "▁", "▁the", "▁c", "▁k", "at", "a", "t", "s", "e", "c", "k", "h", "<unk>"]
TOKENS = Tokens.of(NAMES, 0)
TICKS = 8 * np.arange(200)
TIMES = Times(TICKS / 100 - 0.04, TICKS / 100 + 0.2)
WEIGHTS = {"acoustic": 1.0, "first_pass": 0.5, "rescoring": 0.0}


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    text = tmp_path_factory.mktemp("text") / "text.txt"
    text.write_text("the cat\n" * 20 + "the cats\nthe the\n")
    return OpenVocabulary(lm.train(text, lm.Training(order=2)))


def emissions(*frames):
    """Each frame is its sure token, or some tokens' scores."""
    scores = np.full((len(frames), len(NAMES)), -30.0)
    for row, frame in zip(scores, frames, strict=True):
        for name, score in ({frame: 0} if isinstance(frame, str) else frame).items():
            row[NAMES.index(name)] = score
    return log_softmax(scores, 1).astype(np.float32)


def heard(logprobs, vocabulary, listed=(), lm_weight=0.5):
    spotted = spot_words(logprobs, TOKENS, list_words(listed, TOKENS), Beams(7.0, 18.0, 100))
    joined = join_words(spotted, TICKS, vocabulary, {w: w for w in listed}, Weighting(lm_weight, 0.0, 0.0, 15.0, 7.0))
    lists = [retimed(one, joined, TIMES, 100.0, 200.0) for one in lists_of(*joined[:2], lm_weight, 0.0, 10)]
    return [token for one in lists for token in one.best(WEIGHTS | {"first_pass": lm_weight})[0]]


def text(*arguments, **options):
    return " ".join(token.text for token in heard(*arguments, **options))


@pytest.mark.parametrize("seed", range(4))
def test_each_word_string_has_the_probability_of_all_its_alignments(vocabulary, seed):
    names = ["<pad>", "▁", "▁a", "a", "b", "ab"]
    tokens, logprobs = Tokens.of(names, 0), log_softmax(np.random.default_rng(seed).normal(0, 2, (4, 6)), 1)
    expected, found = defaultdict(float), defaultdict(float)
    for path in product(range(6), repeat=4):
        words = "".join(names[token] for token, _ in groupby(path) if token).replace("▁", " ").split()
        expected[tuple(words)] += np.exp(logprobs[range(4), path].sum())

    spotted = spot_words(logprobs.astype(np.float32), tokens, list_words([], tokens), Beams(99.0, 99.0, 10**6))
    graph, words, *_ = join_words(spotted, TICKS, vocabulary, {}, Weighting(1.0, 0.0, 0.0, 0.0, 999.0))

    def walk(node, said, score):
        if node == len(graph.time) - 1:
            found[said] += np.exp(score)
        own = (words[graph.word[node]],) if node and graph.word[node] != FILLER else ()
        for arc in np.flatnonzero(graph.source == node):
            walk(graph.target[arc], said + own, score + graph.acoustic[arc])

    walk(0, (), 0.0)
    assert found == pytest.approx(expected, rel=1e-4)


def test_a_held_token_is_one_word_and_a_blank_makes_it_two(vocabulary):
    assert text(emissions("▁the", "▁the", "▁c", "at"), vocabulary) == "the cat"
    assert text(emissions("▁the", "<pad>", "▁the"), vocabulary) == "the the"


def test_blanks_and_special_tokens_are_no_words(vocabulary):
    assert text(emissions("<pad>"), vocabulary) == text(emissions("<pad>", "▁", "<unk>", "▁"), vocabulary) == ""


def test_the_bigram_settles_a_doubt_and_an_unknown_word_is_still_written(vocabulary):
    doubtful = emissions("▁the", {"▁k": 0, "▁c": -0.3}, "at")
    assert [text(doubtful, vocabulary, lm_weight=weight) for weight in (0.001, 0.5)] == ["the kat", "the cat"]
    assert text(emissions("▁the", "▁k", "at", "e"), vocabulary) == "the kate"
    (scores,) = (one.scores for one in lists_of(*_joined(emissions("▁the", "▁c", "at"), vocabulary)[:2], 0.2, 0.0, 1))
    assert scores["first_pass"][0] == pytest.approx(
        np.log(10) * lm.sentence_scorer(vocabulary.model)(["the cat"])[0], 1e-4
    )


def _joined(logprobs, vocabulary):
    spotted = spot_words(logprobs, TOKENS, list_words([], TOKENS), Beams(7.0, 7.0, 100))
    return join_words(spotted, TICKS, vocabulary, {}, Weighting(0.2, 0.0, 0.0, 0.0, 7.0))


def test_a_listed_word_is_found_beyond_the_beam_and_not_planted(vocabulary):
    near = emissions("▁the", {"▁c": 0, "▁k": -5}, "at", {"s": 0, "e": -4}, "▁the")
    assert text(near, vocabulary) == "the cats the"
    assert text(near, vocabulary, ["kate"]) == "the kate the"
    assert text(emissions("▁the", {"▁c": 0, "▁k": -9}, "at", {"s": 0, "e": -7}), vocabulary, ["kate"]) == "the cats"


def test_a_pause_belongs_to_no_word(vocabulary):
    first, second = heard(emissions("<pad>", "▁the", *["<pad>"] * 125, "▁", "<pad>", "c", "at", "<pad>"), vocabulary)
    assert (first[:3], second[:3]) == (("the", 100.04, 100.28), ("cat", 110.28, 110.6))


def bursts(*parts):
    """The loudness of noise that has each (level, seconds) in turn."""
    levels = np.concatenate([np.full(round(16000 * seconds), level) for level, seconds in parts])
    return loudness(levels * np.random.default_rng(0).standard_normal(len(levels)))


@pytest.mark.parametrize("late", [0, 1])
def test_the_edges_of_a_pause_follow_the_sound_wherever_the_tokens_fall(late):
    power, best = bursts((1e-4, 0.5), (0.1, 0.4), (1e-4, 10), (0.1, 0.4), (1e-4, 0.5)), np.zeros(148, int)
    first, last, onward = 7 + late, 9, 137 + late
    best[[first, last, onward]] = NAMES.index("▁c"), NAMES.index("at"), NAMES.index("▁the")
    times = word_times(best, 0.08 * np.arange(148), power, TOKENS, 0.02, 0.2)
    assert [times.start[first], times.end[last], times.start[onward]] == pytest.approx([0.5, 0.9, 10.9], abs=0.04)


def test_only_the_middle_of_a_pause_is_skipped_and_never_a_quiet_voice():
    power = bursts((0.1, 0.8), (1e-4, 0.8), (0.002, 0.8), (1e-4, 0.16), (0.1, 0.8))
    assert sorted(set(range(42)) - set(sounding(power, 8))) == list(range(11, 19))


def test_words_take_the_fewest_tokens():
    assert [NAMES[k] for k in tokenise(["The", "cat's", "7", "hat"], TOKENS)] == [
        "▁the",
        "▁c",
        "at",
        "s",
        "▁",
        "h",
        "at",
    ]
    letters = Tokens.of(["<pad>", "<s>", "|", "A", "B"], 0)
    assert tokenise(["ab", "a"], letters) == [2, 3, 4, 2, 3]


def test_a_transform_undoes_a_speakers_shift_in_speech_that_it_has_not_seen(tmp_path):
    random = np.random.default_rng(0)
    head, shift = (6 * torch.eye(8), torch.zeros(8)), np.float32([0, 0, 0, 1.2, 0, 0, 0, 0])

    def utterance():
        said = random.integers(1, 8, 12)
        states = np.eye(8)[np.stack([said, 0 * said], 1).ravel()] + shift + random.normal(0, 0.05, (24, 8))
        return states.astype(np.float32), said.tolist()

    def right(transform):
        states, said = utterance()
        return adaptation.best_path(adaptation.emissions(adaptation.transformed(states, transform), head), 0) == said

    enrolment = list(zip(*(utterance() for _ in range(8)), strict=True))
    assert not right(adaptation.estimate(*enrolment, head, 0, prior=1e7))
    adaptation.save_transforms(tmp_path / "t", {"all": adaptation.estimate(*enrolment, head, 0, prior=1.0)}, "one")
    width = head[0].shape[1]
    assert right(adaptation.load_transforms(tmp_path / "t", "one", width)["all"])
    with pytest.raises(InputError, match="another model"):
        adaptation.load_transforms(tmp_path / "t", "two", width)
    with pytest.raises(InputError, match="damaged"):
        adaptation.load_transforms(tmp_path / "t", "one", width + 1)
