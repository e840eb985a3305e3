import numpy as np
import pytest

from recognizer.acoustics.hmms import FIRST, INSIDE
from recognizer.acoustics.mixtures import Mixtures
from recognizer.search.alignment import Alignment
from recognizer.search.forced import force_align
from recognizer.training.decision_tree import ContextSums, context_keys, tie_states
from recognizer.training.discriminants import lda, mllt, scatter
from recognizer.training.smoothing import smooth_weights
from recognizer.words.lexicon import FILLER
from tests.recognizer.toy import PHONES, SILENCE, draw, random_hmms, random_mixtures


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def utterance(rng, count, pause=30):
    """Random words with their alignment, some with a pause after them."""
    spoken, numbers = [], []
    for number in range(count):
        spoken += [tuple(rng.integers(1, PHONES, rng.integers(1, 5)).tolist()), *[(SILENCE,)] * (rng.random() < 0.3)]
        numbers += [number, FILLER][: len(spoken) - len(numbers)]
    lengths = [rng.integers(1, pause if word == (SILENCE,) else 6, 3 * len(word)) for word in spoken]
    return [word for word in spoken if word != (SILENCE,)], Alignment.of(spoken, np.concatenate(lengths), numbers)


def word_starts(alignment):
    starts = np.cumsum(alignment.lengths.sum(1)) - alignment.lengths.sum(1)
    return starts[np.unique(alignment.words, return_index=True)[1][int(FILLER in alignment.words) :]]


@pytest.mark.parametrize(("count", "pause"), [(1, 30), (20, 30), (700, 30), (12, 2500)])
def test_forced_alignment_recovers_known_boundaries_and_variants(rng, count, pause):
    hmms = random_hmms(rng)
    mixtures = random_mixtures(rng, [1] * len(hmms.stay), range(len(hmms.stay)), width=8)
    words, truth = utterance(rng, count, pause)
    variants = [{(*word, 1): 0.0, word: 0.0} for word in words]
    found = force_align(hmms, mixtures, draw(rng, mixtures, truth.states(hmms)), variants)
    assert found.lengths.sum() == truth.lengths.sum()
    assert np.mean(word_starts(found) == word_starts(truth)) > 0.98
    assert (found.words != FILLER).sum() == pytest.approx((truth.words != FILLER).sum(), rel=0.01)


def test_words_that_cannot_fit_have_no_alignment(rng):
    hmms = random_hmms(rng)
    mixtures = random_mixtures(rng, [1] * len(hmms.stay), range(len(hmms.stay)))
    assert force_align(hmms, mixtures, np.zeros((17, 3), np.float32), [{(1, 2, 3): 0.0}] * 2) is None
    assert force_align(hmms, mixtures, np.zeros((18, 3), np.float32), [{(1, 2, 3): 0.0}] * 2).lengths.max() == 1


@pytest.mark.parametrize("cross_word", [True, False])
def test_the_tree_finds_a_planted_context(rng, cross_word):
    _, alignment = utterance(rng, 3000)
    keys, context = context_keys(alignment, np.arange(PHONES), SILENCE), np.arange(PHONES)
    phone, state, _, left, _ = np.unravel_index(keys, ContextSums.shape(PHONES))
    x = (rng.standard_normal(len(keys)) + 5 * phone + 4 * ((phone == 2) & (state == 0) & (left == 3)))[:, None]
    hmms = tie_states(
        ContextSums.pooled(keys, np.hstack([x**0, x, x**2])), context, SILENCE, 3 * PHONES + 1, cross_word
    )
    first_states = hmms.states[hmms.triphones[:, 2, :, 1], 0]
    assert len(hmms.stay) == 3 * PHONES + 1
    assert first_states[INSIDE, 3] != first_states[INSIDE, 1] == first_states[INSIDE, 2]
    assert (first_states[FIRST, 3] != first_states[FIRST, 1]) == cross_word


def test_lda_keeps_the_direction_that_tells_states_apart(rng):
    states, mixing = rng.integers(2, size=20_000), rng.standard_normal((4, 4))
    x = ((rng.standard_normal((20_000, 4)) * [1, 9, 9, 9] + np.outer(states, [6, 0, 0, 0])) @ mixing).astype(np.float32)
    weights, bias = lda(scatter(x, states, 2, False), 1)
    projected = (x @ weights + bias)[:, 0]
    assert [abs(projected[states == 0].mean()), projected[states == 0].std()] == pytest.approx([3, 1], abs=0.08)


def test_mllt_finds_the_rotation_in_which_every_state_is_diagonal(rng):
    states, rotation = rng.integers(6, size=60_000), np.linalg.qr(rng.standard_normal((3, 3)))[0]
    x = ((rng.standard_normal((60_000, 3)) * rng.uniform(0.3, 2, (6, 3))[states]) @ rotation).astype(np.float32)
    rotated = x @ mllt(scatter(x, states, 6, True))
    assert max(np.abs(np.corrcoef(rotated[states == s].T) - np.eye(3)).max() for s in range(6)) < 0.06


def test_smoothing_lends_a_rare_state_the_gaussians_that_go_with_its_own():
    weights = np.array([[0.5, 0.5, 1e-7, 1, 1e-7, 1e-7, 1e-7, 1e-7, 1]], np.float32)
    model = Mixtures(np.zeros((1, 3, 1)), np.ones((1, 3, 1)), weights, np.array([3]), np.zeros(3, int))
    smoothed = smooth_weights(model, np.array([1e6, 100, 1e6]), np.zeros(3, int), 100).weights.reshape(3, 3)
    assert smoothed == pytest.approx(np.array([[0.5, 0.5, 0], [0.75, 0.25, 0], [0, 0, 1]]), abs=1e-3)
