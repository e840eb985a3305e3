import random

import pytest
from scipy import stats

import scoring
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.significance.outcome import binomial_p


def system(errors):
    """One speaker for each number of errors, each with 50 words."""
    said = {f"s{n}": "a " * 50 for n in range(len(errors))}
    return scoring.score(said, {f"s{n}": "b " * wrong + "a " * (50 - wrong) for n, wrong in enumerate(errors)})


ERRORS = random.Random(0).choices(range(5, 25), k=40)


@pytest.mark.parametrize(("heads", "tails"), [(0, 1), (3, 9), (5, 5), (24_800, 25_200)])
def test_the_binomial_equals_scipys(heads, tails):
    assert binomial_p(heads, tails) == pytest.approx(stats.binomtest(heads, heads + tails).pvalue)


def test_a_steady_gain_is_significant_however_much_speakers_vary():
    better, worse = system([n - 1 for n in ERRORS]), system(ERRORS)
    margin = 1.96 * 40**0.5 / 2000  # of 40 errors that fall by chance
    assert scoring.bootstrap(better, worse)[:3] == pytest.approx((-0.02, -0.02 - margin, -0.02 + margin), abs=1e-5)
    outcomes = scoring.compare(better, worse)
    assert [(outcome.stars, outcome.lean) for outcome in outcomes.values()] == [("***", -1)] * 3 + [("", 0)]
    assert [outcome.lean for outcome in scoring.compare(worse, better).values()] == [1, 1, 1, 0]


def test_results_on_different_turns_are_refused():
    for test in (scoring.mapsswe, scoring.bootstrap, scoring.compare):
        with pytest.raises(InputError, match="cannot be compared"):
            test(system([1, 2]), system([1, 2, 3]))


def test_systems_that_cut_a_reference_ctm_differently_can_be_compared():
    said = [Word("show", "1", n, 0.5, f"w{n}") for n in range(200)]
    perfect, gappy = scoring.score(said, said), scoring.score(said, [word for word in said if word.start % 10])
    assert scoring.mapsswe(perfect, gappy).samples == 20
