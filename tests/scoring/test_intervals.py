"""Intervals, stars and calibration's splits, on invented speakers whose true rates are known."""

import numpy as np
import pytest
from scipy import stats

import scoring
from scoring.calibration.comparison import Measured, Yardstick, compare
from scoring.calibration.difficulty import agreement, difficulty, speech_needed, verdict_of
from scoring.calibration.mix import split_counts, split_difficulty
from scoring.calibration.report import as_text
from scoring.formats.stm import Turn
from scoring.results import Alignment, Result
from scoring.significance.ablation import as_rows, compare_variants
from scoring.significance.intervals import (
    Estimate,
    difference,
    log_ratio,
    rate_difference,
    rate_estimate,
    ratio_estimate,
)
from scoring.significance.jackknife import left_out_rates
from scoring.significance.student import critical_t, two_tailed_p

TRIALS = 1000  # so a true coverage of 95% is measured to within 1.4 points


def scored(*speakers):
    """Each is a name, a condition, a number of words and a number of errors. Without words, those are insertions."""
    turns = []
    for number, (name, condition, words, errors) in enumerate(speakers):
        edits = "S" * errors + "C" * (words - errors) if words else "I" * errors
        turns.append(Alignment(f"t{number}", name, "", "", None, None, (condition,), edits, [], []))
    return Result(turns)


def evenly(errors, prefix="s", words=100):
    return scored(*((f"{prefix}{n}", "F0", words, int(wrong)) for n, wrong in enumerate(errors)))


def spread(random, deviation, shape):
    """Log-normal factors whose mean is 1."""
    return random.lognormal(-(deviation**2) / 2, deviation, shape)


def drawn(random, words, rates):
    return random.binomial(words.astype(int), rates.clip(0, 1)).astype(float)


def apart(counts):
    """From (trials, 2, ..., speakers), the same with other speakers in each of the two sets."""
    first, second = counts[:, 0], counts[:, 1]
    return np.stack([np.concatenate([first, 0 * second], -1), np.concatenate([0 * first, second], -1)], 1)


def ratios(errors, words):
    first, second = left_out_rates(errors, words)
    return second / first


@pytest.mark.parametrize("freedom", [1, 1.5, 4, 49, 900])
def test_students_t_equals_scipys(freedom):
    for p in (0.4, 0.05, 1e-3, 1e-5):
        t = stats.t.isf(p / 2, freedom)
        assert (critical_t(p, freedom), two_tailed_p(-t, freedom)) == pytest.approx((t, p), rel=0.01)


def test_speakers_with_as_many_words_give_the_t_tests():
    first, second = np.array([5, 40, 22, 61, 13]), np.array([30, 38, 2, 85, 40])
    paired = stats.ttest_rel(second / 100, first / 100)
    assert scoring.interval(evenly(second), evenly(first))[1:3] == pytest.approx(paired.confidence_interval(), rel=1e-4)
    assert difference(evenly(second), evenly(first)).p == pytest.approx(paired.pvalue, rel=1e-4)
    low, high = stats.ttest_1samp(first / 100, 0).confidence_interval()
    rate, lowest, highest, speakers = scoring.interval(evenly(first))
    assert (np.log(highest / lowest), speakers) == (pytest.approx((high - low) / rate, rel=1e-4), 5)


def test_one_speaker_gives_no_interval_and_no_errors_give_a_bound():
    assert scoring.interval(evenly([3])) is None
    assert difficulty(evenly([30] * 5), evenly([30], "x")) == (Estimate(1.0), "inconclusive", None)
    assert scoring.interval(evenly([0, 0, 0]))[:3] == pytest.approx((0, 0, 3.689 / 300), abs=1e-5)


@pytest.mark.parametrize("speakers", [5, 50])
@pytest.mark.parametrize("unevenness", [0.3, 0.8])
def test_95_percent_intervals_cover_95_percent(speakers, unevenness):
    """Speakers differ in their words and their rates, and in what a change does to them."""
    random, shape = np.random.default_rng(speakers), (TRIALS, 2, speakers)
    words, rates = np.ceil(300 * spread(random, unevenness, shape)), 0.15 * spread(random, 0.4, shape)
    errors = drawn(random, words, rates * [[1], [1.5]])
    same_words = words[:, [0, 0]]
    changed = drawn(random, same_words, rates[:, :1] * spread(random, 0.2, shape) * [[1.2], [1]])
    estimates = {
        0.15: map(rate_estimate, errors[:, :1], words[:, :1], strict=True),
        1.5: (ratio_estimate(ratios(*counts), counts[1]) for counts in zip(apart(errors), apart(words), strict=True)),
        1 / 1.2: (ratio_estimate(ratios(*counts), counts[1]) for counts in zip(changed, same_words, strict=True)),
    }
    coverage = [np.mean([low <= truth <= high for _, low, high in each]) for truth, each in estimates.items()]
    coverage.append(
        np.mean([abs(d.value - 0.03) <= d.margin() for d in map(rate_difference, changed, same_words, strict=True)])
    )
    assert all(0.93 <= share <= 0.98 for share in coverage), coverage


@pytest.mark.parametrize("speakers", [5, 50])
@pytest.mark.parametrize(("shares", "within"), [((0.2, 0.3, 0.5), 1), ((0.6, 0.3, 0.1), 1.4)])
def test_the_intervals_of_mix_and_within_cover(speakers, shares, within):
    random, shape = np.random.default_rng(speakers), (TRIALS, 2, 5, speakers)
    mixes, rates = np.array([(0.6, 0.3, 0.1, 0, 0), (*shares, 0, 0)]), np.array([0.1, 0.2, 0.3, 0, 0])
    words = np.ceil(600 * mixes[..., None] * spread(random, 0.5, shape))
    hardness = spread(random, 0.3, (TRIALS, 2, 1, speakers)) * np.array([1, within])[:, None, None]
    splits = list(map(split_counts, apart(drawn(random, words, rates[:, None] * hardness)), apart(words), strict=True))
    for part, truth in enumerate([(mixes[1] @ rates) / (mixes[0] @ rates), within]):
        assert 0.93 <= np.mean([split[part].low <= truth <= split[part].high for split in splits]) <= 0.99


def studio_and_calls(prefix, studio, calls, times=1):
    """So many speakers in F0, at 10% error, and in F2, at 30%."""
    clean = [(f"{prefix}{n}", "F0", 100, times * (9 + n % 2 * 2)) for n in range(studio)]
    return scored(*clean, *((f"{prefix}-{n}", "f2", 100, times * (28 + n % 2 * 4)) for n in range(calls)))


def test_sets_that_differ_only_in_their_mix_or_only_within_it():
    standard = studio_and_calls("a", 30, 10)
    mix, within, common_rate, _ = split_difficulty(standard, studio_and_calls("b", 10, 30))
    assert (mix.value, within.value, common_rate) == pytest.approx((25 / 15, 1, 0.15))
    assert (verdict_of(mix), verdict_of(within)) == ("harder", "no difference")
    mix, within, common_rate, _ = split_difficulty(standard, studio_and_calls("b", 30, 10, times=2))
    assert (mix.value, within.value, common_rate) == pytest.approx((1, 2, 0.3))
    assert mix.low < 1 < mix.high and verdict_of(within) == "harder"


def test_a_condition_that_a_set_lacks_is_mix_and_words_heard_in_gaps_are_not():
    standard = studio_and_calls("a", 10, 0)
    mix, within, _, compared = split_difficulty(standard, studio_and_calls("b", 10, 10))
    assert (mix.value, within.value, compared) == pytest.approx((2, 1, 0.5))
    noisy = Result(standard.turns + scored(("gap", "GAP", 0, 50)).turns)
    assert split_difficulty(standard, noisy)[:2] == ((1, 1, 1), pytest.approx(difficulty(standard, noisy).ratio))
    assert split_difficulty(standard, studio_and_calls("b", 0, 10)) is None


@pytest.mark.parametrize(
    ("estimate", "verdict"),
    [((1.4, 0.77, 2.67), "inconclusive"), ((1, 0.95, 1.06), "no difference"), ((0.8, 0.7, 0.9), "easier")],
)
def test_only_a_narrow_interval_shows_that_there_is_no_difference(estimate, verdict):
    assert verdict_of(Estimate(*estimate)) == verdict


def test_the_speech_that_is_asked_for_settles_the_verdict_four_times_in_five():
    random = np.random.default_rng(0)

    def trials(speakers):
        words = np.full((TRIALS, 2, speakers), 300.0)
        errors = drawn(random, words, spread(random, 0.4, words.shape) * [[0.15], [0.18]])
        return [log_ratio(ratios(*counts), counts[1]) for counts in zip(apart(errors), apart(words), strict=True)]

    small = trials(10)
    typical = small[0]._replace(value=np.log(1.2), error=np.mean([t.error**2 for t in small]) ** 0.5, freedom=18)
    assert np.mean([trial.p < 0.05 for trial in trials(round(10 * speech_needed(typical)))]) == pytest.approx(
        0.8, abs=0.05
    )


def test_yardsticks_agree_or_do_not():
    errors = np.random.default_rng(0).integers(10, 30, 20)

    def yardstick(factor, scale=1):
        return evenly(errors * scale), evenly((errors * scale * factor).round())

    assert agreement([yardstick(1.5), yardstick(1.5, 2)]).verdict == "agree"
    assert agreement([yardstick(1.5), yardstick(1.5), yardstick(2.5)]).verdict == "differ in size"
    assert agreement([yardstick(1.5), yardstick(0.7)]).verdict == "disagree"
    assert agreement([(evenly([10, 20, 30]), evenly([15, 30, 40], "x"))] * 2).verdict == "inconclusive"


def test_the_tables_say_what_is_unsettled_and_why_a_set_is_harder():
    results = {"old": studio_and_calls("a", 4, 2), "new": studio_and_calls("b", 2, 4)}
    sets = {name: Measured([Turn("a", "1", "s", 0, 600, (), "")], result, {}) for name, result in results.items()}
    text = " ".join(as_text(compare(sets, [Yardstick("first", results), Yardstick("second", results)])).split())
    assert "new is inconclusive. If its ratio holds" in text
    assert "F2 200 33.3 30.0 400 66.7 30.0" in text
    assert "new 1.40 1.40 " in text and "too little speech to tell whether the yardsticks agree" in text


def ablation(random, factors, speakers=24):
    rates = 0.2 * spread(random, 0.4, speakers)
    return {
        f"v{number}": scored(
            *(
                (f"s{n}", f"F{n % 3}", 200, random.binomial(200, min(rate * factor * spread(random, 0.15, None), 1)))
                for n, rate in enumerate(rates)
            )
        )
        for number, factor in enumerate([1, *factors])
    }


def changes(variants):
    return [cell for variant in variants[1:] for cell in (*variant["conditions"].values(), variant["all"])]


def test_a_change_has_a_star_just_when_its_interval_leaves_out_zero():
    variants = compare_variants(ablation(np.random.default_rng(0), np.linspace(0.3, 2.5, 30)))
    starred = [bool(cell["stars"]) for cell in changes(variants)]
    assert starred == [not low <= 0 <= high for low, high in (cell["corrected_interval"] for cell in changes(variants))]
    assert 20 < sum(starred) < 100
    table = {"variants": [variant | {"speed": 1, "lost_seconds": 0, "same_words": False} for variant in variants]}
    _, words, speakers, *rows = as_rows(table)
    assert (words[1:5], speakers[1:5]) == (["1600"] * 3 + ["4800"], ["8"] * 3 + ["24"])
    for *_, change, span, _ in rows[2::2]:
        assert change.endswith("*") == (span[0] == span.split()[-1][0])


def test_few_tables_of_changes_that_do_nothing_have_a_star():
    random = np.random.default_rng(0)
    tables = [changes(compare_variants(ablation(random, [1] * 4))) for _ in range(40)]
    assert sum(any(cell["stars"] for cell in cells) for cells in tables) <= 4
    assert sum(any(cell["p"] < 0.05 for cell in cells) for cells in tables) > 20
