"""Estimates and rules, against slow and obvious versions of themselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.evidence.coverage import coverage
from probes.analysis.estimates import Bootstrap, Estimate, _counts, difference, quotient
from probes.analysis.rules import decide, finds_nothing
from probes.registration.schema import Design

DESIGN = Design(seed=0, draws=4, resamples=120, min_units=10)
numbers = st.integers(-20, 20).map(lambda n: n / 4)
rows = st.lists(st.tuples(st.integers(0, 12), numbers, numbers), min_size=1, max_size=30)


def between(low, high, doubt=""):
    return Estimate("x", (low + high) / 2, low, high, 50, 10, doubt)


def written_out(units, statistic, *columns):
    """Each resample, as the states that it holds."""
    labels, unit = np.unique(units, return_inverse=True)
    counts = _counts(len(labels), DESIGN.resamples, DESIGN.seed)
    return [statistic(*(np.repeat(column, count[unit]) for column in columns)) for count in counts]


@given(rows)
def test_medians_and_means_are_those_of_the_resampled_episodes(table):
    units, values, _ = np.array(table).T
    bootstrap = Bootstrap(units, 1, DESIGN)
    np.testing.assert_allclose(bootstrap.median(values), written_out(units, np.median, values))
    np.testing.assert_allclose(bootstrap.mean(values), written_out(units, np.mean, values), atol=1e-12)
    assert bootstrap.estimate("", bootstrap.median(values)).value == np.median(values)


def test_spearman_is_scipys_with_ties():
    random = np.random.RandomState(0)
    units, x, y = random.randint(12, size=(3, 40))
    expected = written_out(units, lambda a, b: stats.spearmanr(a, b).statistic, x, x + y)
    np.testing.assert_allclose(Bootstrap(units, 12, DESIGN).spearman(x, x + y), expected)


def test_a_resample_draws_as_many_units_as_there_are_each_with_the_same_chance():
    counts = _counts(7, 2000, 0)
    assert counts.shape == (2001, 7)
    assert set(counts.sum(axis=1)) == {7}
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.07)
    np.testing.assert_allclose(counts.var(axis=0), 6 / 7, atol=0.1)
    assert not np.array_equal(counts, _counts(7, 2000, 1))


def test_the_interval_is_the_middle_95_percent_of_the_resamples():
    found = Bootstrap(np.arange(20) // 2, 10, DESIGN).estimate("x", np.array([5000, *range(1001)]))
    assert found == Estimate("x", 5000, 25, 975, 20, 10)
    assert str(found) == "x = 5000 [25, 975]"


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("episodes", [46, 100])
def test_intervals_cover_the_truth(episodes, paired):
    assert [0.92 <= share <= 0.98 for share in coverage(episodes, paired, 500)] == [True, True]


def test_nine_units_or_a_resample_that_is_not_finite_put_an_interval_in_doubt():
    ten, nine = (Bootstrap(np.arange(40) % units, 40, DESIGN) for units in (10, 9))
    assert not ten.estimate("", np.ones(121)).doubt
    assert nine.estimate("", np.ones(121)).doubt
    for place in (0, 120):
        assert ten.estimate("", quotient(np.ones(121), np.arange(121) - place)).doubt


def test_a_difference_is_taken_within_each_resample():
    bootstrap, values = Bootstrap(np.arange(20), 20, DESIGN), np.arange(20.0)
    first, second = (bootstrap.estimate("", bootstrap.median(each)) for each in (values + 0.5, values))
    assert difference("gap", first, second) == Estimate("gap", 0.5, 0.5, 0.5, 20, 20)
    doubtful = bootstrap.estimate("", np.full(121, np.inf))
    assert difference("", first, doubtful).doubt
    assert difference("", doubtful, first).doubt
    with pytest.raises(ValueError, match="same episodes"):
        difference("", first, between(0, 1))


@given(numbers, numbers, numbers, numbers)
def test_an_interval_is_above_below_or_on_a_band_and_only_one_of_them(a, b, c, d):
    estimate, band = between(*sorted([a, b])), sorted([c, d])
    found = [estimate.above(band), estimate.below(band), estimate.overlaps(band)]
    assert found == [min(a, b) > max(c, d), max(a, b) < min(c, d), not any(found[:2])]


def test_touching_a_threshold_is_not_clearing_it():
    estimate = between(1, 2)
    assert [estimate.above(1), estimate.below(2), estimate.above(0.99), estimate.below(2.01)] == [0, 0, 1, 1]
    assert [estimate.overlaps(band) for band in ([0, 1], [2, 3], [0, 0.9], [2.1, 3])] == [1, 1, 0, 0]


def test_a_doubtful_interval_is_nowhere():
    estimate = between(1, 2, "too few")
    assert not any([estimate.above(0), estimate.below(3), estimate.overlaps([0, 3])])


@given(st.sampled_from([(True, False), (False, True), (False, False)]), st.lists(st.booleans(), max_size=3))
def test_a_verdict_follows_its_rule_unless_an_interval_is_in_doubt(regions, doubts):
    passes, fails = regions
    verdict = decide(*(between(0, 1, "too few" * doubt) for doubt in doubts), passes=passes, fails=fails)
    expected = "unclassified" if any(doubts) else "pass" if passes else "fail" if fails else "unclassified"
    assert (verdict.outcome, bool(verdict)) == (expected, expected == "pass")


def test_a_rule_that_both_passes_and_fails_is_an_error():
    with pytest.raises(ValueError, match="overlap"):
        decide(between(0, 1), passes=True, fails=True)


def test_a_check_fails_on_any_problem():
    assert [finds_nothing(problems).outcome for problems in ([], ["a"])] == ["pass", "fail"]
    assert finds_nothing(list("abcde")).detail == "a; b; c; and 2 more"


def test_ten_units_are_enough_once_the_interval_is_widened():
    plain, widened = (coverage(20, True, 400, widened)[0] for widened in (False, True))
    assert plain < 0.92 <= widened
