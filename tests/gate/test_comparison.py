"""One rule of the gate, on measures that are set by hand."""

import numpy as np
import pytest
from scipy import stats

from probes.gate.comparison import Measured, States, compare, gate
from probes.predictions.chunks import Floor
from probes.registration.schema import Case
from probes.support.errors import NotApplicableError

EPISODES = np.repeat([f"{episode:02}" for episode in range(40)], 8)  # of each state


def rule(measure, margin, **fields):
    return Case(name="gate.it", claim="", rule="", origin="", measure=measure, margin=margin, **fields)


def compared(measure, margin, before, after, episodes=40, floor=2, pairs=None):
    kept = np.where(np.arange(len(EPISODES)) < 8 * episodes, 1, np.nan)
    candidate, baseline = Measured({measure: after * kept}), Measured({measure: before * kept, "floor": floor * kept})
    return compare(candidate, baseline, States(EPISODES, 5, {"any": pairs}), rule(measure, margin))


def verdict(comparison):
    return {(True, False): "pass", (False, True): "fail"}.get((comparison.within_margin, comparison.beyond_margin))


@pytest.mark.parametrize(
    ("measure", "margin", "before", "after", "change", "expected"),
    [
        ("error", 0.2, 0.1, 0.119, 0.19, "pass"),
        ("error", 0.2, 0.1, 0.121, 0.21, "fail"),
        ("error", 0.2, 0.1, 0.01, -0.9, "pass"),
        ("error", 0.2, 0, 0, 0, "pass"),
        ("motion.start", -0.35, 0.1, 0.066, -0.34, "pass"),
        ("motion.start", -0.35, 0.1, 0.064, -0.36, "fail"),
        ("gripper.closes", -0.25, 0.5, 0.26, -0.24, "pass"),
        ("gripper.opens", -0.25, 0.5, 0.24, -0.26, "fail"),
        ("camera_swap.effect", 0.5, 0.01, 0.29, 0.45, "pass"),  # as if the baseline's were a tenth of its floor
        ("camera_swap.effect", 0.5, 0.01, 0.31, 0.55, "fail"),
        ("camera_swap.effect", 0.5, 0.4, 0.56, 0.4, "pass"),
        ("other_wrist.effect", -0.5, 0.21, 0.084, -0.6, "fail"),
    ],
)
def test_a_change_is_set_against_its_margin(measure, margin, before, after, change, expected):
    found = compared(measure, margin, before, after, episodes=30)  # the other states have no measure
    assert (found.change.value, verdict(found)) == (pytest.approx(change), expected)
    assert (found.before, found.after) == pytest.approx((before, after))


def test_a_rule_with_nothing_to_compare_is_skipped():
    for arguments in [
        ("other_wrist.effect", -0.5, 0.19, 0),
        ("motion.start", -0.3, 0, 0),
        ("gripper.opens", -0.25, 1, 0, 4),
    ]:
        with pytest.raises(NotApplicableError):
            compared(*arguments)
    assert verdict(compared("gripper.opens", -0.25, 1, 0, 5)) == "fail"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_fault_in_a_few_episodes_shows_in_the_mean_and_names_them(sign):
    harm = np.zeros(len(EPISODES))
    harm[:24] = np.repeat([0.8, 1, 0.6], 8)
    before = np.repeat([0.5, 1.5] * 20, 8)[::-1]
    found = compared("error", sign * 0.05, before, before + sign * harm)
    assert (found.change.value, verdict(found), found.after) == pytest.approx((sign * 0.06, None, 1 + sign * 0.06))
    assert found.worst == ["01", "00", "02"]


def test_an_undecided_rule_says_about_how_many_episodes_would_decide_it():
    after = 1.15 + 0.12 * np.repeat([1, -1] * 20, 8)
    few = compared("error", 0.2, 1, after, episodes=12)
    assert verdict(few) is None
    assert "About 35 such episodes" in few.diagnosis
    assert verdict(compared("error", 0.2, 1, after, episodes=30)) == "pass"
    assert "About 1300 such episodes" in compared("error", 0.2, 1, after + 0.043).diagnosis
    assert "About 30 such episodes" in compared("motion.start", -0.2, 1, 2 - after, episodes=12).diagnosis
    assert verdict(compared("motion.start", -0.2, 1, 2 - after, episodes=30)) == "pass"


def test_no_number_of_episodes_is_given_where_the_interval_cannot_tell():
    too_few, not_finite = compared("error", 0.2, 1, 1, episodes=4), compared("error", 0.2, 0, 1)
    assert [verdict(too_few), verdict(not_finite)] == [None, None]
    assert "%. Worst episodes" in too_few.diagnosis
    assert "%. Worst episodes" in not_finite.diagnosis


def test_whether_an_effect_is_too_small_to_lose_goes_by_the_means_of_all_the_states():
    floor, uneven = np.tile([1, 1, 1, 7], 80), np.repeat(np.arange(40) == np.arange(40)[:, None], 8, axis=1)
    for one_episode in uneven:  # a mean of 0.25, which is a tenth of the mean floor
        assert compared("any.effect", -0.5, 10 * one_episode, 0, floor=floor).before == 0.25
    with pytest.raises(NotApplicableError):
        compared("any.effect", -0.5, 0.24, 0, floor=floor)


def test_a_diagnosis_gives_fractions_in_percent_and_shares_in_points():
    assert compared("error", 0.2, 2, 1).diagnosis == "The mean went from 2 to 1: -50%, against a margin of +20%."
    assert "-50 points, against a margin of -25 points. Worst" in compared("gripper.opens", -0.25, 1, 0.5).diagnosis
    assert "It lies on the margin" in compared("error", 0.2, 1, 1.2 + np.repeat([0.1, -0.1] * 20, 8)).diagnosis


def test_each_end_is_students_one_sided_95_percent_bound_on_the_episodes_means():
    means = np.random.RandomState(0).normal(1.1, 0.1, 40)
    found = compared("frozen", 0.2, 1, np.repeat(means, 8), episodes=6).change
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(means[:6] - 1, 0).confidence_interval(0.9))
    ratio = compared("error", 0.2, 1, np.repeat(means, 8), episodes=6).change
    reach = (found.high - found.value) / (1 + found.value)
    assert np.log1p([ratio.low, ratio.high]) == pytest.approx(np.log1p(found.value) + np.array([-reach, reach]))


def test_partners_that_vary_together_widen_the_interval_and_others_do_not_narrow_it():
    def reach(values, pairs):
        change = compared("any.error_change", 0.2, 1, np.repeat(values, 8), pairs=pairs)
        return change.high - change.value

    together, pairs = np.repeat(np.random.RandomState(0).normal(1, 0.1, 20), 2), np.arange(320) // 16
    assert reach(together, pairs) == pytest.approx(reach(together, None) * (39 / 19) ** 0.5)
    assert reach([0.9, 1.1] * 20, pairs) == reach([0.9, 1.1] * 20, None)


@pytest.mark.parametrize(("margin", "sign"), [(0.2, 1), (-0.2, -1)])
def test_the_margin_that_is_offered_is_the_narrowest_that_passes(margin, sign):
    after = 1 + sign * (0.19 + 0.2 * np.repeat([1, -1] * 20, 8))
    offered = compared("error", margin, 1, after, episodes=6).passing_margin
    assert [verdict(compared("error", m, 1, after, episodes=6)) for m in (offered, offered - sign * 0.05)] == [
        "pass",
        None,
    ]
    assert f"A margin of {offered:+.0%} would pass it" in compared("error", margin, 1, after, episodes=6).diagnosis


def test_a_benefit_has_a_rule_only_where_the_baseline_clearly_has_it():
    uneven = np.repeat([0.05, -0.03] * 20, 8)
    assert verdict(compared("words.error_change", -0.4, 0.05 + uneven, uneven - 0.01)) == "fail"
    with pytest.raises(NotApplicableError, match="not clearly above 0"):
        compared("words.error_change", -0.4, uneven, 0)


@pytest.mark.parametrize(("ours", "theirs"), [(Floor.SAMPLING, Floor.REPLANNING), (Floor.REPLANNING, Floor.SAMPLING)])
def test_a_sampling_floor_is_never_set_against_a_replanning_one(ours, theirs):
    candidate, baseline = Measured({"floor": np.full(320, 9)}, ours), Measured({"floor": np.ones(320)}, theirs)
    with pytest.raises(NotApplicableError, match="replanning"):
        compare(candidate, baseline, States(EPISODES, 5), rule("floor", 0.25))


def test_the_whole_gate_leaves_out_what_the_baseline_lacks_and_blocks_on_what_the_candidate_has_lost():
    ones = np.ones(320)
    candidate, baseline = Measured({"error": ones, "frozen": ones}), Measured({"error": ones, "lurch": ones})
    rules = [rule(measure, 0.2, undecided_blocks="never") for measure in ("error", "frozen", "lurch")]
    found = gate(candidate, baseline, States(EPISODES, 5), rules)
    assert [(each.name, each.blocks) for each in found] == [("gate.error", False), ("gate.lurch", True)]


def test_states_that_do_not_count_change_nothing():
    counted = np.arange(320) % 8 > 0
    candidate, baseline = Measured({"error": np.where(counted, 1, 99)}), Measured({"error": np.ones(320)})
    assert compare(candidate, baseline, States(EPISODES, 5, counted=counted), rule("error", 0.2)).value == 0


def outliers(after, before):
    """Each is a worst miss for every state, in the second of two dimensions."""
    candidate, baseline = (
        Measured({"worst_miss": values, "worst_miss.a": np.zeros(320), "worst_miss.b.pos": values})
        for values in (after, before)
    )
    return compare(candidate, baseline, States(EPISODES, 5), rule("worst_miss", 0.02, negligible=0.4, limit=2))


@pytest.mark.parametrize(
    ("worse_by", "better_by", "share"), [(0.39, 0, 0), (0.41, 0, 0.125), (0.99, 0.5, 0), (1.01, 0.5, 0.125)]
)
def test_an_outlier_is_far_worse_than_the_baseline_and_than_is_usual_between_the_two(worse_by, better_by, share):
    found = outliers(1 + np.tile([worse_by, -better_by, 0, 0, 0, 0, 0, 0], 40), np.ones(320))
    assert (found.value, found.outliers.dimensions, found.blocks) == (share, ["b.pos"] * (share > 0), share > 0)


def test_a_few_outliers_of_the_baselines_own_are_set_against_the_candidates():
    after, before = np.zeros(320), np.zeros(320)
    after[:8], before[-3:] = 2, 2
    assert outliers(after, before).value == pytest.approx(5 / 320)


@pytest.mark.parametrize(("level", "blocks"), [(2, False), (0.1, True)])
def test_what_is_worse_everywhere_is_an_outlier_only_if_that_is_much_for_the_baseline(level, blocks):
    before = np.full(320, level)
    assert outliers(before + np.tile([0.5, 0.7], 160), before).blocks is blocks


def test_what_is_usual_in_the_other_dimensions_counts_for_one_whose_baseline_was_lucky():
    swings = np.tile([0.5, -0.5], 160)
    before = {f"worst_miss{part}": np.ones(320) for part in ("", ".a", ".b", ".c")}
    after = before | {
        "worst_miss.a": 1 + swings,
        "worst_miss.b": 1 + swings,
        "worst_miss.c": np.tile([1.9, 1, 1, 1], 80),
    }
    far_off = rule("worst_miss", 0.02, negligible=0.4, limit=2)
    assert compare(Measured(after), Measured(before), States(EPISODES, 5), far_off).value == 0
