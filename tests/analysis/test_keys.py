"""The names of measures, and a user's own."""

import numpy as np
import pytest
from gating import baseline_of, gated, measured

from benchmarks.faults import fault
from probes import Case, SetupError, describe, difference, measure
from probes.analysis.measures import MEASURES, Key


@pytest.fixture(autouse=True)
def _forget_measures():
    known = dict(MEASURES)
    yield
    MEASURES.clear()
    MEASURES.update(known)


def test_every_column_has_a_key_that_prints_its_name_and_whose_needs_give_it(arm_study):
    study = measured(arm_study((), episodes=2))
    keys = [Key.of(name) for name in study.columns]
    assert [str(key) for key in keys] == list(study.columns)
    for key in {key.measure.name: key for key in keys}.values():
        assert str(key) in arm_study(key.needs, episodes=2).columns


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("error.left.effect", ("error", "", "left.effect")),
        ("other_a.b.effect.wrist.pos", ("effect", "other_a.b", "wrist.pos")),
        ("along.effect", ("effect", "along", "")),
        ("jump.acts.in_order", ("acts", "jump", "in_order")),
        ("motion.start", ("motion.start", "", "")),
    ],
)
def test_users_words_in_a_key_may_hold_dots_and_our_own_words(name, parts):
    key = Key.of(name)
    assert (key.measure.name, key.subject, key.part) == parts


def test_a_users_measure_gets_the_steps_that_are_run_and_is_averaged_over_the_draws(arm_study):
    study = arm_study(episodes=5, executed=7)

    @measure
    def last(chunk, state):
        chunk += 0 if state.step else np.nan
        found, chunk[:] = chunk[-1, 0], 0  # which must not reach the predictions
        return found

    figure = study.median("last")
    expected = study.chunks("unchanged").actions[:, :, 6, 0].mean(axis=1)
    assert figure.value == pytest.approx(np.median(expected))
    assert figure in list(describe(study.table))


@pytest.mark.parametrize(("margin", "push", "status"), [(0.2, 30, 1), (0.2, -30, 0), (-0.2, -30, 1), (-0.2, 30, 0)])
def test_a_measure_that_is_negative_still_rises_when_it_rises(arm_study, margin, push, status):
    @measure
    def below_zero(chunk, state):
        return chunk[:, 0].mean() - 200

    rule = Case(name="gate.mine", claim="", rule="", origin="", measure="below_zero", margin=margin)
    baseline = baseline_of(arm_study((), episodes=5, noise=0))
    assert gated(arm_study((), episodes=5, noise=0, fault=fault("offset", by=push)), baseline, [rule]).status == status


@pytest.mark.parametrize(
    ("name", "function", "words"),
    [
        ("error", lambda chunk, state: 0, "cannot be called error"),
        ("step", lambda chunk, state: 0, "cannot be called step"),
        ("mine", lambda chunk, state: chunk[0], "must return one finite number"),
        ("mine", lambda chunk, state: np.inf, "must return one finite number"),
        ("mine", lambda chunk, state: 1 / 0, "The measure mine, at step .* ZeroDivisionError"),
    ],
)
def test_a_measure_that_will_not_do(arm_study, name, function, words):
    function.__name__ = name
    with pytest.raises(SetupError, match=words):
        arm_study(episodes=1).median(measure(function).__name__)


def test_a_rule_on_a_measure_that_nobody_defined_is_refused_before_it_can_be_skipped(arm_study):
    with pytest.raises(SetupError, match=r"claims\.gate\.mine\.measure names no measure"):
        arm_study(()).needs_of([Case(name="gate.mine", claim="", rule="", origin="", measure="rough", margin=1)])


@pytest.mark.parametrize("episodes", [10, 20])
def test_a_difference_resamples_both_figures_by_the_pairs_that_either_has(droid_study, episodes):
    """In every episode one ratio is half the other, so their difference has half the partnered one's interval."""
    study = droid_study((), episodes=episodes, swap=1, wrist=2, spread=0.5)
    alone, partnered = study.ratio_to_floor("camera_swap"), study.ratio_to_floor("other_wrist")
    more, less = difference("", partnered, alone), difference("", alone, partnered)
    half = pytest.approx([partnered.low / 2, partnered.high / 2], abs=1e-4)
    assert [more.low, more.high] == half
    assert [-less.high, -less.low] == half
