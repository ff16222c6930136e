"""The proof's arithmetic and its disturbed trials, on made-up policies."""

import gymnasium
import numpy as np
import pytest

from benchmarks.evidence import tolerance_figures as figures
from benchmarks.evidence.tolerance_trials import successes
from probes.robots.droid import DROID

EXTERIOR, WRIST, JOINTS, GRIPPER = DROID.keys


def row(policy="a", dose=1, loss=0, high=0.5, **predictors):
    predictors = {"ratio": loss, "error": -loss, "pixels": dose} | predictors
    return figures.Dosed(policy, "top.shift", dose, loss, high=high, floor="sampling", **predictors)


def kept(*shares):
    return {f"checkpoint {number}": np.arange(20) < 20 * share for number, share in enumerate(shares)}


def test_a_loss_is_from_the_last_checkpoint_and_a_poor_policy_does_not_count():
    offline = {"ratio": 1, "high": 2, "error": 3, "pixels": 4, "floor": "sampling"}
    dose = {"trials top.shift 0.1": [True, False, False, False], "offline top.shift 0.1": offline}
    (found,) = figures.dosed("a", kept(1, 1, 1, 1, 0.75) | dose, {"top.shift": [0.1]})
    assert found.loss == 0.5
    assert figures.dosed("a", kept(1, 1, 1, 1, 0.45) | dose, {"top.shift": [0.1]}) == []


def test_policies_are_compared_only_at_doses_that_tell_them_apart():
    telling = [row(policy, 2, loss) for policy, loss in zip("abc", (0, 0.2, 0.5), strict=True)]
    alike = [row(policy, 1, loss, ratio=-loss) for policy, loss in zip("abc", (0, 0.05, 0.1), strict=True)]
    assert [each.value for each in figures.across_policies(telling + alike)] == pytest.approx([1, -1, 0, 2])


def test_the_threshold_is_the_largest_that_lets_few_harmful_doses_through():
    rows = [row(high=0.2)] * 5 + [row(high=0.45, loss=0.15), row(high=0.6, loss=0.2), row(high=1, loss=1)]
    assert figures.harmful(rows).value == pytest.approx(1 / 7)
    assert figures.threshold_for(rows) == 0.5
    assert figures.threshold_for([row(high=0.01, loss=1)]) is None


def test_the_sweep_is_judged_by_its_first_row():
    run = kept(0, 0.5, 1, 0.25, 0.75) | {"ranking": [{"checkpoint": 1}, {"checkpoint": 2}]}
    assert figures.choices(run) == {"sweep": 0.5, "last": 0.75, "best": 1, "mean": 0.5}


class Clock(gymnasium.Env):
    """Its frames show 100 plus the step, or 0 where it was told that they are not seen. It can dim its own lights."""

    def disturb(self, name, dose, way):
        return name == "exterior.brightness"

    def reset(self, **_):
        self.now = -1
        return self.step(None)[0], {}

    def step(self, action):
        self.now += 1
        frame = np.full((4, 4, 3), (100 + self.now) * self.is_seen(self.now), np.uint8)
        observation = {EXTERIOR: frame, WRIST: frame, JOINTS: np.zeros(7), GRIPPER: np.zeros(1)}
        return observation, 0, False, self.now == 20, {"success": True}


class Watcher(list):
    def infer(self, obs, noise=None):
        self.append((obs[EXTERIOR].mean(), obs[WRIST].mean(), obs[JOINTS][1]))
        return {"actions": np.zeros((15, 8))}


@pytest.mark.parametrize(
    ("name", "dose", "seen"),
    [
        ("", 0, [(100, 100, 0), (108, 108, 0), (116, 116, 0)] * 2),
        ("wrist.delay", 0.2, [(100, 100, 0), (108, 105, 0), (116, 113, 0)] * 2),
        ("wrist.brightness", 0.5, [(100, 50, 0), (108, 54, 0), (116, 58, 0)] * 2),
        ("exterior.brightness", 0.5, [(100, 100, 0), (108, 108, 0), (116, 116, 0)] * 2),
        ("state.joint_2", 0.5, [(step, step, offset) for offset in (0.5, -0.5) for step in (100, 108, 116)]),
    ],
)
def test_the_policy_meets_each_disturbance_once(name, dose, seen):
    assert successes(policy := Watcher(), Clock(), DROID, range(2), name, dose) == [True, True]
    assert policy == seen
