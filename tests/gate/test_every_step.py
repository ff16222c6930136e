"""The gate covers every step that the robot runs, the whole course of an episode, and how abruptly it moves."""

import arm
import lerobot_files
import numpy as np
import pytest
from gating import baseline_of, gated, measured
from scipy.ndimage import uniform_filter1d
from studies import Studies

from benchmarks.faults import fault
from probes.data.states import Sampling, course_each
from probes.record.motion import by_steps_of, motion_of

EVERY_STEP = ["run_error", "far_off", "jolts", "lurch", "jump", "largest_step"]
STEADY = {"episodes": 5, "noise": 0, "error": 0.01}


@pytest.mark.parametrize("executed", [60, None])
def test_steps_past_the_first_second_are_compared(arm_study, executed):
    def long(**settings):
        return arm_study((), horizon=60, executed=executed, **STEADY, **settings)

    baseline = baseline_of(long())
    assert gated(long(seed=1), baseline, EVERY_STEP).status == 0
    assert gated(long(fault=fault("shuffled", first=30)), baseline, EVERY_STEP).failed >= {"run_error", "largest_step"}


def test_steps_that_the_robot_does_not_run_are_not_held_against_it(arm_study):
    baseline = baseline_of(arm_study((), horizon=60, executed=30, **STEADY))
    candidate = arm_study((), horizon=60, executed=30, fault=fault("shuffled", first=30), **STEADY)
    assert gated(candidate, baseline, EVERY_STEP).status == 0


@pytest.mark.parametrize(("before", "after", "words"), [(40, 60, "may run 60"), (60, 40, "gives 40")])
def test_steps_that_only_one_of_the_two_has_leave_the_gate_undecided(arm_study, before, after, words):
    baseline = baseline_of(arm_study((), horizon=before, **STEADY))
    run = gated(arm_study((), horizon=after, **STEADY), baseline, ["error", "far_off"])
    assert (run.status, words in run.tests["far_off"].detail) == (10, True)


@pytest.mark.parametrize("episodes", [5, 12, 13, 36, 37, 74, 75, 100])
def test_every_twentieth_of_the_course_holds_twice_the_share_of_states_that_the_margin_allows(arm_study, episodes):
    sampling, actions, robot = Sampling(course=course_each(episodes)), arm.recorded(0, 400), arm_study.sample().robot
    steps = [step for place in range(episodes) for step in sampling.steps("", place, actions, robot)]
    course = np.array([step for phase, step in steps if phase == "course"])
    least = min(np.mean((start <= course) & (course < start + 20)) for start in range(381))
    assert least > 1.6 * arm_study.registration.cases["gate.far_off"].margin


def test_a_fault_at_the_end_of_each_episode_is_caught_on_40_episodes(tmp_path):
    studies = Studies(arm.Policy, arm.write(tmp_path / "forty", 40), tmp_path)
    baseline = baseline_of(studies((), episodes=40, noise=0))
    late = studies((), episodes=40, noise=0, fault=fault("pushed", halves=30, course=(0.92, 1)))
    assert gated(late, baseline, ["error", "far_off"]).failed == {"far_off"}


def lurching(call):
    """It begins 16° from the recording, and is back on it after a few steps."""
    return call.actions + 16 * np.exp(-call.steps[:, None] / 1.5)


def drifting_apart(call):
    """Each chunk begins on the recording and leaves it, so the next one jumps back."""
    return call.actions + 20 * (call.steps[:, None] / 14) ** 4


@pytest.mark.parametrize(("broken", "rule"), [(lurching, "lurch"), (drifting_apart, "jump")])
def test_a_lurch_and_a_jump_each_fail_their_rule(arm_study, broken, rule):
    def smooth(call):
        """The recording of a few steps before, which is where the arm is."""
        return arm.recorded(call.episode)[np.maximum(call.step - arm.LAG + call.steps, 0)]

    def study(*faults):
        return arm_study((), executed=15, fault=[fault(smooth), *faults], **STEADY)

    assert gated(study(fault(broken, dims=[arm.SHOULDER])), baseline_of(study()), [rule]).status == 1


def test_motion_is_given_in_the_datasets_units_beside_the_demonstrations(arm_study):
    exact = measured(arm_study((), episodes=5, noise=0, error=0))
    for row in motion_of(exact):
        assert (row.mean, row.largest) == pytest.approx((row.recorded_mean, row.recorded_largest), rel=0.12)
    pushed = measured(
        arm_study((), episodes=5, noise=0, error=0, fault=fault("offset", by=100, dims=[0], steps=(0, 1)))
    )
    rows = {(row.measure, row.dimension): row.mean for row in motion_of(pushed)}
    shoulders = [rows[measure, "shoulder.pos"] for measure in ("lurch", "jump", "largest_step")]
    assert (shoulders, rows["lurch", "elbow.pos"] < 4) == (pytest.approx([100] * 3, rel=0.05), True)


def test_the_error_and_the_jump_are_given_for_several_numbers_of_steps(arm_study):
    rows = by_steps_of(
        measured(arm_study((), episodes=5, noise=0, error=0, fault=fault("drifting", by=[40, 0, 0, 0, 0])))
    )
    assert [row.steps for row in rows] == [3, 10, 15, 30]
    assert [sorted(values) == values for values in ([r.error for r in rows], [r.jump for r in rows])] == [True] * 2
    assert rows[-1].jump > 5 * rows[-1].recorded_jump


def test_a_gripper_that_switches_sharply_does_not_jolt_and_one_that_flickers_does(arm_study):
    def gradual(call):
        actions = call.actions.copy()
        actions[:, arm.GRIPPER] = uniform_filter1d(actions[:, arm.GRIPPER], 7)
        return actions

    baseline = baseline_of(arm_study((), fault=fault(gradual), **STEADY))
    assert gated(arm_study((), **STEADY), baseline, ["jolts"]).status == 0
    flickering = arm_study((), fault=fault("flickering", often=0.2, dims=[arm.GRIPPER]), **STEADY)
    assert gated(flickering, baseline, ["jolts"]).status == 1


def test_a_step_that_the_demonstrations_make_too_is_no_jolt(tmp_path):
    def in_stairs(actions):
        return np.where(np.arange(5) == arm.ELBOW, -20 + 8 * np.sign(actions + 20), actions).astype(np.float32)

    folder = arm.write(tmp_path / "data", 5, lambda each: each | {"action": in_stairs(each["action"])})
    studies = Studies(arm.Policy, folder, tmp_path)
    sharp = studies((), fault=fault(lambda call: in_stairs(call.actions)), **STEADY)
    assert gated(sharp, baseline_of(studies((), **STEADY)), ["jolts"]).status == 0


def test_a_robot_of_one_step_a_second_is_held_to_jolts_too(tmp_path):
    episodes = [arm.columns(episode) for episode in range(5)]
    folder = lerobot_files.write_columns(tmp_path / "data", episodes, "v3.0", fps=1, names={"action": arm.NAMES})
    assert "worst_jolt" in measured(Studies(arm.Policy, folder, tmp_path)((), **STEADY)).columns
